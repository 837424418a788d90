#include "clusrun/verbs/shell/line.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

static void expect(const char *const *lines, size_t count, enum line_kind kind)
{
    for (size_t i = 0; i < count; i++)
        if (shell_line_kind(lines[i]) != kind)
            fail_msg("%s: kind %d, not %d", lines[i], shell_line_kind(lines[i]), kind);
}

static void lines_that_stand_alone_are_whole(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "uptime",
        "grep $'\\t$' f",
        "X=1 printenv X",
        "cd /tmp && ls",
        "cd /tmp || exit; ls",
        "(cd /tmp)",
        "D=/x; ls $D",
        "export",
        "export -p",
        "set | grep A",
        "umask",
        "sleep 9 &",
        "echo if then do {",
        "echo it\\'s # it's",
        "echo \"it's\" 'a\"' $'a\\'b' a#b ${#x} $#",
        "echo \"$(echo \"a'b\" | (cat))\" `echo 'a'`",
        "echo $((1 << 2)); ((a = 1 << 2))",
        "cat <<<a",
        "ls >&2 2>&1 &>x >|y",
        "diff <(ls) <(ls /)",
        "echo 'a\\' \\\\",
        "if a; then b; else c; fi",
        "for i in 1 2; do a; done | cat",
        "{ a; b; } >x",
        "case $a in a | b) c ;; (d) e ;; esac",
        "while read -r a; do :; done <f",
        "f() { a; }; f",
        "awk '{ print $1 }' f",
        "find . -exec rm {} \\;",
        "if (-e f) echo csh",
        "if test -e f; echo fish; end",
        "a || b",
        "dd if=/dev/zero of=x",
        "cd /a || b; c",
    };
    expect(lines, COUNT_OF(lines), LINE_WHOLE);
}

static void the_first_of_several_lines_is_unfinished(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "cat >f <<EOF",
        "cat <<-'EOF' | sh",
        "rm -r /a \\",
        "echo 'a",
        "echo \"a",
        "echo `a",
        "A=$(ls",
        "echo ${a",
        "test -e f &&",
        "a ||",
        "a | # b",
        "if false; then",
        "if false",
        "if (a); then",
        "for i in 1 2; do",
        "for i in 1 2",
        "a | while read b; do",
        "f() {",
        "a && {",
        "(",
        "case $a in",
        "if a; then if b; then c; fi",
        "function f {",
    };
    expect(lines, COUNT_OF(lines), LINE_UNFINISHED);
}

static void a_setting_that_nothing_follows_is_in_vain(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "DIR=/x",
        "DIR=/x;",
        "A=1 B=2",
        "DIR=/x # a",
        "DIR=a\\ b",
        "DIR=\"a b\"",
        "A+=b",
        "DIR=$(ls | head -1)",
        "export A='x;y'",
        "cd /x;",
        "cd /x || exit 1",
        "set -e",
        "cd /x || { echo no; exit 1; }",
        "mkdir -p x && cd x",
        ". /etc/profile",
        "umask 077",
        "if a; then DIR=/x; fi",
        "cd /x 2>/dev/null || exit",
    };
    expect(lines, COUNT_OF(lines), LINE_IN_VAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_that_stand_alone_are_whole),
        cmocka_unit_test(the_first_of_several_lines_is_unfinished),
        cmocka_unit_test(a_setting_that_nothing_follows_is_in_vain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

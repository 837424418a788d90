#include "tests/unit/clusrun/cli/calls.h"

#include "clusrun/compat/ssh_arguments.h"

#define FORWARDING "ssh-option=ControlPath=none ssh-option=ClearAllForwardings=no "

static bool apply(const char *text, struct options *options, struct error *err)
{
    struct strlist words = {0};
    bool ok = ssh_arguments_split(text, &words, err) && ssh_arguments_apply(&words, options, err);
    strlist_free(&words);
    return ok;
}

static void test_words_are_split_as_in_a_shell(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {" \n", ""},
        {" -a\t-b\n-c ", "-a|-b|-c"},
        {"-o'A b' \"c 'd'\" e\\ f ''", "-oA b|c 'd'|e f|"},
        {"\"a\\\"b\\\\c\\d\" 'e\\' $f #g", "a\"b\\c\\d|e\\|$f|#g"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strlist words = {0};
        assert_true(ssh_arguments_split(cases[i][0], &words, &(struct error){0}));
        char *joined = strlist_join(&words, "|");
        assert_string_equal(joined, cases[i][1]);
        free(joined);
        strlist_free(&words);
    }
}

static void test_flags_become_options_with_the_precedence_of_ssh(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"-F a -Fb -i /dev/null -i '~/key' -J j --",
         "identity=/dev/null identity=~/key ssh-config=b jump=j"},
        {"-i /dev/null/missing", ""},
        {"-o Port=1 -p2 -oPort=3", "ssh-option=Port=1 ssh-option=Port=2 ssh-option=Port=3"},
        {"-o 'user a' -l b", "user=a ssh-option=user a ssh-option=User=b"},
        {"'-o Port=1'", "ssh-option=Port=1"},
        {"-l b -l c", "user=b ssh-option=User=b ssh-option=User=c"},
        {"-oForwardAgent=yes -Aa",
         "ssh-option=ForwardAgent=no ssh-option=ForwardAgent=yes ssh-option=ForwardAgent=yes"},
        {"-4caes128-ctr", "ssh-option=Ciphers=aes128-ctr ssh-option=AddressFamily=inet"},
        {"-t", "ssh-option=RequestTTY=yes"},
        {"-tt", "ssh-option=RequestTTY=force ssh-option=RequestTTY=yes pty"},
        {"-oRequestTTY=force -T", "ssh-option=RequestTTY=no ssh-option=RequestTTY=force"},
        {"-Xx", "ssh-option=ForwardX11=no ssh-option=ForwardX11=yes"},
        {"-X", "ssh-option=ForwardX11=yes"},
        {"-L 1:a:2 -D3",
         FORWARDING "ssh-option=LocalForward=1:a 2 ssh-option=DynamicForward=3 transport=openssh"},
        {"-R [::1]:1 -R1:/a", FORWARDING
         "ssh-option=RemoteForward=[::1]:1 ssh-option=RemoteForward=1 /a transport=openssh"},
        {"-R1 -oClearAllForwardings=yes",
         "ssh-option=RemoteForward=1 ssh-option=ClearAllForwardings=yes"},
        {"-o Tunnel=no", "ssh-option=Tunnel=no"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct options *options = options_new();
        struct error err = {0};
        if (!apply(cases[i][0], options, &err))
            fail_msg("%s: %s", cases[i][0], err.text);
        assert_options(options, cases[i][1]);
        options_free(options);
    }
}

static void test_what_cannot_be_honoured_is_refused_by_name(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"-qN", "-N: it is not supported"},
        {"-o 'remotecommand id'", "-o RemoteCommand: it is not supported"},
        {"-p", "-p: it needs a value"},
        {"-l ''", "-l: it needs a value"},
        {"-J a -J b", "-J: it is given twice"},
        {"-o Port", "'Port' is not KEY=VALUE"},
        {"-q sudo", "'sudo': it is not an option"},
        {"-- -q", "'--': it is not an option"},
        {"--help", "'--help': it is not an option"},
        {"-o 'a", "left open"},
        {"-o a\\", "left open"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct options *options = options_new();
        struct error err = {0};
        bool ok = apply(cases[i].input, options, &err);
        assert_refused(ok, &err, cases[i].input, cases[i].message);
        options_free(options);
    }
}

static void test_the_command_starts_after_the_last_flag(void **state)
{
    (void)state;
    static const struct {
        const char *words;
        size_t start;
    } cases[] = {{"", 0},         {"cd a;", 0}, {"-tt sudo -i", 1}, {"-qi key -lroot id", 3},
                 {"-q -- -a", 2}, {"-q -p", 2}, {"-l -- id", 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strlist words = {0};
        assert_true(ssh_arguments_split(cases[i].words, &words, &(struct error){0}));
        assert_int_equal(ssh_arguments_command_start(&words), cases[i].start);
        strlist_free(&words);
    }
}

int main(void)
{
    if (setenv("DISPLAY", ":0", 1) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_words_are_split_as_in_a_shell),
        cmocka_unit_test(test_flags_become_options_with_the_precedence_of_ssh),
        cmocka_unit_test(test_what_cannot_be_honoured_is_refused_by_name),
        cmocka_unit_test(test_the_command_starts_after_the_last_flag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

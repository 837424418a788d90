#include "common/quote.h"

#include "common/alloc.h"
#include "common/file.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void plain_words_stay_readable(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/usr/bin/id", "/usr/bin/id"},
        {"", "''"},
        {"a b", "'a b'"},
        {"it's", "it\\'s"},
        {"a\\b (c)", "a\\\\b' (c)'"},
        {"\\(c)", "\\\\\\('c)'"},
        {"A=1", "'A=1'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer quoted = {0};
        quote_word(&quoted, cases[i][0]);
        assert_string_equal(buffer_text(&quoted), cases[i][1]);
        buffer_free(&quoted);
    }
}

/* Skips the test if the shell is not installed. */
static void expect_output(const char *shell, struct buffer *command, struct buffer *expected)
{
    struct error err;
    int fd = file_temporary(&err);
    pid_t child = fork();
    if (child == 0) {
        dup2(fd, STDOUT_FILENO);
        execlp(shell, shell, "-c", buffer_text(command), NULL);
        _exit(99);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    char *output = alloc_zeroed(expected->size + 2, 1);
    assert_true(pread(fd, output, expected->size + 1, 0) >= 0);
    close(fd);
    if (WEXITSTATUS(status) != 99)
        assert_string_equal(output, buffer_text(expected));
    free(output);
    buffer_free(command);
    buffer_free(expected);
    if (WEXITSTATUS(status) == 99)
        skip();
}

/* Every byte alone, then random words of the bytes that shells care about. */
static void check_shell(const char *shell, bool takes_newlines)
{
    static const char special[] = "''\\\\!!\"`$ \t\n\r*?[]{}()<>|&;#~=%^-,:@a1\xC3\xA9";
    uint64_t seed = 1;
    struct buffer command = {0};
    struct buffer expected = {0};
    buffer_add_text(&command, "env printf '<%s>'");
    for (size_t i = 0; i < 2000; i++) {
        char word[8] = {(char)i};
        for (size_t at = 0; i > 255 && at <= i % 7; at++)
            word[at] = special[random_below(&seed, sizeof special - 1)];
        if (!takes_newlines && strchr(word, '\n'))
            continue;
        buffer_add_byte(&command, ' ');
        quote_word(&command, word);
        buffer_format(&expected, "<%s>", word);
    }
    expect_output(shell, &command, &expected);
}

static void dash_reads_words_unchanged(void **state)
{
    (void)state;
    check_shell("dash", true);
}

static void bash_reads_words_unchanged(void **state)
{
    (void)state;
    check_shell("bash", true);
}

static void zsh_reads_words_unchanged(void **state)
{
    (void)state;
    check_shell("zsh", true);
}

static void tcsh_reads_words_unchanged(void **state)
{
    (void)state;
    check_shell("tcsh", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_words_stay_readable),  cmocka_unit_test(dash_reads_words_unchanged),
        cmocka_unit_test(bash_reads_words_unchanged), cmocka_unit_test(zsh_reads_words_unchanged),
        cmocka_unit_test(tcsh_reads_words_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

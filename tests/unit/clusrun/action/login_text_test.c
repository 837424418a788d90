#include "clusrun/action/login_text.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <string.h>

static void questions_are_told_from_the_words_of_a_slow_login(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool is_question;
    } cases[] = {
        {"", false},
        {"\r\n", false},
        {"Loading modules...", false},
        {"Loading modules: ", false},
        {"Entering the vscode environment => ", false},
        {"Loading /sw/library/nvidia\n", false},
        {"Enter your project: ", true},
        {"Go on (yes/no/later) ", true},
        {"Your quota:\n", false},
        {"Lost? See the wiki.\n", false},
        {"Continue?\nyes\n", false},
        {"Continue?\r\n\r\n", true},
        {"Welcome\nVerification code: ", true},
        {"Update oh-my-zsh [Y/n] ", true},
        {"Press ENTER to go on...\n", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        for (const char *at = cases[i].text; *at; at++)
            login_text_add(&text, at, 1);
        assert_int_equal(login_text_ends_in_question(&text), cases[i].is_question);
        buffer_free(&text);
    }
}

static void a_long_line_keeps_its_beginning(void **state)
{
    (void)state;
    struct buffer text = {0};
    struct error why;
    login_text_add(&text, "first\nSorry", strlen("first\nSorry"));
    for (int i = 0; i < 5000; i++)
        login_text_add(&text, ".", 1);
    login_text_add(&text, "\n", 1);
    login_text_quote(&text, "no", &why);
    assert_int_equal(strncmp(why.text, "no: Sorry...", strlen("no: Sorry...")), 0);
    assert_int_equal(strlen(why.text), strlen("no: ") + 200);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(questions_are_told_from_the_words_of_a_slow_login),
        cmocka_unit_test(a_long_line_keeps_its_beginning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

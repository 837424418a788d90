#include "tests/unit/clusrun/verbs/check/suites.h"

#include "common/buffer.h"

struct refusal {
    const char *input;
    const char *start; /* of the message */
};

static void assert_refusals(const struct refusal *cases, size_t count,
                            struct suite *(*read)(const char *, struct error *))
{
    for (size_t i = 0; i < count; i++) {
        struct error err = {0};
        if (read(cases[i].input, &err) ||
            strncmp(err.text, cases[i].start, strlen(cases[i].start)) != 0)
            fail_msg("%s: got '%s'", cases[i].input, err.text);
    }
}

static void test_bad_rules_give_file_and_line(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"equal: 1", "f:2: unknown key 'equal'; did you mean 'equals'?"},
        {"Min: 1", "f:2: unknown key 'Min'; did you mean 'min'?"},
        {"colour: 1", "f:2: unknown key 'colour'; a check has name, run, "},
        {"min: 5G", "f:2: min: '5G' is not a number"},
        {"max: nan", "f:2: max: 'nan' is not a number"},
        {"max: 0x10", "f:2: max: '0x10' is not a number"},
        {"max: 1e999", "f:2: max: '1e999' is not a number"},
        {"max: '1,5'", "f:2: max: '1,5' is not a number"},
        {"max: ", "f:2: max: it has no value"},
        {"min: 2, max: 1", "f:2: the check 'c' can never pass"},
        {"equals: [1, 2]", "f:2: equals: it must be one value"},
        {"same: maybe", "f:2: same: 'maybe' is neither true nor false"},
        {"min: {warning: 9, critical: 1}, max: 5", "f:2: the check 'c' can never pass"},
        {"max: {warning: 9, critical: 8}", "f:2: max: the warning at 9 would come after critical"},
        {"min: {warning: 8, critical: 9}", "f:2: min: the warning at 8 would come after critical"},
        {"outlier: {warning: 9%, critical: 8%}", "f:2: outlier: the warning at 9% would come"},
        {"max: {}", "f:2: max: give warning, critical or both"},
        {"max: {warn: 1}", "f:2: max: 'warn' is neither warning nor critical"},
        {"max: {warning: 1, Warning: 2}", "f:2: max: warning is given twice"},
        {"max: {warning: [1]}", "f:2: max: warning: '' is not a number"},
        {"max: [80, 90]", "f:2: max: it must be one value"},
        {"outlier: -5%", "f:2: outlier: '-5%' is not a distance"},
        {"outlier: 5%x", "f:2: outlier: '5%x' is not a distance"},
        {"outlier: unlimited", "f:2: outlier: 'unlimited' is not a distance"},
        {"severity: ok", "f:2: severity: 'ok' is neither warning nor critical"},
        {"timeout: 0", "f:2: timeout: it must be more than 0"},
        {"timeout: soon", "f:2: timeout: "},
        {"nodes: []", "f:2: nodes: write a node set"},
        {"nodes: [[a]]", "f:2: nodes: write a node set"},
        {"match: ''", "f:2: match: an empty expression"},
        {"match: '(a'", "f:2: match: '(a' is not a regular expression"},
        {"match: '\\d+'", "f:2: match: \\d is not known to grep -E; write [0-9]"},
        {"match: '(a)\\1'", "f:2: match: \\1 is not supported"},
        {"match: 'a.*?b'", "f:2: match: one repeat follows another"},
        {"match: '((a{99}){99}){99}'", "f:2: match: with its repeats it is past the limit"},
        {"match: '(((((((((a)))))))))'", "f:2: match: parentheses nest past"},
    };
    assert_refusals(cases, COUNT_OF(cases), suite_with);
}

static void test_bad_files_give_file_and_line(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"", "f:1: no checks"},
        {"checks: []", "f:1: no checks"},
        {"- {name: a, run: id}", "f:1: no checks"},
        {"checks: [{name: a, run: id}]\nchecsk: 1", "f:2: unknown key 'checsk'"},
        {"checks:\n- name: a\n  run: ! grep error log", "f:3: run: YAML drops a leading !"},
        {"checks:\n- id", "f:2: a check must be"},
        {"checks:\n- run: id", "f:2: this check has no 'name'"},
        {"checks:\n- name: a", "f:2: the check 'a' has no 'run'"},
        {"checks:\n- name: a\n  run: ' '", "f:3: run: the command is empty"},
        {"checks:\n- {name: a, run: id}\n- {name: a, run: id}",
         "f:3: name: 'a' is also the name of the check at f:2"},
    };
    assert_refusals(cases, COUNT_OF(cases), suite_from);
}

static void test_file_as_saved_on_windows(void **state)
{
    (void)state;
    struct error err;
    struct suite *suite = suite_from("\xef\xbb\xbf"
                                     "checks:\r\n- name: a\r\n  run: |\r\n    id\r\n    true\r\n"
                                     "  severity: Warning\r\n  same: Yes\r\n  outlier: 25 %\r\n"
                                     "  match: |\r\n    ^[[:digit:]\\d(]+$\r\n",
                                     &err);
    assert_non_null(suite);
    const struct check *check = suite_check(suite, 0);
    assert_string_equal(check->run, "id\ntrue\n");
    assert_string_equal(check->match, "^[[:digit:]\\d(]+$");
    assert_int_equal(check->severity, GRADE_WARNING);
    assert_int_equal(check->timeout, 30000);
    const struct bound *distance = &check->outlier.bounds[GRADE_WARNING];
    assert_true(check->same && distance->is_percent && distance->number == 25);
    suite_free(suite);
}

static void test_limit_on_checks(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_add_text(&text, "checks:\n");
    for (int i = 0; i <= SUITE_MOST_CHECKS; i++)
        buffer_format(&text, "- {name: c%d, run: id}\n", i);
    assert_refusals(&(struct refusal){text.data, "f:1002: past the limit of 1000 checks"}, 1,
                    suite_from);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bad_rules_give_file_and_line),
        cmocka_unit_test(test_bad_files_give_file_and_line),
        cmocka_unit_test(test_file_as_saved_on_windows),
        cmocka_unit_test(test_limit_on_checks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

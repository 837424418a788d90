#include "common/error.h"

#include "tests/unit/unit.h"

#include <errno.h>
#include <string.h>

static void context_goes_first_and_the_code_stays(void **state)
{
    (void)state;
    struct error err;
    assert_false(error_system(&err, ENOENT, "cannot read %s", "50%s"));
    assert_false(error_wrap(&err, "line %d", 3));
    assert_string_equal(err.text, "line 3: cannot read 50%s: No such file or directory");
    assert_int_equal(err.code, ENOENT);
}

static void setting_replaces_the_code_and_may_quote_the_old_text(void **state)
{
    (void)state;
    struct error err = {.code = EIO, .text = "old"};
    assert_false(error_set(&err, "(%s)", err.text));
    assert_string_equal(err.text, "(old)");
    assert_int_equal(err.code, 0);
}

static void the_longest_message_that_fits_stays_whole(void **state)
{
    (void)state;
    struct error err;
    error_set(&err, "%1023s", "end");
    assert_int_equal(strlen(err.text), 1023);
    assert_null(strstr(err.text, "..."));
}

static void a_longer_message_loses_its_middle(void **state)
{
    (void)state;
    struct error err;
    error_system(&err, ENOSPC, "start%5000s", "path");
    assert_memory_equal(err.text, "start ", 6);
    assert_non_null(strstr(err.text, " ... "));
    assert_string_equal(strstr(err.text, "path"), "path: No space left on device");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(context_goes_first_and_the_code_stays),
        cmocka_unit_test(setting_replaces_the_code_and_may_quote_the_old_text),
        cmocka_unit_test(the_longest_message_that_fits_stays_whole),
        cmocka_unit_test(a_longer_message_loses_its_middle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

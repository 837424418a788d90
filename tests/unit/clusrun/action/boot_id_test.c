#include "clusrun/action/boot_id.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static void only_a_whole_answer_is_an_id(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"clusrun-boot-id 0a-1b/77 end\n", "0a-1b/77"},
        {"motd clusrun-boot-id 0a/ end\r\nbye\n", "0a/"},
        {"clusrun-boot-id 0a-1b/7", "none"},
        {"clusrun-boot-id /77 end\n", "none"},
        {"0a-1b\n", "none"},
        {"", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *id = boot_id_find(cases[i][0]);
        assert_string_equal(id ? id : "none", cases[i][1]);
        free(id);
    }
}

static void a_new_process_1_counts_once_two_logins_have_seen_it(void **state)
{
    (void)state;
    assert_true(boot_id_shows_restart("aa/5", NULL, "bb/5"));
    assert_true(boot_id_shows_restart("aa/", NULL, "bb/"));
    assert_true(boot_id_shows_restart("aa/5", "aa/9", "aa/9"));
    assert_false(boot_id_shows_restart("aa/5", "aa/5", "aa/5"));
    assert_false(boot_id_shows_restart("aa/5", NULL, "aa/9"));
    assert_false(boot_id_shows_restart("aa/5", "aa/7", "aa/9"));
    /* With hidepid, process 1 may be hidden before or after. */
    assert_false(boot_id_shows_restart("aa/", "aa/5", "aa/5"));
    assert_false(boot_id_shows_restart("aa/5", "aa/", "aa/"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_whole_answer_is_an_id),
        cmocka_unit_test(a_new_process_1_counts_once_two_logins_have_seen_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "clusrun/record/record.h"

#include "common/alloc.h"
#include "tests/unit/clusrun/ssh/scratch.h"

#include <time.h>
static void runs_of_one_millisecond_get_a_dated_directory_each(void **state)
{
    (void)state;
    static const struct node node = {.name = "n1", .host = "n1"};
    static const char *const ids[] = {"20260131-120000-3e700001", "20260131-120000-3e700002",
                                      "20260131-120000-3e700003"};
    static const char *const endings[] = {"/2026-01-31_120000.999", "/2026-01-31_120001.000",
                                          "/2026-01-31_120001.001"};
    assert_int_equal(setenv("TZ", "UTC0", 1) | unsetenv("XDG_STATE_HOME"), 0);
    tzset();
    struct manifest manifests[COUNT_OF(ids)];
    struct record *records[COUNT_OF(ids)];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        struct error err;
        manifests[i] = (struct manifest){.run_id = ids[i],
                                         .nodes = &node,
                                         .node_count = 1,
                                         .title = "true",
                                         .outputdir = "logs/{date}"};
        /* The second finds the first at work, and the third finds it over. */
        if (i == 2)
            record_free(records[0]);
        assert_int_equal(
            record_open(&manifests[i], (struct record_use){.fanout = 1}, &records[i], &err),
            RECORD_OK);
        assert_string_equal(strrchr(record_directory(records[i]), '/'), endings[i]);
    }
    record_free(records[1]);
    record_free(records[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_of_one_millisecond_get_a_dated_directory_each),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}

#include "clusrun/model/tally.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

static const struct node nodes[] = {{.name = "n1"}, {.name = "n2"}};

static void the_latest_result_counts_and_is_copied(void **state)
{
    (void)state;
    char cause[] = "refused";
    struct tally *tally = tally_new(nodes, 2);
    assert_int_equal(tally_status(tally), 1);
    tally_set(tally, 0, &(struct result){.state = STATE_UNREACHABLE, .error = cause});
    cause[0] = 'X';
    assert_string_equal(tally_result(tally, 0)->error, "refused");
    tally_set(tally, 0, &(struct result){.state = STATE_OK});
    assert_int_equal(tally_count(tally, STATE_UNREACHABLE), 0);
    assert_int_equal(tally_count(tally, STATE_SKIPPED), 1);
    assert_int_equal(tally_status(tally), 1);
    tally_set(tally, 1, tally_result(tally, 0));
    assert_int_equal(tally_status(tally), 0);
    tally_free(tally);
}

static void the_highest_status_is_never_0_for_a_failure(void **state)
{
    (void)state;
    static const struct {
        struct result result;
        int status;
    } cases[] = {
        {{.state = STATE_OK, .has_exit = true}, 0},
        {{.state = STATE_OK, .has_exit = true, .exit = 100}, 100},
        {{.state = STATE_FAILED, .has_exit = true, .exit = 3}, 3},
        {{.state = STATE_FAILED, .has_exit = true}, 255},
        {{.state = STATE_FAILED, .has_exit = true, .exit = 256}, 255},
        {{.state = STATE_FAILED, .has_exit = true, .exit = -1}, 255},
        {{.state = STATE_LOST}, 255},
        {{.state = STATE_RUNNING}, 4},
    };
    struct tally *tally = tally_new(nodes, 2);
    tally_set(tally, 1, &cases[0].result);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tally_set(tally, 0, &cases[i].result);
        assert_int_equal(tally_highest_status(tally), cases[i].status);
    }
    tally_free(tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_result_counts_and_is_copied),
        cmocka_unit_test(the_highest_status_is_never_0_for_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

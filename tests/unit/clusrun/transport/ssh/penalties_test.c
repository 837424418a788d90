#include "clusrun/transport/ssh/penalties.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

static const struct login_trace greeted = {.stage = STAGE_GREETED, .server_penalises = true};
static const struct login_trace offered = {.stage = STAGE_OFFERED, .server_penalises = true};

static void knows_which_servers_give_them(void **state)
{
    (void)state;
    static const struct {
        const char *version;
        bool gives;
    } cases[] = {
        {"SSH-2.0-OpenSSH_9.7p1", false},
        {"SSH-2.0-OpenSSH_9.8", true},
        {"SSH-2.0-OpenSSH_10.0p2 Debian-7", true},
        {"SSH-2.0-OpenSSH_8.9p1 Ubuntu-3ubuntu0.10", false},
        {"SSH-2.0-OpenSSH_", false},
        {"SSH-2.0-dropbear_2025.88", false},
        {NULL, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(penalties_are_given_by(cases[i].version), cases[i].gives);
}

static void adds_up_for_each_server_and_runs_down(void **state)
{
    (void)state;
    struct ssh_host host = {.hostname = "n1", .port = 22};
    struct ssh_host namesake = {.hostname = "n1", .port = 22, .proxy_jump = "gate"};
    struct penalties *penalties = penalties_new();
    penalties_add(penalties, &host,
                  (struct login_trace){.stage = STAGE_OFFERED, .server_penalises = false}, 1000);
    assert_int_equal(penalties_owed(penalties, &host, 1000), 0);
    penalties_add(penalties, &host, offered, 1000);
    assert_int_equal(penalties_wait(penalties, &host, 1000), 0);
    penalties_add(penalties, &host, greeted, 1500);
    assert_int_equal(penalties_owed(penalties, &host, 1500), 5500);
    assert_int_equal(penalties_wait(penalties, &host, 1500), 500);
    assert_int_equal(penalties_owed(penalties, &namesake, 1500), 0);
    assert_int_equal(penalties_owed(penalties, &host, 7000), 0);
    for (int i = 0; i < 100; i++)
        penalties_add(penalties, &host, offered, 9000);
    assert_int_equal(penalties_wait(penalties, &host, 9000), 10000);
    penalties_free(penalties);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_which_servers_give_them),
        cmocka_unit_test(adds_up_for_each_server_and_runs_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

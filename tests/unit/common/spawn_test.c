#include "common/spawn.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static bool succeeds(struct spawn_request request, const char *script)
{
    pid_t pid = 0;
    request.arguments = (const char *const[]){"sh", "-c", script, NULL};
    request.fds[0] = request.fds[1] = request.fds[2] = -1;
    assert_int_equal(spawn_process(&request, &pid), 0);
    return spawn_wait(pid);
}

static void each_kind_is_set_further_apart(void **state)
{
    (void)state;
    static const struct {
        enum spawn_kind kind;
        bool leads_group, ignores_signal, has_descriptor;
    } cases[] = {
        {SPAWN_IN_GROUP, false, true, true},
        {SPAWN_DETACHED, true, false, true},
        {SPAWN_ISOLATED, true, false, false},
        {SPAWN_HELPER, true, false, false},
    };
    (void)signal(SIGUSR1, SIG_IGN);
    int fd = open("/dev/null", O_RDONLY);
    char *has_descriptor = alloc_format("test -e /proc/$$/fd/%d", fd);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct spawn_request request = {.kind = cases[i].kind};
        assert_int_equal(succeeds(request, "kill -0 -$$"), cases[i].leads_group);
        assert_int_equal(succeeds(request, "kill -USR1 $$"), cases[i].ignores_signal);
        assert_int_equal(succeeds(request, has_descriptor), cases[i].has_descriptor);
    }
    free(has_descriptor);
    close(fd);
}

static void withholds_variables_by_prefix(void **state)
{
    (void)state;
    MUST(setenv("TOOL_A", "1", 1));
    MUST(setenv("TOOLS", "2", 1));
    assert_true(succeeds((struct spawn_request){.withheld = "TOOL_"}, "test $TOOL_A$TOOLS = 2"));
}

static void says_why_a_program_did_not_start(void **state)
{
    (void)state;
    pid_t pid = 0;
    struct spawn_request request = {.arguments = (const char *const[]){"/no/such", NULL},
                                    .fds = {-1, -1, -1}};
    assert_int_equal(spawn_process(&request, &pid), ENOENT);
}

static void searches_the_default_only_without_a_path(void **state)
{
    (void)state;
    MUST(setenv("PATH", "/no/such", 1));
    assert_false(spawn_is_in_path("sh", "/bin"));
    MUST(setenv("PATH", "", 1));
    assert_true(spawn_is_in_path("sh", "/bin"));
    MUST(setenv("PATH", "/no/such:/bin:/usr/bin", 1));
    assert_true(spawn_is_in_path("sh", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_set_further_apart),
        cmocka_unit_test(withholds_variables_by_prefix),
        cmocka_unit_test(says_why_a_program_did_not_start),
        cmocka_unit_test(searches_the_default_only_without_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

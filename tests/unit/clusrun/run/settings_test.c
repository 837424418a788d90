#include "tests/unit/clusrun/cli/calls.h"

#include "clusrun/run/settings.h"

static bool restore(const struct setting *settings, size_t count, const char *directory,
                    const char *line, struct invocation *call, struct error *err)
{
    const struct manifest recorded = {.run_id = "R", .settings = settings, .setting_count = count};
    assert_true(parse_line(line, call, err));
    return settings_restore(&recorded, directory, call->options, err);
}

static void test_recorded_options_come_back(void **state)
{
    (void)state;
    struct invocation first;
    struct error err = {0};
    assert_true(parse_line("-w n1 -F cfg -i /key -u 5 --env A=1 --env B=2 --workdir w --sudo -q -v "
                           "--config c x",
                           &first, &err));
    size_t count = 0;
    struct setting *settings = settings_from_options(first.options, &count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(settings[i].is_private, strcmp(settings[i].name, "env") == 0);

    struct invocation again;
    assert_true(restore(settings, count, "/old", "resume -u 9 --env B=3 -i key2", &again, &err));
    assert_options(again.options,
                   "nodes=n1 identity=key2 ssh-config=/old/cfg "
                   "timeout=9 env=B=3 env=A=1 workdir=w sudo format=none config=/old/c");
    invocation_clear(&again);
    free(settings);
    invocation_clear(&first);
}

static void test_what_cannot_be_restored_is_refused(void **state)
{
    (void)state;
    static const struct {
        struct setting setting;
        const char *message;
    } cases[] = {
        {{.name = "warp", .value = "1-9"}, "run R used --warp: this version does not know"},
        {{.name = "fanout", .value = "0"}, "run R used --fanout: '0' is not"},
        {{.name = "user"}, "run R used --user: the value is empty"},
        {{.name = "stdin", .value = "in"}, "no telling where 'in' is"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct invocation call;
        struct error err = {0};
        assert_refused(restore(&cases[i].setting, 1, NULL, "resume", &call, &err), &err,
                       cases[i].setting.name, cases[i].message);
        invocation_clear(&call);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_recorded_options_come_back),
        cmocka_unit_test(test_what_cannot_be_restored_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

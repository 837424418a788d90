#include "tests/unit/clusrun/cli/calls.h"

#include "clusrun/cli/conflicts.h"
#include "clusrun/run/from_options.h"

static void test_options_and_command_are_told_apart(void **state)
{
    (void)state;
    static const struct accepted_line cases[] = {
        {"", "", ""},
        {"-w n1 uptime", "nodes=n1", "uptime"},
        {"run -wn1 --nodes n2 --nodes=n3 id", "nodes=n1 nodes=n2 nodes=n3", "id"},
        {"-aNf4 ls -l --color", "all fanout=4 no-prefix", "ls|-l|--color"},
        {"-al root -wnode1 -gGPU id", "all group=GPU nodes=node1 user=root", "id"},
        {"-a -- -x", "all", "-x"},
        {"-a git log -- file", "all", "git|log|--|file"},
        {"-a stat -c %n:%u:%h {{x}} *", "all", "stat|-c|%n:%u:%h|{{x}}|*"},
        {"-a history", "all", "history"},
        {"-a shell", "all", "shell"},
        {"-- check", "", "check"},
        {"run run", "", "run"},
        {"-f 1 -f 2 x", "fanout=2", "x"},
        {"--format json -q x", "format=none", "x"},
        {"-q --format json x", "format=json", "x"},
        {"--stdin - cat", "stdin=-", "cat"},
        {"--verify=-x y", "verify=-x", "y"},
        {"--env A=1 --env AB= --env A=b=c x", "env=A=b=c env=AB=", "x"},
        {"-o Port=22 -oUser_me x", "ssh-option=Port=22 ssh-option=User me", "x"},
        {"resume DIR -u 5 --include-lost", "include-lost timeout=5", "DIR"},
    };
    assert_lines_accepted(cases, COUNT_OF(cases));
}

static void test_bad_words_are_refused_with_the_mend(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"--exlude n1 x", "unknown option --exlude; did you mean --exclude?"},
        {"--dry x", "unknown option --dry; did you mean --dry-run?"},
        {"--colour=never x", "unknown option --colour; did you mean --color?"},
        {"--frobnicate x", "unknown option --frobnicate; see 'clusrun run --help'"},
        {"-aZ x", "unknown option -Z"},
        {"-dry-run x", "needs two dashes"},
        {"-dryrun x", "-dryrun: did you mean --dry-run?"},
        {"-fanout=3 x", "-fanout: did you mean --fanout?"},
        {"--include-lost x", "--include-lost is not an option of 'run'"},
        {"resume -g GPU", "-g is not an option of 'resume'"},
        {"resume a b", "'b' is one word too many"},
        {"-w", "-w needs a value"},
        {"--verify --dry-run x", "'--dry-run' starts with '-'"},
        {"-w '' x", "-w: the value is empty"},
        {"-a -x _ x", "-x: the value is empty"},
        {"--group= x", "--group: the value is empty"},
        {"--sudo=no x", "--sudo: it takes no value"},
        {"-f 0 x", "-f: '0' is not a whole number from 1"},
        {"--pick 0 x", "--pick: '0' is not"},
        {"-u soon x", "-u: 'soon' is not a duration"},
        {"-t 0 x", "-t: the time must be longer than 0"},
        {"--batch 0 x", "--batch: '0' is neither"},
        {"--batch 101% x", "--batch: '101%' is neither"},
        {"--max-failures % x", "--max-failures: '%' is neither"},
        {"--ok-codes 0,256 x", "--ok-codes: '256' is not"},
        {"--ok-codes , x", "--ok-codes: give exit statuses"},
        {"--env A x", "--env: write it as NAME=VALUE"},
        {"--env 1A=b x", "'1A' is not a variable's name"},
        {"--env A;id=b x", "'A;id' is not a variable's name"},
        {"-o Port x", "-o: 'Port' is not KEY=VALUE"},
        {"-R rsh x", "-R: 'rsh' is not one of auto, native, openssh, local, slurm"},
    };
    assert_lines_refused(cases, COUNT_OF(cases));
}

static void test_contradictions_are_refused(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"--raw --env A=1", "--env cannot be used with --raw"},
        {"--raw --workdir d", "--workdir cannot be used with --raw"},
        {"--raw --sudo", "--sudo cannot be used with --raw"},
        {"--raw --kill-on-disconnect", "--kill-on-disconnect cannot be used with --raw"},
        {"--raw --reboot", "--reboot cannot be used with --raw"},
        {"--raw /stdin:f", "--remote-stdin cannot be used with --raw"},
        {"--pty --stdin f", "--stdin cannot be used with --pty"},
        {"-n --stdin f", "--stdin cannot be used with --no-stdin"},
        {"/stdin:f --stdin f", "--stdin cannot be used with --remote-stdin"},
        {"--ask-pass --password-file f", "--ask-pass cannot be used with --password-file"},
        {"-R local -l nobody", "cannot be used with --transport local"},
        {"-R local -J gate", "cannot be used with --transport local"},
        {"--verify-timeout 1", "--verify-timeout does nothing without --verify or --reboot"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct invocation call;
        struct error err = {0};
        assert_true(parse_line(cases[i].input, &call, &err));
        assert_refused(conflicts_check(call.options, &err), &err, cases[i].input, cases[i].message);
        invocation_clear(&call);
    }
}

static void test_values_reach_the_job(void **state)
{
    (void)state;
    struct invocation call;
    struct error err = {0};
    assert_true(parse_line("-u 1.5m -t 250ms --ok-codes 2,100 --batch 10% --max-failures 0 "
                           "--pause 2 --color never x",
                           &call, &err));
    assert_true(conflicts_check(call.options, &err));

    struct command command = command_from_options(call.options, "x");
    assert_int_equal(command.timeout, 90000);
    for (int code = 0; code < 256; code++)
        assert_int_equal(command.ok_codes[code], code == 2 || code == 100);
    struct rollout rollout = rollout_from_options(call.options);
    assert_int_equal(rollout.fanout, 256);
    assert_true(rollout.batch.given && rollout.batch.percent && rollout.batch.value == 10);
    assert_true(rollout.max_failures.given && rollout.max_failures.value == 0);
    assert_int_equal(rollout.pause, 2000);
    assert_int_equal(access_from_options(call.options).connect_timeout, 250);
    assert_int_equal(view_from_options(call.options).color, COLOR_NEVER);
    invocation_clear(&call);
}

static void test_no_verb_has_two_options_of_one_name(void **state)
{
    (void)state;
    for (size_t i = 0; verb_table[i]; i++) {
        for (enum option_id id = 0; id < OPTION_COUNT; id++) {
            const struct option_spec *spec = option_spec(id);
            assert_non_null(spec->name);
            if (!(spec->verbs & verb_table[i]->option_sets))
                continue;
            assert_int_equal(option_by_name(spec->name, verb_table[i]->option_sets), id);
            if (spec->letter)
                assert_int_equal(option_by_letter(spec->letter, verb_table[i]->option_sets), id);
        }
    }
}

/* Two different values that the option accepts. */
static void sample_values(const struct option_spec *spec, struct strlist *values)
{
    static const char *const samples[] = {
        [VALUE_TEXT] = "a|b",           [VALUE_PATH] = "a|b",
        [VALUE_SOURCE] = "a|b",         [VALUE_NUMBER] = "1|2",
        [VALUE_DURATION] = "1|2",       [VALUE_AMOUNT] = "1|2",
        [VALUE_EXIT_CODES] = "1|2",     [VALUE_VARIABLE] = "A=1|B=2",
        [VALUE_SSH_OPTION] = "A=1|B=2", [VALUE_PER_ATTRIBUTE] = "a=1|b=2"};
    strlist_split(values, spec->kind == VALUE_CHOICE ? spec->value : samples[spec->kind], "|");
}

static void assert_given_twice(const struct verb *verb, enum option_id id)
{
    const struct option_spec *spec = option_spec(id);
    struct strlist values = {0};
    sample_values(spec, &values);
    char *line = alloc_format("%s --%s %s --%s %s", verb->name, spec->name, values.items[0],
                              spec->name, values.items[1]);
    const char *refusal = spec->verbs & verb->option_sets ? NULL : "is not an option of";
    if (!refusal && (id == OPTION_OUTPUT || id == OPTION_RUNBOOK))
        refusal = "it takes one value";

    struct invocation call;
    struct error err = {0};
    bool ok = parse_line(line, &call, &err);
    const struct strlist *kept = options_list(call.options, id);
    if (refusal) {
        assert_refused(ok, &err, line, refusal);
    } else {
        assert_true(ok);
        assert_int_equal(kept->count, spec->traits & TRAIT_REPEATS ? 2 : 1);
        assert_string_equal(kept->items[kept->count - 1], values.items[1]);
    }
    invocation_clear(&call);
    free(line);
    strlist_free(&values);
}

static void test_each_verb_keeps_or_refuses_each_option_given_twice(void **state)
{
    (void)state;
    for (size_t i = 0; verb_table[i]; i++) {
        for (enum option_id id = 0; id < OPTION_COUNT; id++) {
            enum option_id meant =
                option_by_name(option_spec(id)->name, verb_table[i]->option_sets);
            if (option_spec(id)->kind != VALUE_NONE && (meant == id || meant == OPTION_COUNT))
                assert_given_twice(verb_table[i], id);
        }
    }
}

static void test_each_flag_of_a_record_or_the_config_has_an_opposite(void **state)
{
    (void)state;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        if (spec->kind != VALUE_NONE || !(spec->verbs & FOR_RECORDED) || id == OPTION_ALL ||
            (spec->traits & TRAIT_UNRECORDED && spec->traits & TRAIT_TYPED_ONLY))
            continue;
        bool is_negative = strncmp(spec->name, "no-", 3) == 0;
        char *line = alloc_format("rerun --%s --%s%s", spec->name, is_negative ? "" : "no-",
                                  spec->name + (is_negative ? 3 : 0));
        struct invocation call;
        struct error err = {0};
        if (!parse_line(line, &call, &err))
            fail_msg("%s: %s", line, err.text);
        assert_true(options_is_switched_off(call.options, id));
        invocation_clear(&call);
        free(line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_options_and_command_are_told_apart),
        cmocka_unit_test(test_bad_words_are_refused_with_the_mend),
        cmocka_unit_test(test_contradictions_are_refused),
        cmocka_unit_test(test_values_reach_the_job),
        cmocka_unit_test(test_each_verb_keeps_or_refuses_each_option_given_twice),
        cmocka_unit_test(test_each_flag_of_a_record_or_the_config_has_an_opposite),
        cmocka_unit_test(test_no_verb_has_two_options_of_one_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

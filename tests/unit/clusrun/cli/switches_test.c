#include "tests/unit/clusrun/cli/calls.h"

static void test_switches_stand_for_options(void **state)
{
    (void)state;
    static const struct accepted_line cases[] = {
        {"/all /outputdir:/srv/logs ls", "all format=blocks outputdir=/srv/logs", "ls"},
        {"/NodeGroup:GPU /INTERLEAVED uptime", "group=GPU format=prefix", "uptime"},
        {"/nodes:a,b /exclude:b x", "nodes=a,b exclude=b format=blocks", "x"},
        {"/nodestate:Online /readynodes x", "state=Online ready format=blocks", "x"},
        {"/scheduler:head /template:Long x", "cluster=head template=Long format=blocks", "x"},
        {"/env:A=b:c /workdir:/tmp /stdin:in x",
         "env=A=b:c workdir=/tmp remote-stdin=in format=blocks", "x"},
        {"/user:SYSTEM /password:* x", "user=root ask-pass format=blocks", "x"},
        {"/user:ops --format json x", "user=ops format=json", "x"},
        {"/?", "format=blocks help", ""},
        {"/all /usr/bin/id /all", "all format=blocks", "/usr/bin/id|/all"},
        {"-a /all/bin/tool", "all", "/all/bin/tool"},
        {"-a -- /setup.sh", "all", "/setup.sh"},
        {"resume /logs", "", "/logs"},
    };
    assert_lines_accepted(cases, COUNT_OF(cases));
}

static void test_a_doubtful_switch_runs_nothing(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"/all /exlude:n1 x", "unknown switch /exlude; did you mean /exclude?"},
        {"/all /setup.sh", "put -- before it"},
        {"/all /exclude=n1 x", "/exclude needs a value after a colon"},
        {"/all /outputdir=/srv/logs x", "/outputdir needs a value after a colon"},
        {"/all /exclude n1 x", "/exclude needs a value"},
        {"/all /exclude: x", "/exclude needs a value"},
        {"/all /exclude:_ x", "/exclude: the value is empty"},
        {"/all:no x", "/all takes no value"},
        {"/env:A x", "/env: write it as NAME=VALUE"},
        {"/Parametric x", "/parametric needs a value"},
        {"/password:a --ask-pass x", "in one way only"},
    };
    assert_lines_refused(cases, COUNT_OF(cases));
}

static void test_password_leaves_the_arguments(void **state)
{
    (void)state;
    char password[] = "/password:se:cret";
    char command[] = "id";
    struct invocation call;
    struct error err = {0};
    assert_true(invocation_parse(verb_table, (char *[]){password, command, NULL}, &call, &err));
    assert_string_equal(call.password, "se:cret");
    assert_memory_equal(password, "/password:\0\0\0\0\0\0\0", sizeof password);
    assert_options(call.options, "format=blocks");
    invocation_clear(&call);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_switches_stand_for_options),
        cmocka_unit_test(test_a_doubtful_switch_runs_nothing),
        cmocka_unit_test(test_password_leaves_the_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

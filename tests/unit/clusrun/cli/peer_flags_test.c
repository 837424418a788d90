#include "tests/unit/clusrun/cli/calls.h"

static void test_a_flag_of_a_peer_is_answered_with_ours(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"-a -bL id", "-L is not an option of 'run'; for clush's, use --format lines"},
        {"-a --diff id", "use --format diff"},
        {"--outdir=d id", "--outdir is not an option of 'run'; use -d DIR"},
        {"-H n1 id", "for pssh's, use -w NODES"},
        {"-p8 id", "for pssh's, use -f N"},
        {"-A id", "for pdsh's, use -a; for pssh's, --ask-pass"},
        {"-K id", "for pdsh's, leave it out"},
        {"-j 7 id", "for pdsh's, use --hostfile 'exec:squeue"},
        {"-M genders id", "for pdsh's, use -I"},
        {"-m sudo id", "for clush's, use --sudo"},
        {"-a -c file", "use 'clusrun put'"},
        {"put -p a b", "-p is not an option of 'put'; leave it out"},
        {"get --machinefile f a b", "use --hostfile FILE"},
        {"nodes -c", "for nodeset's, use --format count"},
        {"nodes -f n1", "folded by default"},
        {"nodes -i n1", "use -w 'A&B'"},
        {"-a --remote=no id", "use --local"},
        {"history -L", "unknown option -L; see 'clusrun history --help'"},
    };
    assert_lines_refused(cases, COUNT_OF(cases));
}

static void test_the_advice_can_be_followed(void **state)
{
    (void)state;
    static const struct accepted_line cases[] = {
        {"--format lines id", "format=lines", "id"},
        {"--max-failures 0 --progress always id", "max-failures=0 progress=always", "id"},
        {"nodes --format count", "format=count", ""},
        {"nodes --format list", "format=list", ""},
    };
    assert_lines_accepted(cases, COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_flag_of_a_peer_is_answered_with_ours),
        cmocka_unit_test(test_the_advice_can_be_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

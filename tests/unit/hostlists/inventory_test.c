#include "tests/unit/hostlists/site.h"

static void folder_has_a_group_a_file(void **state)
{
    (void)state;
    put_tree("d/big.txt", "n[1-2] cores=8\n");
    put_tree("d/login", "h role=head\n");
    put_tree("d/odd", "@big!n2 gpus=1\n");
    static const char *const litter[] = {"d/big.old", "d/big~", "d/.big.swp", "d/README", "d/x/y"};
    for (size_t i = 0; i < COUNT_OF(litter); i++)
        put_tree(litter[i], "retired\n");
    assert_site("d", "n1(cores=8 gpus=1) n2(cores=8) h(role=head) "
                     "@all=n[1-2] @GPU=n1 @big=n[1-2] @login=h @odd=n1");

    assert_int_equal(symlink("gone", "d/link"), 0);
    assert_site("d", "error: d/link");
}

static void files_may_override_all_but_not_each_other(void **state)
{
    (void)state;
    put_tree("d/a", "n1 cores=8\n");
    put_tree("d/all", "n[1-2] cores=4\n");
    put_tree("d/spare", "n3\n");
    assert_site("d", "n1(cores=8) n2(cores=4) n3 @all=n[1-2] @a=n1 @spare=n3");
    put_tree("d/b", "n1 cores=16\n");
    assert_site("d", "error: d/b:1: n1 has another cores here than at d/a:1");
}

static void cycles_are_named(void **state)
{
    (void)state;
    put_tree("d/a", "n1\n@b\n");
    put_tree("d/b", "@c\n");
    put_tree("d/c", "n2\n@A\n");
    assert_site("d", "error: d/c:2: groups form a cycle: a -> b -> c -> a");
    put_tree("e/a", "n1\n");
    put_tree("e/b", "@GPU gpus=1\n");
    assert_site("e", "error: e/b:1: groups form a cycle: '@GPU' follows from gpus");

    struct buffer chain = {0};
    for (int i = 0; i < 70; i++)
        buffer_format(&chain, "g%d: @g%d\n", i, i + 1);
    put_file("chain", buffer_text(&chain));
    assert_site("clustershell:chain", "error: deeper than the limit of 64");
    buffer_free(&chain);
}

static void sources_merge_and_the_later_wins(void **state)
{
    (void)state;
    put_file("genders", "n[1-2] io,cores=4\nh pdsh_all_skip\n");
    put_file("slurm.conf", "NodeName=n[2-3],h CPUs=8\nNodeName=g Gres=gpu:1 Feature=IO\n");
    put_file("ranks", "n1:2\nn4:2\n");
    assert_site("genders slurm.conf mpi:ranks",
                "n1(cores=4 slots=2) n2(cores=8) h(cores=8) n3(cores=8) g(gpus=1) "
                "n4(slots=2 cores=2) @all=g,n[1-4] @GPU=g @io=g,n[1-2] @pdsh_all_skip=h "
                "@feature:IO=g");

    put_tree("d/all", "n2\n");
    put_tree("d/login", "h\n");
    assert_site("d slurm.conf",
                "n2(cores=8) h(cores=8) n3(cores=8) g(gpus=1) @all=g,n[2-3] @GPU=g @login=h @IO=g");
}

static void format_is_named_and_never_guessed(void **state)
{
    (void)state;
    put_file("hosts.yml", "a: {hosts: n1}\n");
    put_file("a:b", "n1\n");
    assert_site("hosts.yml", "error: name the format of hosts.yml");
    assert_site("Ansible:hosts.yml", "n1 @a=n1");
    assert_site("ansibel:hosts.yml", "error: did you mean 'ansible'?");
    assert_site("torque:", "error: needs a path");
    assert_site("a:b", "n1 @a:b=n1");
    assert_site("gone", "error: gone");
    assert_site("/dev/null", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        site_test(folder_has_a_group_a_file),
        site_test(files_may_override_all_but_not_each_other),
        site_test(cycles_are_named),
        site_test(sources_merge_and_the_later_wins),
        site_test(format_is_named_and_never_guessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/hostlists/site.h"

static void flat(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"# groups\nio:\tio[1-2] io7 # new\nidle:\n", "io1 io2 io7 @io=io[1-2,7] @idle="},
        {"a: n1\na: n2\n", "n1 n2 @a=n[1-2]"},
        {"a: @b!n2\nb: n[1-3]\n", "n1 n2 n3 @a=n[1,3] @b=n[1-3]"},
        {"all: @a\na: n1\nadmin: h\n", "n1 h @all=n1 @a=n1 @admin=h"},
        {"gpu: g1\nb: n1\n", "g1 n1 @GPU=g1 @b=n1"},

        {"a: n1\nn2\n", "error: f:2: expected 'group: nodes'"},
        {"roles:\n  a: n1\n", "error: f:2: expected 'group: nodes'; if this file is YAML"},
        {"a: n[1-3]\na: n4!n1\n", "error: f:2: 'a' was begun earlier"},
        {"login: n1\na: @lgoin\n", "error: f:2: unknown group 'lgoin'; did you mean 'login'?"},
        {"a: @b\nb: @a\n", "error: f:2: groups form a cycle: local:a -> local:b -> local:a"},
    };
    assert_samples("clustershell:f", samples, COUNT_OF(samples));
}

static void yaml(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"r:\n  010: n1 n2\n  no: [n3, 'n[4-5]']\n  none:\n",
         "n1 n2 n3 n4 n5 @010=n[1-2] @no=n[3-5] @none="},
        {"r:\n  a: '@b&@s:b'\n  b: n[1-2]\ns:\n  b: n[2-3]\n",
         "n1 n2 n3 @r:b=n[1-2] @s:b=n[2-3] @a=n2"},
        {"r:\n  a: n1,m1\n  b: 'n*'\n", "n1 m1 @a=m1,n1 @b=n1"},

        {"a: n1\n", "error: f.yaml:1: a source, which holds the groups, must be a map"},
        {"r:\n  a: {n1: x}\n", "error: f.yaml:2: a group must be a list"},
        {"r:\n  a: @b\n", "error: quote text that starts with @"},
        {"r:\n  a: n1\n  a: n2\n", "error: f.yaml:3: the key 'a' is given twice"},
        {"r:\n  a: n1\n  b: n[2-1]\n", "error: f.yaml:3: n[2-1]"},
    };
    assert_samples("clustershell:f.yaml", samples, COUNT_OF(samples));
}

static void folder(void **state)
{
    (void)state;
    put_tree("c/groups.d/1.yaml", "r: {a: n1}\ns: {a: n2}\n");
    put_tree("c/groups.d/2.yaml", "r: {b: '@a,n3'}\n");
    put_tree("c/groups.d/3.yaml.example", "r: {a: n9}\n");
    assert_site("clustershell:c", "n1 n2 n3 @r:a=n1 @s:a=n2 @b=n[1,3]");
    put_tree("c/groups.conf", "[Main]\ndefault: s\n");
    assert_site("clustershell:c", "n1 n2 n3 @r:a=n1 @a=n2 @b=n[1,3]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {site_test(flat), site_test(yaml), site_test(folder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

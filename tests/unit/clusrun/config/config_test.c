#include "tests/unit/clusrun/cli/calls.h"

#include "clusrun/cli/conflicts.h"
#include "clusrun/config/config.h"
#include "clusrun/config/template.h"
#include "common/file.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_PATH "etc/config.yaml"

enum {
    NODE_COUNT = 40
};

static int enter_scratch(void **state)
{
    char *directory = alloc_format("%s/config_test.XXXXXX", file_temporary_directory());
    *state = directory;
    return !mkdtemp(directory) || chdir(directory) || mkdir("etc", 0700) ||
           setenv("CLUSRUN_CONFIG", CONFIG_PATH, 1) || setenv("HOME", "/home/ops", 1) ||
           unsetenv("CLUSRUN_INVENTORY");
}

static int leave_scratch(void **state)
{
    int failed = unlink(CONFIG_PATH) || rmdir("etc") || rmdir(*state);
    free(*state);
    return failed;
}

static bool configure(const char *yaml, const char *line, struct invocation *call,
                      struct error *err)
{
    FILE *file = fopen(CONFIG_PATH, "w");
    assert_non_null(file);
    fputs(yaml, file);
    assert_int_equal(fclose(file), 0);
    assert_true(parse_line(line, call, err));
    return config_apply(call, err) && conflicts_check(call->options, err) &&
           template_enforce(config_template(call->config), call->options, NODE_COUNT, err);
}

static void assert_configured(const char *yaml, const char *line, const char *options)
{
    struct invocation call;
    struct error err = {0};
    if (!configure(yaml, line, &call, &err))
        fail_msg("%s: %s", yaml, err.text);
    assert_string_equal(options_text(call.options, OPTION_CONFIG), CONFIG_PATH);
    options_switch_off(call.options, OPTION_CONFIG);
    assert_options(call.options, options);
    config_free(call.config);
    invocation_clear(&call);
}

static void assert_config_refused(const char *yaml, const char *line, const char *message)
{
    struct invocation call;
    struct error err = {0};
    assert_refused(configure(yaml, line, &call, &err), &err, yaml, message);
    config_free(call.config);
    invocation_clear(&call);
}

static void test_keys_are_options(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"# nothing yet\n", ""},
        {"\xef\xbb\xbf"
         "Fanout: 8\r\nconnect_timeout: 5s\r\n",
         "fanout=8 connect-timeout=5s"},
        {"sudo: Yes\npty: false", "sudo"},
        {"exclude: n[01-04]", "exclude=n[01-04]"},
        {"exclude: [n1, n2]", "exclude=n1 exclude=n2"},
        {"ok-codes: [0, 100]", "ok-codes=0,100"},
        {"env: {A: 010, B: ''}", "env=A=010 env=B="},
        {"ssh-option: [Port=22]", "ssh-option=Port=22"},
        {"max_failures: 2", "max-failures=2"},
        {"pause: 5", "pause=5"},
        {"inventory: [lists, 'genders:g', /abs]",
         "inventory=etc/lists inventory=genders:etc/g inventory=/abs"},
        {"outputdir: ~/logs\nworkdir: here", "workdir=here outputdir=/home/ops/logs"},
        {"outputdir: \\\\head\\share\nssh-config: none",
         "ssh-config=none outputdir=\\\\head\\share"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_configured(cases[i][0], "", cases[i][1]);
}

static void test_mistakes_give_file_and_line(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"user: a\nexlude: n1", CONFIG_PATH ":2: exlude: unknown key; did you mean 'exclude'?"},
        {"default_node: n1", ":1: default_node: unknown key; did you mean 'default_nodes'?"},
        {"templates:\n  t:\n    fanot: 1", ":3: fanot: unknown key; did you mean 'fanout'?"},
        {"verify: ! grep error log", ":1: verify: YAML drops a leading !"},
        {"templates: {t: {nodes: [n1, !n2 n3]}}", ":1: nodes: YAML drops a leading !"},
        {"env: {A: !x y}", ":1: env: YAML drops a leading !"},
        {"templates: {t: {max_nodes: [1]}}", ":1: max_nodes: "},
        {"fanout: many", ":1: fanout: 'many' is not a whole number"},
        {"user: [a, b]", ":1: user: expected one value"},
        {"user: {a: b}", ":1: user: expected text"},
        {"sudo: maybe", ":1: sudo: 'maybe' is neither true nor false"},
        {"ok-codes: 1\nok_codes: 2", ":2: ok_codes: this key is given twice"},
        {"templates:\n  a: {}\n  A: {}", ":3: the template 'A' is given twice"},
        {"- fanout", ":1: a config must be"},
        {"clusters: [a]", ":1: clusters must be"},
        {"clusters: {a: {templates: {}}}", "templates: this belongs at the top level"},
        {"clusters: {a: {cluster: b}}", "a cluster cannot name another"},
        {"cluster: b\nclusters: {a: {}}", "there is no cluster 'b', only a"},
        {"max_timeout: 1h", "only a template has limits"},
        {"templates: {t: {max_user: 1}}", "--user cannot be limited"},
        {"dry-run: true", "for the command line only"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_config_refused(cases[i].input, "", cases[i].message);
}

static void test_config_cannot_widen_a_selection(void **state)
{
    (void)state;
    static const struct refusal cases[] = {
        {"all: true", "use 'default_nodes'"},
        {"nodes: n1", "use 'default_nodes'"},
        {"clusters: {a: {group: GPU}}", "use 'default_nodes'"},
        {"templates: {t: {hostfile: f}}", "use 'nodes'"},
        {"templates: {t: {default_nodes: n1}}", "given by 'nodes'"},
        {"exclude:\nfanout: 2", ":1: exclude: the value is empty"},
        {"exclude: []", "the value is empty"},
        {"default_nodes: ''", "the value is empty"},
        {"templates: {t: {nodes: }}", "the value is empty"},
        {"default_nodes: [a, 'b&c']", "as one text"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_config_refused(cases[i].input, "", cases[i].message);

    assert_configured("exclude: a\nwhere: gpus>0\ntemplates: {t: {exclude: b}}",
                      "--template t -x c --where cores>1",
                      "exclude=c exclude=b exclude=a where=cores>1 where=gpus>0 template=t");
}

static void test_stronger_sources_win(void **state)
{
    (void)state;
    const char *yaml = "{user: top, fanout: 1, jump: top, sudo: true, env: [A=top, B=top],\n"
                       " clusters: {east: {user: east, fanout: 2}},\n"
                       " templates: {T: {cluster: east, user: t, sudo: false}}}";
    assert_configured(yaml, "", "user=top jump=top fanout=1 env=A=top env=B=top sudo");
    assert_configured(yaml, "--cluster EAST",
                      "cluster=EAST user=east jump=top fanout=2 env=A=top env=B=top sudo");
    assert_configured(yaml, "--template t --env B=me",
                      "cluster=east template=t user=t jump=top fanout=2 env=B=me env=A=top");
    assert_configured("user: a", "-l b", "user=b");
    assert_configured("ssh-option: Port=1", "-o Port=2", "ssh-option=Port=2 ssh-option=Port=1");
    assert_configured("format: json", "/all", "all format=blocks");
    assert_configured("password-file: /p", "--ask-pass", "ask-pass");
    assert_config_refused("\nsudo: true", "--raw", "--sudo (from " CONFIG_PATH ":2) cannot");
}

static void test_default_nodes_stay_with_their_cluster(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"", "a,b"},
                                           {"--cluster home", "a,b"},
                                           {"--cluster east", "e1"},
                                           {"--cluster west", "none"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct invocation call;
        struct error err = {0};
        assert_true(configure("{default_nodes: [a, b], cluster: home,\n"
                              " clusters: {home: , east: {default_nodes: e1}, west: {jump: w}}}",
                              cases[i][0], &call, &err));
        const char *nodes = config_default_nodes(call.config);
        assert_string_equal(nodes ? nodes : "none", cases[i][1]);
        config_free(call.config);
        invocation_clear(&call);
    }
}

static void test_templates_limit_options(void **state)
{
    (void)state;
    const char *yaml = "fanout: 100\n"
                       "templates:\n"
                       "  long: {max_timeout: 24h, max_fanout: 8, max_connect_timeout: 1m}\n"
                       "  slow: {max_batch: 25%}\n"
                       "  few: {max_nodes: 39}\n";
    assert_configured(yaml, "--template long", "template=long fanout=8 timeout=24h");
    assert_configured(yaml, "--template long -u 1d -f 2", "template=long fanout=2 timeout=1d");
    assert_configured(yaml, "--template slow --batch 10", "template=slow fanout=100 batch=10");
    assert_config_refused(yaml, "--template long -u 25h",
                          "--timeout 25h is past the limit of 24h in the template long "
                          "(" CONFIG_PATH ":3)");
    assert_config_refused(yaml, "--template long -u 0", "--timeout 0 is past the limit");
    assert_config_refused(yaml, "--template slow --batch 11", "past the limit of 25%");
    assert_config_refused(yaml, "--template few", "40 nodes are selected");
    assert_config_refused(yaml, "--template lung", "no template 'lung', only long, slow, few");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_keys_are_options),
        cmocka_unit_test(test_mistakes_give_file_and_line),
        cmocka_unit_test(test_config_cannot_widen_a_selection),
        cmocka_unit_test(test_stronger_sources_win),
        cmocka_unit_test(test_default_nodes_stay_with_their_cluster),
        cmocka_unit_test(test_templates_limit_options),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}

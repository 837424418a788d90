#include "tests/unit/hostlists/site.h"

#include "hostlists/command_line.h"
#include "hostlists/nonsense.h"

/* Each as it is, and as a script from Windows prints it. */
static void assert_printed(const struct sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *saved = as_saved_on_windows(samples[i].text);
        const char *texts[] = {samples[i].text, saved};
        for (size_t k = 0; k < COUNT_OF(texts); k++) {
            put_file("printed", texts[k]);
            assert_reads(texts[k], "exec:cat<printed", samples[i].wanted);
        }
        free(saved);
    }
}

static void host_lists(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"", ""},
        {"n[1-2] note=\"not yet\" # no error\nweb\ndb\n",
         "n1(note=not yet) n2(note=not yet) web db"},
        {"web,db\n", "web db"},
        {"web db\n", "error: print one a line"},
        {"n1\nERROR 503\n", "error: `cat<printed`:2: 'ERROR 503' looks like a message"},
        {"[web]\nn1\n", "error: does not belong in a plain host list"},
        {"[\"n1\", \"n2\"]\n", "error: the output of `cat<printed`:1"},
    };
    assert_printed(samples, COUNT_OF(samples));
}

static void node_objects(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"{\"node\":\"n1\"}\n{\n \"node\": \"n2\", \"groups\": [\"a\"]\n}\n", "n1 n2 @a=n2"},
        {"{\"node\":\"n1\",\"address\":\"10.0.0.1\",\"user\":null,\"port\":22}",
         "n1(addr=10.0.0.1 port=22)"},
        {"{\"node\":\"n1\",\"attributes\":{\"gpus\":2,\"ghz\":2.3,\"ok\":true,\"x\":\"%n\"}}",
         "n1(gpus=2 ghz=2.3 ok=true x=%n) @GPU=n1"},
        {"{\"node\":\"n[1-2]\"}", "error: object 1"},
        {"{\"node\":\"n1\",\"address\":\"-oProxyCommand=x\"}", "error: attribute addr"},
        {"{\"node\":\"n1\",\"address\":[\"a\"]}", "error: addr must be text"},
        {"{\"node\":\"n1\",\"groups\":\"a\"}", "error: groups a list"},
        {"{\"node\":\"n1\"}\n{\"node\":null}\n", "error: object 2 names no node"},
        {"{\"node\":\"n1\"}\nn2\n", "error: bad JSON"},
    };
    assert_printed(samples, COUNT_OF(samples));
}

static void ansible_lists(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"{}", ""},
        {"{\"node\":[\"n1\"],\"empty\":{}}", "n1 @node=n1 @empty="},
        {"{\"a\":{\"children\":[\"b\",\"gone\"],\"vars\":{\"cores\":1,\"slots\":1}},"
         "\"b\":{\"hosts\":[\"n1\"],\"vars\":{\"cores\":2}}}",
         "n1(cores=2 slots=1) @a=n1 @b=n1 @gone="},
        {"{\"a\":[\"n1\"],\"_meta\":{\"hostvars\":{\"stray\":{},\"n1\":{\"rack\":\"r\",\"tags\":[1]"
         ","
         "\"ansible_host\":{\"__ansible_unsafe\":\"10.0.0.1\"},\"db\":{\"__ansible_vault\":\"x\"}}}"
         "}}",
         "n1(addr=10.0.0.1) @a=n1"},
        {"{\"a\":{\"hosts\":[\"n1\"],\"vars\":{\"ansible_host\":{\"__ansible_vault\":\"x\"}}}}",
         "error: only Ansible can fill in"},
        {"{\"a\":{\"hosts\":[\"n1\"],\"vars\":{\"ansible_host\":[\"10.0.0.1\"]}}}",
         "error: only Ansible can fill in"},
        {"{\"a\":{\"hosts\":{\"n1\":{}}}}", "error: 'a': hosts must be a list"},
        {"{\"a\":[\"n1\",null]}", "error: hosts must be a list of names"},
        {"{\"a\":[\"n[1:3]\"]}", "error: one host's name"},
        {"{\"error\":{\"code\":503}}", "error: 'error': a group must be"},
        {"{\"a\":[\"n1\"],\"a\":[\"n2\"]}", "error: duplicate"},
        {"{\"a\":{\"children\":[\"a\"]}}", "error: groups form a cycle"},
    };
    assert_printed(samples, COUNT_OF(samples));
}

static void bad_json_is_not_quoted(void **state)
{
    (void)state;
    struct strlist sources = {0};
    struct error err;
    put_file("printed", "{\"login\": hunter}");
    strlist_add(&sources, "exec:cat printed");
    assert_null(inventory_load(&sources, &err));
    assert_non_null(strstr(err.text, "bad JSON at byte"));
    assert_null(strstr(err.text, "hunter"));
    strlist_free(&sources);
}

static void line_gets_one_directory(void **state)
{
    (void)state;
    char *line = command_line_in_directory("a | b", "/no such");
    char *again = command_line_in_directory(line, "/other");
    char *name = command_line_name(again);
    assert_string_equal(again, "cd '/no such' || exit; a | b");
    assert_string_equal(name, "`a | b`");
    free(line);
    free(again);
    free(name);
}

static void only_messages_are_nonsense(void **state)
{
    (void)state;
    struct error err;
    assert_true(nonsense_check("web db errorlog no1", NONSENSE_NODES, &err));
    assert_true(nonsense_check("web error=1 note=no", NONSENSE_HOST_LIST, &err));
    assert_false(nonsense_check("n1 Not found", NONSENSE_NODES, &err));
    assert_false(nonsense_check("Connection timed out", NONSENSE_NODES, &err));
    assert_true(nonsense_check("GPU CPU idle unknown", NONSENSE_GROUPS, &err));
    assert_false(nonsense_check("sinfo: 503", NONSENSE_GROUPS, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {site_test(host_lists),
                                       site_test(node_objects),
                                       site_test(ansible_lists),
                                       site_test(bad_json_is_not_quoted),
                                       site_test(line_gets_one_directory),
                                       site_test(only_messages_are_nonsense)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "clusrun/record/manifest_file.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

static const struct attribute attributes[] = {{"rack", "\xe9"}, {"key", "a"}, {"key_base64", "b"}};
static const struct node nodes[] = {
    {"ops@[::1]:2201", "::1", NULL, "ops", 2201, NULL, 0},
    {"n1", "n1", "10.0.0.1", NULL, 0, attributes, COUNT_OF(attributes)},
};
static const struct setting settings[] = {{"sudo", NULL, false}, {"env", "KEY=hush\xff", true}};
static const struct manifest manifest = {
    .run_id = "20260101-000000-00000000",
    .nodes = nodes,
    .node_count = COUNT_OF(nodes),
    .title = "ls caf\xe9 \"a\"\n",
    .settings = settings,
    .setting_count = COUNT_OF(settings),
};

static void the_owners_copy_gives_the_manifest_back(void **state)
{
    (void)state;
    struct error err;
    struct buffer text = {0};
    struct manifest_file read;
    manifest_file_write(&text, &manifest, "/logs/\x80", 1798224954123, FOR_OWNER);
    assert_true(manifest_file_parse(&read, text.data, text.size, &err));
    assert_string_equal(read.manifest.title, manifest.title);
    assert_string_equal(read.manifest.outputdir, "/logs/\x80");
    assert_int_equal(read.origin.started, 1798224954123);
    assert_null(read.withheld);
    assert_null(read.manifest.settings[0].value);
    assert_string_equal(read.manifest.settings[1].value, settings[1].value);
    assert_true(read.manifest.settings[1].is_private);
    assert_string_equal(read.manifest.nodes[0].host, "::1");
    assert_string_equal(read.manifest.nodes[0].user, "ops");
    assert_int_equal(read.manifest.nodes[0].port, 2201);
    assert_string_equal(read.manifest.nodes[1].address, "10.0.0.1");
    assert_int_equal(read.manifest.nodes[1].attribute_count, COUNT_OF(attributes));
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        assert_string_equal(node_attribute(&read.manifest.nodes[1], attributes[i].name),
                            attributes[i].value);
    manifest_file_release(&read);
    buffer_free(&text);
}

static void the_shared_copy_withholds_private_values(void **state)
{
    (void)state;
    struct error err;
    struct buffer text = {0};
    struct manifest_file read;
    manifest_file_write(&text, &manifest, "/logs", 1, FOR_EVERYONE);
    assert_null(strstr(text.data, "hush"));
    assert_null(strstr(text.data, "value_base64"));
    assert_true(manifest_file_parse(&read, text.data, text.size, &err));
    assert_string_equal(read.withheld, "KEY");
    manifest_file_release(&read);
    buffer_free(&text);
}

static void an_altered_file_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"\"format\":1", "\"format\":2", "it has format 2, and this clusrun reads up to format 1"},
        {"\"format\":1", "\"form\":1", "not the record of a run"},
        {"20260101-000000-00000000", "../../etc", "\"run\" is not a run id"},
        {"\"n1\"", "\"../n1\"", "node 2: "},
        {"\"n1\"", "\"ops@[::1]:2201\"", "is there twice"},
        {"10.0.0.1", "-oProxyCommand=id", "node 2: "},
        {"\"port\":2201", "\"port\":65536", "\"port\" is not a port"},
        {"\"command\":", "\"other\":", "\"command\" is missing"},
        {"\"nodes\":", "\"other\":", "\"nodes\" is not"},
        {"\"options\":", "\"other\":", "\"options\" is not"},
    };
    struct buffer text = {0};
    manifest_file_write(&text, &manifest, NULL, 1, FOR_OWNER);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct manifest_file read;
        const char *place = strstr(text.data, cases[i][0]);
        assert_non_null(place);
        char *altered = alloc_format("%.*s%s%s", (int)(place - text.data), text.data, cases[i][1],
                                     place + strlen(cases[i][0]));
        assert_false(manifest_file_parse(&read, altered, strlen(altered), &err));
        if (!strstr(err.text, cases[i][2]))
            fail_msg("'%s' lacks '%s'", err.text, cases[i][2]);
        manifest_file_release(&read);
        free(altered);
    }
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_owners_copy_gives_the_manifest_back),
        cmocka_unit_test(the_shared_copy_withholds_private_values),
        cmocka_unit_test(an_altered_file_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "clusrun/record/results_file.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#define RUN_ID "20260101-000000-00000000"

static const struct node nodes[] = {{.name = "n1"}, {.name = "n2"}};

static int make_manifest(void **state)
{
    struct error err;
    struct buffer text = {0};
    const struct manifest manifest = {
        .run_id = RUN_ID, .nodes = nodes, .node_count = 2, .title = "true"};
    manifest_file_write(&text, &manifest, NULL, 1, FOR_OWNER);
    *state = alloc_zeroed(1, sizeof(struct manifest_file));
    bool ok = manifest_file_parse(*state, text.data, text.size, &err);
    buffer_free(&text);
    return !ok;
}

static int free_manifest(void **state)
{
    manifest_file_release(*state);
    free(*state);
    return 0;
}

static void a_result_comes_back_whole(void **state)
{
    const struct result written = {
        .state = STATE_TIMEOUT,
        .has_exit = true,
        .exit = -2,
        .signal = "TERM",
        .error = "\xff\xfe\n",
        .note = "\xef\xbf\xbd",
        .transport = "openssh",
        .output_error = "full",
        .output_open = true,
        .still_running = true,
        .started = 1798224954123,
        .duration = 315360000001,
    };
    struct error err;
    struct buffer text = {0};
    struct results_file results;
    results_file_add_result(&text, RUN_ID, "n2", &written,
                            (struct output_extent){.sizes = (uint64_t[]){5000000000, 0}});
    assert_true(results_file_parse(&results, *state, text.data, text.size, &err));
    assert_int_equal(results.files[1].sizes[STREAM_OUT], 5000000000);
    assert_string_equal(tally_result(results.tally, 1)->error, written.error);
    assert_int_equal(tally_result(results.tally, 1)->duration, written.duration);
    assert_true(tally_result(results.tally, 1)->output_open);

    struct buffer again = {0};
    results_file_add_result(&again, RUN_ID, "n2", tally_result(results.tally, 1),
                            (struct output_extent){.sizes = results.files[1].sizes});
    assert_string_equal(again.data, text.data);
    results_file_release(&results);
    buffer_free(&again);
    buffer_free(&text);
}

static void a_file_cut_anywhere_opens_and_claims_only_whole_lines(void **state)
{
    struct buffer text = {0};
    results_file_add_running(&text, RUN_ID, "n1",
                             &(struct result){.transport = "native", .started = 1},
                             (struct output_extent){0});
    size_t sent = text.size - 1;
    results_file_add_result(&text, RUN_ID, "n1", &(struct result){.state = STATE_OK},
                            (struct output_extent){0});
    size_t done = text.size - 1;
    for (size_t size = 0; size <= text.size; size++) {
        struct error err;
        struct results_file results;
        assert_true(results_file_parse(&results, *state, text.data, size, &err));
        assert_int_equal(tally_result(results.tally, 0)->state, size >= done   ? STATE_OK
                                                                : size >= sent ? STATE_LOST
                                                                               : STATE_SKIPPED);
        assert_int_equal(tally_result(results.tally, 1)->state, STATE_SKIPPED);
        results_file_release(&results);
    }
    buffer_free(&text);
}

static void damage_is_named_and_never_passed_over(void **state)
{
    static const char *const cases[][2] = {
        {"\r\n{\"node\":\n{}\n", "line 2: it is not JSON"},
        {"[]\n", "line 1: \"node\" is not a node of this run"},
        {"{\"node\":\"n3\",\"state\":\"ok\"}\n", "line 1: \"node\" is not"},
        {"{\"node\":\"n1\",\"state\":\"fine\"}\n", "line 1: \"state\" is not"},
        {"{\"node\":\"n1\",\"state\":\"lost\",\"state\":\"ok\"}\n", "duplicate"},
        {"{\"node\":\"n1\",\"state\":\"ok\",\"exit\":4294967296}\n", "\"exit\" is not"},
        {"{\"node\":\"n1\",\"state\":\"ok\",\"seconds\":1e300}\n", "\"seconds\" is not"},
        {"{\"node\":\"n1\",\"state\":\"ok\",\"started\":\"today\"}\n", "\"started\" is not"},
        {"{\"node\":\"n1\",\"state\":\"ok\",\"error\":1}\n", "\"error\" is not a string"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct results_file results;
        assert_false(results_file_parse(&results, *state, cases[i][0], strlen(cases[i][0]), &err));
        if (!strstr(err.text, cases[i][1]))
            fail_msg("'%s' lacks '%s'", err.text, cases[i][1]);
        results_file_release(&results);
    }
}

/* As when `resume` finishes a move to previous/ that was cut short. */
static void results_work_after_their_manifest_has_moved(void **state)
{
    static const char line[] = "{\"node\":\"n2\",\"state\":\"ok\"}\n";
    struct manifest_file file = *(struct manifest_file *)*state;
    struct error err;
    struct results_file results;
    assert_true(results_file_parse(&results, &file, line, strlen(line), &err));
    explicit_bzero(&file, sizeof file);
    struct tally *tally = results_file_count(&results, NULL);
    assert_int_equal(tally_size(tally), 2);
    assert_int_equal(tally_result(tally, 1)->state, STATE_OK);
    tally_free(tally);
    results_file_release(&results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_comes_back_whole),
        cmocka_unit_test(a_file_cut_anywhere_opens_and_claims_only_whole_lines),
        cmocka_unit_test(damage_is_named_and_never_passed_over),
        cmocka_unit_test(results_work_after_their_manifest_has_moved),
    };
    return cmocka_run_group_tests(tests, make_manifest, free_manifest);
}

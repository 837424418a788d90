#include "clusrun/model/summary.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

enum {
    NODE_COUNT = 20
};

struct cluster {
    char names[NODE_COUNT][8];
    struct node nodes[NODE_COUNT];
};

static struct tally *tally_of(struct cluster *cluster, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        snprintf(cluster->names[i], sizeof cluster->names[i], "n%u", (unsigned char)(i + 1));
        cluster->nodes[i] = (struct node){.name = cluster->names[i]};
    }
    return tally_new(cluster->nodes, count);
}

static void each_kind_of_failure_has_a_line(void **state)
{
    (void)state;
    static const struct result results[] = {
        {.state = STATE_OK, .has_exit = true, .note = "a new key", .output_open = true},
        {.state = STATE_FAILED, .has_exit = true, .exit = 1},
        {.state = STATE_FAILED, .has_exit = true, .exit = 3},
        {.state = STATE_FAILED, .has_exit = true, .exit = 3},
        {.state = STATE_SIGNALED, .signal = "KILL"},
        {.state = STATE_TIMEOUT, .error = "after 1s", .still_running = true},
        {.state = STATE_UNREACHABLE, .error = "bad\n\x1b[2Jbanner"},
    };
    struct cluster cluster;
    struct tally *tally = tally_of(&cluster, 9);
    for (size_t i = 0; i < COUNT_OF(results); i++)
        tally_set(tally, i, &results[i]);
    struct buffer out = {0};
    summary_add(&out, tally, false);
    assert_string_equal(
        out.data,
        "9 nodes: 1 ok, 3 failed, 1 signaled, 1 timeout, 1 unreachable, 2 skipped\n"
        "  failed      n[3-4]: exit 3\n"
        "  failed      n2: exit 1\n"
        "  signaled    n5: signal KILL\n"
        "  timeout     n6: after 1s\n"
        "  unreachable n7: bad\\x0a\\x1b[2Jbanner\n"
        "  skipped     n[8-9]\n"
        "  warning     n6: the stop was not confirmed: the command may still be running\n"
        "  output      n1: may be cut short: it was still open after the command had ended\n"
        "  note        n1: a new key\n");
    buffer_free(&out);
    tally_free(tally);
}

static void rare_causes_share_a_line_and_no_node_is_left_out(void **state)
{
    (void)state;
    struct cluster cluster;
    struct tally *tally = tally_of(&cluster, NODE_COUNT);
    for (int i = 0; i < NODE_COUNT; i++)
        tally_set(tally, (size_t)i,
                  &(struct result){.state = STATE_FAILED, .has_exit = true, .exit = i + 1});
    struct buffer out = {0};
    summary_add(&out, tally, false);
    assert_non_null(strstr(out.data, "n9: exit 9\n  failed      n[10-20]: 11 other causes"));
    buffer_free(&out);
    tally_free(tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_failure_has_a_line),
        cmocka_unit_test(rare_causes_share_a_line_and_no_node_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

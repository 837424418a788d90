/* From srun's lines to a channel's events: above all, what is not whole never ends in order. */
#include "clusrun/transport/slurm/node.h"

#include "clusrun/transport/slurm/srun.h"
#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

/* The mark is `MRK`, and `YWJj` is `abc`. */
#define OUT "~o 1 YWJj|~. 1 o 4|"
#define MARKS "~o 1 TVJL|~. 1 o 4|~e 1 TVJL|~. 1 e 4|"
#define ENDS "~z 1 o|~z 1 e|"
#define NOT_WHOLE "ended(its output or its end did not arrive whole)"

static void ignore_order(void *context, const struct agent_order *order)
{
    (void)context;
    (void)order;
}

static void ignore(void *owner)
{
    (void)owner;
}

static void on_data(void *log, enum stream stream, const char *data, size_t size)
{
    buffer_format(log, "%s(%.*s)", stream == STREAM_OUT ? "out" : "err", (int)size, data);
}

static void on_exited(void *log, int status, const char *signal)
{
    buffer_format(log, "exited(%d%s)", status, signal ? signal : "");
}

static void on_ended(void *log, const struct channel_end *end)
{
    assert_true(end->sent);
    buffer_format(log, "ended(%s)", end->cause ? end->cause : "");
}

static void hear(struct slurm_node *node, const char *text)
{
    char *line = alloc_format(" 7: %s", text);
    struct srun_report report;
    if (srun_read_report(line, &report))
        slurm_node_take_report(node, report.kind, report.number, report.text);
    free(line);
}

static void assert_events(const char *reports, const char *expected)
{
    static const struct channel_events events = {ignore, on_data, ignore, on_exited, on_ended};
    uv_loop_t loop;
    struct buffer log = {0};
    struct strlist lines = {0};
    assert_int_equal(uv_loop_init(&loop), 0);
    struct slurm_node *node = slurm_node_new(&loop, "n1");
    slurm_node_open(node, (struct agent_sender){ignore_order, NULL, "MRK"});
    struct link *link = slurm_node_link(node, &(struct link_events){.opened = ignore}, NULL);
    struct channel *channel =
        link->type->open_channel(link, &(struct channel_request){.command = "x"}, &events, &log);
    strlist_split(&lines, reports, "|");
    for (size_t i = 0; i < lines.count; i++) {
        uv_run(&loop, UV_RUN_DEFAULT);
        hear(node, lines.items[i]);
    }
    slurm_node_fail(node, "gone");
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_string_equal(buffer_text(&log), expected);

    link->type->close_channel(channel);
    link->type->close(link);
    slurm_node_free(node);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    strlist_free(&lines);
    buffer_free(&log);
}

static void test_ends(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {OUT "~x 1 3|" MARKS ENDS, "out(abc)exited(3)ended()"},
        {"~g 1 KILL|" MARKS ENDS, "exited(0KILL)ended()"},
        {"~x 1 0|" OUT MARKS OUT ENDS, "out(abc)exited(0)out(abc)ended()"},
        {"~e 1 YU1S|~e 1 S2I=|~. 1 e 8", "err(ab)ended(gone)"},
        {"Welcome|~x 2 0|~x|" OUT MARKS ENDS, "out(abc)ended(gone)"},
        {OUT "~x 1 0", "out(abc)ended(gone)"},
        {"~x 1 0|" MARKS "~z 1 o", "exited(0)ended(gone)"},
        {"~x 1 0|" ENDS, NOT_WHOLE},
        {"~x 1|" MARKS ENDS, NOT_WHOLE},
        {"~o 1 YWJj|~. 1 o 8|~x 1 0|" MARKS ENDS, NOT_WHOLE},
        {"~o 1 YW?j|~. 1 o 4|~x 1 0|" MARKS ENDS, NOT_WHOLE},
        {"~x 1 0|" MARKS "~o 1 YWJj|" ENDS, "exited(0)" NOT_WHOLE},
        {"~O 1 a\366 \365|~O 1 1\3650\3652|~. 1 o 9|~E 1 bMRK|~. 1 e 4",
         "out(a\n \366\365\367)err(b)ended(gone)"},
        {"~O 1 a\365|~. 1 o 2|~x 1 0|" MARKS ENDS, NOT_WHOLE},
        {"~O 1 \3653|~. 1 o 2|~x 1 0|" MARKS ENDS, NOT_WHOLE},
        {"~O 1 abc|~. 1 o 4|~x 1 0|" MARKS ENDS, NOT_WHOLE},
        {"~f 1 no pump|~x 1 0|" MARKS ENDS, "ended(no pump)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_events(cases[i][0], cases[i][1]);
}

static void note_blame(void *log, const char *name, const char *cause)
{
    buffer_format(log, "%s=%s;", name, cause);
}

static void test_nodes_that_srun_gives_up_on(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"srun: error: n[09-10]: tasks 3-4: Killed",
         "n09=Slurm's task on the node ended (Killed);n10=Slurm's task on the node ended "
         "(Killed);"},
        {"srun: error: Task launch for StepId=4.0 failed on node n5: Connection refused",
         "n5=Slurm could not start a task on it: Connection refused;"},
        {"srun: error: Node failure on n3", "n3=Slurm says that the node has failed;"},
        {"srun: error: Unable to allocate resources: Invalid qos specification", ""},
        {"srun: job 7 queued and waiting for resources", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer log = {0};
        char *line = alloc_text(cases[i][0]);
        srun_read_failures(line, note_blame, &log);
        assert_string_equal(buffer_text(&log), cases[i][1]);
        free(line);
        buffer_free(&log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ends),
        cmocka_unit_test(test_nodes_that_srun_gives_up_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

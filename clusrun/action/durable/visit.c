#include "clusrun/action/durable/visit.h"

#include "clusrun/action/execution.h"
#include "clusrun/action/guard.h"
#include "clusrun/action/remote.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/timer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FOLLOW_AFTER_MS = 400, /* and as long again while there is no output, to spare the `tail`s */
    ENDING_LOOK_MS = 500,
    LONGEST_LOOK_MS =
        30000, /* a look finds a command that has vanished; a `tail` brings all else */
    READY_LIMIT_MS = 120000,
    REMOVAL_LIMIT_MS = 10000,
    MOST_IDLE_ANSWERS = 20 /* with output outstanding and none coming, its `tail` must have died */
};

struct visit {
    uv_loop_t *loop;
    struct command command;
    struct strlist texts; /* of that */
    struct report *report;
    const struct report_progress *progress;
    const struct visit_events *events;
    void *owner;

    struct execution *execution;
    struct timer *timer;
    uint64_t pause; /* until the next look */
    unsigned looks;
    unsigned answers_at_output; /* when output last came */
    uint64_t received;          /* on both streams, by then */
    bool is_launch;
    bool leaves;
    bool has_begun;
    bool takes_orders;
    bool is_following;
    bool must_stop;
    bool is_removing;
};

static void send_text(struct visit *visit, const char *text)
{
    execution_write(visit->execution, text, strlen(text));
}

/* The guard comes with the order, so that it takes nothing from the limit on a command's size. */
static void send_with_guard(struct visit *visit, const char *order)
{
    char *guard = guard_command();
    char *line = alloc_format("%s %s\n", order, guard);
    send_text(visit, line);
    free(line);
    free(guard);
}

static void give_up(struct visit *visit, const char *why)
{
    visit->events->ended(visit->owner, &(struct result){.state = STATE_LOST, .error = why}, true);
}

static void follow(struct visit *visit)
{
    if (visit->is_following)
        return;
    visit->is_following = true;
    report_follow(visit->report);
    char *order =
        alloc_format("follow %" PRIu64 " %" PRIu64 "\n", visit->progress->received[STREAM_OUT] + 1,
                     visit->progress->received[STREAM_ERR] + 1);
    send_text(visit, order);
    free(order);
}

static void look(struct visit *visit)
{
    if (visit->looks > visit->progress->answers)
        return;
    visit->looks = visit->progress->answers + 1;
    send_text(visit, "look\n");
}

static void on_tick(void *self)
{
    struct visit *visit = self;
    const struct report_progress *progress = visit->progress;
    if (progress->is_over && progress->answers - visit->answers_at_output > MOST_IDLE_ANSWERS) {
        give_up(visit, "the node's spool stopped sending its output");
        return;
    }
    bool is_first = !visit->looks;
    if (!is_first)
        follow(visit);
    look(visit);
    if (!is_first)
        visit->pause =
            least(4 * visit->pause, progress->is_ending ? ENDING_LOOK_MS : LONGEST_LOOK_MS);
    timer_set(visit->timer, visit->pause, on_tick);
}

static void begin_orders(struct visit *visit)
{
    visit->takes_orders = true;
    if (visit->must_stop)
        send_with_guard(visit, "stop cancelled");
    if (!visit->is_launch || visit->leaves)
        look(visit);
    timer_set(visit->timer, visit->pause, on_tick);
}

static void on_not_ready(void *self)
{
    struct result result = {.state = STATE_FAILED,
                            .error = "the node did not get its spool ready in 2 minutes, as its "
                                     "disk hangs or its login discards stderr"};
    const struct visit *visit = self;
    visit->events->ended(visit->owner, &result, true);
}

static void on_writable(void *self)
{
    struct visit *visit = self;
    if (visit->has_begun)
        return;
    visit->has_begun = true;
    if (visit->is_removing)
        send_text(visit, "remove\n");
    else if (visit->is_launch)
        timer_set(visit->timer, READY_LIMIT_MS, on_not_ready);
    else
        begin_orders(visit);
}

static void on_removal_over(void *self)
{
    give_up(self, "the spool's removal did not end the session");
}

static void react(struct visit *visit)
{
    const struct report_progress *progress = visit->progress;
    uint64_t received = progress->received[STREAM_OUT] + progress->received[STREAM_ERR];
    if (received != visit->received || !progress->is_over)
        visit->answers_at_output = progress->answers;
    visit->received = received;
    if (progress->is_complete)
        return;
    if (progress->is_over || (progress->has_output && !visit->leaves))
        follow(visit);
    if (progress->is_over && progress->holds_bytes)
        look(visit);
    if ((progress->is_ending || progress->is_over) && visit->pause > ENDING_LOOK_MS)
        timer_set(visit->timer, visit->pause = ENDING_LOOK_MS, on_tick);
}

static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct visit *visit = self;
    const struct report_progress *progress = visit->progress;
    report_add(visit->report, stream, data, size, uv_now(visit->loop));
    /* A keeper whose command's output is still open does not end with the removal. */
    if (progress->was_removed && visit->takes_orders && visit->is_launch && !progress->is_closed)
        timer_set(visit->timer, 0, on_removal_over);
    if (visit->is_removing)
        return true;
    if (progress->refusal)
        timer_set(visit->timer, 0, on_removal_over);
    else if (visit->takes_orders)
        react(visit);
    else if (progress->is_ready)
        timer_clear(visit->timer);
    return visit->events->progressed(visit->owner);
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    const struct visit *visit = self;
    visit->events->ended(visit->owner, result, link_broken);
}

struct visit *visit_start(enum spool_visit kind, const struct place *place,
                          const struct command *command, struct spool_address address,
                          struct report *report, const struct visit_events *events, void *owner)
{
    static const struct action_events own = {on_output, on_ended};
    char mark[REMOTE_TOKEN_SIZE];
    remote_token(mark);
    address.mark = mark;
    report_begin_session(report, mark);
    struct visit *visit = alloc_zeroed(1, sizeof *visit);
    *visit = (struct visit){.loop = place->loop,
                            .report = report,
                            .progress = report_progress(report),
                            .events = events,
                            .owner = owner,
                            .timer = timer_new(place->loop, visit),
                            .pause = FOLLOW_AFTER_MS,
                            .is_launch = kind == SPOOL_LAUNCH,
                            .leaves = place->targets->durability.wait == DURABLE_LEAVE};
    visit->command = durable_shell_command(kind, place, command, address, &visit->texts);
    visit->execution = execution_start_fed(place, &visit->command, on_writable, &own, visit);
    return visit;
}

static void release(void *self)
{
    struct visit *visit = self;
    strlist_free(&visit->texts);
    free(visit);
}

void visit_close(struct visit *visit)
{
    if (!visit)
        return;
    execution_close(visit->execution);
    timer_free_then(visit->timer, release);
}

bool visit_has_begun(const struct visit *visit)
{
    return visit->has_begun;
}

void visit_nudge(struct visit *visit)
{
    execution_nudge(visit->execution);
}

void visit_go(struct visit *visit)
{
    if (visit->command.timeout)
        send_with_guard(visit, "go");
    else
        send_text(visit, "go\n");
    begin_orders(visit);
}

void visit_stop(struct visit *visit)
{
    if (visit->takes_orders && !visit->must_stop && !visit->is_removing) {
        send_with_guard(visit, "stop cancelled");
        follow(visit);
    }
    visit->must_stop = true;
}

void visit_remove(struct visit *visit)
{
    visit->is_removing = true;
    if (visit->has_begun)
        send_text(visit, "remove\n");
    execution_nudge(visit->execution);
    timer_set(visit->timer, REMOVAL_LIMIT_MS, on_removal_over);
}

#include "clusrun/transport/slurm/step.h"

#include "clusrun/transport/slurm/srun.h"
#include "clusrun/transport/slurm/tool.h"
#include "common/alloc.h"
#include "common/table.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    GATHER_MS = 2,     /* orders wait this long, so that equal ones can be merged */
    MOST_GATHERS = 50, /* a write waits this often for the nodes that got the last one */
    TIDY_MS = 1000,    /* for orders that can wait, since each message costs every node */
    MISSED_BEATS = 4,
    /* Nodes of a job that had a dead node are allocated again only at the scheduler's next pass. */
    SCHEDULER_PERIOD_MS = 60000,
    EXIT_GRACE_MS = 5000,
};

struct step_member {
    struct slurm_step *step;
    struct slurm_node *node;
    bool has_answered;
    size_t task;
    unsigned silent_beats;
    size_t unacknowledged; /* orders */
    unsigned unacknowledged_beats;
    bool has_write_waiting;
    bool is_in_write; /* it got the last write, and has not yet reported it drained */
};

struct slurm_step {
    struct step_settings settings;
    char *partition;
    char mark[AGENT_MARK_SIZE];
    struct step_member *members;
    size_t count;
    size_t capacity;
    bool is_started;
    bool is_retried;

    /* Of the latest try. */
    struct tool *srun;
    struct table *by_name;
    struct step_member **by_task;
    size_t task_count;
    size_t answers;
    size_t failures;
    struct error last_stderr; /* of any task */
    struct timer *timer;

    struct order_queue *orders; /* NULL until the nodes open */
    struct timer *gather;
    unsigned gathers;
    bool is_gathering;
    bool has_orders; /* if it is not gathering, they can all wait */
    bool is_sending;
    size_t in_write; /* how many members have `is_in_write` */
    bool has_write_waiting;
    bool got_acknowledgement; /* from any node, since the last beat */
};

static void launch(struct slurm_step *step);

static void fail_member(struct step_member *member, const char *cause)
{
    if (slurm_node_has_failed(member->node))
        return;
    slurm_node_fail(member->node, cause);
    member->step->failures++;
    member->step->answers -= member->has_answered;
}

static void send_orders(void *self)
{
    struct slurm_step *step = self;
    if (step->is_sending)
        return;
    if (step->has_write_waiting && step->in_write && ++step->gathers < MOST_GATHERS) {
        timer_set(step->gather, GATHER_MS, send_orders);
        return;
    }
    if (step->has_write_waiting)
        step->in_write = 0;
    for (size_t i = 0; step->has_write_waiting && i < step->count; i++) {
        step->in_write += step->members[i].is_in_write = step->members[i].has_write_waiting;
        step->members[i].has_write_waiting = false;
    }
    step->is_gathering = step->has_orders = step->has_write_waiting = false;
    step->gathers = 0;

    struct buffer lines = {0};
    orders_take(step->orders, &lines);
    step->is_sending = lines.size > 0;
    if (lines.size)
        tool_write(step->srun, lines.data, lines.size);
    buffer_free(&lines);
}

static void on_drained(void *self)
{
    struct slurm_step *step = self;
    step->is_sending = false;
    if (step->has_orders)
        timer_set(step->gather, step->is_gathering ? GATHER_MS : TIDY_MS, send_orders);
}

static void take_order(void *self, const struct agent_order *order)
{
    struct step_member *member = self;
    struct slurm_step *step = member->step;
    orders_add(step->orders, member->task, order);
    member->unacknowledged++;
    if (order->verb == AGENT_WRITE)
        step->has_write_waiting = member->has_write_waiting = true;
    if (order->can_wait ? !step->has_orders : !step->is_gathering)
        timer_set(step->gather, order->can_wait ? TIDY_MS : GATHER_MS, send_orders);
    step->is_gathering |= !order->can_wait;
    step->has_orders = true;
}

/* Beats are counted, not timed, so that no node fails for the time that we were suspended. */
static void on_beat(void *self)
{
    struct slurm_step *step = self;
    for (size_t i = 0; i < step->count; i++) {
        struct step_member *member = &step->members[i];
        member->unacknowledged_beats = member->unacknowledged && !step->got_acknowledgement
                                           ? member->unacknowledged_beats + 1
                                           : 0;
        if (++member->silent_beats == MISSED_BEATS)
            fail_member(member, "the node stopped answering");
        else if (member->unacknowledged_beats == MISSED_BEATS)
            fail_member(member,
                        "srun stopped passing on its input, as another node is not reading");
    }
    step->got_acknowledgement = false;
    timer_set(step->timer, AGENT_BEAT_MS, on_beat);
}

static void open_nodes(struct slurm_step *step)
{
    step->orders = orders_new(step->task_count);
    timer_set(step->timer, AGENT_BEAT_MS, on_beat);
    for (size_t task = 0; task < step->task_count; task++) {
        struct step_member *member = step->by_task[task];
        slurm_node_open(member->node, (struct agent_sender){take_order, member, step->mark});
    }
}

static void end_try(struct slurm_step *step, uint64_t grace)
{
    tool_close(step->srun, grace);
    table_free(step->by_name, NULL);
    free((void *)step->by_task);
    step->srun = NULL;
    step->by_name = NULL;
    step->by_task = NULL;
    timer_clear(step->timer);
    timer_clear(step->gather);
}

/* Each try has fewer nodes than the one before. */
static void try_without_failures(void *self)
{
    struct slurm_step *step = self;
    if (!step->is_retried && !step->settings.job)
        step->settings.timeout += SCHEDULER_PERIOD_MS;
    step->is_retried = true;
    end_try(step, 0);
    launch(step);
}

static void fail_unanswered(struct slurm_step *step, const char *cause)
{
    for (size_t i = 0; i < step->count; i++)
        if (!step->members[i].has_answered || step->answers == step->task_count)
            fail_member(&step->members[i], cause);
}

static void on_deadline(void *self)
{
    struct slurm_step *step = self;
    struct error cause;
    error_set(&cause, "timed out after %gs waiting for Slurm to %s",
              (double)step->settings.timeout / 1000,
              step->answers || step->settings.job ? "start a task on it" : "allocate it");
    fail_unanswered(step, cause.text);
    try_without_failures(step);
}

static void on_ended(void *self, const char *failure)
{
    struct slurm_step *step = self;
    struct error cause;
    error_set(&cause, "srun ended: %s", failure ? failure : "its tasks are gone");
    if (step->orders) {
        for (size_t i = 0; i < step->count; i++)
            fail_member(&step->members[i], cause.text);
        end_try(step, 0);
        return;
    }
    if (!step->failures)
        fail_unanswered(step, cause.text);
    try_without_failures(step);
}

static void check_answers(struct slurm_step *step)
{
    if (step->orders || step->answers + step->failures < step->task_count)
        return;
    if (step->failures)
        timer_set(step->timer, 0, try_without_failures);
    else
        open_nodes(step);
}

/* Slurm numbers the tasks in an order of its own, so a node is known only by the name it gives. */
static void on_hello(struct slurm_step *step, const struct srun_report *report)
{
    struct step_member *member = table_get(step->by_name, report->text, strlen(report->text));
    if (!member || slurm_node_has_failed(member->node) || step->orders)
        return;
    if (member->has_answered || step->by_task[report->task] || report->number != report->task) {
        fail_member(member, "Slurm's tasks disagree about which of them is on this node");
        return;
    }
    member->has_answered = true;
    member->task = report->task;
    step->by_task[report->task] = member;
    step->answers++;
}

static void on_report(struct step_member *member, const struct srun_report *report)
{
    struct slurm_step *step = member->step;
    member->silent_beats = 0;
    if (report->kind == REPORT_GONE) {
        fail_member(member, "Slurm's task on the node was ended");
    } else if (report->kind == REPORT_OBEYED) {
        member->unacknowledged -= member->unacknowledged > 0;
        step->got_acknowledgement = true;
    } else if (report->kind != REPORT_BEAT) {
        if (report->kind == REPORT_DRAINED && member->is_in_write) {
            member->is_in_write = false;
            step->in_write--;
        }
        slurm_node_take_report(member->node, report->kind, report->number, report->text);
    }
}

static void on_node_failed(void *self, const char *name, const char *cause)
{
    struct slurm_step *step = self;
    struct step_member *member = table_get(step->by_name, name, strlen(name));
    struct error why;
    bool has_stderr = !step->orders && step->last_stderr.text[0];
    error_set(&why, "%s%s%s", cause, has_stderr ? ": " : "",
              has_stderr ? step->last_stderr.text : "");
    if (member)
        fail_member(member, why.text);
}

static void on_line(void *self, enum stream stream, char *line)
{
    struct slurm_step *step = self;
    struct srun_report report;
    size_t task = 0;
    const char *words = srun_after_label(line, &task);
    if (stream == STREAM_ERR && words)
        error_set(&step->last_stderr, "%s", words);
    else if (stream == STREAM_ERR)
        srun_read_failures(line, on_node_failed, step);
    else if (!srun_read_report(line, &report) || report.task >= step->task_count)
        return;
    else if (report.kind == REPORT_HELLO)
        on_hello(step, &report);
    else if (step->by_task[report.task])
        on_report(step->by_task[report.task], &report);
    check_answers(step);
}

static void launch(struct slurm_step *step)
{
    static const struct tool_events events = {on_line, on_drained, on_ended};
    struct strlist names = {0};
    step->by_name = table_new();
    for (size_t i = 0; i < step->count; i++) {
        struct step_member *member = &step->members[i];
        const char *name = slurm_node_name(member->node);
        member->has_answered = false;
        if (slurm_node_has_failed(member->node))
            continue;
        *table_slot(step->by_name, name, strlen(name)) = member;
        strlist_add(&names, name);
    }
    step->task_count = names.count;
    step->answers = step->failures = 0;
    step->last_stderr = (struct error){0};
    if (!names.count)
        return;

    struct strlist arguments = {0};
    srun_add_arguments(&arguments, &step->settings, &names);
    agent_add_arguments(&arguments, step->settings.window, step->mark);
    step->by_task = (struct step_member **)alloc_zeroed(names.count, sizeof(struct step_member *));
    step->srun = tool_start(step->settings.loop, &arguments, &events, step);
    timer_set(step->timer, step->settings.timeout, on_deadline);
    strlist_free(&arguments);
    strlist_free(&names);
}

struct slurm_step *step_new(const struct step_settings *settings)
{
    struct slurm_step *step = alloc_zeroed(1, sizeof *step);
    step->settings = *settings;
    step->settings.partition = step->partition = alloc_text(settings->partition);
    step->timer = timer_new(settings->loop, step);
    step->gather = timer_new(settings->loop, step);
    agent_make_mark(step->mark);
    return step;
}

void step_add(struct slurm_step *step, struct slurm_node *node)
{
    APPEND(step->members, step->count, step->capacity,
           (struct step_member){.step = step, .node = node});
}

size_t step_size(const struct slurm_step *step)
{
    return step->count;
}

void step_start(struct slurm_step *step)
{
    if (!step->is_started)
        launch(step);
    step->is_started = true;
}

void step_close(struct slurm_step *step)
{
    /* Agents leave when their input ends, but srun would wait for one that has failed. */
    end_try(step, step->orders && !step->failures ? EXIT_GRACE_MS : 0);
    if (step->orders)
        orders_free(step->orders);
    timer_free(step->timer);
    timer_free(step->gather);
    free(step->members);
    free(step->partition);
    free(step);
}

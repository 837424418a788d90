#include "clusrun/verbs/check/action.h"

#include "clusrun/action/attributes.h"
#include "clusrun/action/dialogue.h"
#include "clusrun/action/execution.h"
#include "clusrun/action/remote.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/number.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

#define SLOW_LOGIN "the login shell did not start the checks in time"

enum {
    LONGEST_HOLD_MS = 15000,
    LEAST_WAIT_MS = 1000,    /* for a check that began a while ago: its answer may be on the way */
    SHELL_TIMEOUT_MS = 30000 /* for the login shell to start the script, and to end after it */
};

struct checker {
    const struct coverage *coverage;
    char mark[REMOTE_TOKEN_SIZE];
    char *script;
    struct mentions *mentions;
};

struct check_plan {
    struct matrix *matrix;
    struct checker *checker;
};

/* The checks of one node. */
struct check_task {
    struct place place;
    const struct checker *checker;
    struct finding *findings;
    const struct action_events *events;
    void *owner;
    struct timer *timer;
    uint64_t timeout;  /* for all checks, or 0 */
    uint64_t deadline; /* when that is up, by clock_steady_ms; 0 until the script is sent */
    size_t next;       /* the check under way */

    /* Of the current command. */
    struct command command;
    struct buffer text;
    struct execution *execution;
    struct frames frames;
    uint64_t hold;           /* milliseconds for which the node may hold its answers back */
    struct time_span origin; /* when the script started, from which its own times count */
    uint64_t steady_origin;  /* origin.to, by clock_steady_ms */
    uint64_t check_started;
    bool awaits_deadline; /* the timer is set for that, and not for the check's own limit */
    bool is_fed;          /* the script has been written to its stdin */
    bool is_stopping;

    bool has_run;       /* an earlier command has, so the task was sent */
    bool still_running; /* the stop of an earlier command was not confirmed */
    bool is_given_up;   /* no further command follows, and the next two say why */
    enum state state;
    struct error cause;
};

static const struct check *check_at(const struct check_task *task, size_t index)
{
    return suite_check(coverage_suite(task->checker->coverage), index);
}

static struct finding *finding_at(const struct check_task *task, size_t index)
{
    return &task->findings[index];
}

static size_t check_count(const struct check_task *task)
{
    return suite_count(coverage_suite(task->checker->coverage));
}

/* The first check from `index` on that is for this node. */
static size_t first_from(const struct check_task *task, size_t index)
{
    while (index < check_count(task) &&
           !coverage_has(task->checker->coverage, task->place.task->rank, index))
        index++;
    return index;
}

static bool is_in_check(const struct check_task *task)
{
    return task->frames.has_begun && task->next < check_count(task);
}

static void stop_command(struct check_task *task, enum state state, const char *cause)
{
    task->is_stopping = true;
    timer_clear(task->timer);
    execution_stop(task->execution, state, cause);
}

static void give_up(void *self, enum state state, const char *cause)
{
    struct check_task *task = self;
    if (task->is_given_up)
        return;
    task->is_given_up = true;
    task->state = state;
    error_set(&task->cause, "%s", cause);
    stop_command(task, state, cause);
}

static void on_timeout(void *self);

static uint64_t shell_timeout(const struct check_task *task)
{
    uint64_t connect = task->place.targets->access.connect_timeout;
    return connect > SHELL_TIMEOUT_MS ? connect : SHELL_TIMEOUT_MS;
}

/* For the check under way, or else for the shell. With held answers, `started` is in the past. */
static void set_timer(struct check_task *task, uint64_t started)
{
    uint64_t now = clock_steady_ms();
    uint64_t limit =
        is_in_check(task) ? check_at(task, task->next)->timeout : task->hold + shell_timeout(task);
    task->check_started = least(started, now);
    uint64_t due = task->check_started + limit;
    if (limit > LEAST_WAIT_MS && due < now + LEAST_WAIT_MS)
        due = now + LEAST_WAIT_MS;
    task->awaits_deadline = task->deadline && due >= task->deadline;
    due = task->awaits_deadline ? task->deadline : due;
    timer_set(task->timer, due > now ? due - now : 0, on_timeout);
}

static void on_timeout(void *self)
{
    struct check_task *task = self;
    struct error cause;
    if (is_in_check(task) && !task->awaits_deadline) {
        error_set(&cause, "timed out after %gs",
                  (double)check_at(task, task->next)->timeout / 1000);
        stop_command(task, STATE_TIMEOUT, cause.text);
    } else if (is_in_check(task)) {
        error_set(&cause, "stopped after %gs, in the check %s", (double)task->timeout / 1000,
                  check_at(task, task->next)->name);
        give_up(task, STATE_TIMEOUT, cause.text);
    } else {
        give_up(task, STATE_TIMEOUT,
                task->frames.has_begun ? "the shell did not end after the checks" : SLOW_LOGIN);
    }
}

static void end_check(struct check_task *task, uint64_t duration)
{
    finding_at(task, task->next)->duration = duration;
    task->next = first_from(task, task->next + 1);
}

static void take_beginning(struct check_task *task)
{
    task->origin.to = clock_wall_ms() - task->frames.released;
    task->steady_origin = clock_steady_ms() - (uint64_t)task->frames.released;
    set_timer(task, task->steady_origin);
}

static void take_answer(struct check_task *task, const struct check_answer *answer)
{
    uint64_t now = clock_steady_ms();
    struct time_span span = {task->origin.from, clock_wall_ms() + 1};
    if (answer->is_timed)
        span = (struct time_span){task->origin.from + answer->started - SCRIPT_TICK_MS,
                                  task->origin.to + answer->ended + SCRIPT_TICK_MS};
    finding_judge(finding_at(task, task->next), check_at(task, task->next), answer, span);
    end_check(task, answer->is_timed ? (uint64_t)(answer->ended - answer->started)
                                     : now - task->check_started);
    set_timer(task, answer->was_held ? task->steady_origin + (uint64_t)answer->ended : now);
}

/* What start-up files print comes as stderr, and is no part of any check. */
static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct check_task *task = self;
    if (stream != STREAM_OUT || task->is_stopping)
        return true;
    frames_add(&task->frames, data, size);
    struct check_answer answer;
    for (enum frame_kind kind; (kind = frames_next(&task->frames, &answer)) != FRAME_NONE;) {
        if (kind == FRAME_GARBLED || (kind == FRAME_ANSWER && !is_in_check(task))) {
            give_up(task, STATE_FAILED, "the node's answer is garbled; " DIALOGUE_NOISE_HINT);
            break;
        }
        if (kind == FRAME_BEGIN)
            take_beginning(task);
        else
            take_answer(task, &answer);
    }
    return true;
}

static void send_checks(struct check_task *task);

/* If one check has ended the command, fails that check and returns true: the rest may still run. */
static bool blame_check(struct check_task *task, const struct result *result)
{
    if (!is_in_check(task) || result->state == STATE_LOST || result->state == STATE_CANCELLED)
        return false;
    struct buffer cause = {0};
    if (!task->is_stopping || result->state != STATE_TIMEOUT)
        buffer_add_text(&cause, "it ended the shell that ran the checks: ");
    result_add_cause(&cause, result);
    finding_fail(finding_at(task, task->next), check_at(task, task->next)->severity, "%s",
                 buffer_text(&cause));
    buffer_free(&cause);
    end_check(task, clock_steady_ms() - task->check_started);
    return true;
}

static void on_ended(void *self, const struct result *ending, bool link_broken)
{
    struct check_task *task = self;
    struct result result = *ending;
    timer_clear(task->timer);
    bool can_go_on = !task->is_given_up &&
                     ((task->frames.has_begun && !is_in_check(task)) || blame_check(task, ending));
    task->still_running |= ending->still_running;
    if (can_go_on && task->next < check_count(task)) {
        task->has_run = true;
        send_checks(task);
        return;
    }
    if (can_go_on) {
        result = (struct result){.state = STATE_OK, .has_exit = true};
    } else if (task->is_given_up && result.state != task->state) {
        result.state = task->state;
        result.error = task->cause.text;
    } else if (result.state == STATE_TIMEOUT && !task->is_fed) {
        result.error = SLOW_LOGIN;
    } else if (result.state == STATE_OK) {
        result.state = STATE_FAILED;
        result.error = "the shell ended without running the checks";
    } else if (result.state == STATE_UNREACHABLE && task->has_run) {
        result.state = STATE_LOST; /* `unreachable` would claim that nothing was sent */
    }
    result.was_refused &= !task->has_run;
    result.still_running = task->still_running;
    task->is_given_up = true;
    task->events->ended(task->owner, &result, link_broken);
}

/* The lesser of `most` and what --timeout leaves. */
static uint64_t time_left(const struct check_task *task, uint64_t most)
{
    uint64_t now = clock_steady_ms();
    uint64_t left = task->timeout;
    if (task->deadline)
        left = task->deadline > now ? task->deadline - now : 1;
    return left && left < most ? left : most;
}

/*
 * While the node holds its answers back, we cannot tell which check is running, and so cannot time
 * it. The hold is therefore half the shortest limit at most, in whole seconds for `sleep`.
 */
static uint64_t choose_hold(const struct check_task *task)
{
    uint64_t shortest = time_left(task, 2 * (uint64_t)LONGEST_HOLD_MS);
    for (size_t i = task->next; i < check_count(task); i = first_from(task, i + 1))
        shortest = least(shortest, check_at(task, i)->timeout);
    return shortest / 2 / 1000 * 1000;
}

static void on_writable(void *self)
{
    struct check_task *task = self;
    if (task->is_fed || task->is_stopping)
        return;
    task->is_fed = true;
    task->origin.from = clock_wall_ms();
    if (task->timeout && !task->deadline)
        task->deadline = clock_steady_ms() + task->timeout;
    execution_write(task->execution, task->checker->script, strlen(task->checker->script));
    execution_end_input(task->execution);
    set_timer(task, clock_steady_ms());
}

static void send_checks(struct check_task *task)
{
    static const struct action_events events = {on_output, on_ended};
    execution_close(task->execution);
    frames_reset(&task->frames);
    task->hold = choose_hold(task);
    buffer_truncate(&task->text, 0);
    buffer_format(&task->text, SCRIPT_COMMAND " %d", (int)(task->hold / 1000));
    for (size_t i = task->next; i < check_count(task); i = first_from(task, i + 1))
        buffer_format(&task->text, " %zu", i);
    task->command.text = buffer_text(&task->text);
    task->command.timeout = time_left(task, shell_timeout(task));
    task->is_fed = task->is_stopping = false;
    task->execution = execution_start_fed(&task->place, &task->command, on_writable, &events, task);
}

static void nudge(void *self)
{
    const struct check_task *task = self;
    execution_nudge(task->execution);
}

static void release(void *self)
{
    struct check_task *task = self;
    frames_reset(&task->frames);
    buffer_free(&task->text);
    free(task);
}

static void close_task(void *self)
{
    struct check_task *task = self;
    execution_close(task->execution);
    timer_free_then(task->timer, release);
}

struct checker *checker_new(const struct coverage *coverage)
{
    struct checker *checker = alloc_zeroed(1, sizeof *checker);
    checker->coverage = coverage;
    remote_token(checker->mark);
    checker->script = script_text(coverage_suite(coverage), checker->mark);
    checker->mentions = mentions_find(checker->script, strlen(checker->script), MENTIONS_OPTIONAL);
    return checker;
}

void checker_free(struct checker *checker)
{
    if (!checker)
        return;
    mentions_free(checker->mentions);
    free(checker->script);
    free(checker);
}

const struct mentions *checker_mentions(const struct checker *checker)
{
    return checker->mentions;
}

struct activity checker_start(const struct checker *checker, struct finding *findings,
                              const struct command *command, const struct place *place,
                              const struct action_events *events, void *owner)
{
    static const struct action_type type = {.nudge = nudge, .stop = give_up, .close = close_task};
    struct check_task *task = alloc_zeroed(1, sizeof *task);
    *task = (struct check_task){.place = *place,
                                .checker = checker,
                                .findings = findings,
                                .timeout = command->timeout,
                                .events = events,
                                .owner = owner,
                                .timer = timer_new(place->loop, task),
                                .command = *command,
                                .frames.mark = checker->mark};
    task->command.mentions = checker->mentions;
    task->next = first_from(task, 0);
    send_checks(task);
    return (struct activity){&type, task};
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    const struct check_plan *plan = action->plan;
    struct finding *row = matrix_row(plan->matrix, place->task->rank);
    return checker_start(plan->checker, row, &action->command, place, events, owner).self;
}

static void free_plan(void *self)
{
    struct check_plan *plan = self;
    checker_free(plan->checker);
    free(plan);
}

struct action check_action(struct matrix *matrix, struct command command)
{
    static const struct action_type type = {.start = start,
                                            .nudge = nudge,
                                            .stop = give_up,
                                            .close = close_task,
                                            .free_plan = free_plan};
    struct check_plan *plan = alloc_zeroed(1, sizeof *plan);
    *plan = (struct check_plan){matrix, checker_new(matrix_coverage(matrix))};
    command.text = SCRIPT_COMMAND;
    command.mentions = plan->checker->mentions;
    return (struct action){.type = &type, .plan = plan, .command = command};
}

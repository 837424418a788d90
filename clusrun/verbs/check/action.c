#include "clusrun/verbs/check/action.h"

#include "clusrun/action/dialogue.h"
#include "clusrun/action/execution.h"
#include "clusrun/action/remote.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/timer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ATTRIBUTE_PREFIX "CLUSRUN_ATTR_"
#define SLOW_LOGIN "the login shell did not start the checks in time"

enum {
    LONGEST_HOLD_MS = 15000,
    LEAST_WAIT_MS = 1000,     /* for a check that began a while ago: its answer may be on the way */
    SHELL_PATIENCE_MS = 30000 /* for the login shell to start the script, and to end after it */
};

struct plan {
    struct board *board;
    char mark[REMOTE_TOKEN_SIZE];
    char *script;
    bool uses_attributes;
};

struct visit {
    struct place place;
    const struct plan *plan;
    uint64_t timeout; /* for all checks, or 0 */
    const struct action_events *events;
    void *owner;
    struct timer *timer;
    uint64_t deadline; /* for all checks, or 0 */

    size_t next; /* the check under way */
    struct command command;
    struct buffer text;
    struct execution *execution;
    struct frames frames;
    uint64_t hold;          /* for which the node may keep its answers */
    struct span origin;     /* of the script's own times */
    uint64_t steady_origin; /* the latest that it can have been */
    uint64_t check_started;
    bool is_last_wait; /* the timer is for the deadline */
    bool is_fed;
    bool was_sent;      /* by an earlier command */
    bool still_running; /* an earlier check may be */

    bool is_stopping;
    bool is_given_up; /* no further command follows */
    enum state state;
    struct error cause;
};

static const struct check *check_at(const struct visit *visit, size_t index)
{
    return suite_check(board_suite(visit->plan->board), index);
}

static struct finding *finding_at(const struct visit *visit, size_t index)
{
    return board_finding(visit->plan->board, visit->place.task->rank, index);
}

static size_t check_count(const struct visit *visit)
{
    return suite_count(board_suite(visit->plan->board));
}

/* The first check from `index` on that is for this node. */
static size_t first_from(const struct visit *visit, size_t index)
{
    while (index < check_count(visit) && !finding_at(visit, index))
        index++;
    return index;
}

static bool is_in_check(const struct visit *visit)
{
    return visit->frames.has_begun && visit->next < check_count(visit);
}

static void stop_command(struct visit *visit, enum state state, const char *cause)
{
    visit->is_stopping = true;
    timer_clear(visit->timer);
    execution_stop(visit->execution, state, cause);
}

static void give_up(void *self, enum state state, const char *cause)
{
    struct visit *visit = self;
    if (visit->is_given_up)
        return;
    visit->is_given_up = true;
    visit->state = state;
    error_set(&visit->cause, "%s", cause);
    stop_command(visit, state, cause);
}

static void on_late(void *self);

static uint64_t shell_patience(const struct visit *visit)
{
    uint64_t connect = visit->place.targets->access.connect_timeout;
    return connect > SHELL_PATIENCE_MS ? connect : SHELL_PATIENCE_MS;
}

static void start_clock(struct visit *visit, uint64_t started)
{
    uint64_t now = clock_steady_ms();
    uint64_t limit = is_in_check(visit) ? check_at(visit, visit->next)->timeout
                                        : visit->hold + shell_patience(visit);
    visit->check_started = started < now ? started : now;
    uint64_t due = visit->check_started + limit;
    if (limit > LEAST_WAIT_MS && due < now + LEAST_WAIT_MS)
        due = now + LEAST_WAIT_MS;
    visit->is_last_wait = visit->deadline && due >= visit->deadline;
    due = visit->is_last_wait ? visit->deadline : due;
    timer_set(visit->timer, due > now ? due - now : 0, on_late);
}

static void on_late(void *self)
{
    struct visit *visit = self;
    uint64_t limit = visit->timeout;
    struct error cause;
    if (is_in_check(visit) && !visit->is_last_wait) {
        error_set(&cause, "timed out after %gs",
                  (double)check_at(visit, visit->next)->timeout / 1000);
        stop_command(visit, STATE_TIMEOUT, cause.text);
    } else if (is_in_check(visit)) {
        error_set(&cause, "stopped after %gs, in the check %s", (double)limit / 1000,
                  check_at(visit, visit->next)->name);
        give_up(visit, STATE_TIMEOUT, cause.text);
    } else {
        give_up(visit, STATE_TIMEOUT,
                visit->frames.has_begun ? "the shell did not end after the checks" : SLOW_LOGIN);
    }
}

static void end_check(struct visit *visit, uint64_t duration)
{
    finding_at(visit, visit->next)->duration = duration;
    visit->next = first_from(visit, visit->next + 1);
}

static void take_beginning(struct visit *visit)
{
    visit->origin.to = clock_wall_ms() - visit->frames.released;
    visit->steady_origin = clock_steady_ms() - (uint64_t)visit->frames.released;
    start_clock(visit, visit->steady_origin);
}

static void take_answer(struct visit *visit, const struct check_answer *answer)
{
    uint64_t now = clock_steady_ms();
    struct span span = {visit->origin.from, clock_wall_ms() + 1};
    if (answer->is_timed)
        span = (struct span){visit->origin.from + answer->started - SCRIPT_TICK_MS,
                             visit->origin.to + answer->ended + SCRIPT_TICK_MS};
    finding_judge(finding_at(visit, visit->next), check_at(visit, visit->next), answer, span);
    end_check(visit, answer->is_timed ? (uint64_t)(answer->ended - answer->started)
                                      : now - visit->check_started);
    start_clock(visit, answer->was_held ? visit->steady_origin + (uint64_t)answer->ended : now);
}

/* What start-up files print comes as stderr, and is no part of any check. */
static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct visit *visit = self;
    if (stream != STREAM_OUT || visit->is_stopping)
        return true;
    frames_add(&visit->frames, data, size);
    struct check_answer answer;
    for (enum frame_kind kind; (kind = frames_next(&visit->frames, &answer)) != FRAME_NONE;) {
        if (kind == FRAME_GARBLED || (kind == FRAME_ANSWER && !is_in_check(visit))) {
            give_up(visit, STATE_FAILED, "the node's answer is garbled; " DIALOGUE_NOISE_HINT);
            break;
        }
        if (kind == FRAME_BEGIN)
            take_beginning(visit);
        else
            take_answer(visit, &answer);
    }
    return true;
}

static void send_checks(struct visit *visit);

/* Whether the command's end is the doing of one check, so that the others may still run. */
static bool blame_check(struct visit *visit, const struct result *result)
{
    if (!is_in_check(visit) || result->state == STATE_LOST || result->state == STATE_CANCELLED)
        return false;
    struct buffer cause = {0};
    if (!visit->is_stopping || result->state != STATE_TIMEOUT)
        buffer_add_text(&cause, "it ended the shell that ran the checks: ");
    result_add_cause(&cause, result);
    finding_fail(finding_at(visit, visit->next), "%s", buffer_text(&cause));
    buffer_free(&cause);
    end_check(visit, clock_steady_ms() - visit->check_started);
    return true;
}

static void on_ended(void *self, const struct result *ending, bool link_broken)
{
    struct visit *visit = self;
    struct result result = *ending;
    timer_clear(visit->timer);
    bool is_sound = !visit->is_given_up && ((visit->frames.has_begun && !is_in_check(visit)) ||
                                            blame_check(visit, ending));
    visit->still_running |= ending->still_running;
    if (is_sound && visit->next < check_count(visit)) {
        visit->was_sent = true;
        send_checks(visit);
        return;
    }
    if (is_sound) {
        result = (struct result){.state = STATE_OK, .has_exit = true};
    } else if (visit->is_given_up && result.state != visit->state) {
        result.state = visit->state;
        result.error = visit->cause.text;
    } else if (result.state == STATE_TIMEOUT && !visit->is_fed) {
        result.error = SLOW_LOGIN;
    } else if (result.state == STATE_OK) {
        result.state = STATE_FAILED;
        result.error = "the shell ended without running the checks";
    } else if (result.state == STATE_UNREACHABLE && visit->was_sent) {
        result.state = STATE_LOST;
    }
    result.was_refused &= !visit->was_sent;
    result.still_running = visit->still_running;
    visit->is_given_up = true;
    visit->events->ended(visit->owner, &result, link_broken);
}

/* The lesser of `most` and what --timeout leaves. */
static uint64_t time_left(const struct visit *visit, uint64_t most)
{
    uint64_t now = clock_steady_ms();
    uint64_t left = visit->timeout;
    if (visit->deadline)
        left = visit->deadline > now ? visit->deadline - now : 1;
    return left && left < most ? left : most;
}

/* Whole seconds, and well within every limit, since meanwhile we cannot tell which check runs. */
static uint64_t choose_hold(const struct visit *visit)
{
    uint64_t least = time_left(visit, 2 * (uint64_t)LONGEST_HOLD_MS);
    for (size_t i = visit->next; i < check_count(visit); i = first_from(visit, i + 1))
        least = check_at(visit, i)->timeout < least ? check_at(visit, i)->timeout : least;
    return least / 2 / 1000 * 1000;
}

static void on_writable(void *self)
{
    struct visit *visit = self;
    uint64_t limit = visit->timeout;
    if (visit->is_fed || visit->is_stopping)
        return;
    visit->is_fed = true;
    visit->origin.from = clock_wall_ms();
    if (limit && !visit->deadline)
        visit->deadline = clock_steady_ms() + limit;
    execution_write(visit->execution, visit->plan->script, strlen(visit->plan->script));
    execution_end_input(visit->execution);
    start_clock(visit, clock_steady_ms());
}

static void send_checks(struct visit *visit)
{
    static const struct action_events events = {on_output, on_ended};
    execution_close(visit->execution);
    frames_reset(&visit->frames);
    visit->hold = choose_hold(visit);
    buffer_truncate(&visit->text, 0);
    buffer_format(&visit->text, SCRIPT_COMMAND " %d", (int)(visit->hold / 1000));
    for (size_t i = visit->next; i < check_count(visit); i = first_from(visit, i + 1))
        buffer_format(&visit->text, " %zu", i);
    visit->command.text = buffer_text(&visit->text);
    visit->command.timeout = time_left(visit, shell_patience(visit));
    visit->is_fed = visit->is_stopping = false;
    visit->execution =
        execution_start_fed(&visit->place, &visit->command, on_writable, &events, visit);
}

/* Only those that a check names, as the rest of an inventory is none of a node's business. */
static void add_attributes(struct strlist *variables, const struct node *node, const char *script)
{
    for (size_t i = 0; i < node->attribute_count; i++) {
        char *name = alloc_format(ATTRIBUTE_PREFIX "%s", node->attributes[i].name);
        for (char *at = name; *at; at++)
            *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
        if (strstr(script, name))
            strlist_adopt(variables, alloc_format("%s=%s", name, node->attributes[i].value));
        free(name);
    }
}

static struct command command_for(const struct action *action, const struct place *place,
                                  const struct plan *plan)
{
    const struct strlist *given = &action->command.environment;
    struct command command = action->command;
    command.environment = (struct strlist){0};
    if (plan->uses_attributes)
        add_attributes(&command.environment, place->task->node, plan->script);
    for (size_t i = 0; i < given->count; i++)
        strlist_add(&command.environment, given->items[i]);
    return command;
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    const struct plan *plan = action->plan;
    struct visit *visit = alloc_zeroed(1, sizeof *visit);
    *visit = (struct visit){.place = *place,
                            .plan = plan,
                            .timeout = action->command.timeout,
                            .events = events,
                            .owner = owner,
                            .timer = timer_new(place->loop, visit),
                            .command = command_for(action, place, plan),
                            .frames.mark = plan->mark};
    visit->next = first_from(visit, 0);
    send_checks(visit);
    return visit;
}

static void nudge(void *self)
{
    const struct visit *visit = self;
    execution_nudge(visit->execution);
}

static void release(void *self)
{
    struct visit *visit = self;
    frames_reset(&visit->frames);
    strlist_free(&visit->command.environment);
    buffer_free(&visit->text);
    free(visit);
}

static void close_visit(void *self)
{
    struct visit *visit = self;
    execution_close(visit->execution);
    timer_free_then(visit->timer, release);
}

static void free_plan(void *self)
{
    struct plan *plan = self;
    free(plan->script);
    free(plan);
}

struct action check_action(struct board *board, struct command command)
{
    static const struct action_type type = {.start = start,
                                            .nudge = nudge,
                                            .stop = give_up,
                                            .close = close_visit,
                                            .free_plan = free_plan};
    struct plan *plan = alloc_zeroed(1, sizeof *plan);
    plan->board = board;
    remote_token(plan->mark);
    plan->script = script_text(board_suite(board), plan->mark);
    plan->uses_attributes = strstr(plan->script, ATTRIBUTE_PREFIX) != NULL;
    command.text = SCRIPT_COMMAND;
    return (struct action){.type = &type, .plan = plan, .command = command};
}

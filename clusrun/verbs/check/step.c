#include "clusrun/verbs/check/step.h"

#include "clusrun/cli/verb.h"
#include "clusrun/verbs/check/action.h"
#include "clusrun/verbs/check/library.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/timer.h"
#include "common/visible.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 5 /* checks in a result's error or note; stdout has them all */
};

struct check_step_plan {
    struct suite *suite;
    struct coverage *coverage;
    struct checker *checker;
};

/* One try on one node. */
struct check_step_task {
    const struct suite *suite;
    const struct action_events *events;
    void *owner;
    struct timer *keeper; /* never set: it frees the task once the event that closed it is over */
    struct activity checks;
    struct finding *findings; /* by the check's index */
    struct buffer error;
    struct buffer note;
};

static void add_problem(struct buffer *out, const struct check_step_task *task, size_t index)
{
    visible_text(out, suite_check(task->suite, index)->name);
    buffer_add_text(out, ": ");
    visible_text(out, task->findings[index].problem);
}

/* Returns whether any check of this severity has failed. */
static bool list_problems(struct buffer *out, const struct check_step_task *task,
                          enum grade severity)
{
    size_t count = 0;
    for (size_t i = 0; i < suite_count(task->suite); i++) {
        if (!task->findings[i].problem || suite_check(task->suite, i)->severity != severity ||
            ++count > MOST_NAMED)
            continue;
        buffer_add_text(out, count > 1 ? "; " : "");
        add_problem(out, task, i);
    }
    if (count > MOST_NAMED)
        buffer_format(out, "; and %zu more", count - MOST_NAMED);
    return count > 0;
}

static void print_problems(const struct check_step_task *task)
{
    struct buffer lines = {0};
    for (size_t i = 0; i < suite_count(task->suite); i++) {
        if (!task->findings[i].problem)
            continue;
        buffer_format(&lines, "%s: ", grade_name(suite_check(task->suite, i)->severity));
        add_problem(&lines, task, i);
        buffer_add_byte(&lines, '\n');
    }
    if (lines.size)
        (void)task->events->output(task->owner, STREAM_OUT, lines.data, lines.size);
    buffer_free(&lines);
}

static void on_checked(void *self, const struct result *ending, bool link_broken)
{
    struct check_step_task *task = self;
    struct result result = *ending;
    if (result.state == STATE_OK && list_problems(&task->error, task, GRADE_CRITICAL)) {
        result.state = STATE_FAILED;
        result.has_exit = false; /* it would be the 0 of the shell that ran the checks */
        result.error = task->error.data;
    }
    buffer_add_text(&task->note, "warning: ");
    if (!result.note && list_problems(&task->note, task, GRADE_WARNING))
        result.note = task->note.data;
    print_problems(task);
    if (task->checks.type) /* else the owner has closed it on that output */
        task->events->ended(task->owner, &result, link_broken);
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    static const struct action_events own = {.ended = on_checked};
    const struct check_step_plan *plan = action->plan;
    struct check_step_task *task = alloc_zeroed(1, sizeof *task);
    *task = (struct check_step_task){
        .suite = plan->suite,
        .events = events,
        .owner = owner,
        .keeper = timer_new(place->loop, task),
        .findings = alloc_zeroed(suite_count(plan->suite), sizeof *task->findings),
    };
    task->checks =
        checker_start(plan->checker, task->findings, &action->command, place, &own, task);
    return task;
}

static void nudge(void *self)
{
    const struct check_step_task *task = self;
    action_nudge(task->checks);
}

static void stop(void *self, enum state state, const char *cause)
{
    const struct check_step_task *task = self;
    action_stop(task->checks, state, cause);
}

static void release(void *self)
{
    struct check_step_task *task = self;
    buffer_free(&task->error);
    buffer_free(&task->note);
    free(task);
}

static void close_task(void *self)
{
    struct check_step_task *task = self;
    action_close(&task->checks);
    for (size_t i = 0; i < suite_count(task->suite); i++)
        finding_clear(&task->findings[i]);
    free(task->findings);
    timer_free_then(task->keeper, release);
}

static void free_plan(void *self)
{
    struct check_step_plan *plan = self;
    checker_free(plan->checker);
    coverage_free(plan->coverage);
    suite_free(plan->suite);
    free(plan);
}

/* The run's nodes in the run's inventory. A resumed run has no selection, so this makes its own. */
static struct selection *select_again(const struct action_request *request, struct error *err)
{
    /* The run's own selection has given the notices on keys, passwords and jump hosts. */
    struct selection_request again = {.has_key = true, .has_password = true, .has_jump = true};
    strlist_add_all(&again.inventories, options_list(request->call->options, OPTION_INVENTORY));
    struct buffer names = {0};
    for (size_t rank = 0; rank < request->manifest->node_count; rank++)
        buffer_format(&names, "%s%s", rank ? "," : "", request->manifest->nodes[rank].name);
    selection_request_add(&again, SELECT_NODES, buffer_text(&names));
    struct selection *selection = selection_resolve(&again, err);
    selection_request_free(&again);
    buffer_free(&names);
    return selection;
}

static struct coverage *cover(const struct suite *suite, const struct action_request *request,
                              struct error *err)
{
    bool names_nodes = false;
    for (size_t i = 0; i < suite_count(suite); i++)
        names_nodes |= suite_check(suite, i)->nodes != NULL;
    struct selection *selection = names_nodes ? select_again(request, err) : NULL;
    if (names_nodes && !selection) {
        error_wrap(err, "for the checks' 'nodes'");
        return NULL;
    }
    struct coverage *coverage = coverage_new(suite, request->manifest->nodes,
                                             request->manifest->node_count, selection, err);
    selection_free(selection);
    return coverage;
}

/* The built-in checks have such rules too, but the user has not asked for those. */
static void announce_comparisons(const struct suite *suite)
{
    struct strlist names = {0};
    for (size_t i = 0; i < suite_count(suite); i++) {
        const struct check *check = suite_check(suite, i);
        if ((check->same || check->outlier.text) && !library_is_shipped(check))
            strlist_add(&names, check->name);
    }
    char *list = strlist_join(&names, ", ");
    if (names.count)
        notice("not acted on: 'same' and 'outlier' in %.300s, as a step judges each node alone",
               list);
    free(list);
    strlist_free(&names);
}

static void add_field(struct buffer *out, const char *text)
{
    buffer_format(out, "%zu:%s", text ? strlen(text) + 1 : 0, text ? text : "");
}

/* Of what the checks do, so that a change to a comment or the layout is none. */
static void digest_checks(const struct suite *suite, struct digest *digest)
{
    struct buffer all = {0};
    for (size_t i = 0; i < suite_count(suite); i++) {
        const struct check *check = suite_check(suite, i);
        const char *const texts[] = {check->name,         check->run,
                                     check->equals,       check->match,
                                     check->min.text,     check->max.text,
                                     check->outlier.text, check->nodes ? check->nodes->text : NULL};
        for (size_t field = 0; field < COUNT_OF(texts); field++)
            add_field(&all, texts[field]);
        for (size_t set = 0; check->nodes && set < check->nodes->count; set++)
            add_field(&all, check->nodes->items[set]->text);
        buffer_format(&all, "%s %" PRIu64 " %d %d\n", grade_name(check->severity), check->timeout,
                      check->clock, check->same);
    }
    digest_bytes(buffer_text(&all), all.size, digest);
    buffer_free(&all);
}

bool check_plan_step(struct action_request *request, struct error *err)
{
    static const struct action_type type = {
        .start = start, .nudge = nudge, .stop = stop, .close = close_task, .free_plan = free_plan};
    if (!request->manifest->arguments.count)
        return error_set(err, "no checks were named; write base, or name a file");
    struct check_step_plan *plan = alloc_zeroed(1, sizeof *plan);
    request->action.type = &type;
    request->action.plan = plan;

    struct strlist sources = {0};
    plan->suite = library_load(&request->manifest->arguments, request->cwd, &sources, err);
    strlist_free(&sources);
    plan->coverage = plan->suite ? cover(plan->suite, request, err) : NULL;
    if (!plan->coverage)
        return false;
    plan->checker = checker_new(plan->coverage);
    request->action.command.mentions = checker_mentions(plan->checker);
    announce_comparisons(plan->suite);
    digest_checks(plan->suite, &request->source);
    return true;
}

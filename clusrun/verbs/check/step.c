#include "clusrun/verbs/check/step.h"

#include "clusrun/cli/verb.h"
#include "clusrun/verbs/check/action.h"
#include "clusrun/verbs/check/library.h"
#include "clusrun/verbs/check/verdict.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/timer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
    struct check_verdict verdict;
};

static void on_checked(void *self, const struct result *ending, bool link_broken)
{
    struct check_step_task *task = self;
    task->verdict = verdict_of(task->suite, task->findings, ending);
    const struct buffer *lines = &task->verdict.lines;
    if (lines->size)
        (void)task->events->output(task->owner, STREAM_OUT, lines->data, lines->size);
    if (task->checks.type) /* else the owner has closed it on that output */
        task->events->ended(task->owner, &task->verdict.result, link_broken);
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
    verdict_release(&task->verdict);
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
        buffer_add_text(&all, check->is_plugin ? "nagios\n" : "");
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
    plan->suite =
        library_load(&request->manifest->arguments, request->options, request->cwd, &sources, err);
    strlist_free(&sources);
    plan->coverage =
        plan->suite ? coverage_of_run(plan->suite, request->manifest, request->call, err) : NULL;
    if (!plan->coverage)
        return false;
    plan->checker = checker_new(plan->coverage);
    request->action.command.mentions = checker_mentions(plan->checker);
    announce_comparisons(plan->suite);
    digest_checks(plan->suite, &request->source);
    return true;
}

/* A recorded run from its checks to its exit status. */
#include "clusrun/record/bookmarks.h"
#include "clusrun/record/stop_request.h"
#include "clusrun/run/detach.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/preview.h"
#include "clusrun/run/showing.h"
#include "clusrun/run/state.h"
#include "clusrun/run/title.h"
#include "clusrun/run/unread_stdin.h"
#include "clusrun/sink/sweep_format.h"
#include "common/notice.h"

#include <stdlib.h>

enum {
    LONG_TITLE_BYTES = 1000
};

static bool ask_user(struct run *run, struct error *err)
{
    struct buffer question = {0};
    if (options_has(run->options, OPTION_CONFIRM)) {
        size_t count = round_node_count(&run->round, &run->targets);
        preview_run(&question, run);
        buffer_format(&question, "Run this on %zu node%s?", count, count == 1 ? "" : "s");
    }
    bool may_go_on = run_ask(run, buffer_text(&question), err);
    buffer_free(&question);
    return may_go_on;
}

static int status_of(const struct run *run, const struct tally *tally)
{
    if (tally_lacks_output(tally))
        return STATUS_NOT_STORED;
    if (!options_has(run->options, OPTION_DETACH) || run_needs_controller(run))
        return status_from_options(run->options, tally);
    size_t started = tally_count(tally, STATE_OK) + tally_count(tally, STATE_RUNNING);
    return started == tally_size(tally) ? STATUS_OK : STATUS_NODES_FAILED;
}

/* `tally` is the caller's, or NULL. */
static struct run_outcome run_once(struct run *run, struct sink format, struct tally *tally)
{
    struct sink summary =
        summary_open(&run->display.view, STANDARD_CONSOLE, record_directory(run->record));
    if (run->past)
        tally = past_run_tally(run->past);
    struct tally *fresh = tally ? NULL : tally_new(run->targets.nodes, run->targets.count);
    tally = fresh ? fresh : tally;
    struct run_outcome outcome = {.end = run_round_with(run, true, format, summary, tally)};
    for (enum state state = 0; state < STATE_COUNT; state++)
        outcome.counts[state] = tally_count(tally, state);
    outcome.status = run_status(outcome.end, status_of(run, tally));
    showing_hint(&run->display.view, run->manifest.run_id, tally);
    sink_free(summary);
    tally_free(fresh);
    return outcome;
}

/* `detachment` is NULL without --detach. */
static struct run_outcome record_and_run(struct run *run, struct detachment *detachment,
                                         struct sink format, struct tally *tally, struct error *err)
{
    if (run->every)
        run_expect_rounds(run);
    struct run_outcome outcome = {.status = run_open_record(run, err)};
    /* Before the id is printed, since `attach --stop` may follow at once. */
    bool listens = outcome.status == STATUS_OK && run->targets.durability.wait != DURABLE_STOP;
    struct ticker *listener =
        listens ? stop_request_listen(run->record, engine_catches_signals(run->engine)) : NULL;
    if (outcome.status == STATUS_OK && detachment && !detach_begin(detachment, run, err))
        outcome.status = STATUS_NOT_STORED;
    if (outcome.status == STATUS_OK && run->every)
        outcome.status = run_watch(run);
    else if (outcome.status == STATUS_OK)
        outcome = run_once(run, format, tally);
    ticker_free(listener);
    record_free(run->record);
    run->record = NULL;
    return outcome;
}

static struct run_outcome ask_and_run(struct run *run, struct detachment *detachment,
                                      struct error *err)
{
    struct sink format = {0};
    if (!ask_user(run, err) ||
        !sweep_format_open(&run->display, &run->round.sweep, run->round.omitted, &format, err))
        return (struct run_outcome){.status = STATUS_BAD_INPUT};
    struct run_outcome outcome = record_and_run(run, detachment, format, NULL, err);
    sink_free(format);
    return outcome;
}

int run_perform_into(struct run *run, struct sink view, struct tally *tally, struct error *err)
{
    run->awaits_close = !run->manifest.verb;
    if (!run_prepare(run, err) || !ask_user(run, err))
        return STATUS_BAD_INPUT;
    error_dismiss(err);
    return record_and_run(run, NULL, view, tally, err).status;
}

static bool check_stdin(const struct run *run, struct error *err)
{
    const struct verb *verb = verb_find(run->call->verbs, run->manifest.verb);
    return !(option_spec(OPTION_STDIN)->verbs & verb->option_sets) ||
           unread_stdin_check(run->options, err);
}

/* Typing a maintenance again, where `resume` was meant, starts it anew and hides the first. */
static void warn_of_namesake(const struct run *run)
{
    struct error ignored;
    const char *name = run->manifest.name;
    char *run_id = name && !run->past ? bookmarks_named(name, &ignored) : NULL;
    struct past_run *earlier = run_id ? past_run_open(run_id, &ignored) : NULL;
    bool is_running = earlier && past_run_in_progress(earlier);
    if (is_running || (earlier && !tally_is_all_ok(past_run_tally(earlier))))
        notice("warning: this is a new run, and takes the name '%s' from run %s, which %s%s", name,
               run_id, is_running ? "is still in progress" : "is unfinished",
               run->round.rollout.max_per.count
                   ? "; --max-per does not count the nodes that are down in that one"
                   : "");
    past_run_free(earlier);
    free(run_id);
}

int run_perform(struct run *run, struct error *err)
{
    if (run && !run->targets.count) {
        run_free(run);
        return STATUS_OK;
    }
    int status = STATUS_BAD_INPUT;
    bool is_dry = run && options_has(run->options, OPTION_DRY_RUN);
    bool detaches = run && !is_dry && options_has(run->options, OPTION_DETACH);
    struct detachment *detachment = detaches ? detach_fork(&status, err) : NULL;
    bool is_ready = run && (!detaches || detachment) && run_prepare(run, err) &&
                    check_stdin(run, err) && (!detaches || detach_prepare(run, err));
    if (is_ready)
        warn_of_namesake(run);
    if (is_ready && is_dry) {
        status = run_show_plan(run, err) ? STATUS_OK : STATUS_BAD_INPUT;
    } else if (is_ready) {
        *err = (struct error){0};
        status = ask_and_run(run, detachment, err).status;
    }
    detach_free(detachment);
    run_free(run);
    return status;
}

int run_recorded(const struct invocation *call,
                 bool (*check)(const struct invocation *call, const struct selection *selection,
                               struct error *err),
                 struct error *err)
{
    struct selection *selection = run_select(call, err);
    int status = STATUS_BAD_INPUT;
    if (selection && (!check || check(call, selection, err))) {
        char *title = title_of_verb(call->verb->name, &call->arguments, LONG_TITLE_BYTES);
        struct manifest request = {.verb = call->verb->name,
                                   .title = title,
                                   .arguments = call->arguments,
                                   .nodes = selection_nodes(selection),
                                   .node_count = selection_count(selection)};
        status = run_perform(run_new(call, &request, err), err);
        free(title);
    }
    selection_free(selection);
    return status;
}

struct run_outcome run_another(struct run *run, const char *text, struct error *err)
{
    run_renew(run, text);
    if (run_find_directory(run, err) && run_plan_action(run, err) && run_check(run, err))
        return ask_and_run(run, NULL, err);
    return (struct run_outcome){.status = STATUS_BAD_INPUT};
}

/* One round with its sinks, and the pace of many. */
#include "clusrun/config/config.h"
#include "clusrun/run/state.h"
#include "clusrun/sink/news.h"
#include "clusrun/sink/progress_log.h"
#include "common/clock.h"

#include <string.h>
#include <unistd.h>

enum {
    HANGUP_LIMIT_MS = 60 * 60 * 1000
};

void run_keep_connections(struct run *run)
{
    engine_keep(run->engine);
}

void run_expect_rounds(struct run *run)
{
    run_keep_connections(run);
    run->numbers_rounds = true;
}

void run_observe(struct run *run, struct sink observer)
{
    run->observer = observer;
}

struct round_end run_round_with(struct run *run, bool is_recorded, struct sink view,
                                struct sink last, struct tally *tally)
{
    const struct command *command = &run->action.command;
    struct progress_setup setup = {.task_count = round_task_count(&run->round, &run->targets),
                                   .timeout = command->timeout,
                                   .meter = run->meter,
                                   .reads_stdin =
                                       command->input && strcmp(command->input, "-") == 0};
    struct sink progress = progress_open(&run->display.view, setup);
    bool is_logged = run_is_rolling(run) && !isatty(STDERR_FILENO);
    struct sink log =
        is_logged ? progress_log_open(&run->display.view, run->round.rollout.max_per.count > 0)
                  : (struct sink){0};
    /* `check` and `tune` judge the results themselves, and later rounds show only what changes. */
    bool has_summary = last.type || (is_recorded && run->every && !run->round.number);
    struct sink news = log.type || has_summary ? news_open(&run->display.view, log.type != NULL)
                                               : (struct sink){0};
    tally_name_steps(tally, &run->manifest.steps);
    struct sink sinks[7];
    size_t count = 0;
    if (is_recorded)
        sinks[count++] = record_sink(run->record);
    if (view.type)
        sinks[count++] = view;
    if (run->observer.type)
        sinks[count++] = run->observer;
    sinks[count++] = progress;
    if (news.type)
        sinks[count++] = news;
    if (log.type)
        sinks[count++] = log;
    if (last.type)
        sinks[count++] = last;
    run->round.number += run->numbers_rounds;
    /* Durable work is meant to go on with nobody there, and `attach --stop` can end it. */
    bool has_own_limit = command->timeout || options_has(run->options, OPTION_TIMEOUT) ||
                         run->targets.durability.is_on;
    if (!run->has_begun && config_wants_audit(run->call->config, run->options))
        run->audit = audit_start(run->call->verb->name, &run->manifest, &run->targets, &run->round);
    run->has_begun = true;
    engine_set_manner(run->engine,
                      (struct engine_manner){.is_rolling = run_is_rolling(run),
                                             .hangup_limit = has_own_limit ? 0 : HANGUP_LIMIT_MS,
                                             .is_quiet = run->display.view.failures_only});
    struct round_end end = engine_run(run->engine, sinks, count, tally);
    run_note_down(run, tally);
    audit_note_round(run->audit, tally, end);
    sink_free(log);
    sink_free(news);
    sink_free(progress);
    return end;
}

struct round_end run_round(struct run *run, bool is_recorded, struct sink view, struct tally *tally)
{
    return run_round_with(run, is_recorded, view, (struct sink){0}, tally);
}

int run_idle(struct run *run, int fd, uint64_t until)
{
    return engine_idle(run->engine, fd, until);
}

int run_signal(struct run *run)
{
    return run_idle(run, -1, clock_steady_ms());
}

struct round_end run_repeat(struct run *run,
                            struct round_end (*round)(void *context, size_t number), void *context)
{
    uint64_t count = run->every ? options_number(run->options, OPTION_ROUNDS, 0) : 1;
    if (run->every)
        run_expect_rounds(run);
    uint64_t due = clock_steady_ms();
    for (size_t number = 1;; number++) {
        struct round_end end = round(context, number);
        if (end.signal || end.store_failed || number == count)
            return end;
        uint64_t now = clock_steady_ms();
        due = due + run->every > now ? due + run->every : now;
        end.signal = run_idle(run, -1, due);
        if (end.signal)
            return end;
    }
}

int run_status(struct round_end end, int otherwise)
{
    if (end.signal)
        return STATUS_SIGNAL_BASE + end.signal;
    return end.store_failed ? STATUS_NOT_STORED : otherwise;
}

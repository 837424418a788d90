#include "clusrun/cli/repeat.h"

#include "clusrun/cli/job_options.h"
#include "clusrun/cli/rounds.h"
#include "clusrun/cli/verb.h"
#include "clusrun/sink/changes.h"
#include "common/alloc.h"
#include "common/notice.h"

struct repeat {
    const struct options *options;
    const struct job *job;
    struct engine *engine;
    struct record *record;
    struct changes *changes;
    size_t rounds;
    size_t bad_rounds;
    int status; /* the worst of any round */
};

static struct run_end run_round(void *self, size_t number)
{
    struct repeat *repeat = self;
    const struct job *job = repeat->job;
    struct tally *tally = tally_new(job->nodes, job->node_count);
    struct sink progress = progress_open(job);
    const struct sink sinks[] = {record_sink(repeat->record),
                                 changes_round(repeat->changes, number), progress};
    struct run_end end = engine_run(repeat->engine, sinks, COUNT_OF(sinks), tally);
    sink_free(progress);

    int status = status_from_options(repeat->options, tally);
    repeat->status = status > repeat->status ? status : repeat->status;
    repeat->bad_rounds += tally_status(tally) != 0;
    repeat->rounds = number;
    tally_free(tally);
    return end;
}

static void sum_up(const struct repeat *repeat)
{
    const char *plural = repeat->rounds == 1 ? "" : "s";
    if (repeat->bad_rounds)
        notice("%zu round%s, %zu with a node that was not ok", repeat->rounds, plural,
               repeat->bad_rounds);
    else
        notice("%zu round%s, with every node ok", repeat->rounds, plural);
    if (record_directory(repeat->record))
        notice("output is in %s", record_directory(repeat->record));
}

int repeat_run(const struct options *options, const struct job *job, struct engine *engine,
               struct record *record)
{
    struct repeat repeat = {
        .options = options,
        .job = job,
        .engine = engine,
        .record = record,
    };
    repeat.changes =
        changes_new(job, STANDARD_CONSOLE, options_has(options, OPTION_SHOW_UNCHANGED));
    struct run_end end = rounds_repeat(engine, options, run_round, &repeat);
    changes_free(repeat.changes);

    struct error err;
    if (!record_close(record, &err) && !end.store_failed) {
        notice("%s", err.text);
        end.store_failed = true;
    }
    if (!job->view.no_summary)
        sum_up(&repeat);
    if (end.signal)
        return STATUS_SIGNAL_BASE + end.signal;
    return end.store_failed ? STATUS_NOT_STORED : repeat.status;
}

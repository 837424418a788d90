/* A stored run, played into sinks as if it were happening. */
#include "clusrun/record/copies.h"
#include "clusrun/record/names.h"
#include "clusrun/record/sweep_ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PIECE_SIZE = 65536
};

struct replay {
    const struct past_run *run;
    const struct sink *sinks;
    size_t sink_count;
    struct error *err;
    bool failed;
};

static void pass_start(struct replay *replay, const struct task *task, const char *transport)
{
    for (size_t i = 0; !replay->failed && i < replay->sink_count; i++)
        replay->failed = !sink_start(replay->sinks[i], task, transport, replay->err);
}

static void pass_output(struct replay *replay, const struct task *task, enum stream stream,
                        const char *data, size_t size)
{
    for (size_t i = 0; !replay->failed && i < replay->sink_count; i++)
        replay->failed = !sink_output(replay->sinks[i], task, stream, data, size, replay->err) ||
                         !sink_flush(replay->sinks[i], replay->err);
}

static void pass_end(struct replay *replay, const struct task *task, const struct result *result)
{
    for (size_t i = 0; !replay->failed && i < replay->sink_count; i++)
        replay->failed = !sink_end(replay->sinks[i], task, result, replay->err);
}

/* Returns what is wrong with the file, in words that fit every node, or NULL. */
static const char *play_file(struct replay *replay, const struct task *task, enum stream stream,
                             const struct holdings *holdings)
{
    const struct stored *directory = &replay->run->directory;
    struct error fault;
    struct stat status;
    char *name = names_file(&directory->file.stems, task, stream);
    int fd = folder_open_file(stored_folder_of(directory, name), name, O_RDONLY, &status, &fault);
    free(name);
    if (fd < 0 && fault.code == ENOENT)
        return holdings->is_whole ? "a file is missing" : NULL;
    if (fd < 0)
        return fault.code ? "a file cannot be opened" : "a file is a link or a special file";

    /* While a run goes on, its next round may have added more. */
    uint64_t most =
        holdings->is_whole && replay->run->in_progress ? holdings->sizes[stream] : UINT64_MAX;
    uint64_t total = 0;
    ssize_t got = 1;
    while (got > 0 && !replay->failed) {
        char piece[PIECE_SIZE];
        got = pread(fd, piece, most - total < sizeof piece ? most - total : sizeof piece,
                    (off_t)(holdings->offsets[stream] + total));
        if (got > 0) {
            pass_output(replay, task, stream, piece, (size_t)got);
            total += (uint64_t)got;
        }
    }
    close(fd);
    if (got < 0)
        return "a file cannot be read";
    return holdings->is_whole && total != holdings->sizes[stream]
               ? "a file has changed in size since the run"
               : NULL;
}

/* What is wrong with the stored output goes into `stored`, which a tally is to get. */
static void play_task(struct replay *replay, const struct task *task,
                      const struct holdings *holdings, struct result *stored)
{
    const struct past_run *run = replay->run;
    if (holdings->has_output) {
        pass_start(replay, task, stored->transport);
        for (enum stream stream = 0; run->directory.folder && stream < STREAM_COUNT; stream++) {
            const char *fault =
                holdings->may_own[stream] ? play_file(replay, task, stream, holdings) : NULL;
            stored->output_error = stored->output_error ? stored->output_error : fault;
        }
        if (run->lacks_directory)
            stored->output_error = run->absence.text;
    }
    struct result shown = *stored;
    /* That is no fault, so it stays out of the tally and the summary. */
    if (holdings->has_output && !run->directory.folder && !run->lacks_directory)
        shown.output_error = "not stored: the run had no output directory";
    pass_end(replay, task, &shown);
}

static void play_nodes(struct replay *replay)
{
    struct tally *tally = past_run_tally(replay->run);
    for (size_t rank = 0; !replay->failed && rank < tally_size(tally); rank++) {
        struct task task = {.node = tally_node(tally, rank), .rank = rank};
        struct result result = *tally_result(tally, rank);
        play_task(replay, &task, &replay->run->results->ledger.holdings[rank], &result);
        tally_set(tally, rank, &result);
    }
}

static void play_steps(struct replay *replay)
{
    const struct manifest *manifest = past_run_manifest(replay->run);
    for (size_t position = 0; !replay->failed && position < manifest->sweep.count; position++) {
        struct step_entry *entry = sweep_ledger_at(replay->run->results->ledger.steps, position);
        struct task task = {.node = &manifest->nodes[entry->rank],
                            .rank = entry->rank,
                            .has_index = true,
                            .index = entry->result.index};
        if (entry->result.state != STATE_SKIPPED)
            play_task(replay, &task, &entry->holdings, &entry->result);
    }
}

bool past_run_replay(struct past_run *run, const struct sink *sinks, size_t sink_count,
                     struct error *err)
{
    struct replay replay = {run, sinks, sink_count, err, false};
    if (past_run_manifest(run)->sweep.count) {
        play_steps(&replay);
        past_run_forget_indexes(run,
                                NULL); /* none, but counts them anew with the faults just found */
    } else {
        play_nodes(&replay);
    }
    for (size_t i = 0; !replay.failed && i < sink_count; i++)
        replay.failed = !sink_finish(sinks[i], past_run_tally(run), err);
    return !replay.failed;
}

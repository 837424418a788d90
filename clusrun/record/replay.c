/* A stored run, played into sinks as if it were happening. */
#include "clusrun/record/names.h"
#include "clusrun/record/past_run_state.h"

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

/* Returns what is wrong with the file, in words that name no node, or NULL. */
static const char *play_file(struct replay *replay, const struct task *task, enum stream stream,
                             const struct task_files *files)
{
    const struct record_copy *directory = &replay->run->directory;
    struct error fault;
    struct stat status;
    char *name = names_file(&directory->file.stems, task, stream);
    int fd =
        folder_open_file(record_copy_folder_of(directory, name), name, O_RDONLY, &status, &fault);
    free(name);
    if (fd < 0 && fault.code == ENOENT)
        return files->is_whole ? "a file is missing" : NULL;
    if (fd < 0)
        return fault.code ? "a file cannot be opened" : "a file is a link or a special file";

    /* While a run goes on, its next round may have added more. */
    uint64_t most = files->is_whole && replay->run->in_progress ? files->sizes[stream] : UINT64_MAX;
    uint64_t total = 0;
    ssize_t got = 1;
    while (got > 0 && !replay->failed) {
        char piece[PIECE_SIZE];
        got = pread(fd, piece, most - total < sizeof piece ? most - total : sizeof piece,
                    (off_t)(files->offsets[stream] + total));
        if (got > 0) {
            pass_output(replay, task, stream, piece, (size_t)got);
            total += (uint64_t)got;
        }
    }
    close(fd);
    if (got < 0)
        return "a file cannot be read";
    return files->is_whole && total != files->sizes[stream]
               ? "a file has changed in size since the run"
               : NULL;
}

/* Notes in the task's result what is wrong with its stored output. */
static void play_task(struct replay *replay, struct results_file *results, size_t position)
{
    const struct past_run *run = replay->run;
    const struct task_files *files = &results->files[position];
    struct task task;
    struct result result = *results_file_at(results, position, &task);
    if (task.has_index && result.state == STATE_SKIPPED)
        return; /* as in the run itself, the sinks do not hear of it */
    if (files->has_output) {
        pass_start(replay, &task, result.transport);
        for (enum stream stream = 0; run->directory.folder && stream < STREAM_COUNT; stream++) {
            const char *fault =
                files->may_own[stream] ? play_file(replay, &task, stream, files) : NULL;
            result.output_error = result.output_error ? result.output_error : fault;
        }
        if (run->lacks_directory)
            result.output_error = run->absence.text;
    }
    results_file_amend(results, position, &result);
    /* This is no fault, so it stays out of the tally and the summary. */
    if (files->has_output && !run->directory.folder && !run->lacks_directory)
        result.output_error = "not stored: the run had no output directory";
    pass_end(replay, &task, &result);
}

bool past_run_replay(struct past_run *run, const struct sink *sinks, size_t sink_count,
                     struct error *err)
{
    struct replay replay = {run, sinks, sink_count, err, false};
    size_t count = manifest_task_count(past_run_manifest(run));
    for (size_t position = 0; !replay.failed && position < count; position++)
        play_task(&replay, &run->fullest->results, position);
    results_file_count_again(&run->fullest->results, NULL);
    for (size_t i = 0; !replay.failed && i < sink_count; i++)
        replay.failed = !sink_finish(sinks[i], past_run_tally(run), err);
    return !replay.failed;
}

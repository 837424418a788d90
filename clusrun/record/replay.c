/* A stored run, played into sinks as if it were happening. */
#include "clusrun/record/names.h"
#include "clusrun/record/past_run_state.h"
#include "common/number.h"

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

static void pass_step(struct replay *replay, const struct task *task, const struct result *result)
{
    for (size_t i = 0; !replay->failed && i < replay->sink_count; i++)
        replay->failed = !sink_step(replay->sinks[i], task, result, replay->err);
}

static void pass_end(struct replay *replay, const struct task *task, const struct result *result)
{
    for (size_t i = 0; !replay->failed && i < replay->sink_count; i++)
        replay->failed = !sink_end(replay->sinks[i], task, result, replay->err);
}

/* One of a task's files, on its way to the sinks. */
struct stored_file {
    int fd;         /* -1 if there is none */
    uint64_t start; /* of the task's output */
    uint64_t most;  /* bytes to play */
    uint64_t played;
    const char *fault; /* what is wrong with it, in words that name no node, or NULL */
};

static struct stored_file open_file(const struct past_run *run, const struct task *task,
                                    enum stream stream, const struct task_files *files)
{
    /* While a run goes on, its next round may have added more. */
    struct stored_file file = {.fd = -1,
                               .start = files->offsets[stream],
                               .most = files->is_whole && run->in_progress ? files->sizes[stream]
                                                                           : UINT64_MAX};
    if (!files->may_own[stream])
        return file;
    struct error fault;
    struct stat status;
    char *name = names_file(&run->directory.file.stems, task, stream);
    file.fd = folder_open_file(record_copy_folder_of(&run->directory, name), name, O_RDONLY,
                               &status, &fault);
    free(name);
    if (file.fd < 0 && fault.code != ENOENT)
        file.fault = fault.code ? "a file cannot be opened" : "a file is a link or a special file";
    else if (file.fd < 0 && (files->is_whole || !task_files_fit(files, stream, 0)))
        file.fault = "a file is missing";
    return file;
}

/* Goes on until `end` bytes have been played, or the file ends. */
static void play_file(struct replay *replay, const struct task *task, enum stream stream,
                      struct stored_file *file, uint64_t end)
{
    end = least(end, file->most);
    while (file->fd >= 0 && !file->fault && !replay->failed && file->played < end) {
        char piece[PIECE_SIZE];
        ssize_t got = pread(file->fd, piece, (size_t)least(end - file->played, sizeof piece),
                            (off_t)(file->start + file->played));
        if (got < 0)
            file->fault = "a file cannot be read";
        if (got <= 0)
            return;
        pass_output(replay, task, stream, piece, (size_t)got);
        file->played += (uint64_t)got;
    }
}

/* Plays both files, a step at a time. Returns the first fault, or NULL. */
static const char *play_files(struct replay *replay, struct task *task, const struct result *result,
                              const struct task_files *files)
{
    struct stored_file stored[STREAM_COUNT];
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        stored[stream] = open_file(replay->run, task, stream, files);
    for (size_t i = 0; i < files->step_count; i++) {
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            play_file(replay, task, stream, &stored[stream], files->steps[i].offsets[stream]);
        task->step = files->steps[i].step;
        pass_step(replay, task, result);
    }
    const char *fault = NULL;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct stored_file *file = &stored[stream];
        play_file(replay, task, stream, file, UINT64_MAX);
        if (file->fd >= 0 && !file->fault && !task_files_fit(files, stream, file->played))
            file->fault = "a file has changed in size since the run";
        if (file->fd >= 0)
            close(file->fd);
        fault = fault ? fault : file->fault;
    }
    return fault;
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
        const char *fault =
            run->directory.folder ? play_files(replay, &task, &result, files) : NULL;
        result.output_error = result.output_error ? result.output_error : fault;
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

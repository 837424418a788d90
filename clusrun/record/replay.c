#include "clusrun/record/replay.h"

#include "clusrun/record/names.h"
#include "clusrun/record/past_run_state.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/number.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_SIZE = 65536,
    FULL_LOOK_MS = 5000 /* for output that NFS shows later than its lines in output.log */
};

/* A task of which the sinks have had the start and not the end. Places count from a file's start.
 */
struct open_task {
    struct task task;
    uint64_t step_begins[STREAM_COUNT]; /* of task.step */
    uint64_t played[STREAM_COUNT];
    uint64_t measured[STREAM_COUNT];
    ino_t inodes[STREAM_COUNT]; /* as measured, or 0 */
    bool was_replaced;          /* a new try has begun its files anew */
};

struct shown_task {
    struct open_task *open; /* or NULL */

    /* Of the last result that the sinks have had. */
    bool has_ended;
    int64_t started;
    size_t round;
    uint64_t played[STREAM_COUNT];
    const char *fault;
};

struct replay {
    const struct node *nodes;
    const struct sink *sinks;
    size_t sink_count;
    struct shown_task *tasks; /* by position */
    size_t task_count;
    size_t slot_count;
    size_t *free_slots;
    size_t free_count;
    size_t free_capacity;
    struct strlist step_names;

    uint64_t output_mark;
    uint64_t measured_at;
    bool has_unmeasured; /* the next call is to measure the files in any case */

    struct error *err;
    bool failed;
};

struct replay *replay_new(const struct past_run *first, const struct sink *sinks, size_t sink_count)
{
    struct replay *replay = alloc_zeroed(1, sizeof *replay);
    *replay = (struct replay){.nodes = past_run_manifest(first)->nodes,
                              .sinks = sinks,
                              .sink_count = sink_count,
                              .task_count = manifest_task_count(past_run_manifest(first))};
    replay->tasks = alloc_zeroed(replay->task_count, sizeof *replay->tasks);
    return replay;
}

void replay_free(struct replay *replay)
{
    for (size_t position = 0; position < replay->task_count; position++)
        free(replay->tasks[position].open);
    free(replay->tasks);
    free(replay->free_slots);
    strlist_free(&replay->step_names);
    free(replay);
}

/* Calls one of the sink_ functions on each sink, until one fails. */
#define PASS(replay, function, ...)                                                                \
    for (size_t sink = 0; !(replay)->failed && sink < (replay)->sink_count; sink++)                \
    (replay)->failed = !function((replay)->sinks[sink], __VA_ARGS__)

/* What the record says of the task at a position. */
struct stored_task {
    const struct past_run *run;
    struct task task;
    struct result result;
    const struct task_files *files;
};

static struct stored_task stored_at(const struct past_run *run, size_t position)
{
    const struct results_file *results = &run->fullest->results;
    struct stored_task stored = {.run = run, .files = &results->files[position]};
    stored.result = *results_file_at(results, position, &stored.task);
    return stored;
}

/* One of a task's files, on its way to the sinks. */
struct stored_file {
    int fd; /* -1 if there is none */
    struct stat status;
    uint64_t end;      /* where to stop */
    const char *fault; /* what is wrong with it, in words that name no node, or NULL */
};

static struct stored_file open_file(const struct stored_task *stored, enum stream stream)
{
    const struct record_copy *directory = &stored->run->directory;
    const struct task_files *files = stored->files;
    /* While a run goes on, its next round may have added more. */
    struct stored_file file = {.fd = -1,
                               .end = files->is_whole && stored->run->in_progress
                                          ? files->offsets[stream] + files->sizes[stream]
                                          : UINT64_MAX};
    if (!directory->folder || !files->may_own[stream])
        return file;
    struct error fault;
    char *name = names_file(&directory->file.stems, &stored->task, stream);
    file.fd = folder_open_file(record_copy_folder_of(directory, name), name, O_RDONLY, &file.status,
                               &fault);
    free(name);
    if (file.fd < 0 && fault.code != ENOENT)
        file.fault = fault.code ? "a file cannot be opened" : "a file is a link or a special file";
    else if (file.fd < 0 && (files->is_whole || !task_files_fit(files, stream, 0)))
        file.fault = "a file is missing";
    return file;
}

/* Goes on until `end`, or the end of the file. */
static void play_file(struct replay *replay, struct open_task *open, enum stream stream,
                      struct stored_file *file, uint64_t end)
{
    uint64_t *played = &open->played[stream];
    end = least(end, file->end);
    while (file->fd >= 0 && !file->fault && !replay->failed && *played < end) {
        char piece[PIECE_SIZE];
        ssize_t got =
            pread(file->fd, piece, (size_t)least(end - *played, sizeof piece), (off_t)*played);
        if (got < 0)
            file->fault = "a file cannot be read";
        if (got <= 0)
            return;
        PASS(replay, sink_output, &open->task, stream, piece, (size_t)got, replay->err);
        PASS(replay, sink_flush, replay->err);
        *played += (uint64_t)got;
    }
}

static bool is_played(const struct open_task *open, const uint64_t places[STREAM_COUNT])
{
    return places[STREAM_OUT] <= open->played[STREAM_OUT] &&
           places[STREAM_ERR] <= open->played[STREAM_ERR];
}

static bool has_begun(const struct open_task *open, const struct task_files *files, size_t step)
{
    const struct step_output *output = &files->steps[step];
    if (step + 1 < files->step_count && is_played(open, files->steps[step + 1].offsets))
        return true;
    return open->task.step && strcmp(open->task.step, output->step) == 0 &&
           memcmp(open->step_begins, output->offsets, sizeof output->offsets) == 0;
}

/* Plays both files, a step at a time. Returns the first fault, or NULL. */
static const char *play_files(struct replay *replay, struct open_task *open,
                              const struct stored_task *stored, bool to_the_end)
{
    const struct task_files *files = stored->files;
    struct stored_file both[STREAM_COUNT];
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        both[stream] = open_file(stored, stream);
    for (size_t i = 0; i < files->step_count; i++) {
        if (has_begun(open, files, i))
            continue;
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            play_file(replay, open, stream, &both[stream], files->steps[i].offsets[stream]);
        open->task.step = strlist_keep(&replay->step_names, files->steps[i].step);
        memcpy(open->step_begins, files->steps[i].offsets, sizeof open->step_begins);
        PASS(replay, sink_step, &open->task, &stored->result, replay->err);
    }
    const char *fault = NULL;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct stored_file *file = &both[stream];
        play_file(replay, open, stream, file, to_the_end ? UINT64_MAX : open->measured[stream]);
        if (file->fd >= 0 && !file->fault &&
            !task_files_fit(files, stream, open->played[stream] - files->offsets[stream]))
            file->fault = "a file has changed in size since the run";
        if (file->fd >= 0)
            close(file->fd);
        fault = fault ? fault : file->fault;
    }
    return fault;
}

static struct open_task *begin_task(struct replay *replay, const struct shown_task *shown,
                                    const struct stored_task *stored)
{
    struct open_task *open = alloc_zeroed(1, sizeof *open);
    open->task = stored->task;
    open->task.node = &replay->nodes[stored->task.rank];
    open->task.slot =
        replay->free_count ? replay->free_slots[--replay->free_count] : replay->slot_count++;
    /* Whole rounds may have come and gone since the last that was shown. */
    memcpy(open->played, shown->round ? shown->played : stored->files->offsets,
           sizeof open->played);
    if (stored->files->has_output)
        PASS(replay, sink_start, &open->task, stored->result.transport, replay->err);
    return open;
}

/* Without a result, the sinks hear of it only if they hold some of its output. */
static void end_task(struct replay *replay, struct shown_task *shown, const struct result *result)
{
    struct open_task *open = shown->open;
    const struct result lost = {.state = STATE_LOST,
                                .error = RESULTS_NO_RESULT,
                                .has_index = open->task.has_index,
                                .index = open->task.index};
    if (result || open->played[STREAM_OUT] || open->played[STREAM_ERR])
        PASS(replay, sink_end, &open->task, result ? result : &lost, replay->err);
    APPEND(replay->free_slots, replay->free_count, replay->free_capacity, open->task.slot);
    free(open);
    shown->open = NULL;
}

static struct result with_fault(const struct stored_task *stored, const char *fault)
{
    struct result result = stored->result;
    result.output_error = result.output_error ? result.output_error : fault;
    if (stored->files->has_output && stored->run->lacks_directory)
        result.output_error = stored->run->absence.text;
    return result;
}

static void play_to_end(struct replay *replay, struct shown_task *shown,
                        const struct stored_task *stored)
{
    const struct past_run *run = stored->run;
    bool has_output = stored->files->has_output;
    shown->fault =
        has_output && run->directory.folder ? play_files(replay, shown->open, stored, true) : NULL;
    struct result result = with_fault(stored, shown->fault);
    /* This is no fault, so it stays out of the tally and the summary. */
    if (has_output && !run->directory.folder && !run->lacks_directory)
        result.output_error = "not stored: the run had no output directory";
    memcpy(shown->played, shown->open->played, sizeof shown->played);
    end_task(replay, shown, &result);
    shown->has_ended = true;
    shown->started = result.started;
    shown->round = result.round;
}

static void measure(struct open_task *open, const struct stored_task *stored)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct stored_file file = open_file(stored, stream);
        if (file.fd < 0)
            continue;
        close(file.fd);
        open->was_replaced |= open->inodes[stream] && open->inodes[stream] != file.status.st_ino;
        open->inodes[stream] = file.status.st_ino;
        open->measured[stream] = (uint64_t)file.status.st_size;
    }
}

void replay_measure(struct replay *replay, const struct past_run *run)
{
    /* Thousands of quiet nodes cost one look at output.log. A line may be there a moment early. */
    uint64_t now = clock_steady_ms();
    uint64_t mark = past_run_output_mark(run);
    bool has_grown = mark != replay->output_mark;
    bool is_due = has_grown || replay->has_unmeasured || now - replay->measured_at >= FULL_LOOK_MS;
    replay->output_mark = mark;
    replay->has_unmeasured = has_grown;
    if (!is_due)
        return;
    replay->measured_at = now;
    for (size_t position = 0; position < replay->task_count; position++) {
        if (!replay->tasks[position].open)
            continue;
        struct stored_task stored = stored_at(run, position);
        measure(replay->tasks[position].open, &stored);
    }
}

static void play_task(struct replay *replay, const struct past_run *run, size_t position,
                      bool is_last_pass)
{
    struct shown_task *shown = &replay->tasks[position];
    struct stored_task stored = stored_at(run, position);
    enum state state = stored.result.state;
    bool goes_on = state == STATE_RUNNING && !is_last_pass;
    /* As in the run itself, the sinks do not hear of an index that never started. */
    bool is_left_out = state == STATE_SKIPPED && (stored.task.has_index || !is_last_pass);
    if (shown->open && !goes_on)
        measure(shown->open, &stored);
    if (shown->open &&
        (shown->open->was_replaced || shown->open->task.rank != stored.task.rank || is_left_out))
        end_task(replay, shown, NULL);
    if (is_left_out ||
        (!shown->open && shown->has_ended && state != STATE_RUNNING &&
         shown->started == stored.result.started && shown->round == stored.result.round))
        return;
    if (!shown->open) {
        shown->open = begin_task(replay, shown, &stored);
        replay->has_unmeasured |= goes_on;
    }
    if (!goes_on)
        play_to_end(replay, shown, &stored);
    else if (!is_played(shown->open, shown->open->measured))
        (void)play_files(replay, shown->open, &stored, false); /* its end will tell of faults */
}

bool replay_advance(struct replay *replay, const struct past_run *run, struct error *err)
{
    replay->err = err;
    for (size_t position = 0; !replay->failed && position < replay->task_count; position++)
        play_task(replay, run, position, false);
    PASS(replay, sink_flush, err);
    return !replay->failed;
}

bool replay_finish(struct replay *replay, struct past_run *run, struct error *err)
{
    struct results_file *results = &run->fullest->results;
    replay->err = err;
    for (size_t position = 0; !replay->failed && position < replay->task_count; position++) {
        play_task(replay, run, position, true);
        struct stored_task stored = stored_at(run, position);
        struct result result = with_fault(&stored, replay->tasks[position].fault);
        results_file_amend(results, position, &result);
    }
    results_file_count_again(results, NULL);
    PASS(replay, sink_finish, past_run_tally(run), err);
    return !replay->failed;
}

bool past_run_replay(struct past_run *run, const struct sink *sinks, size_t sink_count,
                     struct error *err)
{
    struct replay *replay = replay_new(run, sinks, sink_count);
    bool ok = replay_finish(replay, run, err);
    replay_free(replay);
    return ok;
}

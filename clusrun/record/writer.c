#include "clusrun/record/writer.h"

#include "clusrun/model/summary.h"
#include "clusrun/record/history.h"
#include "clusrun/record/names.h"
#include "clusrun/record/previous.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/visible.h"

#include <errno.h>
#include <string.h>

enum {
    BYTES_PER_TASK = 1024 /* its lines usually take less than half of that */
};

bool record_reserve(struct record *record, enum copy_place copy, struct error *err)
{
    return !record->journals[copy] ||
           journal_reserve(record->journals[copy], record->most_tasks * BYTES_PER_TASK, err);
}

/* Takes the line over. */
static void add_line(struct record *record, size_t rank, struct buffer *line)
{
    for (enum copy_place copy = 0; copy < COPY_COUNT; copy++)
        if (record->journals[copy])
            journal_add(record->journals[copy], line);
    record->journal_size += line->size;
    buffer_free(record->last_lines ? &record->last_lines[rank] : line);
    if (record->last_lines)
        record->last_lines[rank] = *line;
}

static const uint64_t *next_offsets(const struct record *record, size_t rank)
{
    return record->outputs ? outputs_lengths(record->outputs, rank) : NULL;
}

static bool each_journal(struct record *record, bool (*act)(struct journal *, struct error *),
                         struct error *err)
{
    bool ok = true;
    for (enum copy_place copy = 0; copy < COPY_COUNT; copy++)
        ok = (!record->journals[copy] || act(record->journals[copy], err)) && ok;
    return ok;
}

static struct spool_output *spool_of(struct record *record, const struct task *task)
{
    size_t known = record->spool_count;
    record->spools =
        alloc_grow(record->spools, &record->spool_count, task->slot + 1, sizeof *record->spools);
    while (known < record->spool_count)
        record->spools[known++] = (struct spool_output){0};
    return &record->spools[task->slot];
}

/* Adds a `running` line that reads as `so_far`. Returns its size. */
static size_t add_provisional(struct record *record, const struct task *task,
                              const struct result *so_far, const uint64_t *step_offsets)
{
    struct spool_extent spool = spool_output_note(spool_of(record, task), so_far);
    struct result indexed = *so_far;
    indexed.has_index = task->has_index;
    indexed.index = task->index;
    struct buffer line = {0};
    results_file_add_step(&line, record->manifest->run_id, task, &indexed, step_offsets, &spool);
    size_t size = line.size;
    add_line(record, task->rank, &line);
    return size;
}

/* The task's result before this try. `*then` is the task as it was: an index may change nodes. */
static const struct result *earlier_result(const struct record *record, const struct task *task,
                                           struct task *then)
{
    size_t position = 0;
    *then = *task;
    return task->has_index && sweep_find(&record->manifest->sweep, task->index, &position)
               ? results_file_at(&record->resumed->fullest->results, position, then)
               : tally_result(record->tally, task->rank);
}

static bool keep_files(struct record *record, const struct task *task, struct error *err)
{
    struct strlist names = {0};
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        strlist_adopt(&names, names_file(&record->stems, task, stream));
    bool ok = previous_keep_attempt(&record->resumed->directory, &names, err);
    strlist_free(&names);
    return ok;
}

/* A resumed runbook does not repeat the steps that are done, so their output must stay in place. */
static bool continues_files(const struct record *record)
{
    return record->resumed && record->outputs && record->manifest->steps.count;
}

static const struct task_files *earlier_files(const struct record *record, const struct task *task)
{
    size_t position = task->rank;
    MUST(task->has_index && !sweep_find(&record->manifest->sweep, task->index, &position));
    return &record->resumed->fullest->results.files[position];
}

/*
 * A spool is collected from its start, and the files get only what they lack. Files that are not as
 * they were left begin anew, unless earlier steps have output in them or the spool may have been
 * removed. Returns whether they go on.
 */
static bool continue_spool(struct record *record, const struct task *task)
{
    if (!task->uncollected || !record->outputs)
        return false;
    const struct task_files *files = earlier_files(record, task);
    uint64_t lengths[STREAM_COUNT];
    outputs_continue(record->outputs, task, lengths);
    bool fits = !task->uncollected->output_error;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        fits &= task_files_fit(files, stream, lengths[stream]);
    if (!fits && task->uncollected->collected_as != STATE_SKIPPED) {
        spool_of(record, task)->is_damaged = true;
    } else if (!fits && !continues_files(record)) {
        outputs_withdraw(record->outputs, task);
        return false;
    }
    spool_output_resume(spool_of(record, task), task->uncollected->spool, &files->spool, lengths);
    return true;
}

/* Leaves an output_error in the node's earlier result if, and only if, its files are not whole. */
static void continue_files(struct record *record, const struct task *task)
{
    const struct task_files *files = &record->resumed->fullest->results.files[task->rank];
    struct result earlier = *tally_result(record->tally, task->rank);
    uint64_t lengths[STREAM_COUNT];
    outputs_continue(record->outputs, task, lengths);
    memcpy(spool_of(record, task)->lengths, lengths, sizeof lengths);
    if (files->is_whole)
        earlier.output_error = NULL;
    for (enum stream stream = 0; !earlier.output_error && stream < STREAM_COUNT; stream++)
        if (!task_files_fit(files, stream, lengths[stream]))
            earlier.output_error = "a file has changed in size since an earlier try";
    tally_set(record->tally, task->rank, &earlier);
}

/* Moves the earlier try's files aside. The line that replaces its result must be written first. */
static bool keep_earlier_attempt(struct record *record, const struct task *task, struct error *err)
{
    if (!record->resumed || !record->outputs || continues_files(record))
        return true;
    struct task then;
    bool has_run = earlier_result(record, task, &then)->state != STATE_SKIPPED;
    return keep_files(record, task, err) &&
           (!has_run || then.rank == task->rank || keep_files(record, &then, err));
}

/* The command has ended, in this try or an earlier one, and its files are closed. */
static bool is_waiting(const struct record *record, const struct task *task)
{
    return !task->has_index && !record->manifest->steps.count &&
           tally_result(record->tally, task->rank)->is_waiting;
}

/* Why the output that the node's files had before this try is not whole, or NULL. */
static const char *lost_before(struct record *record, const struct task *task)
{
    if (task->uncollected && spool_of(record, task)->is_damaged)
        return "a file has changed in size since an earlier try";
    return is_waiting(record, task) || continues_files(record)
               ? tally_result(record->tally, task->rank)->output_error
               : NULL;
}

static struct output_extent closed_extent(const struct record *record, const struct task *task)
{
    const struct files_written *closed = &record->closed[task->rank];
    bool is_whole =
        record->outputs && (is_waiting(record, task) || continues_files(record)) && !closed->fault;
    return (struct output_extent){.sizes = is_whole ? closed->sizes : NULL};
}

static void add_waiting(struct record *record, const struct task *task)
{
    struct buffer line = {0};
    results_file_add_running(&line, record->manifest->run_id, task->node->name,
                             tally_result(record->tally, task->rank), closed_extent(record, task));
    add_line(record, task->rank, &line);
}

/*
 * A try that sent nothing must not replace the result of one that may have run the command, nor
 * one that says at which step the node is.
 */
static bool keeps_doubtful_result(const struct record *record, const struct task *task,
                                  const struct result *result)
{
    struct task then;
    if (record->manifest->steps.count)
        return record->resumed && !result->step &&
               earlier_result(record, task, &then)->state != STATE_SKIPPED;
    return record->resumed && result_was_never_sent(result) &&
           (is_waiting(record, task) || result_is_in_doubt(earlier_result(record, task, &then)));
}

static void write_earlier_result(struct record *record, const struct task *task)
{
    struct task then;
    struct buffer line = {0};
    const struct result *earlier = earlier_result(record, task, &then);
    if (earlier->spool && task->uncollected) {
        add_provisional(record, task, earlier, NULL);
        return;
    }
    results_file_add_result(&line, record->manifest->run_id, then.node->name, earlier,
                            closed_extent(record, task));
    add_line(record, then.rank, &line);
}

/* Neither a step nor a durable command is sent before a later line says so. */
static void add_start(struct record *record, const struct task *task, const char *transport)
{
    struct task then;
    struct result begun = {.transport = transport,
                           .started = clock_wall_ms(),
                           .round = task->round,
                           .has_index = task->has_index,
                           .index = task->index};
    if (record->manifest->steps.count) {
        add_provisional(record, task, tally_result(record->tally, task->rank), NULL);
    } else if (task->uncollected) {
        add_provisional(record, task, task->uncollected, NULL);
    } else if (task->is_durable) {
        begun.state = STATE_CANCELLED;
        begun.error = "the command had not been sent";
        begun.started = record->resumed ? earlier_result(record, task, &then)->started : 0;
        add_provisional(record, task, &begun, NULL);
        return;
    } else {
        struct buffer line = {0};
        results_file_add_running(
            &line, record->manifest->run_id, task->node->name, &begun,
            (struct output_extent){.offsets = next_offsets(record, task->rank)});
        add_line(record, task->rank, &line);
    }
    record->must_sync = true;
}

static bool record_start(void *self, const struct task *task, const char *transport,
                         struct error *err)
{
    struct record *record = self;
    if (task->slot >= record->most_tasks)
        record->most_tasks = task->slot + 1;
    if (!record_reserve(record, COPY_HISTORY, err) || !record_reserve(record, COPY_DIRECTORY, err))
        return false;
    record->is_started[task->rank] = true;
    if (is_waiting(record, task)) {
        add_waiting(record, task);
        return true;
    }
    *spool_of(record, task) = (struct spool_output){0};
    if (continues_files(record))
        continue_files(record, task);
    bool has_files = continue_spool(record, task);
    add_start(record, task, transport);
    /* The line comes before the file, so that no kill leaves a file that the record does not name.
     */
    return !record->outputs || (each_journal(record, journal_write, err) &&
                                (has_files || keep_earlier_attempt(record, task, err)) &&
                                outputs_start(record->outputs, task, err));
}

static void note_fault(struct record *record, struct result *result, int fault)
{
    if (fault && result->state != STATE_SKIPPED) {
        error_system(&record->cause, fault, RESULT_NOT_STORED);
        result_lose_output(result, record->cause.text);
    }
}

static bool record_step(void *self, const struct task *task, const struct result *so_far,
                        struct error *err)
{
    struct record *record = self;
    struct files_at_step files = {0};
    bool ok = !record->outputs || !task->step || outputs_step(record->outputs, task, &files, err);
    /* A later try must learn of lost output, even if this line turns out to be the last. */
    struct result noted = *so_far;
    if (lost_before(record, task))
        result_lose_output(&noted, lost_before(record, task));
    note_fault(record, &noted, files.so_far.fault);
    add_provisional(record, task, &noted, files.is_new_step ? files.so_far.sizes : NULL);
    record->must_sync |= result_is_in_doubt(so_far);
    return record_reserve(record, COPY_HISTORY, err) &&
           record_reserve(record, COPY_DIRECTORY, err) &&
           each_journal(record, journal_write, err) && ok;
}

static bool record_output(void *self, const struct task *task, enum stream stream, const char *data,
                          size_t size, struct error *err)
{
    struct record *record = self;
    if (!record->outputs)
        return true;
    size_t known = spool_output_take(spool_of(record, task), stream, size);
    return known == size ||
           outputs_add(record->outputs, task, stream, data + known, size - known, err);
}

/* Returns the size of its line. */
static size_t add_result(struct record *record, const struct task *task,
                         const struct result *result, const struct files_written *on_disk)
{
    if (result->state == STATE_RUNNING)
        return add_provisional(record, task, result, NULL);
    struct output_extent extent = {.offsets = next_offsets(record, task->rank)};
    if (on_disk)
        extent = (struct output_extent){extent.offsets ? on_disk->offsets : NULL,
                                        on_disk->fault ? NULL : on_disk->sizes};
    struct buffer line = {0};
    results_file_add_result(&line, record->manifest->run_id, task->node->name, result, extent);
    size_t size = line.size;
    add_line(record, task->rank, &line);
    return size;
}

/*
 * A journal that cannot take the result ends with `running`, which reads as lost. So the result
 * becomes lost everywhere, and the copies and the screen agree.
 */
static bool write_result(struct record *record, const struct task *task, struct result *result,
                         const struct files_written *on_disk, struct error *err)
{
    size_t size = add_result(record, task, result, on_disk);
    if (each_journal(record, journal_write, err))
        return true;
    for (enum copy_place copy = 0; copy < COPY_COUNT; copy++)
        if (record->journals[copy])
            journal_take_back(record->journals[copy], size);
    if (result->state != STATE_LOST)
        result->error = RESULTS_NO_RESULT;
    result->state = STATE_LOST;
    add_result(record, task, result, on_disk);
    return false;
}

static bool close_files(struct record *record, const struct task *task, struct result *result,
                        struct files_written *on_disk, struct error *err)
{
    bool ok = outputs_end(record->outputs, task, on_disk, err);
    note_fault(record, result, on_disk->fault);
    if (lost_before(record, task) && !on_disk->fault)
        on_disk->fault = EIO; /* so that no sizes on record vouch for the files */
    return ok;
}

/* Puts on record that the command has run, so that after a kill only the wait is left to do. */
static bool record_wait(void *self, const struct task *task, const struct result *command,
                        struct error *err)
{
    struct record *record = self;
    if (record->use.repeats)
        return true; /* such a run cannot be resumed */
    struct result so_far = *command;
    bool ok =
        !record->outputs || close_files(record, task, &so_far, &record->closed[task->rank], err);
    tally_set(record->tally, task->rank, &so_far);
    add_waiting(record, task);
    return each_journal(record, journal_write, err) && ok;
}

/* Replaces the result of a try that sent nothing with the one that stays on record. */
static void use_earlier_result(struct record *record, const struct task *task,
                               struct result *result)
{
    struct task then;
    const struct result *earlier = earlier_result(record, task, &then);
    if (earlier->state == STATE_SKIPPED)
        return;
    error_set(&record->cause, "the result is of an earlier try, as this one sent nothing: %s",
              result->error ? result->error : state_name(result->state));
    *result = *earlier;
    result->note = record->cause.text;
    result->is_earlier = true;
}

static void count_result(struct record *record, const struct task *task,
                         const struct result *result)
{
    size_t position = 0;
    if (record->is_counted && task->has_index &&
        sweep_find(&record->manifest->sweep, task->index, &position))
        record->is_counted[position] = true;
    tally_set(record->tally, task->rank, result);
}

static bool record_settle(void *self, const struct task *task, struct result *result,
                          struct error *err)
{
    struct record *record = self;
    bool is_started = task->has_index || record->is_started[task->rank];
    record->is_started[task->rank] = false;
    bool is_skipped = result->state == STATE_SKIPPED;
    bool keeps_earlier = keeps_doubtful_result(record, task, result) ||
                         (record->resumed && is_skipped && !is_started);
    if (keeps_earlier && !is_started) {
        use_earlier_result(record, task, result);
        return true;
    }
    struct files_written on_disk = record->closed[task->rank];
    bool has_files = is_started && record->outputs;
    bool ok = true;
    if (lost_before(record, task))
        result_lose_output(result, lost_before(record, task));
    if (has_files && !is_waiting(record, task))
        ok = close_files(record, task, result, &on_disk, err);
    if (keeps_earlier) {
        record->closed[task->rank] = on_disk;
        write_earlier_result(record, task);
        use_earlier_result(record, task, result);
    } else if (is_started && !is_skipped) {
        ok = write_result(record, task, result, has_files ? &on_disk : NULL, err) && ok;
    } else {
        add_result(record, task, result, NULL);
    }
    count_result(record, task, result);
    /* At once, as the next sink may block on a slow reader. A `skipped` line can wait. */
    return (is_skipped && !is_started) ||
           (each_journal(record, journal_write, err) &&
            (is_started || keep_earlier_attempt(record, task, err)) && ok);
}

static bool record_withdraw(void *self, const struct task *task, const struct result *result,
                            struct error *err)
{
    struct record *record = self;
    struct result recorded = *result;
    if (task->has_index) {
        recorded.state = STATE_SKIPPED;
        recorded.started = 0;
        recorded.duration = 0;
        if (record->outputs)
            outputs_withdraw(record->outputs, task);
    }
    if (task->has_index && keeps_doubtful_result(record, task, result)) {
        write_earlier_result(record, task);
    } else {
        add_result(record, task, &recorded, NULL);
        count_result(record, task, &recorded);
    }
    return each_journal(record, journal_write, err);
}

/*
 * Only a `running` line must outlast a power cut: without it, its node would read as never tried.
 * So the journals are synced, once for all the tasks that wait to be sent. That goes for the
 * directory too: another machine resumes from it alone, and a share may only report then that it is
 * full.
 */
static bool record_flush(void *self, struct error *err)
{
    struct record *record = self;
    bool ok = each_journal(record, journal_write, err) &&
              (!record->must_sync || each_journal(record, journal_sync, err));
    record->must_sync = false;
    return (!record->outputs || outputs_flush(record->outputs, err)) && ok;
}

static bool write_summary(const struct record *record, struct error *err)
{
    struct buffer text = {0};
    buffer_format(&text, "run %s: ", record->manifest->run_id);
    visible_text(&text, record->manifest->title);
    buffer_add_byte(&text, '\n');
    tally_name_steps(record->tally, &record->manifest->steps);
    summary_add(&text, record->tally, false);
    if (!record->manifest->sweep.count) {
        buffer_add_byte(&text, '\n');
        summary_add_rows(&text, record->tally);
    }
    bool ok =
        folder_publish(record->folders[COPY_DIRECTORY], SUMMARY_FILE, &text, PUBLISH_NEW, err);
    buffer_free(&text);
    return ok;
}

bool record_close(struct record *record, struct error *err)
{
    bool ok = !record->outputs || outputs_close(record->outputs, err);
    ok = each_journal(record, journal_close, err) && ok;
    ok = (!record->outputs || write_summary(record, err)) && ok;
    history_prune();
    return ok;
}

/* Indexes that a resumed sweep never reached keep their earlier results: count those.
 */
static void count_unreached_indexes(struct record *record)
{
    for (size_t position = 0; position < record->manifest->sweep.count; position++) {
        if (record->use.omitted[position] || record->is_counted[position])
            continue;
        struct task then;
        const struct result *earlier =
            results_file_at(&record->resumed->fullest->results, position, &then);
        tally_set(record->tally, then.rank, earlier);
        tally_set(past_run_tally(record->resumed), then.rank, earlier);
    }
}

static bool record_finish(void *self, const struct tally *tally, struct error *err)
{
    struct record *record = self;
    (void)tally;
    if (record->is_counted)
        count_unreached_indexes(record);
    return record->use.repeats ? record_rotate(record, err) : record_close(record, err);
}

struct sink record_sink(struct record *record)
{
#define FUNCTIONS                                                                                  \
    .start = record_start, .output = record_output, .wait = record_wait, .step = record_step,      \
    .spool = record_step, .settle = record_settle, .withdraw = record_withdraw,                    \
    .flush = record_flush, .finish = record_finish
    static const struct sink_type without_files = {FUNCTIONS};
    static const struct sink_type with_files = {FUNCTIONS, .descriptors_per_task = STREAM_COUNT};
    return (struct sink){record->outputs ? &with_files : &without_files, record};
}

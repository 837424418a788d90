#include "clusrun/record/writer.h"

#include "clusrun/model/summary.h"
#include "clusrun/record/history.h"
#include "clusrun/record/names.h"
#include "clusrun/record/previous.h"
#include "common/clock.h"
#include "common/visible.h"

/* Takes the line over. */
static void add_line(struct record *record, size_t rank, struct buffer *line)
{
    for (enum copy copy = 0; copy < COPY_COUNT; copy++)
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
    for (enum copy copy = 0; copy < COPY_COUNT; copy++)
        ok = (!record->journals[copy] || act(record->journals[copy], err)) && ok;
    return ok;
}

/* What a resumed run knew of the task when it began, and on which node. */
static const struct result *earlier_result(const struct record *record, const struct task *task,
                                           size_t *rank)
{
    size_t position = 0;
    *rank = task->rank;
    return task->is_step && sweep_find(&record->job->sweep, task->index, &position)
               ? run_step(record->resumed, position, rank)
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

/* Only once the lines are written that supersede the result which those files belong to. */
static bool keep_earlier_attempt(struct record *record, const struct task *task, struct error *err)
{
    if (!record->resumed || !record->outputs)
        return true;
    struct task elsewhere = *task;
    bool has_run = earlier_result(record, task, &elsewhere.rank)->state != STATE_SKIPPED;
    return keep_files(record, task, err) &&
           (!has_run || elsewhere.rank == task->rank || keep_files(record, &elsewhere, err));
}

/* A try that sends nothing says nothing of an earlier one whose end is unknown. */
static bool leaves_doubt(const struct record *record, const struct task *task,
                         const struct result *result)
{
    size_t rank = 0;
    return record->resumed && result_is_in_doubt(earlier_result(record, task, &rank)) &&
           result_was_never_sent(result);
}

static void restate_earlier(struct record *record, const struct task *task)
{
    size_t rank = 0;
    struct buffer line = {0};
    const struct result *earlier = earlier_result(record, task, &rank);
    ledger_add_result(&line, record->job->nodes[rank].name, earlier, (struct extent){0});
    add_line(record, rank, &line);
}

static bool record_start(void *self, const struct task *task, const char *transport,
                         struct error *err)
{
    struct record *record = self;
    struct buffer line = {0};
    struct result begun = {.transport = transport,
                           .started = clock_wall_ms(),
                           .round = record->job->every ? task->round : 0,
                           .is_step = task->is_step,
                           .index = task->index};
    ledger_add_running(&line, task->node->name, &begun,
                       (struct extent){.offsets = next_offsets(record, task->rank)});
    add_line(record, task->rank, &line);
    record->announced[task->rank] = true;
    record->must_sync = true;
    /* The line comes before the file, so that no kill leaves a file that the record disowns. */
    return !record->outputs ||
           (each_journal(record, journal_write, err) && keep_earlier_attempt(record, task, err) &&
            outputs_start(record->outputs, task, err));
}

static bool record_output(void *self, const struct task *task, enum stream stream, const char *data,
                          size_t size, struct error *err)
{
    struct record *record = self;
    return !record->outputs || outputs_add(record->outputs, task, stream, data, size, err);
}

/*
 * A script that reads only `state` takes `ok` to mean that the files are whole. `lost` is the one
 * other state that keeps a command which did its work from being run again unasked.
 */
static void add_result(struct record *record, const struct task *task, const struct result *result,
                       const struct outcome_on_disk *on_disk)
{
    struct error fault;
    struct result recorded = *result;
    if (on_disk && on_disk->fault) {
        error_system(&fault, on_disk->fault, "not stored in full");
        recorded.output_error = fault.text;
        if (recorded.state == STATE_OK) {
            recorded.state = STATE_LOST;
            recorded.error = "the command succeeded, but its output could not be stored";
        }
    }
    struct extent extent = {.offsets = next_offsets(record, task->rank)};
    if (on_disk)
        extent = (struct extent){extent.offsets ? on_disk->offsets : NULL,
                                 on_disk->fault ? NULL : on_disk->sizes};
    struct buffer line = {0};
    ledger_add_result(&line, task->node->name, &recorded, extent);
    add_line(record, task->rank, &line);
    tally_set(record->tally, task->rank, &recorded);
}

static bool record_end(void *self, const struct task *task, const struct result *result,
                       struct error *err)
{
    struct record *record = self;
    bool announced = task->is_step || record->announced[task->rank];
    record->announced[task->rank] = false;
    bool is_still_in_doubt = leaves_doubt(record, task, result);
    if (!announced && (result->state == STATE_SKIPPED || is_still_in_doubt)) {
        /* A resumed run that never got to a node leaves its earlier result standing. */
        if (!record->resumed)
            add_result(record, task, result, NULL);
        return true;
    }
    struct outcome_on_disk on_disk;
    bool has_files = announced && record->outputs;
    bool ok = !has_files || outputs_end(record->outputs, task, &on_disk, err);
    if (is_still_in_doubt)
        restate_earlier(record, task);
    else
        add_result(record, task, result,
                   has_files && result->state != STATE_SKIPPED ? &on_disk : NULL);
    /* At once: the next sink may block on a slow reader for as long as it likes. */
    return each_journal(record, journal_write, err) &&
           (announced || keep_earlier_attempt(record, task, err)) && ok;
}

static bool record_withdraw(void *self, const struct task *task, const struct result *result,
                            struct error *err)
{
    struct record *record = self;
    struct result recorded = *result;
    if (task->is_step) {
        recorded.state = STATE_SKIPPED;
        recorded.started = 0;
        recorded.duration = 0;
        if (record->outputs)
            outputs_withdraw(record->outputs, task);
    }
    if (task->is_step && leaves_doubt(record, task, result))
        restate_earlier(record, task);
    else
        add_result(record, task, &recorded, NULL);
    return each_journal(record, journal_write, err);
}

/*
 * Of all that a power cut can take, only a `running` line does harm: its node would read as never
 * tried. So the copy that resuming believes is synced, once for all the starts that are waiting.
 */
static bool record_flush(void *self, struct error *err)
{
    struct record *record = self;
    struct journal *believed =
        record->journals[record->journals[COPY_HISTORY] ? COPY_HISTORY : COPY_DIRECTORY];
    bool ok = each_journal(record, journal_write, err) &&
              (!record->must_sync || !believed || journal_sync(believed, err));
    record->must_sync = false;
    return (!record->outputs || outputs_flush(record->outputs, err)) && ok;
}

static bool write_summary(const struct record *record, struct error *err)
{
    struct buffer text = {0};
    buffer_format(&text, "run %s: ", record->job->run_id);
    visible_text(&text, record->job->command.text);
    buffer_add_byte(&text, '\n');
    summary_add(&text, record->tally, false);
    if (!record->job->sweep.count) {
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

static bool record_finish(void *self, const struct tally *tally, struct error *err)
{
    struct record *record = self;
    (void)tally;
    return record->job->every ? record_renew(record, err) : record_close(record, err);
}

struct sink record_sink(struct record *record)
{
#define FUNCTIONS                                                                                  \
    .start = record_start, .output = record_output, .end = record_end,                             \
    .withdraw = record_withdraw, .flush = record_flush, .finish = record_finish
    static const struct sink_type without_files = {FUNCTIONS};
    static const struct sink_type with_files = {FUNCTIONS, .descriptors_per_task = STREAM_COUNT};
    return (struct sink){record->outputs ? &with_files : &without_files, record};
}

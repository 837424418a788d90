#include "clusrun/record/record.h"

#include "clusrun/record/bookmarks.h"
#include "clusrun/record/history.h"
#include "clusrun/record/location.h"
#include "clusrun/record/names.h"
#include "clusrun/record/previous.h"
#include "clusrun/record/writer.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LATER_MS = 1000 /* bounds the search for a free {date} */
};

static struct record *record_new(const struct manifest *manifest, struct record_use use)
{
    struct record *record = alloc_zeroed(1, sizeof *record);
    record->manifest = manifest;
    record->use = use;
    record->started = clock_wall_ms();
    record->is_started = alloc_zeroed(manifest->node_count, sizeof *record->is_started);
    record->closed = alloc_zeroed(manifest->node_count, sizeof *record->closed);
    record->most_tasks = use.fanout < manifest->node_count ? use.fanout : manifest->node_count;
    if (use.repeats)
        record->last_lines = alloc_zeroed(manifest->node_count, sizeof *record->last_lines);
    return record;
}

void record_free(struct record *record)
{
    if (!record)
        return;
    outputs_free(record->outputs);
    for (enum copy_place copy = 0; copy < COPY_COUNT; copy++) {
        journal_free(record->journals[copy]);
        folder_free(record->folders[copy]);
    }
    strlist_free(&record->stems);
    tally_free(record->tally);
    free(record->is_started);
    free(record->closed);
    free(record->spools);
    free(record->is_counted);
    for (size_t rank = 0; record->last_lines && rank < record->manifest->node_count; rank++)
        buffer_free(&record->last_lines[rank]);
    free(record->last_lines);
    free(record);
}

const char *record_directory(const struct record *record)
{
    const struct folder *directory = record->folders[COPY_DIRECTORY];
    return directory ? folder_path(directory) : NULL;
}

const struct tally *record_tally(const struct record *record)
{
    return record->tally;
}

bool record_add_file(struct record *record, enum copy_place copy, const char *name,
                     const struct buffer *content, struct error *err)
{
    return !record->folders[copy] ||
           folder_publish(record->folders[copy], name, content, PUBLISH_REPLACING, err);
}

int record_open_messages(const struct record *record, char **path, struct error *err)
{
    const struct folder *folder =
        record->folders[record->folders[COPY_HISTORY] ? COPY_HISTORY : COPY_DIRECTORY];
    *path = alloc_format("%s/" MESSAGES_FILE, folder_path(folder));
    return folder_has(folder, MESSAGES_FILE, NULL)
               ? folder_open_file(folder, MESSAGES_FILE, O_WRONLY | O_APPEND, &(struct stat){0},
                                  err)
               : folder_create(folder, MESSAGES_FILE, folder_record_mode(folder), err);
}

static bool write_manifest(const struct record *record, enum copy_place copy, struct error *err)
{
    struct buffer text = {0};
    manifest_file_write(&text, record->manifest, record_directory(record), record->started,
                        copy == COPY_HISTORY ? FOR_OWNER : FOR_EVERYONE);
    bool ok = text.size <= MANIFEST_LIMIT
                  ? folder_publish(record->folders[copy], MANIFEST_FILE, &text, PUBLISH_NEW, err)
                  : error_set(err, MANIFEST_FILE " would pass its limit of %d MiB: split the run",
                              MANIFEST_LIMIT >> 20);
    buffer_free(&text);
    return ok;
}

bool record_amend(struct record *record, const struct manifest *manifest, struct error *err)
{
    bool ok = true;
    for (enum copy_place copy = 0; ok && copy < COPY_COUNT; copy++) {
        struct buffer text = {0};
        manifest_file_rewrite(&text, manifest, manifest->outputdir,
                              past_run_origin(record->resumed),
                              copy == COPY_HISTORY ? FOR_OWNER : FOR_EVERYONE);
        ok = record_add_file(record, copy, MANIFEST_FILE, &text, err);
        buffer_free(&text);
    }
    return ok;
}

static bool lock_directory(struct folder *directory, const struct manifest *manifest,
                           struct error *err)
{
    /* Where the server has no locks, a directory named after the run is safe without one. */
    if (folder_lock(directory, err) ||
        (err->code == ENOLCK && strstr(folder_path(directory), manifest->run_id)))
        return true;
    if (err->code == EBUSY || err->code == ENOLCK) {
        struct error cause = *err;
        error_set(err, "%s: put {run} in the path to give each run its own", cause.text);
        err->code = cause.code;
    } else if (err->code) {
        error_wrap(err, "the output directory cannot be written");
    }
    return false;
}

/* Makes and locks it. With {date} each run gets its own, so one that is taken is passed over. */
static struct folder *claim_directory(const struct manifest *manifest, struct error *err)
{
    bool is_dated = strstr(manifest->outputdir, "{date}") != NULL;
    for (unsigned later_ms = 0;; later_ms++) {
        char *path = location_resolve_later(manifest->outputdir, manifest->run_id, later_ms, err);
        struct folder *directory =
            path && file_make_directories(path, ACCESSPERMS, err) ? folder_open(path, err) : NULL;
        free(path);
        if (!directory)
            return NULL;
        bool is_locked = lock_directory(directory, manifest, err);
        bool is_taken = is_locked ? folder_has(directory, MANIFEST_FILE, NULL) : err->code == EBUSY;
        bool tries_next = is_dated && is_taken && later_ms < MOST_LATER_MS;
        if (is_locked && !tries_next)
            return directory;
        folder_free(directory);
        if (!tries_next)
            return NULL;
    }
}

static struct folder *claim_in_history(const struct folder *kept, struct error *err)
{
    struct folder *directory = folder_make_child(kept, OUTPUT_FOLDER, err);
    if (directory && folder_lock(directory, err))
        return directory;
    folder_free(directory);
    return NULL;
}

/* run.json comes first: after a kill, it tells a later run whose the other files are. */
static bool open_directory(struct record *record, struct error *err)
{
    struct folder *directory = record->manifest->outputdir
                                   ? claim_directory(record->manifest, err)
                                   : claim_in_history(record->folders[COPY_HISTORY], err);
    record->folders[COPY_DIRECTORY] = directory;
    record->stems = names_of_nodes(record->manifest->nodes, record->manifest->node_count);
    if (!directory ||
        !previous_make_room(directory, &record->stems, &record->manifest->sweep, err) ||
        !write_manifest(record, COPY_DIRECTORY, err))
        return false;
    record->journals[COPY_DIRECTORY] = journal_create(directory, err);
    if (record->journals[COPY_DIRECTORY])
        record->outputs = outputs_open(directory, &record->stems,
                                       record->use.repeats ? OUTPUTS_REPEATED : OUTPUTS_NEW,
                                       record->use.has_timestamps, err);
    return record->outputs != NULL;
}

static bool fill_history(struct record *record, struct error *err)
{
    record->journals[COPY_HISTORY] = journal_create(record->folders[COPY_HISTORY], err);
    return record->journals[COPY_HISTORY] && write_manifest(record, COPY_HISTORY, err) &&
           record_reserve(record, COPY_HISTORY, err) &&
           bookmarks_set_last(record->manifest->run_id, err);
}

static void drop_history(struct record *record)
{
    if (!record->manifest->outputdir) {
        outputs_free(record->outputs);
        journal_free(record->journals[COPY_DIRECTORY]);
        folder_free(record->folders[COPY_DIRECTORY]);
        record->outputs = NULL;
        record->journals[COPY_DIRECTORY] = NULL;
        record->folders[COPY_DIRECTORY] = NULL;
    }
    journal_free(record->journals[COPY_HISTORY]);
    folder_free(record->folders[COPY_HISTORY]);
    record->journals[COPY_HISTORY] = NULL;
    record->folders[COPY_HISTORY] = NULL;
    history_remove(record->manifest->run_id);
    history_prune();
}

/* A full or read-only home must not keep an administrator from the cluster. */
static bool open_unnamed(struct record *record, struct error *err)
{
    if (record->manifest->outputdir && !open_directory(record, err))
        return false;
    enum output_keeping keeping =
        record->manifest->outputdir ? KEEP_NO_OUTPUT : record->use.keeping;
    struct error fault;
    record->folders[COPY_HISTORY] = history_add(record->manifest->run_id, &fault);
    if (record->folders[COPY_HISTORY] &&
        (keeping == KEEP_NO_OUTPUT || open_directory(record, &fault)) &&
        fill_history(record, &fault))
        return true;
    drop_history(record);
    if (keeping == KEEP_OUTPUT_OR_FAIL)
        return error_set(err,
                         "nothing was run, as a durable run needs the history or --outputdir: %s",
                         fault.text);
    notice("this run is not kept in the history: %s", fault.text);
    bookmarks_set_last(NULL, &fault);
    return true;
}

/* Without the history, the name would go on meaning an older run. */
static bool open_named(struct record *record, struct error *err)
{
    const struct manifest *manifest = record->manifest;
    record->folders[COPY_HISTORY] = history_add(manifest->run_id, err);
    bool has_folder = record->folders[COPY_HISTORY] != NULL;
    bool has_directory = has_folder && open_directory(record, err);
    if (has_directory && fill_history(record, err) &&
        bookmarks_set_name(manifest->name, manifest->run_id, err))
        return true;
    if (!has_folder || has_directory || !manifest->outputdir)
        error_wrap(err, "nothing was run, as --name needs the history");
    drop_history(record);
    return false;
}

enum record_status record_open(const struct manifest *manifest, struct record_use use,
                               struct record **record, struct error *err)
{
    *record = NULL;
    char *path =
        manifest->outputdir ? location_resolve(manifest->outputdir, manifest->run_id, err) : NULL;
    if (manifest->outputdir && !path)
        return RECORD_BAD_INPUT;
    free(path);

    struct record *opened = record_new(manifest, use);
    opened->tally = tally_new(manifest->nodes, manifest->node_count);
    tally_expect_sweep(opened->tally, &manifest->sweep);
    if (!(manifest->name ? open_named(opened, err) : open_unnamed(opened, err))) {
        record_free(opened);
        return RECORD_CANNOT_STORE;
    }
    *record = opened;
    return RECORD_OK;
}

/* Both copies start again from the fuller journal, with no torn line at the end. */
static bool reopen_copy(struct record *record, enum copy_place copy,
                        const struct record_copy *found, struct error *err)
{
    if (!found->folder)
        return true;
    record->folders[copy] = folder_again(found->folder, err);
    if (record->folders[copy])
        record->journals[copy] =
            journal_restart(record->folders[copy], &record->resumed->fullest->journal, err);
    return record->journals[copy] != NULL;
}

static bool reopen_directory(struct record *record, struct error *err)
{
    const struct past_run *run = record->resumed;
    if (!run->directory.folder)
        return true;
    record->stems = names_of_nodes(record->manifest->nodes, record->manifest->node_count);
    struct strlist summary = {0};
    strlist_add(&summary, SUMMARY_FILE);
    if (previous_check_room(&run->directory, &run->fullest->results, record->use.wanted, err) &&
        previous_keep_attempt(&run->directory, &summary, err) &&
        reopen_copy(record, COPY_DIRECTORY, &run->directory, err))
        record->outputs = outputs_open(record->folders[COPY_DIRECTORY], &record->stems,
                                       OUTPUTS_RESUMED, record->use.has_timestamps, err);
    strlist_free(&summary);
    return record->outputs != NULL;
}

/* Starts the record's tally from the earlier results. Indexes that run again are left out. */
static void take_earlier_results(struct record *record, struct results_file *results)
{
    const struct manifest *manifest = record->manifest;
    const bool *omitted = record->use.omitted;
    results_file_count_again(results, omitted);
    record->tally = results_file_count(results, omitted);
    if (omitted)
        record->is_counted = alloc_zeroed(manifest->sweep.count, sizeof *record->is_counted);
    for (size_t rank = 0; !omitted && rank < manifest->node_count; rank++) {
        const struct task_files *files = &results->files[rank];
        record->closed[rank].fault = files->is_whole ? 0 : EIO;
        memcpy(record->closed[rank].sizes, files->sizes, sizeof files->sizes);
    }
}

enum record_status record_resume(struct past_run *run, const struct manifest *manifest,
                                 struct record_use use, struct record **record, struct error *err)
{
    *record = record_new(manifest, use);
    (*record)->resumed = run;
    take_earlier_results(*record, &run->fullest->results);
    if (!reopen_copy(*record, COPY_HISTORY, &run->history, err) ||
        !reopen_directory(*record, err)) {
        record_free(*record);
        *record = NULL;
        return RECORD_CANNOT_STORE;
    }
    struct error no_last;
    if (!use.only_collects)
        bookmarks_set_last(run->history.folder ? manifest->run_id : NULL, &no_last);
    return RECORD_OK;
}

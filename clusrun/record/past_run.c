#include "clusrun/record/past_run.h"

#include "clusrun/model/sweep_tally.h"
#include "clusrun/record/bookmarks.h"
#include "clusrun/record/control.h"
#include "clusrun/record/history.h"
#include "clusrun/record/location.h"
#include "clusrun/record/names.h"
#include "clusrun/record/past_run_state.h"
#include "clusrun/record/previous.h"
#include "clusrun/record/run_id.h"
#include "clusrun/record/run_name.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXTRA_FILE_LIMIT = 256 << 20
};

enum purpose {
    TO_READ,
    TO_RERUN,
    TO_RESUME /* a copy is locked before its results are read */
};

static const char *id_of(const struct record_copy *copy)
{
    return copy->file.manifest.run_id;
}

/* Leaves `{0}` unless the folder, which may be NULL, holds that run. A NULL id means any run. */
static bool open_copy(struct record_copy *copy, struct folder *folder, const char *run_id,
                      struct error *err)
{
    if (folder && record_copy_open(copy, folder, err) &&
        (!run_id || strcmp(id_of(copy), run_id) == 0 ||
         error_set(err, "%s holds another run", folder_path(folder))))
        return true;
    record_copy_release(copy);
    return false;
}

/* The run may have been resumed or moved between the reading of run.json and the lock. */
static bool lock_copy(struct record_copy *copy, struct error *err)
{
    if (!folder_lock(copy->folder, err))
        return err->code == EBUSY ? error_wrap(err, "cannot resume run %s now", id_of(copy))
                                  : false;
    struct record_copy locked = {0};
    struct folder *folder = copy->folder;
    copy->folder = NULL;
    bool ok = open_copy(&locked, folder, id_of(copy), err);
    record_copy_release(copy);
    *copy = locked;
    return ok;
}

/* A resumed run needs its files in one folder, so it finishes a move that was cut short. */
static bool finish_move(struct record_copy *copy, struct error *err)
{
    struct record_copy moved = {0};
    bool ok = previous_move_run(copy, err) &&
              open_copy(&moved, record_copy_moved_folder(copy->folder, id_of(copy), err),
                        id_of(copy), err) &&
              lock_copy(&moved, err) && record_copy_read_results(&moved, err);
    moved.is_own = moved.is_own && copy->is_own;
    record_copy_release(copy);
    *copy = moved;
    return ok;
}

static bool read_copy(struct past_run *run, struct record_copy *copy, enum purpose purpose,
                      struct error *err)
{
    if (purpose != TO_RESUME) {
        if (!run->in_progress && folder_is_busy(copy->folder)) {
            run->in_progress = true;
            run->journal_mark = control_journal_mark(copy->folder);
        }
        return record_copy_read_results(copy, err);
    }
    return lock_copy(copy, err) && record_copy_read_results(copy, err) &&
           (!copy->moving || finish_move(copy, err));
}

/* From here on, a rank means the same node in both copies. */
static bool check_same_nodes(const struct record_copy *known, const struct record_copy *other,
                             struct error *err)
{
    const struct manifest *kept = &known->file.manifest;
    const struct manifest *shared = &other->file.manifest;
    bool same =
        kept->node_count == shared->node_count && kept->sweep.count == shared->sweep.count &&
        kept->sweep.start == shared->sweep.start && kept->sweep.stride == shared->sweep.stride;
    for (size_t rank = 0; same && rank < kept->node_count; rank++)
        same = strcmp(kept->nodes[rank].name, shared->nodes[rank].name) == 0;
    return same || error_set(err, "the nodes in %s/" MANIFEST_FILE " were altered",
                             folder_path(other->folder));
}

/* In `directory`, or where a later run has moved it from there. */
static bool find_copy(struct record_copy *copy, const struct folder *directory, const char *run_id,
                      struct error *err)
{
    struct error not_moved;
    return open_copy(copy, record_copy_moved_folder(directory, run_id, &not_moved), run_id,
                     &not_moved) ||
           open_copy(copy, folder_again(directory, err), run_id, err);
}

static bool find_directory(struct past_run *run, struct error *err)
{
    const struct manifest *manifest = &run->history.file.manifest;
    /* The history may have been moved, or be mounted elsewhere on this machine. */
    struct folder *directory = folder_has(run->history.folder, OUTPUT_FOLDER, NULL)
                                   ? folder_child(run->history.folder, OUTPUT_FOLDER, err)
                                   : folder_open(manifest->outputdir, err);
    bool found = directory && find_copy(&run->directory, directory, manifest->run_id, err);
    folder_free(directory);
    return found;
}

static bool open_by_id(struct past_run *run, const char *run_id, enum purpose purpose,
                       struct error *err)
{
    if (!open_copy(&run->history, history_find(run_id, err), run_id, err)) {
        if (err->code == ENOENT) {
            error_set(
                err,
                "run %s is not in the history: see `clusrun history`, or give its output directory",
                run_id);
            err->code = ENOENT;
        }
        return false;
    }
    if (!read_copy(run, &run->history, purpose, err))
        return false;
    if (run->history.file.manifest.outputdir &&
        !(find_directory(run, &run->absence) &&
          read_copy(run, &run->directory, purpose, &run->absence) &&
          check_same_nodes(&run->history, &run->directory, &run->absence))) {
        record_copy_release(&run->directory);
        run->lacks_directory = true;
    }
    return true;
}

static bool open_by_path(struct past_run *run, const char *given, enum purpose purpose,
                         struct error *err)
{
    char *path = location_of_share(given, LOCATION_MOUNT_TABLE, err);
    if (!path)
        return false;
    bool ok = open_copy(&run->directory, folder_open(path, err), NULL, err);
    free(path);
    if (!ok && (err->code == ENOENT || err->code == ENOTDIR))
        return error_set(err,
                         "'%s' is neither a run id nor a directory with a " MANIFEST_FILE
                         ", and no run has that name: see `clusrun history`",
                         given);
    if (!ok || !read_copy(run, &run->directory, purpose, err))
        return false;

    struct error not_kept;
    const char *run_id = id_of(&run->directory);
    return purpose == TO_READ ||
           !open_copy(&run->history, history_find(run_id, &not_kept), run_id, &not_kept) ||
           (read_copy(run, &run->history, purpose, err) &&
            check_same_nodes(&run->history, &run->directory, err));
}

/* By position, the tasks that have a line from the controller that is at work. To free(). */
static bool *find_current_tasks(const struct past_run *run)
{
    const struct record_copy *copy = run->fullest;
    const struct manifest *manifest = &copy->file.manifest;
    bool *is_current = alloc_zeroed(manifest_task_count(manifest), sizeof *is_current);
    struct results_reader line = {.file = &copy->file,
                                  .data = copy->journal.data,
                                  .size = copy->journal.size,
                                  .offset = run->journal_mark};
    while (results_reader_next(&line, &(struct error){0})) {
        size_t position = line.rank;
        if (!manifest->sweep.count ||
            (line.result.has_index && sweep_find(&manifest->sweep, line.result.index, &position)))
            is_current[position] = true;
    }
    results_reader_release(&line);
    return is_current;
}

/* A `running` line reads as what would stand after a kill. While its controller lives, it is not
 * so. */
static void mark_running(struct past_run *run)
{
    struct results_file *results = &run->fullest->results;
    bool *is_current = run->journal_mark ? find_current_tasks(run) : NULL;
    for (size_t position = 0; position < manifest_task_count(&results->manifest); position++) {
        struct result result = *past_run_result(run, position);
        if (results->files[position].unfinished && (!is_current || is_current[position])) {
            result.state = STATE_RUNNING;
            result.error = result.is_waiting ? "waiting for the node" : NULL;
            result.signal = NULL;
            result.has_exit = result.still_running = false;
            result.exit = 0;
        } else if (result.state == STATE_SKIPPED && !result.error) {
            result.error = "not started yet";
        }
        results_file_amend(results, position, &result);
    }
    results_file_count_again(results, NULL);
    if (results->indexes)
        sweep_tally_explain_skipped(tally_of_sweep(results->tally), "not started yet");
    free(is_current);
}

/*
 * Both copies get the same lines. The directory has more when the run was resumed on another
 * machine, or the history missed its last lines through a kill, a power cut or a full disk.
 */
static void choose_copies(struct past_run *run)
{
    struct record_copy *history = &run->history;
    struct record_copy *directory = &run->directory;
    bool is_ahead = directory->is_own && directory->journal.size > history->journal.size;
    run->primary = history->folder ? history : directory;
    run->fullest = is_ahead || !history->folder ? directory : history;
    if (run->in_progress)
        mark_running(run);
}

static bool open_last(struct past_run *run, enum purpose purpose, struct error *err)
{
    bool is_from_elsewhere = false;
    char *run_id = bookmarks_last(&is_from_elsewhere, err);
    bool ok = run_id && open_by_id(run, run_id, purpose, err);
    const char *name = run->history.file.manifest.name;
    if (ok)
        notice("taking the last run, %s%s%s%s", run_id, name ? ", named " : "", name ? name : "",
               is_from_elsewhere ? ", from another terminal or script" : "");
    free(run_id);
    return ok;
}

/* Whether `path` is an output directory, and not that of this run. */
static bool holds_another_run(const char *path, const char *run_id)
{
    struct error ignored;
    struct record_copy copy = {0};
    struct folder *folder = folder_open(path, &ignored);
    bool has_run = folder && folder_has(folder, MANIFEST_FILE, NULL);
    bool is_same = open_copy(&copy, folder, run_id, &ignored);
    record_copy_release(&copy);
    return has_run && !is_same;
}

/* Sets `by_path` if no run in the history has that name. */
static bool open_by_name(struct past_run *run, const char *name, enum purpose purpose,
                         struct error *err)
{
    char *run_id = bookmarks_named(name, err);
    struct folder *kept = run_id ? history_find(run_id, err) : NULL;
    bool ok = false;
    if (!kept)
        /* A directory does not need the history, even one that cannot be read. */
        run->by_path = err->code == ENOENT || holds_another_run(name, "");
    else if (holds_another_run(name, run_id))
        error_set(err,
                  "'%s' is both the name of run %s and a directory with another run: give that id "
                  "for the first, or ./%s for the second",
                  name, run_id, name);
    else
        ok = open_by_id(run, run_id, purpose, err);
    folder_free(kept);
    free(run_id);
    return ok;
}

static struct past_run *open_for(const char *reference, enum purpose purpose, struct error *err)
{
    struct past_run *run = alloc_zeroed(1, sizeof *run);
    bool ok = false;
    if (!reference || strcmp(reference, LAST_RUN) == 0) {
        ok = open_last(run, purpose, err);
    } else if (run_id_is_valid(reference)) {
        ok = open_by_id(run, reference, purpose, err);
        run->by_path = !ok && err->code == ENOENT && stat(reference, &(struct stat){0}) == 0;
    } else {
        ok = open_by_name(run, reference, purpose, err);
    }
    if (run->by_path)
        ok = open_by_path(run, reference, purpose, err);
    if (!ok) {
        past_run_free(run);
        return NULL;
    }
    error_dismiss(err); /* from a place where the run was not found */
    choose_copies(run);
    return run;
}

struct past_run *past_run_open(const char *reference, struct error *err)
{
    return open_for(reference, TO_READ, err);
}

struct past_run *past_run_open_in_history(const char *run_id, struct error *err)
{
    struct past_run *run = alloc_zeroed(1, sizeof *run);
    if (!open_copy(&run->history, history_find(run_id, err), run_id, err) ||
        !read_copy(run, &run->history, TO_READ, err)) {
        past_run_free(run);
        return NULL;
    }
    choose_copies(run);
    return run;
}

struct past_run *past_run_open_again(const struct past_run *run, struct error *err)
{
    const char *run_id = id_of(run->primary);
    struct past_run *now = alloc_zeroed(1, sizeof *now);
    bool ok = run->history.folder
                  ? open_by_id(now, run_id, TO_READ, err)
                  : find_copy(&now->directory, run->directory.folder, run_id, err) &&
                        read_copy(now, &now->directory, TO_READ, err);
    if (ok)
        choose_copies(now);
    if (ok && check_same_nodes(run->primary, now->primary, err))
        return now;
    past_run_free(now);
    return NULL;
}

/* All zero for a missing file. It is opened, since only that makes NFS ask the server. */
static struct stat status_of(const struct record_copy *copy, const char *name)
{
    struct stat status;
    struct error ignored;
    int fd = folder_open_file(record_copy_folder_of(copy, name), name, O_RDONLY, &status, &ignored);
    if (fd < 0)
        return (struct stat){0};
    close(fd);
    return status;
}

bool past_run_is_out_of_date(const struct past_run *run)
{
    const struct record_copy *copies[] = {&run->history, &run->directory};
    bool in_progress = false;
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        if (!copies[i]->folder)
            continue;
        in_progress = in_progress || folder_is_busy(copies[i]->folder);
        struct stat now = status_of(copies[i], JOURNAL_FILE);
        if (now.st_ino != copies[i]->journal_status.st_ino ||
            now.st_size != copies[i]->journal_status.st_size)
            return true;
    }
    return in_progress != run->in_progress;
}

uint64_t past_run_output_mark(const struct past_run *run)
{
    return run->directory.folder ? (uint64_t)status_of(&run->directory, LOG_FILE).st_size : 0;
}

/* Whether, by the history alone, this run is the one that the user last put in its directory. */
static bool history_confirms(const struct past_run *run)
{
    const struct manifest *manifest = &run->history.file.manifest;
    const char *path = folder_path(run->directory.folder);
    if (!manifest->outputdir)
        return false;
    char *moved = alloc_format("%s/" PREVIOUS_FOLDER "/%s", manifest->outputdir, manifest->run_id);
    bool was_moved = strcmp(path, moved) == 0;
    free(moved);
    if (was_moved)
        return true;

    struct error ignored;
    struct strlist ids = {0};
    bool is_last = strcmp(path, manifest->outputdir) == 0 && history_list(&ids, &ignored);
    for (size_t i = 0; is_last && i < ids.count && strcmp(ids.items[i], manifest->run_id) > 0;
         i++) {
        struct record_copy later = {0};
        if (open_copy(&later, history_find(ids.items[i], &ignored), NULL, &ignored))
            is_last =
                !later.file.manifest.outputdir || strcmp(later.file.manifest.outputdir, path) != 0;
        record_copy_release(&later);
    }
    strlist_free(&ids);
    return is_last;
}

static bool check_unaltered(const struct past_run *run, struct error *err)
{
    const char *run_id = id_of(run->primary);
    if (!run->primary->is_own)
        return error_set(err,
                         "the record in %s is not yours alone, so others could have altered its "
                         "command or nodes: do this where the run was started, or start a new one",
                         folder_path(run->primary->folder));
    return !run->by_path || run->directory.is_own || history_confirms(run) ||
           error_set(err,
                     "others can write in %s, and run %s is not the last that you put there: "
                     "give the id of the run that you mean",
                     folder_path(run->directory.folder), run_id);
}

static bool check_trusted(const struct past_run *run, struct error *err)
{
    if (!check_unaltered(run, err))
        return false;
    return !run->primary->file.withheld ||
           error_set(err,
                     "the value of %s is kept only in the history where run %s was started: "
                     "do this there, or start a new one",
                     run->primary->file.withheld, id_of(run->primary));
}

static enum record_status check_resumable(const struct past_run *run, struct error *err)
{
    if (!check_trusted(run, err))
        return RECORD_BAD_INPUT;
    if (!run->fullest->has_journal) {
        error_set(err, "%s has no " JOURNAL_FILE ", so what already ran is unknown",
                  folder_path(run->fullest->folder));
        return RECORD_BAD_INPUT;
    }
    if (!run->lacks_directory)
        return RECORD_OK;
    error_set(err,
              "run %s cannot go on without its output directory (%s): restore that, or start a "
              "new run on the nodes that `clusrun report` names",
              id_of(run->primary), run->absence.text);
    return RECORD_CANNOT_STORE;
}

enum record_status past_run_open_to_resume(const char *reference, struct past_run **run,
                                           struct error *err)
{
    *run = open_for(reference, TO_RESUME, err);
    if (!*run)
        return err->code && err->code != ENOENT ? RECORD_CANNOT_STORE : RECORD_BAD_INPUT;
    enum record_status status = check_resumable(*run, err);
    if (status != RECORD_OK) {
        past_run_free(*run);
        *run = NULL;
        return status;
    }
    struct folder *folders[] = {(*run)->history.folder, (*run)->directory.folder};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i])
            control_mark_journal(folders[i], (*run)->fullest->journal.size);
    return RECORD_OK;
}

struct past_run *past_run_lock_again(const struct past_run *run, struct error *err)
{
    const char *run_id = id_of(run->primary);
    struct past_run *locked = NULL;
    if (past_run_open_to_resume(run->history.folder ? run_id : past_run_directory(run), &locked,
                                err) != RECORD_OK ||
        strcmp(id_of(locked->primary), run_id) == 0)
        return locked;
    error_set(err, "%s holds another run", past_run_directory(run));
    past_run_free(locked);
    return NULL;
}

struct past_run *past_run_open_to_rerun(const char *reference, struct error *err)
{
    struct past_run *run = open_for(reference, TO_RERUN, err);
    if (!run || check_trusted(run, err))
        return run;
    past_run_free(run);
    return NULL;
}

struct past_run *past_run_open_to_select(const char *reference, struct error *err)
{
    struct past_run *run = open_for(reference, TO_RERUN, err);
    if (!run || check_unaltered(run, err))
        return run;
    past_run_free(run);
    return NULL;
}

void past_run_free(struct past_run *run)
{
    if (!run)
        return;
    record_copy_release(&run->history);
    record_copy_release(&run->directory);
    free(run);
}

const struct manifest *past_run_manifest(const struct past_run *run)
{
    return &run->primary->file.manifest;
}

const struct origin *past_run_origin(const struct past_run *run)
{
    return &run->primary->file.origin;
}

struct tally *past_run_tally(const struct past_run *run)
{
    return run->fullest->results.tally;
}

const struct result *past_run_result(const struct past_run *run, size_t position)
{
    return results_file_at(&run->fullest->results, position, &(struct task){0});
}

bool past_run_find_node(const struct past_run *run, const char *name, size_t *rank)
{
    return manifest_file_find(&run->primary->file, name, rank);
}

bool past_run_read_file(const struct past_run *run, const char *name, struct buffer *out,
                        struct error *err)
{
    return folder_read(record_copy_folder_of(run->fullest, name), name, EXTRA_FILE_LIMIT, out,
                       &(struct stat){0}, err);
}

bool past_run_in_progress(const struct past_run *run)
{
    return run->in_progress;
}

bool past_run_needs_collector(const struct past_run *run)
{
    return !run->in_progress && record_copy_is_uncollected(run->fullest);
}

char *past_run_messages(const struct past_run *run)
{
    const struct folder *folder = run->history.folder;
    return folder && folder_has(folder, MESSAGES_FILE, NULL)
               ? alloc_format("%s/" MESSAGES_FILE, folder_path(folder))
               : NULL;
}

const char *past_run_directory(const struct past_run *run)
{
    return run->directory.folder ? folder_path(run->directory.folder) : NULL;
}

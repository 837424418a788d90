#include "clusrun/record/previous.h"

#include "clusrun/record/extra_files.h"
#include "clusrun/record/names.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* In the order of moving: while run.json is in place, a later run can finish the move. */
static const char *const run_files[] = {LOG_FILE, SUMMARY_FILE, JOURNAL_FILE, MANIFEST_FILE};

/* The files in the run's folder that the run wrote, as keys in the order of moving. */
static struct table *files_of(const struct record_copy *run, const struct results_file *results)
{
    struct table *files = table_new();
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct task task;
        for (size_t next = 0; results_file_next_owner(results, stream, &next, &task);) {
            char *name = names_file(&run->file.stems, &task, stream);
            if (record_copy_owns(run, name))
                table_intern(files, name);
            free(name);
        }
    }
    for (const char *const *name = extra_files_of(run->file.manifest.verb); *name; name++)
        if (extra_files_owns(run, *name))
            table_intern(files, *name);
    for (size_t i = 0; i < COUNT_OF(run_files); i++)
        if (record_copy_owns(run, run_files[i]))
            table_intern(files, run_files[i]);
    return files;
}

/* A directory is listed once, since one look-up for each node would be slow over NFS. */
struct room {
    const struct folder *directory;
    const struct table *leaving; /* files that are about to be moved, or are the run's own */
    const struct strlist *stems;
    struct table *staying; /* the other names, in lower case */
};

static bool list_staying(struct room *room, struct error *err)
{
    struct strlist names = {0};
    bool ok = folder_list(room->directory, &names, err);
    for (size_t i = 0; i < names.count; i++) {
        if (table_get(room->leaving, names.items[i], strlen(names.items[i])))
            continue;
        char *lowered = text_lower(alloc_text(names.items[i]));
        table_intern(room->staying, lowered);
        free(lowered);
    }
    strlist_free(&names);
    return ok;
}

static bool check_free(const struct room *room, const char *name, struct error *err)
{
    struct stat status;
    char *lowered = text_lower(alloc_text(name));
    bool may_be_taken = table_get(room->staying, lowered, strlen(lowered)) != NULL;
    free(lowered);
    /* Only the file system knows whether it ignores case. */
    if (!may_be_taken || table_get(room->leaving, name, strlen(name)) ||
        !folder_has(room->directory, name, &status))
        return true;
    return error_set(err,
                     "%s/%s is %s that no run wrote, and it is in the way: move it, or use "
                     "another output directory",
                     folder_path(room->directory), name,
                     file_oddity(&status) ? file_oddity(&status) : "a file");
}

static bool check_task_free(const struct room *room, const struct task *task, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; ok && stream < STREAM_COUNT; stream++) {
        char *name = names_file(room->stems, task, stream);
        ok = check_free(room, name, err);
        free(name);
    }
    return ok;
}

/* Any node may get any index, so this goes through the files: those like STEM.INDEX.ENDING. */
static bool check_indexes_free(const struct room *room, const struct sweep *sweep,
                               struct error *err)
{
    const struct strlist *stems = room->stems;
    struct table *ranks = table_new();
    for (size_t rank = 0; rank < stems->count; rank++) {
        char *lowered = text_lower(alloc_text(stems->items[rank]));
        *table_slot(ranks, lowered, strlen(lowered)) = &stems->items[rank];
        free(lowered);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(room->staying); i++) {
        const char *name = table_key_at(room->staying, i);
        const char *ending = strrchr(name, '.');
        const char *number = ending ? memrchr(name, '.', (size_t)(ending - name)) : NULL;
        char **stem = number ? table_get(ranks, name, (size_t)(number - name)) : NULL;
        if (!stem)
            continue;
        struct task task = {.rank = (size_t)(stem - stems->items),
                            .has_index = true,
                            .index = strtoull(number + 1, NULL, 10)};
        size_t position = 0;
        ok = !sweep_find(sweep, task.index, &position) || check_task_free(room, &task, err);
    }
    table_free(ranks, NULL);
    return ok;
}

static bool check_room(const struct folder *directory, const struct table *leaving,
                       const struct strlist *stems, const struct sweep *sweep, const bool *wanted,
                       struct error *err)
{
    struct room room = {directory, leaving, stems, table_new()};
    bool ok = list_staying(&room, err);
    for (size_t i = 0; ok && i < COUNT_OF(run_files); i++)
        ok = check_free(&room, run_files[i], err);
    if (sweep->count)
        ok = ok && check_indexes_free(&room, sweep, err);
    for (size_t rank = 0; ok && !sweep->count && rank < stems->count; rank++)
        ok = (wanted && !wanted[rank]) || check_task_free(&room, &(struct task){.rank = rank}, err);
    table_free(room.staying, NULL);
    return ok;
}

struct folder *previous_make_folder(const struct folder *directory, const char *run_id,
                                    struct error *err)
{
    struct folder *previous = folder_make_child(directory, PREVIOUS_FOLDER, err);
    struct folder *folder = previous ? folder_make_child(previous, run_id, err) : NULL;
    folder_free(previous);
    return folder;
}

static bool move_files(const struct record_copy *run, const struct table *files, struct error *err)
{
    struct folder *destination = previous_make_folder(run->folder, run->file.manifest.run_id, err);
    /* The lock file also tells readers that a move has begun. */
    bool ok = destination && folder_lock(destination, err);
    for (size_t i = 0; ok && i < table_count(files); i++)
        ok = folder_move(run->folder, table_key_at(files, i), destination, table_key_at(files, i),
                         err);
    folder_free(destination);
    return ok || error_wrap(err, "cannot set the earlier run aside");
}

bool previous_move_run(const struct record_copy *run, struct error *err)
{
    struct table *files = files_of(run, &run->results);
    bool ok = move_files(run, files, err);
    table_free(files, NULL);
    return ok;
}

bool previous_make_room(const struct folder *directory, const struct strlist *stems,
                        const struct sweep *sweep, struct error *err)
{
    struct record_copy earlier = {0};
    bool has_earlier = folder_has(directory, MANIFEST_FILE, NULL);
    if (has_earlier) {
        struct folder *same = folder_again(directory, err);
        if (!same || !record_copy_open(&earlier, same, err) ||
            !record_copy_read_results(&earlier, err)) {
            record_copy_release(&earlier);
            return error_wrap(err, "use another output directory, or clear this one");
        }
    }
    struct table *leaving = has_earlier ? files_of(&earlier, &earlier.results) : table_new();
    bool ok = check_room(directory, leaving, stems, sweep, NULL, err) &&
              (!has_earlier || move_files(&earlier, leaving, err));
    const char *earlier_id = earlier.file.manifest.run_id;
    if (ok && has_earlier && record_copy_is_uncollected(&earlier))
        notice("warning: run %s may still be running, and was moved to %s/" PREVIOUS_FOLDER
               "/%s; `clusrun attach %s` collects it there",
               earlier_id, folder_path(directory), earlier_id, earlier_id);
    table_free(leaving, NULL);
    record_copy_release(&earlier);
    return ok;
}

bool previous_check_room(const struct record_copy *run, const struct results_file *results,
                         const bool *wanted, struct error *err)
{
    struct table *own = files_of(run, results);
    bool ok =
        check_room(run->folder, own, &run->file.stems, &run->file.manifest.sweep, wanted, err);
    table_free(own, NULL);
    return ok;
}

static bool is_in_previous(const struct record_copy *run)
{
    const char *path = folder_path(run->folder);
    char *ending = alloc_format("/" PREVIOUS_FOLDER "/%s", run->file.manifest.run_id);
    bool found =
        strlen(path) > strlen(ending) && strcmp(path + strlen(path) - strlen(ending), ending) == 0;
    free(ending);
    return found;
}

static bool number_is_taken(const struct folder *folder, const struct strlist *names,
                            unsigned number)
{
    bool taken = false;
    for (size_t i = 0; !taken && i < names->count; i++) {
        char *numbered = alloc_format("%s.%u", names->items[i], number);
        taken = folder_has(folder, numbered, NULL);
        free(numbered);
    }
    return taken;
}

bool previous_keep_attempt(const struct record_copy *run, const struct strlist *names,
                           struct error *err)
{
    struct folder *destination = NULL;
    unsigned number = 1;
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        if (!record_copy_owns(run, names->items[i]))
            continue;
        if (!destination) {
            destination = is_in_previous(run)
                              ? folder_again(run->folder, err)
                              : previous_make_folder(run->folder, run->file.manifest.run_id, err);
            if (!destination)
                return false;
            while (number_is_taken(destination, names, number))
                number++;
        }
        char *numbered = alloc_format("%s.%u", names->items[i], number);
        ok = folder_move(run->folder, names->items[i], destination, numbered, err);
        free(numbered);
    }
    folder_free(destination);
    return ok;
}

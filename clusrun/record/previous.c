#include "clusrun/record/previous.h"

#include "clusrun/record/names.h"
#include "clusrun/record/sweep_ledger.h"
#include "clusrun/record/tuned.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

/* In the order of moving: while run.json is in place, a later run can finish the move. */
static const char *const run_files[] = {LOG_FILE, SUMMARY_FILE, JOURNAL_FILE, MANIFEST_FILE};

static void add_name(struct table *names, const char *name)
{
    *table_slot(names, name, strlen(name)) = names;
}

static void add_if_owned(struct table *files, const struct stored *run, const struct task *task,
                         enum stream stream)
{
    char *name = names_file(&run->file.stems, task, stream);
    if (stored_owns(run, name))
        add_name(files, name);
    free(name);
}

/* The files in the run's folder that the run wrote, as keys in the order of moving. */
static struct table *files_of(const struct stored *run, const struct ledger *ledger)
{
    struct table *files = table_new();
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct task task = {0};
        for (; task.rank < run->file.manifest.node_count; task.rank++)
            if (ledger->holdings[task.rank].may_own[stream])
                add_if_owned(files, run, &task, stream);
        for (size_t i = 0; ledger->steps && sweep_ledger_attempt(ledger->steps, i, &task); i++)
            add_if_owned(files, run, &task, stream);
    }
    for (size_t i = 0; tuned_file(i); i++)
        if (tuned_owns(run, tuned_file(i)))
            add_name(files, tuned_file(i));
    for (size_t i = 0; i < COUNT_OF(run_files); i++)
        if (stored_owns(run, run_files[i]))
            add_name(files, run_files[i]);
    return files;
}

/* What stays in a directory. It is listed once, since a look-up a node would be slow over NFS. */
struct others {
    const struct folder *directory;
    struct table *by_lowered_name;
};

static bool find_others(struct others *others, const struct table *leaving, struct error *err)
{
    struct strlist names = {0};
    bool ok = folder_list(others->directory, &names, err);
    for (size_t i = 0; i < names.count; i++) {
        if (table_get(leaving, names.items[i], strlen(names.items[i])))
            continue;
        char *lowered = names_lowered(names.items[i]);
        add_name(others->by_lowered_name, lowered);
        free(lowered);
    }
    strlist_free(&names);
    return ok;
}

static bool check_free(const struct others *others, const struct table *leaving, const char *name,
                       struct error *err)
{
    struct stat status;
    char *lowered = names_lowered(name);
    bool may_be_taken = table_get(others->by_lowered_name, lowered, strlen(lowered)) != NULL;
    free(lowered);
    /* Only the file system knows whether it ignores case. */
    if (!may_be_taken || table_get(leaving, name, strlen(name)) ||
        !folder_has(others->directory, name, &status))
        return true;
    return error_set(err,
                     "%s/%s is %s that no run wrote, and it is in the way: move it, or use "
                     "another output directory",
                     folder_path(others->directory), name,
                     file_oddity(&status) ? file_oddity(&status) : "a file");
}

static bool check_task_free(const struct others *others, const struct table *leaving,
                            const struct strlist *stems, const struct task *task, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; ok && stream < STREAM_COUNT; stream++) {
        char *name = names_file(stems, task, stream);
        ok = check_free(others, leaving, name, err);
        free(name);
    }
    return ok;
}

/* Any node may get any index, so this goes through the files: those like STEM.INDEX.ENDING. */
static bool check_steps_free(const struct others *others, const struct table *leaving,
                             const struct strlist *stems, const struct sweep *sweep,
                             struct error *err)
{
    struct table *ranks = table_new();
    for (size_t rank = 0; rank < stems->count; rank++) {
        char *lowered = names_lowered(stems->items[rank]);
        *table_slot(ranks, lowered, strlen(lowered)) = &stems->items[rank];
        free(lowered);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(others->by_lowered_name); i++) {
        const char *name = table_key_at(others->by_lowered_name, i);
        const char *ending = strrchr(name, '.');
        const char *number = ending ? memrchr(name, '.', (size_t)(ending - name)) : NULL;
        char **stem = number ? table_get(ranks, name, (size_t)(number - name)) : NULL;
        if (!stem)
            continue;
        struct task task = {.rank = (size_t)(stem - stems->items),
                            .has_index = true,
                            .index = strtoull(number + 1, NULL, 10)};
        size_t position = 0;
        ok = !sweep_find(sweep, task.index, &position) ||
             check_task_free(others, leaving, stems, &task, err);
    }
    table_free(ranks, NULL);
    return ok;
}

static bool check_room(const struct folder *directory, const struct table *leaving,
                       const struct strlist *stems, const struct sweep *sweep, const bool *wanted,
                       struct error *err)
{
    struct others others = {directory, table_new()};
    bool ok = find_others(&others, leaving, err);
    for (size_t i = 0; ok && i < COUNT_OF(run_files); i++)
        ok = check_free(&others, leaving, run_files[i], err);
    if (sweep->count)
        ok = ok && check_steps_free(&others, leaving, stems, sweep, err);
    for (size_t rank = 0; ok && !sweep->count && rank < stems->count; rank++)
        ok = (wanted && !wanted[rank]) ||
             check_task_free(&others, leaving, stems, &(struct task){.rank = rank}, err);
    table_free(others.by_lowered_name, NULL);
    return ok;
}

static struct folder *make_destination(const struct stored *run, struct error *err)
{
    struct folder *previous = folder_make_child(run->folder, PREVIOUS_FOLDER, err);
    struct folder *destination =
        previous ? folder_make_child(previous, run->file.manifest.run_id, err) : NULL;
    folder_free(previous);
    return destination;
}

static bool move_files(const struct stored *run, const struct table *files, struct error *err)
{
    struct folder *destination = make_destination(run, err);
    /* The lock file also tells readers that a move has begun. */
    bool ok = destination && folder_lock(destination, err);
    for (size_t i = 0; ok && i < table_count(files); i++)
        ok = folder_move(run->folder, table_key_at(files, i), destination, table_key_at(files, i),
                         err);
    folder_free(destination);
    return ok || error_wrap(err, "cannot set the earlier run aside");
}

bool previous_move_run(const struct stored *run, struct error *err)
{
    struct table *files = files_of(run, &run->ledger);
    bool ok = move_files(run, files, err);
    table_free(files, NULL);
    return ok;
}

bool previous_make_room(const struct folder *directory, const struct strlist *stems,
                        const struct sweep *sweep, struct error *err)
{
    struct stored earlier = {0};
    bool has_earlier = folder_has(directory, MANIFEST_FILE, NULL);
    if (has_earlier) {
        struct folder *same = folder_again(directory, err);
        if (!same || !stored_open(&earlier, same, err) || !stored_read_results(&earlier, err)) {
            stored_release(&earlier);
            return error_wrap(err, "use another output directory, or clear this one");
        }
    }
    struct table *leaving = has_earlier ? files_of(&earlier, &earlier.ledger) : table_new();
    bool ok = check_room(directory, leaving, stems, sweep, NULL, err) &&
              (!has_earlier || move_files(&earlier, leaving, err));
    table_free(leaving, NULL);
    stored_release(&earlier);
    return ok;
}

bool previous_check_room(const struct stored *run, const struct ledger *ledger, const bool *wanted,
                         struct error *err)
{
    struct table *own = files_of(run, ledger);
    bool ok =
        check_room(run->folder, own, &run->file.stems, &run->file.manifest.sweep, wanted, err);
    table_free(own, NULL);
    return ok;
}

static bool is_in_previous(const struct stored *run)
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

bool previous_keep_attempt(const struct stored *run, const struct strlist *names, struct error *err)
{
    struct folder *destination = NULL;
    unsigned number = 1;
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        if (!stored_owns(run, names->items[i]))
            continue;
        if (!destination) {
            destination =
                is_in_previous(run) ? folder_again(run->folder, err) : make_destination(run, err);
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

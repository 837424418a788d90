#include "clusrun/record/history.h"

#include "clusrun/record/bookmarks.h"
#include "clusrun/record/copy.h"
#include "clusrun/record/names.h"
#include "clusrun/record/run_id.h"
#include "clusrun/record/state_folder.h"
#include "common/clock.h"
#include "common/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRUNED_FILE "pruned"

enum {
    DAY = 24 * 60 * 60
};

static struct folder *open_history(enum state_folder_need need, struct error *err)
{
    return state_folder_open(RUNS_FOLDER, need, err);
}

static int newest_first(const char *one, const char *other)
{
    return strcmp(other, one);
}

bool history_list(struct strlist *ids, struct error *err)
{
    struct folder *history = open_history(IF_PRESENT, err);
    if (!history)
        return err->code == ENOENT && error_dismiss(err);
    struct strlist names = {0};
    bool ok = folder_list(history, &names, err);
    for (size_t i = 0; i < names.count; i++)
        if (run_id_is_valid(names.items[i]))
            strlist_add(ids, names.items[i]);
    strlist_sort(ids, newest_first);
    strlist_free(&names);
    folder_free(history);
    return ok;
}

struct folder *history_find(const char *run_id, struct error *err)
{
    struct folder *history = open_history(IF_PRESENT, err);
    struct folder *folder = history ? folder_child(history, run_id, err) : NULL;
    folder_free(history);
    return folder;
}

struct folder *history_add(const char *run_id, struct error *err)
{
    struct folder *history = open_history(MADE_IF_MISSING, err);
    struct folder *folder = history ? folder_make_child(history, run_id, err) : NULL;
    folder_free(history);
    if (folder && !folder_lock(folder, err)) {
        folder_free(folder);
        return NULL;
    }
    return folder;
}

/* A symbolic link is removed, and not followed. */
static void remove_folder(const struct folder *parent, const char *name)
{
    struct error ignored;
    struct strlist names = {0};
    struct folder *folder = folder_child(parent, name, &ignored);
    if (folder) {
        /* First, so that what a kill leaves is no record at all. */
        folder_remove(folder, MANIFEST_FILE);
        folder_list(folder, &names, &ignored);
        for (size_t i = 0; i < names.count; i++)
            if (!folder_remove(folder, names.items[i]))
                remove_folder(folder, names.items[i]);
        folder_remove(parent, name);
    }
    strlist_free(&names);
    folder_free(folder);
}

void history_remove(const char *run_id)
{
    struct error ignored;
    struct folder *history = open_history(IF_PRESENT, &ignored);
    if (history)
        remove_folder(history, run_id);
    folder_free(history);
}

static bool is_due(const struct folder *history, time_t now)
{
    struct error ignored;
    struct stat status;
    if (folder_has(history, PRUNED_FILE, &status) && labs(now - status.st_mtime) < DAY)
        return false;
    folder_remove(history, PRUNED_FILE);
    int fd = folder_create(history, PRUNED_FILE, S_IRUSR | S_IWUSR, &ignored);
    if (fd >= 0)
        close(fd);
    return true;
}

static bool is_uncollected(const struct folder *folder)
{
    struct error ignored;
    struct record_copy copy = {0};
    struct folder *same = folder_again(folder, &ignored);
    bool is_so = same && record_copy_open(&copy, same, &ignored) &&
                 record_copy_read_results(&copy, &ignored) && record_copy_is_uncollected(&copy);
    record_copy_release(&copy);
    return is_so;
}

/* An old run may have been resumed since, or still be going on. */
static bool has_expired(const struct folder *history, const char *run_id, time_t oldest)
{
    struct error ignored;
    struct stat status;
    struct folder *folder = folder_child(history, run_id, &ignored);
    bool expired = folder && !folder_is_busy(folder) &&
                   (!folder_has(folder, JOURNAL_FILE, &status) ||
                    status.st_mtime < oldest - (time_t)(UNCOLLECTED_DAYS - HISTORY_DAYS) * DAY ||
                    (status.st_mtime < oldest && !is_uncollected(folder)));
    folder_free(folder);
    return expired;
}

/* The set of the ids that names stand for. */
static struct table *find_named_runs(void)
{
    struct table *ids = table_new();
    struct strlist names = {0};
    bookmarks_list_names(&names);
    for (size_t i = 0; i < names.count; i++) {
        char *run_id = bookmarks_named(names.items[i], &(struct error){0});
        if (run_id)
            table_add(ids, run_id, strlen(run_id));
        free(run_id);
    }
    strlist_free(&names);
    return ids;
}

void history_prune(void)
{
    struct error ignored;
    struct strlist ids = {0};
    time_t now = clock_wall_ms() / 1000;
    time_t oldest = now - (time_t)HISTORY_DAYS * DAY;
    struct folder *history = open_history(IF_PRESENT, &ignored);
    if (history && is_due(history, now) && history_list(&ids, &ignored)) {
        char *boundary = run_id_at(oldest * 1000);
        struct table *named = find_named_runs();
        for (size_t i = 0; i < ids.count; i++)
            if (strcmp(ids.items[i], boundary) < 0 &&
                !table_get(named, ids.items[i], strlen(ids.items[i])) &&
                has_expired(history, ids.items[i], oldest))
                history_remove(ids.items[i]);
        bookmarks_prune_sessions(oldest);
        table_free(named, NULL);
        free(boundary);
    }
    strlist_free(&ids);
    folder_free(history);
}

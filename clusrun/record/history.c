#include "clusrun/record/history.h"

#include "clusrun/record/names.h"
#include "clusrun/record/run_id.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LAST_FILE "last"
#define PRUNED_FILE "pruned"

enum {
    DAY = 24 * 60 * 60,
    LAST_LIMIT = 64
};

enum history_need {
    IF_PRESENT,
    MADE_IF_MISSING
};

static struct folder *open_history(enum history_need need, struct error *err)
{
    char *state = file_user_directory("XDG_STATE_HOME", ".local/state");
    if (!state) {
        error_set(err, "there is no home for the history: set XDG_STATE_HOME");
        err->code = ENOENT;
        return NULL;
    }
    char *path = alloc_format("%s/runs", state);
    struct folder *history = folder_open(path, err);
    if (!history && need == MADE_IF_MISSING && file_make_directories(path, S_IRWXU, err))
        history = folder_open(path, err);
    if (history && !folder_is_private(history)) {
        error_set(err, "others can write in %s: make it yours alone, or set XDG_STATE_HOME", path);
        folder_free(history);
        history = NULL;
    }
    free(path);
    free(state);
    return history;
}

static int newest_first(const void *one, const void *other)
{
    return strcmp(*(const char *const *)other, *(const char *const *)one);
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
    if (ids->count)
        qsort(ids->items, ids->count, sizeof *ids->items, newest_first);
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

void history_remove(const char *run_id)
{
    struct error ignored;
    struct strlist names = {0};
    struct folder *history = open_history(IF_PRESENT, &ignored);
    struct folder *folder = history ? folder_child(history, run_id, &ignored) : NULL;
    if (folder) {
        /* First, so that what a kill leaves is no record at all. */
        folder_remove(folder, MANIFEST_FILE);
        folder_list(folder, &names, &ignored);
        for (size_t i = 0; i < names.count; i++)
            folder_remove(folder, names.items[i]);
        folder_remove(history, run_id);
    }
    strlist_free(&names);
    folder_free(folder);
    folder_free(history);
}

static bool read_last(const struct folder *history, struct buffer *id, struct error *err)
{
    struct stat status;
    if (!folder_read(history, LAST_FILE, LAST_LIMIT, id, &status, err))
        return false;
    if (access(folder_path(history), W_OK) != 0)
        return error_set(err,
                         "%s cannot be written, so later runs may be missing from it: name the run "
                         "by its id or directory",
                         folder_path(history));
    buffer_truncate(id, strcspn(buffer_text(id), "\n"));
    return run_id_is_valid(buffer_text(id)) ||
           error_set(err, "%s/" LAST_FILE " names no run", folder_path(history));
}

char *history_last(struct error *err)
{
    struct buffer id = {0};
    struct folder *history = open_history(IF_PRESENT, err);
    bool ok = history && read_last(history, &id, err);
    folder_free(history);
    if (ok)
        return buffer_take(&id);
    if (err->code == ENOENT)
        error_set(err, "there is no last run: none was made yet, or the history could not keep it");
    buffer_free(&id);
    return NULL;
}

/* Ids have one length, so writing in place never shows a reader an empty or a mixed file. */
static bool write_last(const struct folder *history, const char *run_id, struct error *err)
{
    struct stat status;
    int fd = folder_create(history, LAST_FILE, S_IRUSR | S_IWUSR, err);
    if (fd < 0 && err->code == EEXIST)
        fd = folder_open_file(history, LAST_FILE, O_WRONLY, &status, err);
    if (fd < 0)
        return false;
    char *line = alloc_format("%s\n", run_id);
    bool ok = file_write(fd, line, strlen(line), folder_path(history), err);
    free(line);
    return folder_close_file(history, LAST_FILE, fd, err) && ok;
}

bool history_set_last(const char *run_id, struct error *err)
{
    struct folder *history = open_history(IF_PRESENT, err);
    bool ok = history && run_id && write_last(history, run_id, err);
    if (history && !ok)
        folder_remove(history, LAST_FILE);
    folder_free(history);
    return ok;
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

/* An old run may have been resumed since, or still be going on. */
static bool has_expired(const struct folder *history, const char *run_id, time_t oldest)
{
    struct error ignored;
    struct stat status;
    struct folder *folder = folder_child(history, run_id, &ignored);
    bool expired = folder && !folder_is_busy(folder) &&
                   (!folder_has(folder, JOURNAL_FILE, &status) || status.st_mtime < oldest);
    folder_free(folder);
    return expired;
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
        for (size_t i = 0; i < ids.count; i++)
            if (strcmp(ids.items[i], boundary) < 0 && has_expired(history, ids.items[i], oldest))
                history_remove(ids.items[i]);
        free(boundary);
    }
    strlist_free(&ids);
    folder_free(history);
}

#include "clusrun/record/bookmarks.h"

#include "clusrun/record/process_session.h"
#include "clusrun/record/run_id.h"
#include "clusrun/record/run_name.h"
#include "clusrun/record/state_folder.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/text.h"
#include "hostlists/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define LAST_FILE "last"
#define INNER_SUFFIX ".inner" /* after a session's key: it has started a run inside another */
#define NO_LAST_RUN "there is no last run: none was made yet, or the history could not keep it"

enum {
    BOOKMARK_LIMIT = 64
};

/* Gives the file's first line. The code is ENOENT if there is no such bookmark. */
static bool read_line(const char *place, const char *name, struct buffer *line, struct error *err)
{
    struct folder *folder = state_folder_open(place, IF_PRESENT, err);
    bool ok = folder && folder_read(folder, name, BOOKMARK_LIMIT, line, &(struct stat){0}, err);
    folder_free(folder);
    buffer_truncate(line, strcspn(buffer_text(line), "\n"));
    return ok;
}

/*
 * The lines of one bookmark have one length, so writing in place never shows a reader an empty or a
 * mixed file. An empty line empties the file, which works on a full disk too.
 */
static bool write_line(const char *place, const char *name, const char *line, struct error *err)
{
    struct folder *folder = state_folder_open(place, MADE_IF_MISSING, err);
    int fd = folder ? folder_create(folder, name, S_IRUSR | S_IWUSR, err) : -1;
    if (folder && fd < 0 && err->code == EEXIST)
        fd = folder_open_file(folder, name, O_WRONLY, &(struct stat){0}, err);
    bool ok = fd >= 0 &&
              (*line ? file_write(fd, line, strlen(line), folder_path(folder), err)
                     : ftruncate(fd, 0) == 0 || error_system(err, errno, "cannot empty %s", name));
    ok = fd >= 0 && folder_close_file(folder, name, fd, err) && ok;
    folder_free(folder);
    return ok;
}

static bool write_id(const char *place, const char *name, const char *run_id, struct error *err)
{
    char *line = alloc_format("%s\n", run_id);
    bool ok = write_line(place, name, line, err);
    free(line);
    return ok;
}

static bool check_up_to_date(const char *place, struct error *err)
{
    struct folder *folder = state_folder_open(place, IF_PRESENT, err);
    bool ok = folder && (access(folder_path(folder), W_OK) == 0 ||
                         error_set(err,
                                   "%s cannot be written, so later runs may be missing from it: "
                                   "name the run by its id or directory",
                                   folder_path(folder)));
    folder_free(folder);
    return ok;
}

/*
 * A session's line is the id and the start of the process that wrote it. It is empty after a run
 * that was not kept. The code is ENOENT if this session has made no run.
 */
static bool read_last_of_session(struct buffer *id, struct error *err)
{
    struct process_session session;
    if (!process_session_find(&session))
        return error_system(err, ENOENT, "this process has no session");
    if (!read_line(SESSIONS_FOLDER, session.key.text, id, err))
        return false;
    const char *written = strchr(buffer_text(id), ' ');
    if (!written)
        return error_set(err, NO_LAST_RUN);
    bool is_ours = strtoull(written, NULL, 10) >= session.since;
    buffer_truncate(id, is_ours ? (size_t)(written - id->data) : 0);
    return is_ours ? check_up_to_date(SESSIONS_FOLDER, err)
                   : error_system(err, ENOENT, "an earlier session had this one's id");
}

static bool is_inside_a_run(void)
{
    return text_from_environment("CLUSRUN_RUN", NULL) != NULL || command_is_our_caller();
}

static void note_inner_run(void)
{
    struct process_session session;
    if (!process_session_find(&session))
        return;
    char *name = alloc_format("%s" INNER_SUFFIX, session.key.text);
    char *line = alloc_format("%020" PRIu64 "\n", session.joined);
    write_line(SESSIONS_FOLDER, name, line, &(struct error){0});
    free(line);
    free(name);
}

static bool has_started_inner_run(void)
{
    struct process_session session;
    if (!is_inside_a_run() || !process_session_find(&session))
        return false;
    struct buffer line = {0};
    char *name = alloc_format("%s" INNER_SUFFIX, session.key.text);
    /* An empty line is one that a full disk did not take. */
    bool is_noted = read_line(SESSIONS_FOLDER, name, &line, &(struct error){0}) &&
                    (!line.size || strtoull(line.data, NULL, 10) >= session.since);
    buffer_free(&line);
    free(name);
    return is_noted;
}

char *bookmarks_last(bool *is_from_elsewhere, struct error *err)
{
    /* Such a script means its own run, and would act on the nodes of some other. */
    if (has_started_inner_run()) {
        error_set(err, "this script is inside another run ($CLUSRUN_RUN is set) or an inventory's "
                       "command, so the runs that "
                       "it starts are nobody's last: give them a --name, and use that");
        return NULL;
    }
    struct buffer id = {0};
    bool ok = read_last_of_session(&id, err);
    *is_from_elsewhere = !ok && err->code == ENOENT;
    if (*is_from_elsewhere)
        ok = error_dismiss(err) && read_line(RUNS_FOLDER, LAST_FILE, &id, err);
    if (ok && check_up_to_date(RUNS_FOLDER, err) &&
        (run_id_is_valid(buffer_text(&id)) ||
         error_set(err, "the history's note of the last run is damaged: name the run")))
        return buffer_take(&id);
    if (err->code == ENOENT)
        error_set(err, NO_LAST_RUN);
    buffer_free(&id);
    return NULL;
}

static bool set_last_of_session(const char *run_id, struct error *err)
{
    struct process_session session;
    if (!process_session_find(&session))
        return true;
    char *line =
        run_id ? alloc_format("%s %020" PRIu64 "\n", run_id, session.joined) : alloc_text("");
    bool ok = write_line(SESSIONS_FOLDER, session.key.text, line, err);
    free(line);
    return ok;
}

bool bookmarks_set_last(const char *run_id, struct error *err)
{
    if (is_inside_a_run()) {
        note_inner_run();
        return true;
    }
    if (run_id && write_id(RUNS_FOLDER, LAST_FILE, run_id, err) && set_last_of_session(run_id, err))
        return true;
    struct error ignored;
    struct folder *runs = state_folder_open(RUNS_FOLDER, IF_PRESENT, &ignored);
    if (runs)
        folder_remove(runs, LAST_FILE);
    folder_free(runs);
    set_last_of_session(NULL, &ignored);
    return !run_id;
}

char *bookmarks_named(const char *name, struct error *err)
{
    struct buffer id = {0};
    if (!run_name_check(name, err))
        err->code = ENOENT;
    else if (read_line(NAMES_FOLDER, name, &id, err) && run_id_is_valid(buffer_text(&id)))
        return buffer_take(&id);
    else if (id.size || !err->code)
        error_set(err, "the history's note of the name '%s' is damaged: give the run's id", name);
    buffer_free(&id);
    return NULL;
}

bool bookmarks_set_name(const char *name, const char *run_id, struct error *err)
{
    return write_id(NAMES_FOLDER, name, run_id, err);
}

void bookmarks_list_names(struct strlist *names)
{
    struct error ignored;
    struct strlist files = {0};
    struct folder *folder = state_folder_open(NAMES_FOLDER, IF_PRESENT, &ignored);
    if (folder)
        folder_list(folder, &files, &ignored);
    for (size_t i = 0; i < files.count; i++)
        if (run_name_check(files.items[i], &ignored))
            strlist_add(names, files.items[i]);
    strlist_free(&files);
    folder_free(folder);
}

void bookmarks_prune_sessions(time_t oldest)
{
    struct error ignored;
    struct stat status;
    struct strlist keys = {0};
    struct folder *folder = state_folder_open(SESSIONS_FOLDER, IF_PRESENT, &ignored);
    if (folder)
        folder_list(folder, &keys, &ignored);
    for (size_t i = 0; i < keys.count; i++)
        if (folder_has(folder, keys.items[i], &status) && status.st_mtime < oldest)
            folder_remove(folder, keys.items[i]);
    strlist_free(&keys);
    folder_free(folder);
}

#include "clusrun/record/copy.h"

#include "clusrun/record/names.h"

#include <errno.h>
#include <unistd.h>

static bool only_user_can_write(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

struct folder *record_copy_moved_folder(const struct folder *directory, const char *run_id,
                                        struct error *err)
{
    struct folder *previous = folder_child(directory, PREVIOUS_FOLDER, err);
    struct folder *folder = previous ? folder_child(previous, run_id, err) : NULL;
    folder_free(previous);
    return folder;
}

/* A move begins by locking its destination, and ends by taking run.json there. */
static struct folder *find_unfinished_move(const struct record_copy *copy)
{
    struct error ignored;
    struct folder *folder =
        record_copy_moved_folder(copy->folder, copy->file.manifest.run_id, &ignored);
    if (folder && folder_was_locked(folder))
        return folder;
    folder_free(folder);
    return NULL;
}

bool record_copy_open(struct record_copy *copy, struct folder *folder, struct error *err)
{
    struct buffer text = {0};
    struct stat status;
    *copy = (struct record_copy){.folder = folder};
    bool ok = folder_read(folder, MANIFEST_FILE, MANIFEST_LIMIT, &text, &status, err) &&
              (manifest_file_parse(&copy->file, buffer_text(&text), text.size, err) ||
               error_wrap(err, "%s/" MANIFEST_FILE, folder_path(folder)));
    buffer_free(&text);
    if (!ok)
        return false;
    copy->owner = status.st_uid;
    copy->moving = find_unfinished_move(copy);
    copy->is_own = only_user_can_write(&status) && folder_is_private(folder) &&
                   (!copy->moving || folder_is_private(copy->moving));
    return true;
}

const struct folder *record_copy_folder_of(const struct record_copy *copy, const char *name)
{
    bool has_moved = copy->moving && !folder_has(copy->folder, name, NULL);
    return has_moved ? copy->moving : copy->folder;
}

bool record_copy_read_results(struct record_copy *copy, struct error *err)
{
    struct stat *status = &copy->journal_status;
    const struct folder *folder = record_copy_folder_of(copy, JOURNAL_FILE);
    struct buffer *text = &copy->journal;
    copy->has_journal = folder_read(folder, JOURNAL_FILE, RESULTS_LIMIT, text, status, err);
    if (!copy->has_journal && err->code != ENOENT)
        return false;
    copy->is_own = copy->is_own && (!copy->has_journal || only_user_can_write(status));
    if (!results_file_parse(&copy->results, &copy->file, buffer_text(text), text->size, err))
        return error_wrap(err, "%s/" JOURNAL_FILE, folder_path(folder));

    buffer_truncate(text, copy->results.whole_size);
    if (text->size && text->data[text->size - 1] != '\n')
        buffer_add_byte(text, '\n');
    return true;
}

bool record_copy_is_uncollected(const struct record_copy *copy)
{
    for (size_t position = 0; position < manifest_task_count(&copy->file.manifest); position++)
        if (results_file_at(&copy->results, position, &(struct task){0})->spool)
            return true;
    return false;
}

void record_copy_release(struct record_copy *copy)
{
    results_file_release(&copy->results);
    buffer_free(&copy->journal);
    manifest_file_release(&copy->file);
    folder_free(copy->moving);
    folder_free(copy->folder);
    *copy = (struct record_copy){0};
}

bool record_copy_owns(const struct record_copy *copy, const char *name)
{
    struct stat status;
    return folder_has(copy->folder, name, &status) && !file_oddity(&status) &&
           status.st_uid == copy->owner;
}

#include "clusrun/record/stored.h"

#include "clusrun/record/names.h"

#include <errno.h>
#include <unistd.h>

static bool only_user_can_write(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

struct folder *stored_previous(const struct folder *directory, const char *run_id,
                               struct error *err)
{
    struct folder *previous = folder_child(directory, PREVIOUS_FOLDER, err);
    struct folder *folder = previous ? folder_child(previous, run_id, err) : NULL;
    folder_free(previous);
    return folder;
}

/* A move begins by locking its destination, and ends by taking run.json there. */
static struct folder *find_unfinished_move(const struct stored *stored)
{
    struct error ignored;
    struct folder *folder = stored_previous(stored->folder, stored->file.manifest.run_id, &ignored);
    if (folder && folder_was_locked(folder))
        return folder;
    folder_free(folder);
    return NULL;
}

bool stored_open(struct stored *stored, struct folder *folder, struct error *err)
{
    struct buffer text = {0};
    struct stat status;
    *stored = (struct stored){.folder = folder};
    bool ok = folder_read(folder, MANIFEST_FILE, MANIFEST_LIMIT, &text, &status, err) &&
              (manifest_file_parse(&stored->file, buffer_text(&text), text.size, err) ||
               error_wrap(err, "%s/" MANIFEST_FILE, folder_path(folder)));
    buffer_free(&text);
    if (!ok)
        return false;
    stored->owner = status.st_uid;
    stored->moving = find_unfinished_move(stored);
    stored->is_own = only_user_can_write(&status) && folder_is_private(folder) &&
                     (!stored->moving || folder_is_private(stored->moving));
    return true;
}

const struct folder *stored_folder_of(const struct stored *stored, const char *name)
{
    bool has_moved = stored->moving && !folder_has(stored->folder, name, NULL);
    return has_moved ? stored->moving : stored->folder;
}

bool stored_read_results(struct stored *stored, struct error *err)
{
    struct stat status;
    const struct folder *folder = stored_folder_of(stored, JOURNAL_FILE);
    struct buffer *text = &stored->journal;
    stored->has_journal = folder_read(folder, JOURNAL_FILE, LEDGER_LIMIT, text, &status, err);
    if (!stored->has_journal && err->code != ENOENT)
        return false;
    stored->is_own = stored->is_own && (!stored->has_journal || only_user_can_write(&status));
    if (!ledger_parse(&stored->ledger, &stored->file, buffer_text(text), text->size, err))
        return error_wrap(err, "%s/" JOURNAL_FILE, folder_path(folder));

    buffer_truncate(text, stored->ledger.whole_size);
    if (text->size && text->data[text->size - 1] != '\n')
        buffer_add_byte(text, '\n');
    return true;
}

void stored_release(struct stored *stored)
{
    ledger_release(&stored->ledger);
    buffer_free(&stored->journal);
    manifest_file_release(&stored->file);
    folder_free(stored->moving);
    folder_free(stored->folder);
    *stored = (struct stored){0};
}

bool stored_owns(const struct stored *stored, const char *name)
{
    struct stat status;
    return folder_has(stored->folder, name, &status) && !file_oddity(&status) &&
           status.st_uid == stored->owner;
}

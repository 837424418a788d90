/* One copy of a record, read from its folder: in the history, or in an output directory. */
#ifndef RECORD_STORED_H
#define RECORD_STORED_H

#include "clusrun/record/folder.h"
#include "clusrun/record/ledger.h"

/* A plain value that owns all it points to. `{0}` holds nothing. */
struct stored {
    struct folder *folder;
    struct folder *moving; /* previous/RUN, while a later run has moved only some files there */
    struct manifest_file file;
    uid_t owner; /* of run.json */

    bool has_journal; /* not so if the run was killed before it could start anything */
    struct buffer journal;
    struct ledger ledger;

    bool is_own; /* nobody but the user could have altered what has been read */
};

/* Reads run.json, and takes `folder` over even on failure. The code is ENOENT if there is none. */
bool stored_open(struct stored *stored, struct folder *folder, struct error *err);
bool stored_read_results(struct stored *stored, struct error *err);

void stored_release(struct stored *stored); /* leaves `{0}` */

/* The folder to look in for one of the run's files. */
const struct folder *stored_folder_of(const struct stored *stored, const char *name);

/*
 * Whether a file that the record lays claim to is in `folder` and can be the run's own. It must
 * belong to the owner of run.json, so a planted record claims nothing of anyone else's.
 */
bool stored_owns(const struct stored *stored, const char *name);

/* DIRECTORY/previous/RUN, or NULL. */
struct folder *stored_previous(const struct folder *directory, const char *run_id,
                               struct error *err);

#endif

/* One copy of a record, read from its folder: in the history, or in an output directory. */
#ifndef RECORD_COPY_H
#define RECORD_COPY_H

#include "clusrun/record/folder.h"
#include "clusrun/record/results_file.h"

/* A plain value that owns all it points to. `{0}` holds nothing. */
struct record_copy {
    struct folder *folder;
    struct folder *moving; /* previous/RUN, while a later run has moved only some files there */
    struct manifest_file file;
    uid_t owner; /* of run.json */

    bool has_journal;      /* not so if the run was killed before it could start anything */
    struct buffer journal; /* the text of results.jsonl, without a torn last line */
    struct results_file results;
    struct stat journal_status; /* from before it was read */

    bool is_own; /* nobody but the user could have altered what has been read */
};

/* Reads run.json, and takes `folder` over even on failure. The code is ENOENT if there is none. */
bool record_copy_open(struct record_copy *copy, struct folder *folder, struct error *err);
bool record_copy_read_results(struct record_copy *copy, struct error *err);

/* Whether a durable command awaits collection. The results must have been read. */
bool record_copy_is_uncollected(const struct record_copy *copy);

void record_copy_release(struct record_copy *copy); /* leaves `{0}` */

/* The folder to look in for one of the run's files. */
const struct folder *record_copy_folder_of(const struct record_copy *copy, const char *name);

/*
 * Whether a file that the record names is in `folder` and can be the run's own. It must
 * belong to the owner of run.json, so that a forged record cannot get another user's file moved.
 */
bool record_copy_owns(const struct record_copy *copy, const char *name);

/* DIRECTORY/previous/RUN, or NULL. */
struct folder *record_copy_moved_folder(const struct folder *directory, const char *run_id,
                                        struct error *err);

#endif

/*
 * Makes room in a locked output directory by moving files to previous/RUN/. No file is removed, and
 * none is left where it could be taken for the new run's.
 */
#ifndef RECORD_PREVIOUS_H
#define RECORD_PREVIOUS_H

#include "clusrun/record/copy.h"

/* DIRECTORY/previous/RUN, made if missing; NULL on failure. */
struct folder *previous_make_folder(const struct folder *directory, const char *run_id,
                                    struct error *err);

/*
 * For a new run whose nodes have these file names: moves an earlier run's files to previous/RUN/.
 * If anything else is in the new run's way, it fails before it has moved a file.
 */
bool previous_make_room(const struct folder *directory, const struct strlist *stems,
                        const struct sweep *sweep, struct error *err);

/* Only the move, which goes on where a killed one stopped. The results must have been read. */
bool previous_move_run(const struct record_copy *run, struct error *err);

/* For a resumed run: fails if a file that is not its own is in the way of the wanted nodes. */
bool previous_check_room(const struct record_copy *run, const struct results_file *results,
                         const bool *wanted, struct error *err);

/*
 * Keeps the files of an earlier attempt, those of `names` that the run owns, as previous/RUN/NAME.N
 * with the first N that is free for all of them.
 */
bool previous_keep_attempt(const struct record_copy *run, const struct strlist *names,
                           struct error *err);

#endif

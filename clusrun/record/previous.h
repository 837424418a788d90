/* Makes room in a locked output directory, with nothing lost and nothing left stale. */
#ifndef RECORD_PREVIOUS_H
#define RECORD_PREVIOUS_H

#include "clusrun/record/stored.h"

/*
 * For a new run whose nodes have these file names: moves an earlier run's files to previous/RUN/.
 * If anything else is in the new run's way, it fails before it has moved a file.
 */
bool previous_make_room(const struct folder *directory, const struct strlist *stems,
                        const struct sweep *sweep, struct error *err);

/* Only the move, which goes on where a killed one stopped. The results must have been read. */
bool previous_move_run(const struct stored *run, struct error *err);

/* For a resumed run: fails if a file that is not its own is in the way of the wanted nodes. */
bool previous_check_room(const struct stored *run, const struct ledger *ledger, const bool *wanted,
                         struct error *err);

/*
 * Keeps the files of an earlier attempt, those of `names` that the run owns, as previous/RUN/NAME.N
 * with the first N that is free for all of them.
 */
bool previous_keep_attempt(const struct stored *run, const struct strlist *names,
                           struct error *err);

#endif

/*
 * Small files in the history that each hold a run's id: the user's last run, the last of each
 * terminal or script, and the newest of each name. Finding a run by them reads no other run.
 */
#ifndef RECORD_BOOKMARKS_H
#define RECORD_BOOKMARKS_H

#include "common/error.h"
#include "common/strlist.h"

#include <time.h>

/*
 * The run that this terminal or script last started or resumed, or else the user: its id to free(),
 * or NULL. `*is_from_elsewhere` is set in the second case.
 */
char *bookmarks_last(bool *is_from_elsewhere, struct error *err);

/*
 * After a run that could not be kept (say so with NULL) there is no last run, so that an older one
 * is never taken for it. A run inside another leaves only its own script without a last run.
 */
bool bookmarks_set_last(const char *run_id, struct error *err);

/* The id to free(), or NULL; the code is ENOENT if no run has that name. Takes any text. */
char *bookmarks_named(const char *name, struct error *err);
bool bookmarks_set_name(const char *name, const char *run_id, struct error *err);
void bookmarks_list_names(struct strlist *names);

void bookmarks_prune_sessions(time_t oldest); /* forgets those that have made no run since */

#endif

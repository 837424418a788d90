/* The user's private copies of their runs' records: $XDG_STATE_HOME/clusrun/runs/RUN/. */
#ifndef RECORD_HISTORY_H
#define RECORD_HISTORY_H

#include "clusrun/record/folder.h"

enum {
    HISTORY_DAYS = 90 /* after its last result, a run is kept this long */
};

/* Adds the ids, newest first. No history yet is an empty one. */
bool history_list(struct strlist *ids, struct error *err);

/* A run's folder, or NULL; the code is ENOENT when it is not in the history. */
struct folder *history_find(const char *run_id, struct error *err);

/* Makes a run's folder and locks it. NULL on failure. */
struct folder *history_add(const char *run_id, struct error *err);
void history_remove(const char *run_id);

/*
 * The run that was last started or resumed: its id to free(), or NULL. After a run that could not
 * be kept (say so with NULL) there is none, so that an older one is never taken for it.
 */
char *history_last(struct error *err);
bool history_set_last(const char *run_id, struct error *err);

void history_prune(void); /* does its work at most once a day */

#endif

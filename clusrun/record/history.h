/* The user's private copies of their runs' records: $XDG_STATE_HOME/clusrun/runs/RUN/. */
#ifndef RECORD_HISTORY_H
#define RECORD_HISTORY_H

#include "clusrun/record/folder.h"

enum {
    HISTORY_DAYS = 90,     /* after its last result, a run is kept this long */
    UNCOLLECTED_DAYS = 365 /* or this long, if a durable command has not been collected */
};

/* Adds the ids, newest first. No history yet is an empty one. */
bool history_list(struct strlist *ids, struct error *err);

/* A run's folder, or NULL; the code is ENOENT when it is not in the history. */
struct folder *history_find(const char *run_id, struct error *err);

/* Makes a run's folder and locks it. NULL on failure. */
struct folder *history_add(const char *run_id, struct error *err);
void history_remove(const char *run_id);

/* Does its work at most once a day. It spares the newest run of each name. */
void history_prune(void);

#endif

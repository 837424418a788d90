/*
 * The recorded checks that share a name. Cron may make one every few minutes, so the history keeps
 * only the newest. Each holds the list of itself and those before it, so no other run is ever read.
 */
#ifndef RECORD_SERIES_H
#define RECORD_SERIES_H

#include "clusrun/record/record.h"

enum {
    SERIES_MOST_RUNS = 100
};

/* Their ids, newest first. It is empty unless the newest run of that name is a check. */
struct strlist series_list(const char *name);

/* Of each series, leaves only the newest `kept` in `ids`. Returns how many it took out. */
size_t series_thin(struct strlist *ids, size_t kept);

/*
 * Puts a record that has just taken the name before `earlier`, and removes those past the limit.
 * One that has a note, is in progress or has the id `spared` (or NULL) only leaves the series, and
 * expires as any run does.
 */
bool series_add(struct record *record, const struct manifest *manifest,
                const struct strlist *earlier, const char *spared, struct error *err);

#endif

/* A runbook file, as clusrun-runbook(7) describes it. Reading it looks at no other file. */
#ifndef VERBS_RUNBOOK_RUNBOOK_H
#define VERBS_RUNBOOK_RUNBOOK_H

#include "clusrun/verbs/runbook/written_step.h"
#include "common/digest.h"

enum {
    RUNBOOK_MOST_BYTES = 1 << 20,
    RUNBOOK_MOST_STEPS = 200 /* in its three lists together */
};

struct runbook;

/* Both return NULL on failure; the error has the file and line. `directory` is absolute. */
struct runbook *runbook_open(const char *path, struct error *err);
struct runbook *runbook_from(const char *name, const char *directory, const void *data, size_t size,
                             struct error *err);
void runbook_free(void *self); /* takes a runbook or NULL, and fits steps_keep */

const char *runbook_directory(const struct runbook *runbook);
const struct digest *runbook_digest(const struct runbook *runbook);
const struct options *runbook_options(const struct runbook *runbook);

/* In the order `steps`, `on_failure`, `always`; NULL past the last. */
struct written_step *runbook_step(const struct runbook *runbook, size_t position);

#endif

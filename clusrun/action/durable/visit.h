/*
 * One session at a node's spool: it gives the orders of shell.sh, and adds what comes to a report.
 * The rules of transport/link.h hold for it.
 */
#ifndef ACTION_DURABLE_VISIT_H
#define ACTION_DURABLE_VISIT_H

#include "clusrun/action/durable/report.h"
#include "clusrun/action/durable/shell.h"

struct visit_events {
    bool (*progressed)(void *owner); /* the report has more; false pauses until visit_nudge */

    /* The last event. Without a refusal in the report, `result` says why the session is over. */
    void (*ended)(void *owner, const struct result *result, bool link_broken);
};

struct visit;

/* `kind` is not SPOOL_STORE. The visit chooses the address's mark. The report must outlive it. */
struct visit *visit_start(enum spool_visit kind, const struct place *place,
                          const struct command *command, struct spool_address address,
                          struct report *report, const struct visit_events *events, void *owner);
void visit_close(struct visit *visit); /* accepts NULL; does not stop the command */

bool visit_has_begun(const struct visit *visit); /* our shell runs, so there may be a spool */
void visit_nudge(struct visit *visit);

void visit_go(struct visit *visit);   /* once a launch is ready: starts the command */
void visit_stop(struct visit *visit); /* stops it, as soon as there is one */

/* Removes the spool, and ends within a bounded time. */
void visit_remove(struct visit *visit);

#endif

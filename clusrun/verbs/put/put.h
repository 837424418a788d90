/*
 * What `put` says to a node, in pieces for action/dialogue.h, and what it makes of the answers:
 * find the target, survey what is there, prepare the stages, and receive the archive.
 * Only put_action, which runs these on a connection, does I/O.
 */
#ifndef VERBS_PUT_PUT_H
#define VERBS_PUT_PUT_H

#include "clusrun/action/action.h"
#include "clusrun/model/meter.h"
#include "clusrun/verbs/put/layout.h"

#include <stdatomic.h>

/* What all nodes share. */
struct put_plan {
    struct tree tree;
    char *target;
    bool has_one_source;
    bool checksum;
    struct meter *meter; /* or NULL */
    /*
     * Some node lacked the target, or may have in an earlier part of the run. A directory of that
     * name may then be the copy that such a node made on a shared file system.
     */
    atomic_bool may_be_made;
};

extern const struct action_type put_action; /* its plan is a `struct put_plan`, from the heap */

/* One node's part. */
struct put;

struct put *put_new(struct put_plan *plan, const char *stage); /* the plan must last */
void put_free(struct put *put);

char *put_first_piece(struct put *put); /* to free() */

/* Takes a line from the node. Returns the next piece, to free(), once that is due; else NULL. */
char *put_hear(struct put *put, const char *line);

const struct layout *put_layout(const struct put *put); /* NULL until the archive is awaited */

char *put_describe(const struct put *put); /* the note of a copy that is ok, to free(); or NULL */

#endif

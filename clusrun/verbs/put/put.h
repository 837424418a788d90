/*
 * What `put` says to a node, in pieces for action/dialogue.h, and what it makes of the answers:
 * find the target, survey what is there, prepare the stages, and receive the archive.
 * Only the actions, which run these on a connection, do I/O.
 */
#ifndef VERBS_PUT_PUT_H
#define VERBS_PUT_PUT_H

#include "clusrun/action/action.h"
#include "clusrun/model/meter.h"
#include "clusrun/verbs/put/survey.h"

#include <stdatomic.h>

/* One node's paths, with --fill. */
struct put_paths {
    const struct tree *tree;
    char *target;
};

/* What all nodes share. */
struct put_plan {
    struct tree tree; /* empty with --fill */
    char *target;
    bool has_one_source;
    struct put_settings settings;
    struct table *contents; /* for contents.h, or NULL */

    /* With --fill; else NULL. */
    struct put_paths *filled; /* by rank */
    size_t filled_count;
    struct table *trees; /* each once, by its sources */

    struct meter *meter; /* or NULL */
    /*
     * Some node lacked the target, or may have in an earlier part of the run. A directory of that
     * name may then be the copy that such a node made on a shared file system.
     */
    atomic_bool may_be_made;
};

void put_plan_free(void *self); /* for one from the heap */

/* The plan of each is a `struct put_plan`. */
extern const struct action_type put_action;
extern const struct action_type put_on_change_action; /* the same, and then --on-change */
extern const struct action_type put_diff_action;

/* One node's part. */
struct put;

/* The plan and the node must last. */
struct put *put_new(struct put_plan *plan, const struct task *task, const char *stage);
void put_free(struct put *put);

char *put_first_piece(struct put *put); /* to free() */

/* Takes a line from the node. Returns the next piece, to free(), once that is due; else NULL. */
char *put_hear(struct put *put, const char *line);

const struct layout *put_layout(const struct put *put);

bool put_asks_for_archive(const struct put *put); /* in the piece that was given last */

/* Whether the archive is awaited. With --diff, whether the survey is complete: no piece follows. */
bool put_is_ready(const struct put *put);

const struct put_survey *put_survey(const struct put *put);

/* Appends an entry's path on the node, which begins with a slash or a dot. */
void put_add_path(const struct put *put, size_t index, struct buffer *out);

bool put_has_ordered_changes(const struct put *put); /* and the last piece has been given */

char *put_describe(const struct put *put); /* the note of a copy that is ok, to free(); or NULL */

#endif

/*
 * The pieces that make a node's stages and tell it what to do once the archive has come. They are
 * sent before the archive, since tar reads its input to the end.
 */
#ifndef VERBS_PUT_ORDERS_H
#define VERBS_PUT_ORDERS_H

#include "clusrun/verbs/put/note.h"
#include "clusrun/verbs/put/survey.h"

/* A plain value: fill in the first three, and leave the rest zero. */
struct put_orders {
    struct layout *layout;
    const struct put_survey *survey; /* complete */
    struct put_note *note;
    bool has_changes;   /* of content, mode, owner or existence, among the entries so far */
    size_t next_staged; /* the first entry that orders_next_stages has not covered */
    size_t next;        /* the first entry that orders_next has not covered */
};

/*
 * Appends text for the end of the survey's first piece. Where that piece alone shows that the
 * target needs a stage, it makes one, which saves a piece. Its answers are for orders_hear_stages.
 */
void orders_add_first_stage(struct buffer *piece, const struct layout *layout);

/* These come first. The next piece, to free(), which answers `done` last; NULL after the last. */
char *orders_next_stages(struct put_orders *orders);
bool orders_hear_stages(struct put_orders *orders, const char *line); /* whether it was for them */

/*
 * The next piece, to free(), which answers `done`. The last one, after which `next` is the tree's
 * count, answers `ready` if it wants the archive, and exits.
 */
char *orders_next(struct put_orders *orders);

#endif

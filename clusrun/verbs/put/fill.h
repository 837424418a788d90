/*
 * Placeholders for a node's name and attributes: {node} and {ATTR} in a path, and {{node}} and
 * {{ATTR}} in a file's text. Twice the opening braces stand for those braces. Braces around
 * anything but a name stay as they are, and a value is never searched for placeholders.
 */
#ifndef VERBS_PUT_FILL_H
#define VERBS_PUT_FILL_H

#include "clusrun/model/targets.h"
#include "common/buffer.h"
#include "common/table.h"

enum fill_kind {
    FILL_PATH = 1, /* the number of braces */
    FILL_TEXT = 2
};

/*
 * Adds the name of each placeholder to `names`, with `origin` as its value unless it has one.
 * Returns whether filling would change the text. The text must hold no NUL.
 */
bool fill_find(enum fill_kind kind, const char *text, const char *origin, struct table *names);

/*
 * Whether each node that is `wanted` (by rank, or NULL for all) has a value for each name, and for
 * a path one that cannot lead to another directory. The error names the origin and the nodes.
 */
bool fill_check(enum fill_kind kind, const struct table *names, const struct targets *targets,
                const bool *wanted, struct error *err);

/* Appends the filled text, for a node that has passed the check. */
void fill_add(struct buffer *out, enum fill_kind kind, const char *text, const struct node *node);

#endif

/* The checksums and templates of a put's files, read once however many trees hold a file. */
#ifndef VERBS_PUT_CONTENTS_H
#define VERBS_PUT_CONTENTS_H

#include "clusrun/verbs/put/settings.h"
#include "clusrun/verbs/put/tree.h"
#include "common/buffer.h"
#include "common/table.h"
#include "hostlists/node.h"

/*
 * Gives the tree's files what `settings` need of these two. `contents` keeps them by path, and must
 * outlast the tree. The names of the placeholders go into `names`, as with fill_find.
 */
bool contents_read(struct table *contents, struct tree *tree, const struct put_settings *settings,
                   struct table *names, struct error *err);
void contents_free(struct table *contents); /* accepts NULL */

/* Of the bytes that this node is to get. The entry must have a digest. */
struct digest entry_digest(const struct tree_entry *entry, const struct node *node);

/* Appends those bytes. Blocks, and fails if the file has changed. */
bool entry_read(const struct tree_entry *entry, const struct node *node, struct buffer *out,
                struct error *err);

#endif

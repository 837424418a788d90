/*
 * The nodes that the shell's commands go to. They are always among those that it began with, so the
 * call's filters and the template's limit keep holding.
 */
#ifndef VERBS_SHELL_NODES_H
#define VERBS_SHELL_NODES_H

#include "clusrun/run/run.h"
#include "clusrun/verbs/shell/last.h"
#include "common/buffer.h"

struct shell_nodes;

/* At first all of the selection. The arguments must outlive it, and it must outlive the run. */
struct shell_nodes *shell_nodes_new(const struct invocation *call, struct selection *selection,
                                    const struct shell_last *last);
void shell_nodes_free(struct shell_nodes *nodes);

size_t shell_nodes_count(const struct shell_nodes *nodes);
const struct node *shell_nodes_array(const struct shell_nodes *nodes);

void shell_nodes_add_label(struct buffer *out,
                           const struct shell_nodes *nodes); /* for the prompt */
void shell_nodes_announce(const struct shell_nodes *nodes);

/* What :all, :nodes and :exclude would leave, to free. NULL means bad input. */
struct nodeset *shell_nodes_all(const struct shell_nodes *nodes);
struct nodeset *shell_nodes_only(struct shell_nodes *nodes, const char *text, struct error *err);
struct nodeset *shell_nodes_without(struct shell_nodes *nodes, const char *text, struct error *err);

/* Takes over such a set, and gives its nodes, if any, to the run. Fails as run_retarget does. */
bool shell_nodes_take(struct shell_nodes *nodes, struct nodeset *chosen, struct run *run,
                      struct error *err);

#endif

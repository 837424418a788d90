/* Each node's attributes, with the line that gave them, so that the right line wins. */
#ifndef HOSTLISTS_FACTS_H
#define HOSTLISTS_FACTS_H

#include "common/strlist.h"
#include "common/table.h"
#include "hostlists/node.h"
#include "hostlists/nodeset.h"

struct fact_origin {
    const char *path; /* must outlive the facts */
    unsigned line;
    size_t sequence; /* the higher wins; 0 only fills a gap */
    size_t layer;    /* parts of one layer have no order, so they may not disagree */
    size_t part;
    bool is_hidden; /* can be tested, but stays out of nodes and messages */
};

struct facts;

struct facts *facts_new(void);
void facts_free(struct facts *facts); /* accepts NULL */

/* Fails on a bad name or value, and where another part of the layer gave another value. */
bool facts_set(struct facts *facts, const struct nodeset *nodes, const char *name,
               const char *value, const struct fact_origin *origin, struct error *err);

/*
 * Lays `other` over `facts`, with each node's name as `respell` leaves it. From then on neither may
 * be used once the other is freed.
 */
void facts_overlay(struct facts *facts, struct facts *other,
                   void (*respell)(void *context, char name[NODE_NAME_SIZE]), void *context);

/* `user@host:port` has the attributes of `host` too. The caller frees the value; NULL if absent. */
char *facts_get(const struct facts *facts, const char *node_name, const char *name);

/*
 * node_init, with the node's attributes. Of the hidden ones it gets only those in `revealed`, which
 * may be NULL, and never one whose name is that of a secret.
 */
bool facts_make_node(const struct facts *facts, const char *node_name, const char *network,
                     const struct strlist *revealed, struct node *node, struct error *err);

/* Its keys are the names of the nodes that have any. */
const struct table *facts_nodes(const struct facts *facts);

/* Its keys are the names of the attributes that any node has. */
const struct table *facts_names(const struct facts *facts);
bool facts_mention(const struct facts *facts, const char *name);

#endif

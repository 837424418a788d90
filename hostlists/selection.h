/* From what the user asked for to the nodes of a run. Nothing here connects to a node. */
#ifndef HOSTLISTS_SELECTION_H
#define HOSTLISTS_SELECTION_H

#include "common/strlist.h"
#include "hostlists/inventory.h"
#include "hostlists/node.h"

enum selector_kind {
    SELECT_ALL,     /* has no text */
    SELECT_GROUP,   /* a group or a query (query.h), or several with commas */
    SELECT_NODES,   /* a node set, or `-` for a host list on stdin */
    SELECT_HOSTFILE /* [FORMAT:]FILE, which may be `-` */
};

struct selector {
    enum selector_kind kind;
    char *text;
};

enum lookup {
    LOOKUP_UNKNOWN,
    LOOKUP_FOUND,
    LOOKUP_FAILED
};

/* A plain value: start from `{0}`. It owns its lists, and borrows the rest. */
struct selection_request {
    struct strlist inventories;      /* each [FORMAT:]PATH; see inventory_load */
    struct command_outputs *outputs; /* the call's (command.h), or NULL */

    /* In the order typed, which is the order of the nodes. With none, `limit` is selected. */
    struct selector *selectors;
    size_t selector_count;
    bool intersect; /* selectors narrow one another, as in HPC Pack, instead of uniting */

    struct strlist excludes;       /* node sets */
    struct strlist exclude_groups; /* each as for SELECT_GROUP */
    struct strlist states;         /* each a state, or several with commas; any one suffices */
    bool ready;                    /* only nodes that are fit for work: /readynodes */
    struct strlist where;          /* conditions such as `gpus>0`; all must hold */
    struct strlist revealed;       /* hidden attributes that the nodes are to have, in lower case */
    size_t pick;                   /* the first so many that are left; 0 means all */
    const struct nodeset *more_names; /* that patterns match beside the inventory's, or NULL */
    const char *network;
    const char *limit; /* a node set; selecting a node outside it is an error */

    /* The call has its own, so those of an Ansible inventory need no notice. */
    bool has_key;
    bool has_password;
    bool has_jump;

    bool allows_empty; /* it is no error if no node is left */
    bool verbose;      /* say which inventory was read */
    bool is_preview;   /* nothing will run, so a doubtful `!` gets a notice and not an error */

    /* Asked first for each group, such as `last:failed`. Adds the names to `out`. May be NULL. */
    enum lookup (*find_group)(void *context, const char *name, struct strlist *out,
                              struct error *err);
    void *context;
};

void selection_request_add(struct selection_request *request, enum selector_kind kind,
                           const char *text);
void selection_request_free(struct selection_request *request); /* leaves `{0}` */

struct selection;

/* Returns NULL on bad input, which includes that no node is left. Does not keep `request`. */
struct selection *selection_resolve(const struct selection_request *request, struct error *err);
void selection_free(struct selection *selection); /* accepts NULL */

size_t selection_count(const struct selection *selection);

/* selection_count nodes, built at the first call. They live as long as the selection. */
const struct node *selection_nodes(struct selection *selection);

/* A further node set, whose groups and patterns mean what they do in an exclusion. To free. */
struct nodeset *selection_parse(struct selection *selection, const char *text, struct error *err);

const struct nodeset *selection_names(const struct selection *selection);
const struct inventory *selection_inventory(const struct selection *selection);

/*
 * Whether `word` is a node of the inventory, one that a selector named, or differs from one of the
 * latter only in its numbers, as after the shell has made `-w n1 n2` of `-w n[1-2]`.
 */
bool selection_knows(const struct selection *selection, const char *word);

#endif

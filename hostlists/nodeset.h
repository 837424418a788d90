/*
 * A set of node names in the order first named, and its text: `n[01-16,20]`, `r[1-4]n[0-30/2]`,
 * `ops@[::1]:2201`, `@GPU`, `gpu*`, joined by `,` `!` `&` `^` from left to right. Names are
 * compared byte for byte. Reading does not change a set, so threads may share it.
 */
#ifndef HOSTLISTS_NODESET_H
#define HOSTLISTS_NODESET_H

#include "common/error.h"
#include "hostlists/target.h"

#include <stddef.h>

enum {
    NODESET_LIMIT = 10000000
};

struct nodeset;

/* What a text may refer to. Any function may be NULL. Each gets `context`. */
struct nodeset_scope {
    /* Add the nodes of `@name`, or those that match a shell pattern, to `out`. */
    bool (*group)(void *context, const char *name, struct nodeset *out, struct error *err);
    bool (*pattern)(void *context, const char *pattern, struct nodeset *out, struct error *err);

    /* Sees each operand that is spelled out, just before `operation` applies it to `left`. */
    void (*observe)(void *context, const struct nodeset *left, char operation,
                    const struct nodeset *operand);
    void *context;
};

struct nodeset *nodeset_new(void);
struct nodeset *nodeset_copy(const struct nodeset *set);
void nodeset_free(struct nodeset *set); /* accepts NULL */
void nodeset_free_value(void *set);     /* the same, for table_free */

/*
 * Returns NULL when text is not a node set. One that spells out more than NODESET_LIMIT names is
 * refused before any is expanded. `scope` may be NULL. Blank text is the empty set.
 */
struct nodeset *nodeset_parse(const char *text, const struct nodeset_scope *scope,
                              struct error *err);

size_t nodeset_count(const struct nodeset *set);
bool nodeset_has(const struct nodeset *set, const char *name);
bool nodeset_covers(const struct nodeset *set, const struct nodeset *other); /* has all its names */

/* Whether every name is a lower-case host with no user or port, and so has no other spelling. */
bool nodeset_is_plain(const struct nodeset *set);

/* Writes the name at `index` into `name`, and returns that. */
const char *nodeset_name(const struct nodeset *set, size_t index, char name[NODE_NAME_SIZE]);

/* `name` must be one that target_parse accepts. */
void nodeset_add(struct nodeset *set, const char *name);

/* Adds the names of `other` that match a shell pattern, in any letter case. */
void nodeset_add_matches(struct nodeset *set, const struct nodeset *other, const char *pattern);

/* Each changes `set`, whose names keep their order. `other` must be another set. */
void nodeset_unite(struct nodeset *set, const struct nodeset *other);
void nodeset_subtract(struct nodeset *set, const struct nodeset *other);
void nodeset_intersect(struct nodeset *set, const struct nodeset *other);
void nodeset_filter(struct nodeset *set, bool (*keep)(void *context, const char *name),
                    void *context);

/*
 * Short text that parses back to the same names, sorted: equal sets give equal text. Repeated
 * names count once, and no names give "". The caller frees the result.
 */
char *nodeset_fold(const struct nodeset *set);
char *nodeset_fold_names(const char *const *names, size_t count);

#endif

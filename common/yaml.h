/*
 * A YAML file as a read-only tree. Scalars stay text, so `010` and `no` are what was typed.
 * Aliases and `<<` merges are already followed. Refused, with file and line: a repeated key, a key
 * that is not text, a second document, nesting past 64, aliases that multiply the content, and a
 * no-break space in the place of a blank that is syntax.
 */
#ifndef COMMON_YAML_H
#define COMMON_YAML_H

#include "common/error.h"

#include <stddef.h>

enum yaml_kind {
    YAML_EMPTY, /* nothing, `~` or `null`: may be taken as a list or map of no items */
    YAML_TEXT,
    YAML_LIST,
    YAML_MAP
};

struct yaml_item {
    enum yaml_kind kind;
    const char *text;               /* "" for a list or a map */
    size_t count;                   /* of a list's or a map's items, else 0 */
    const struct yaml_item **items; /* a list's items or a map's values, in the file's order */
    const struct yaml_item **keys;  /* a map's keys: use their `text` */
    const char *path;
    unsigned line;
    bool has_tag; /* a text came after `!` or `!word`, which is no part of it */
};

/* Owns all its items. */
struct yaml_file;

/* Both return NULL on failure. `name` stands for the path in messages. */
struct yaml_file *yaml_file_open(const char *path, size_t limit, struct error *err);
struct yaml_file *yaml_file_from(const char *name, const void *data, size_t size,
                                 struct error *err);
void yaml_file_close(struct yaml_file *file); /* accepts NULL */

const struct yaml_item *yaml_file_root(const struct yaml_file *file); /* never NULL */

/* The value of `key`, or NULL, as also when `map` is NULL or no map. */
const struct yaml_item *yaml_item_get(const struct yaml_item *map, const char *key);

/* Fails with "PATH:LINE: WHAT must be a list" and the like. YAML_EMPTY passes as a list or map. */
bool yaml_item_expect(const struct yaml_item *item, enum yaml_kind kind, const char *what,
                      struct error *err);

/* Puts "PATH:LINE: " before the error's text, and returns false. */
bool yaml_item_blame(const struct yaml_item *item, struct error *err);

bool yaml_parse_flag(const char *text, bool *flag, struct error *err); /* also yes, no, on, off */

#endif

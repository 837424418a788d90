#include "clusrun/verbs/put/fill.h"

#include "clusrun/model/grouping.h"
#include "common/alloc.h"
#include "common/text.h"
#include "hostlists/attribute.h"

#include <stdlib.h>

enum {
    NAME_SIZE = 129 /* holds any name that attribute_is_name accepts */
};

struct fill_mark {
    const char *start;
    const char *end;
    char name[NAME_SIZE]; /* in lower case; empty for doubled braces */
};

/* `inside` is what follows the opening braces. */
static bool read_name(enum fill_kind kind, const char *inside, struct fill_mark *found)
{
    const char *blanks = kind == FILL_TEXT ? " \t" : "";
    inside += strspn(inside, blanks);
    size_t length = strcspn(inside, "{} \t\n");
    const char *closing = inside + length + strspn(inside + length, blanks);
    if (length >= NAME_SIZE || strncmp(closing, "}}", kind) != 0)
        return false;
    memcpy(found->name, inside, length);
    found->name[length] = '\0';
    found->end = closing + kind;
    return attribute_is_name(text_lower(found->name));
}

static bool find_next(enum fill_kind kind, const char *text, struct fill_mark *found)
{
    for (; (text = strchr(text, '{')); text++) {
        found->start = text;
        if (strncmp(text, "{{{{", 2 * (size_t)kind) == 0) {
            found->name[0] = '\0';
            found->end = text + 2 * (size_t)kind;
            return true;
        }
        if (strncmp(text, "{{", kind) == 0 && read_name(kind, text + kind, found))
            return true;
    }
    return false;
}

static const char *value_of(const struct node *node, const char *name)
{
    return strcmp(name, "node") == 0 ? node->name : node_attribute(node, name);
}

bool fill_find(enum fill_kind kind, const char *text, const char *origin, struct table *names)
{
    struct fill_mark found = {.end = text};
    bool has_any = false;
    for (; find_next(kind, found.end, &found); has_any = true)
        if (*found.name && !table_get(names, found.name, strlen(found.name)))
            *table_slot(names, found.name, strlen(found.name)) = (void *)origin;
    return has_any;
}

/* Dots alone, or nothing, could make `..` or a leading slash with what stands beside them. */
static bool stays_in_directory(const char *value)
{
    return !strchr(value, '/') && value[strspn(value, ".")];
}

static bool refuse(enum fill_kind kind, const char *name, bool is_missing, struct node_group *nodes,
                   struct error *err)
{
    char *folded = node_group_take(nodes);
    if (!is_missing)
        error_set(err,
                  "{%s} is empty, all dots or has a slash on %.300s, so the path could lead to "
                  "another directory",
                  name, folded);
    else if (attribute_is_secret(name))
        error_set(err, "the attribute %s is a secret by its name, and never leaves the inventory",
                  name);
    else
        error_set(err,
                  "no attribute %s on %.300s; leave those nodes out, or write %.*s for %.*s if it "
                  "is no placeholder",
                  name, folded, 2 * (int)kind, "{{{{", (int)kind, "{{");
    free(folded);
    return false;
}

static bool check_name(enum fill_kind kind, const char *name, const struct targets *targets,
                       const bool *wanted, struct error *err)
{
    struct node_group lacking = {0};
    struct node_group unsafe = {0};
    for (size_t rank = 0; rank < targets->count; rank++) {
        const char *value = value_of(&targets->nodes[rank], name);
        if ((!wanted || wanted[rank]) &&
            (!value || (kind == FILL_PATH && !stays_in_directory(value))))
            node_group_add(value ? &unsafe : &lacking, targets->nodes[rank].name);
    }
    bool is_safe = !unsafe.count || refuse(kind, name, false, &unsafe, err);
    return (!lacking.count || refuse(kind, name, true, &lacking, err)) && is_safe;
}

bool fill_check(enum fill_kind kind, const struct table *names, const struct targets *targets,
                const bool *wanted, struct error *err)
{
    for (size_t i = 0; i < table_count(names); i++)
        if (!check_name(kind, table_key_at(names, i), targets, wanted, err))
            return error_wrap(err, "%.300s", (const char *)table_value_at(names, i));
    return true;
}

void fill_add(struct buffer *out, enum fill_kind kind, const char *text, const struct node *node)
{
    for (struct fill_mark found; find_next(kind, text, &found); text = found.end) {
        buffer_add(out, text, (size_t)(found.start - text) + (*found.name ? 0 : kind));
        if (*found.name)
            buffer_add_text(out, value_of(node, found.name));
    }
    buffer_add_text(out, text);
}

#include "clusrun/compat/pdsh_genders.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/attribute.h"
#include "hostlists/query.h"
#include "hostlists/readers/genders.h"
#include "hostlists/readers/reader.h"

#include <stdlib.h>

struct pdsh_genders {
    struct nodeset *nodes;
    struct table *holders;    /* a node set for each ATTRIBUTE and ATTRIBUTE=VALUE */
    struct table *alternates; /* a string for each node that has an `altname` */
    struct table *canonicals; /* the reverse of that */
    struct table *any_case;   /* both of those, with their keys in lower case */
    struct table *rcmds;      /* a string for each node that has a `pdsh_rcmd_type` */
};

static void add_holder(struct pdsh_genders *genders, const char *key, const char *node)
{
    void **holders = table_slot(genders->holders, key, strlen(key));
    if (!*holders)
        *holders = nodeset_new();
    nodeset_add(*holders, node);
}

static const char *look_up(const struct table *table, const char *key)
{
    return table_get(table, key, strlen(key));
}

static bool put_once(struct table *table, const char *key, const char *text, struct error *err)
{
    const char *first = table_keep_first(table, key, text);
    return strcmp(first, text) == 0 ||
           error_set(err, "%s is given both %s and %s", key, first, text);
}

/* Where two names differ only in letter case, the first stays. */
static void put_in_any_case(struct pdsh_genders *genders, const char *name, const char *other)
{
    char *lower = text_lower(alloc_text(name));
    table_keep_first(genders->any_case, lower, other);
    free(lower);
}

static bool add_alternate(struct pdsh_genders *genders, const char *node, const char *alternate,
                          struct error *err)
{
    put_in_any_case(genders, node, alternate);
    put_in_any_case(genders, alternate, node);
    return put_once(genders->alternates, node, alternate, err) &&
           put_once(genders->canonicals, alternate, node, err);
}

static bool add_attribute(struct pdsh_genders *genders, const char *node, const char *name,
                          const char *written_value, struct error *err)
{
    add_holder(genders, name, node);
    if (!written_value)
        return true;
    char *value = attribute_expand(written_value, node);
    char *pair = alloc_format("%s=%s", name, value);
    add_holder(genders, pair, node);
    bool ok = true;
    if (strcmp(name, "altname") == 0)
        ok = add_alternate(genders, node, value, err);
    else if (strcmp(name, "pdsh_rcmd_type") == 0)
        ok = put_once(genders->rcmds, node, value, err);
    free(pair);
    free(value);
    return ok;
}

static bool take(void *context, const struct nodeset *nodes, const char *name, const char *value,
                 struct error *err)
{
    struct pdsh_genders *genders = context;
    if (!name)
        nodeset_unite(genders->nodes, nodes);
    bool ok = true;
    char node[NODE_NAME_SIZE];
    for (size_t i = 0; ok && name && i < nodeset_count(nodes); i++)
        ok = add_attribute(genders, nodeset_name(nodes, i, node), name, value, err);
    return ok;
}

static char *find_file(const struct pdsh_genders_flags *flags)
{
    const char *name =
        flags->file ? flags->file : text_from_environment("PDSH_GENDERS_FILE", "genders");
    if (*name == '/' || *name == '.')
        return alloc_text(name);
    return alloc_format("%s/%s", text_from_environment("PDSH_GENDERS_DIR", "/etc"), name);
}

static struct pdsh_genders *new_genders(void)
{
    struct pdsh_genders *genders = alloc_zeroed(1, sizeof *genders);
    *genders = (struct pdsh_genders){nodeset_new(), table_new(), table_new(),
                                     table_new(),   table_new(), table_new()};
    return genders;
}

struct pdsh_genders *pdsh_genders_load(const struct pdsh_genders_flags *flags, bool is_needed,
                                       struct error *err)
{
    struct pdsh_genders *genders = new_genders();
    char *path = find_file(flags);
    struct lines *lines = lines_open(path, READER_FILE_LIMIT, err);
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));)
        ok = genders_parse_line(text_unpaste(line), take, genders, err) || lines_blame(lines, err);
    if (!ok && lines && !is_needed)
        notice("warning: going on without genders: %s", err->text);
    lines_free(lines);
    free(path);
    if (ok)
        return genders;
    pdsh_genders_free(genders);
    return !is_needed && error_dismiss(err) ? new_genders() : NULL;
}

void pdsh_genders_free(struct pdsh_genders *genders)
{
    if (!genders)
        return;
    nodeset_free(genders->nodes);
    table_free(genders->holders, nodeset_free_value);
    table_free(genders->alternates, free);
    table_free(genders->canonicals, free);
    table_free(genders->any_case, free);
    table_free(genders->rcmds, free);
    free(genders);
}

const struct nodeset *pdsh_genders_nodes(const struct pdsh_genders *genders)
{
    return genders->nodes;
}

static bool add_holders(void *context, const char *key, struct nodeset *out, struct error *err)
{
    const struct pdsh_genders *genders = context;
    const struct nodeset *holders = table_get(genders->holders, key, strlen(key));
    (void)err;
    if (holders)
        nodeset_unite(out, holders);
    return true;
}

static bool add_all(void *context, const char *pattern, struct nodeset *out, struct error *err)
{
    (void)pattern;
    (void)err;
    nodeset_unite(out, pdsh_genders_nodes(context));
    return true;
}

bool pdsh_genders_query(const struct pdsh_genders *genders, const struct strlist *queries,
                        struct nodeset *out, struct error *err)
{
    struct pdsh_genders context = *genders;
    struct nodeset_scope scope = {.group = add_holders, .pattern = add_all, .context = &context};
    for (size_t i = 0; i < queries->count; i++) {
        struct nodeset *found = query_evaluate(queries->items[i], &scope, err);
        if (!found)
            return false;
        nodeset_unite(out, found);
        nodeset_free(found);
    }
    return true;
}

const char *pdsh_genders_other_name(const struct pdsh_genders *genders, const char *name)
{
    const char *other = look_up(
        nodeset_has(genders->nodes, name) ? genders->alternates : genders->canonicals, name);
    return other ? other : name;
}

const char *pdsh_genders_other_name_in_any_case(const struct pdsh_genders *genders,
                                                const char *name)
{
    const char *other = pdsh_genders_other_name(genders, name);
    if (other != name)
        return other;
    char *lower = text_lower(alloc_text(name));
    other = look_up(genders->any_case, lower);
    free(lower);
    return other ? other : name;
}

const char *pdsh_genders_rcmd(const struct pdsh_genders *genders, const char *name)
{
    bool is_canonical = nodeset_has(genders->nodes, name);
    return look_up(genders->rcmds, is_canonical ? name : pdsh_genders_other_name(genders, name));
}

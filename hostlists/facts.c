#include "hostlists/facts.h"

#include "common/alloc.h"
#include "common/text.h"
#include "hostlists/attribute.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ATTRIBUTES = 2000 /* of one node */
};

/* One NAME=VALUE, shared by all the nodes of its line. */
struct fact {
    struct fact *next;
    struct fact_origin origin;
    const char *name; /* shared, so equal names are equal pointers */
    bool is_first;    /* of that name, so that no node has a rival for it */
    char value[];
};

struct fact_sheet {
    size_t count;
    const struct fact *facts[];
};

struct facts {
    struct table *sheets; /* by node name */
    struct table *names;  /* of the attributes, interned */
    struct fact *owned;
};

struct facts *facts_new(void)
{
    struct facts *facts = alloc_zeroed(1, sizeof *facts);
    facts->sheets = table_new();
    facts->names = table_new();
    return facts;
}

void facts_free(struct facts *facts)
{
    if (!facts)
        return;
    while (facts->owned) {
        struct fact *fact = facts->owned;
        facts->owned = fact->next;
        free(fact);
    }
    table_free(facts->sheets, free);
    table_free(facts->names, NULL);
    free(facts);
}

static const struct fact *find(const struct fact_sheet *sheet, const char *name)
{
    for (size_t i = 0; sheet && i < sheet->count; i++)
        if (strcmp(sheet->facts[i]->name, name) == 0)
            return sheet->facts[i];
    return NULL;
}

/* Returns the sheet, which may have moved, and in *rival the node's other fact of that name. */
static struct fact_sheet *enter(struct fact_sheet *sheet, const struct fact *fact,
                                const struct fact **rival)
{
    size_t count = sheet ? sheet->count : 0;
    for (size_t i = 0; !fact->is_first && i < count; i++) {
        if (sheet->facts[i]->name != fact->name)
            continue;
        *rival = sheet->facts[i];
        if (fact->origin.sequence >= (*rival)->origin.sequence)
            sheet->facts[i] = fact;
        return sheet;
    }
    *rival = NULL;
    sheet = alloc_resize(sheet, 1, sizeof *sheet + (count + 1) * sizeof(void *));
    sheet->facts[count] = fact;
    sheet->count = count + 1;
    return sheet;
}

static bool give(struct facts *facts, const char *node_name, const struct fact *fact,
                 struct error *err)
{
    const struct fact *rival = NULL;
    void **slot = table_slot(facts->sheets, node_name, strlen(node_name));
    struct fact_sheet *sheet = enter(*slot, fact, &rival);
    *slot = sheet;
    if (sheet->count > MOST_ATTRIBUTES)
        return error_set(err, "%s has more than the limit of %d attributes", node_name,
                         MOST_ATTRIBUTES);
    if (rival && rival->origin.layer == fact->origin.layer &&
        rival->origin.part != fact->origin.part && strcmp(rival->value, fact->value) != 0)
        return error_set(err, "%s has another %s here than at %s:%u; keep one", node_name,
                         fact->name, rival->origin.path, rival->origin.line);
    return true;
}

bool facts_set(struct facts *facts, const struct nodeset *nodes, const char *name,
               const char *value, const struct fact_origin *origin, struct error *err)
{
    size_t count = nodeset_count(nodes);
    size_t size = strlen(value) + 1;
    char *lower = text_lower(alloc_text(name));
    struct fact *fact = alloc_zeroed(1, sizeof *fact + size);
    bool is_first = !facts_mention(facts, lower);
    *fact = (struct fact){facts->owned, *origin, table_intern(facts->names, lower), is_first};
    memcpy(fact->value, value, size);
    fact->origin.is_hidden |= attribute_is_secret(lower);
    facts->owned = fact;
    free(lower);

    /* One node shows most faults at their line; node_init checks each one's own value. */
    char node_name[NODE_NAME_SIZE];
    char *sample = attribute_expand(value, count ? nodeset_name(nodes, 0, node_name) : "node");
    bool ok = attribute_check(fact->name, sample, err);
    free(sample);
    for (size_t i = 0; ok && i < count; i++)
        ok = give(facts, nodeset_name(nodes, i, node_name), fact, err);
    return ok;
}

void facts_overlay(struct facts *facts, struct facts *other,
                   void (*respell)(void *context, char name[NODE_NAME_SIZE]), void *context)
{
    for (struct fact *fact = other->owned; fact; fact = fact->next) {
        fact->name = table_intern(facts->names, fact->name);
        fact->is_first = false;
    }
    for (size_t i = 0; i < table_count(other->sheets); i++) {
        char node_name[NODE_NAME_SIZE];
        memccpy(node_name, table_key_at(other->sheets, i), '\0', sizeof node_name);
        respell(context, node_name);
        const struct fact_sheet *sheet = table_value_at(other->sheets, i);
        void **slot = table_slot(facts->sheets, node_name, strlen(node_name));
        const struct fact *rival = NULL;
        for (size_t k = 0; k < sheet->count; k++)
            *slot = enter(*slot, sheet->facts[k], &rival);
    }
}

static const struct fact_sheet *own_sheet(const struct facts *facts, const char *node_name)
{
    return table_get(facts->sheets, node_name, strlen(node_name));
}

static const struct fact_sheet *host_sheet(const struct facts *facts, const char *node_name)
{
    struct target target;
    struct error ignored;
    if (!strpbrk(node_name, "@:") || !target_parse(node_name, &target, &ignored))
        return NULL;
    return own_sheet(facts, target.host);
}

char *facts_get(const struct facts *facts, const char *node_name, const char *name)
{
    const struct fact *fact = find(own_sheet(facts, node_name), name);
    if (!fact)
        fact = find(host_sheet(facts, node_name), name);
    return fact ? attribute_expand(fact->value, node_name) : NULL;
}

static bool is_shown(const struct fact *fact, const struct strlist *revealed)
{
    return !fact->origin.is_hidden ||
           (revealed && strlist_has(revealed, fact->name) && !attribute_is_secret(fact->name));
}

bool facts_make_node(const struct facts *facts, const char *node_name, const char *network,
                     const struct strlist *revealed, struct node *node, struct error *err)
{
    const struct fact_sheet *sheets[] = {own_sheet(facts, node_name), host_sheet(facts, node_name)};
    size_t room = (sheets[0] ? sheets[0]->count : 0) + (sheets[1] ? sheets[1]->count : 0);
    struct attribute *attributes = alloc_zeroed(room, sizeof *attributes);
    size_t count = 0;
    for (size_t s = 0; s < COUNT_OF(sheets); s++) {
        for (size_t i = 0; sheets[s] && i < sheets[s]->count; i++) {
            const struct fact *fact = sheets[s]->facts[i];
            if (is_shown(fact, revealed) && (s == 0 || !find(sheets[0], fact->name)))
                attributes[count++] =
                    (struct attribute){fact->name, attribute_expand(fact->value, node_name)};
        }
    }
    bool ok = node_init(node, node_name, attributes, count, network, err);
    for (size_t i = 0; i < count; i++)
        free((void *)attributes[i].value);
    free(attributes);
    return ok;
}

const struct table *facts_nodes(const struct facts *facts)
{
    return facts->sheets;
}

const struct table *facts_names(const struct facts *facts)
{
    return facts->names;
}

bool facts_mention(const struct facts *facts, const char *name)
{
    return table_get(facts->names, name, strlen(name)) != NULL;
}

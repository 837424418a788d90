#include "hostlists/exclusion.h"

#include "common/alloc.h"
#include "common/spelling.h"
#include "common/text.h"
#include "hostlists/facts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    ANY_PORT = 1 << 16,
    DEFAULT_PORT = 22,
    MOST_SUGGESTIONS_TRIED = 100000
};

struct exclusion {
    const struct inventory *inventory;
    struct nodeset *missed;
    struct nodeset **words; /* the typed ones that missed altogether */
    size_t word_count;
    size_t word_capacity;
};

struct exclusion *exclusion_new(const struct inventory *inventory)
{
    struct exclusion *exclusion = alloc_zeroed(1, sizeof *exclusion);
    exclusion->inventory = inventory;
    exclusion->missed = nodeset_new();
    return exclusion;
}

void exclusion_free(struct exclusion *exclusion)
{
    if (!exclusion)
        return;
    for (size_t i = 0; i < exclusion->word_count; i++)
        nodeset_free(exclusion->words[i]);
    free(exclusion->words);
    nodeset_free(exclusion->missed);
    free(exclusion);
}

void exclusion_note(struct exclusion *exclusion, const struct nodeset *from,
                    const struct nodeset *unwanted, bool is_typed)
{
    if (nodeset_covers(from, unwanted))
        return;
    struct nodeset *missed = nodeset_copy(unwanted);
    nodeset_subtract(missed, from);
    nodeset_unite(exclusion->missed, missed);
    if (!is_typed || nodeset_count(missed) < nodeset_count(unwanted)) {
        nodeset_free(missed);
        return;
    }
    APPEND(exclusion->words, exclusion->word_count, exclusion->word_capacity, missed);
}

/* With the user and port that attributes give it. */
static void split_node(const struct inventory *inventory, const char *name, struct target *target)
{
    target_split_lower(name, target);
    char *user = facts_get(inventory_facts(inventory), name, "user");
    char *port = facts_get(inventory_facts(inventory), name, "port");
    if (user && !*target->user && strlen(user) < sizeof target->user)
        memcpy(target->user, user, strlen(user) + 1);
    if (port && !target->port)
        target->port = (unsigned)strtoul(port, NULL, 10);
    free(user);
    free(port);
}

static char *key_of(const char *user, const char *host, unsigned port)
{
    return alloc_format("%s %s %u", user, host, port);
}

struct removal {
    const struct inventory *inventory;
    struct table *unwanted; /* both by key_of */
    struct table *matched;
};

static bool is_spared(void *context, const char *name)
{
    struct removal *removal = context;
    struct target node;
    split_node(removal->inventory, name, &node);
    bool found = false;
    for (unsigned shape = 0; shape < 4; shape++) {
        unsigned port = node.port ? node.port : DEFAULT_PORT;
        char *key = key_of(shape & 1 ? node.user : "", node.host, shape & 2 ? port : 0);
        if (table_get(removal->unwanted, key, strlen(key))) {
            table_add(removal->matched, key, strlen(key));
            found = true;
        }
        free(key);
    }
    return !found;
}

static char *key_of_name(const char *name)
{
    struct target target;
    target_split_lower(name, &target);
    return key_of(target.user, target.host, target.port);
}

static bool is_unmatched(void *context, const char *name)
{
    const struct removal *removal = context;
    char *key = key_of_name(name);
    bool has_matched = table_get(removal->matched, key, strlen(key)) != NULL;
    free(key);
    return !has_matched;
}

void exclusion_apply(struct exclusion *exclusion, struct nodeset *nodes,
                     const struct nodeset *unwanted)
{
    if (!nodeset_count(unwanted) || (nodeset_is_plain(nodes) && nodeset_is_plain(unwanted))) {
        nodeset_subtract(nodes, unwanted);
        return;
    }
    struct removal removal = {exclusion->inventory, table_new(), table_new()};
    for (size_t i = 0; i < nodeset_count(unwanted); i++) {
        char name[NODE_NAME_SIZE];
        char *key = key_of_name(nodeset_name(unwanted, i, name));
        table_add(removal.unwanted, key, strlen(key));
        free(key);
    }
    nodeset_filter(nodes, is_spared, &removal);
    nodeset_filter(exclusion->missed, is_unmatched, &removal);
    table_free(removal.unwanted, NULL);
    table_free(removal.matched, NULL);
}

/* What is left of a host's name without its domain and its padding. */
static char *likeness_of(const char *host, unsigned port)
{
    char plain[NODE_NAME_SIZE];
    size_t length = 0;
    bool is_address = strchr(host, ':') || !host[strspn(host, "0123456789.")];
    for (const char *at = host; *at && (is_address || *at != '.'); at++) {
        bool starts_number = !length || !isdigit((unsigned char)plain[length - 1]);
        if (!(starts_number && at[0] == '0' && isdigit((unsigned char)at[1])))
            plain[length++] = *at;
    }
    plain[length] = '\0';
    return key_of("", text_lower(plain), port);
}

static bool is_known(const struct inventory *inventory, const char *name)
{
    return nodeset_has(inventory_nodes(inventory), name);
}

/* Each missed name is filed under its own port and under any. An unknown name has first claim. */
static struct table *index_missed(const struct exclusion *exclusion)
{
    struct table *index = table_new();
    for (size_t i = 0; i < nodeset_count(exclusion->missed); i++) {
        char name[NODE_NAME_SIZE];
        struct target target;
        target_split_lower(nodeset_name(exclusion->missed, i, name), &target);
        const unsigned ports[] = {target.port, ANY_PORT};
        for (size_t k = 0; k < COUNT_OF(ports); k++) {
            char *key = likeness_of(target.host, ports[k]);
            void **slot = table_slot(index, key, strlen(key));
            if (!*slot || is_known(exclusion->inventory, *slot)) {
                free(*slot);
                *slot = alloc_text(name);
            }
            free(key);
        }
    }
    return index;
}

/* Two ports of one host are two nodes. */
static const char *find_alike(const struct table *index, const char *host, unsigned port)
{
    const unsigned ports[] = {port ? port : ANY_PORT, 0};
    const char *missed = NULL;
    for (size_t k = 0; !missed && k < COUNT_OF(ports); k++) {
        char *key = likeness_of(host, ports[k]);
        missed = table_get(index, key, strlen(key));
        free(key);
    }
    return missed;
}

static bool check_node(const struct inventory *inventory, const struct table *index,
                       const char *name, struct error *err)
{
    struct target node;
    split_node(inventory, name, &node);
    const char *missed = find_alike(index, node.host, node.port);
    char *address = missed ? NULL : facts_get(inventory_facts(inventory), name, "addr");
    if (address && strlen(address) < NODE_NAME_SIZE)
        missed = find_alike(index, address, node.port);
    free(address);
    /* An inventory that lists both, such as k7 and k07, has said that they are two nodes. */
    if (!missed || (is_known(inventory, missed) && is_known(inventory, name)))
        return true;
    return error_set(err,
                     "'%s' is to be left out but matches no node, while '%s' is selected; "
                     "spell it that way, or drop it if another node is meant",
                     missed, name);
}

bool exclusion_check_near(const struct exclusion *exclusion, const struct nodeset *left,
                          struct error *err)
{
    if (!nodeset_count(exclusion->missed))
        return true;
    struct table *index = index_missed(exclusion);
    char name[NODE_NAME_SIZE];
    bool ok = true;
    for (size_t i = 0; ok && i < nodeset_count(left); i++)
        ok = check_node(exclusion->inventory, index, nodeset_name(left, i, name), err);
    table_free(index, free);
    return ok;
}

static bool is_stranger(const struct exclusion *exclusion, const struct nodeset *word)
{
    for (size_t i = 0; i < nodeset_count(word); i++) {
        char name[NODE_NAME_SIZE];
        struct target target;
        target_split_lower(nodeset_name(word, i, name), &target);
        if (!nodeset_has(exclusion->missed, name) || inventory_spell(exclusion->inventory, name) ||
            inventory_spell(exclusion->inventory, target.host))
            return false;
    }
    return true;
}

static bool refuse_stranger(const struct nodeset *word, const struct nodeset *left,
                            struct error *err)
{
    char typed[NODE_NAME_SIZE];
    char nearest[NODE_NAME_SIZE] = "";
    struct spelling spelling = {.typed = nodeset_name(word, 0, typed)};
    for (size_t i = 0; i < nodeset_count(left) && i < MOST_SUGGESTIONS_TRIED; i++) {
        char name[NODE_NAME_SIZE];
        spelling_offer(&spelling, nodeset_name(left, i, name));
        if (spelling.nearest == name)
            spelling.nearest = memcpy(nearest, name, strlen(name) + 1);
    }
    char *folded = nodeset_fold(word);
    error_set(err,
              "'%.200s' is to be left out but is neither selected nor in the inventory; %s%s%s",
              folded, *nearest ? "did you mean '" : "mend the name or drop it", nearest,
              *nearest ? "'?" : "");
    free(folded);
    return false;
}

bool exclusion_check_known(const struct exclusion *exclusion, const struct nodeset *left,
                           struct error *err)
{
    for (size_t i = 0; i < exclusion->word_count; i++)
        if (is_stranger(exclusion, exclusion->words[i]))
            return refuse_stranger(exclusion->words[i], left, err);
    return true;
}

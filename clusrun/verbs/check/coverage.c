#include "clusrun/verbs/check/coverage.h"

#include "clusrun/run/select.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/inventory.h"

#include <stdlib.h>
#include <string.h>

struct coverage {
    const struct suite *suite;
    const struct node *nodes;
    size_t size;   /* the number of nodes */
    size_t width;  /* the number of checks */
    bool *applies; /* by rank, then check */
};

/* `names` has lower-case keys, since host names are the same in any letter case. */
static bool is_among(const struct table *names, const char *name)
{
    char *key = text_lower(alloc_text(name));
    bool found = table_get(names, key, strlen(key)) != NULL;
    free(key);
    return found;
}

/* A group without its @ would match no node, and the check would silently never run. */
static bool check_no_bare_group(const struct selection *selection, const char *text,
                                struct error *err)
{
    struct strlist words = {0};
    bool ok = true;
    strlist_split(&words, text, ", !&^");
    for (size_t i = 0; ok && i < words.count; i++)
        if (inventory_has_group(selection_inventory(selection), words.items[i]) &&
            !selection_knows(selection, words.items[i]))
            ok = error_set(err, "'%s' is a group, not a node; write \"@%s\"", words.items[i],
                           words.items[i]);
    strlist_free(&words);
    return ok;
}

static bool apply_to_set(struct coverage *coverage, size_t index, const struct yaml_item *item,
                         struct selection *selection, struct error *err)
{
    struct nodeset *set = check_no_bare_group(selection, item->text, err)
                              ? selection_parse(selection, item->text, err)
                              : NULL;
    if (!set) {
        error_wrap(err, "nodes");
        return yaml_item_blame(item, err);
    }
    struct table *names = table_new();
    for (size_t i = 0; i < nodeset_count(set); i++) {
        char name[NODE_NAME_SIZE];
        nodeset_name(set, i, name);
        *table_slot(names, text_lower(name), strlen(name)) = coverage;
    }
    /* By its host too, or `-w root@gpu01` would escape the checks for gpu01. */
    for (size_t rank = 0; rank < coverage->size; rank++)
        if (is_among(names, coverage->nodes[rank].name) ||
            is_among(names, coverage->nodes[rank].host))
            coverage->applies[rank * coverage->width + index] = true;
    table_free(names, NULL);
    nodeset_free(set);
    return true;
}

static bool apply(struct coverage *coverage, size_t index, struct selection *selection,
                  struct error *err)
{
    const struct yaml_item *nodes = suite_check(coverage->suite, index)->nodes;
    for (size_t rank = 0; !nodes && rank < coverage->size; rank++)
        coverage->applies[rank * coverage->width + index] = true;
    if (nodes && nodes->kind == YAML_TEXT)
        return apply_to_set(coverage, index, nodes, selection, err);
    for (size_t i = 0; nodes && i < nodes->count; i++)
        if (!apply_to_set(coverage, index, nodes->items[i], selection, err))
            return false;
    return true;
}

struct coverage *coverage_new(const struct suite *suite, const struct node *nodes, size_t count,
                              struct selection *selection, struct error *err)
{
    struct coverage *coverage = alloc_zeroed(1, sizeof *coverage);
    *coverage = (struct coverage){
        .suite = suite, .nodes = nodes, .size = count, .width = suite_count(suite)};
    coverage->applies = alloc_zeroed(count * coverage->width, sizeof *coverage->applies);
    for (size_t index = 0; index < coverage->width; index++) {
        if (!apply(coverage, index, selection, err)) {
            coverage_free(coverage);
            return NULL;
        }
    }
    return coverage;
}

static struct selection *select_again(const struct manifest *manifest,
                                      const struct invocation *call, struct error *err)
{
    /* The run's own selection has given the notices on keys, passwords and jump hosts. */
    struct selection_request again = {.has_key = true, .has_password = true, .has_jump = true};
    again.outputs = select_outputs(call);
    strlist_add_all(&again.inventories, options_list(call->options, OPTION_INVENTORY));
    struct buffer names = {0};
    for (size_t rank = 0; rank < manifest->node_count; rank++)
        buffer_format(&names, "%s%s", rank ? "," : "", manifest->nodes[rank].name);
    selection_request_add(&again, SELECT_NODES, buffer_text(&names));
    struct selection *selection = selection_resolve(&again, err);
    selection_request_free(&again);
    buffer_free(&names);
    return selection;
}

struct coverage *coverage_of_run(const struct suite *suite, const struct manifest *manifest,
                                 const struct invocation *call, struct error *err)
{
    bool names_nodes = false;
    for (size_t i = 0; i < suite_count(suite); i++)
        names_nodes |= suite_check(suite, i)->nodes != NULL;
    struct selection *selection = names_nodes ? select_again(manifest, call, err) : NULL;
    if (names_nodes && !selection) {
        error_wrap(err, "for the checks' 'nodes'");
        return NULL;
    }
    struct coverage *coverage =
        coverage_new(suite, manifest->nodes, manifest->node_count, selection, err);
    selection_free(selection);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    if (!coverage)
        return;
    free(coverage->applies);
    free(coverage);
}

const struct suite *coverage_suite(const struct coverage *coverage)
{
    return coverage->suite;
}

bool coverage_has(const struct coverage *coverage, size_t rank, size_t index)
{
    return coverage->applies[rank * coverage->width + index];
}

bool coverage_is_empty(const struct coverage *coverage)
{
    return !memchr(coverage->applies, true, coverage->size * coverage->width);
}

#include "clusrun/verbs/shell/nodes.h"

#include "clusrun/run/select.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"
#include "common/visible.h"
#include "hostlists/exclusion.h"

#include <stdlib.h>
#include <string.h>

#define LAST_GROUP "last:"
#define RUN_GROUP "run:"

enum {
    LONGEST_LABEL = 40
};

struct shell_nodes {
    const struct invocation *call;
    struct selection *selection;
    const struct shell_last *last;
    struct nodeset *names;
    char *folded;
    struct node *array;    /* what the run has; NULL while that is the selection's own */
    struct nodeset *typed; /* while a set is read: the names that are spelled out in it */
};

struct shell_nodes *shell_nodes_new(const struct invocation *call, struct selection *selection,
                                    const struct shell_last *last)
{
    struct shell_nodes *nodes = alloc_zeroed(1, sizeof *nodes);
    *nodes = (struct shell_nodes){.call = call, .selection = selection, .last = last};
    nodes->names = shell_nodes_all(nodes);
    nodes->folded = nodeset_fold(nodes->names);
    return nodes;
}

void shell_nodes_free(struct shell_nodes *nodes)
{
    nodeset_free(nodes->names);
    free(nodes->folded);
    free(nodes->array);
    free(nodes);
}

size_t shell_nodes_count(const struct shell_nodes *nodes)
{
    return nodeset_count(nodes->names);
}

const struct node *shell_nodes_array(const struct shell_nodes *nodes)
{
    return nodes->array ? nodes->array : selection_nodes(nodes->selection);
}

void shell_nodes_add_label(struct buffer *out, const struct shell_nodes *nodes)
{
    if (*nodes->folded && strlen(nodes->folded) <= LONGEST_LABEL)
        visible_text(out, nodes->folded);
    else
        buffer_format(out, "%zu nodes", shell_nodes_count(nodes));
}

void shell_nodes_announce(const struct shell_nodes *nodes)
{
    notice("%zu of %zu nodes%s%s", shell_nodes_count(nodes), selection_count(nodes->selection),
           *nodes->folded ? ": " : "", nodes->folded);
}

static bool add_of_last(const struct shell_last *last, const char *which, struct nodeset *out,
                        struct error *err)
{
    struct strlist names = {0};
    bool ok = shell_last_add_nodes(last, which, &names, err) ||
              error_wrap(err, "@" LAST_GROUP "%.200s", which);
    for (size_t i = 0; ok && i < names.count; i++)
        nodeset_add(out, names.items[i]);
    strlist_free(&names);
    return ok;
}

/* Frees `found`. NULL is a failure. */
static bool add_found(struct nodeset *out, struct nodeset *found)
{
    if (!found)
        return false;
    nodeset_unite(out, found);
    nodeset_free(found);
    return true;
}

/* The inventory is the one that was read at the start. */
static bool add_of_group(const struct shell_nodes *nodes, const char *name, bool is_of_run,
                         struct nodeset *out, struct error *err)
{
    struct strlist sets = {0};
    strlist_adopt(&sets, alloc_format("@%s", name));
    struct nodeset *found = is_of_run
                                ? select_names(nodes->call, NULL, &sets, &(struct strlist){0}, err)
                                : selection_parse(nodes->selection, sets.items[0], err);
    strlist_free(&sets);
    return add_found(out, found);
}

static bool find_group(void *self, const char *name, struct nodeset *out, struct error *err)
{
    const struct shell_nodes *nodes = self;
    char *lower = text_lower(alloc_text(name));
    bool is_last = text_starts_with(lower, LAST_GROUP);
    bool ok =
        is_last && shell_last_exists(nodes->last)
            ? add_of_last(nodes->last, lower + strlen(LAST_GROUP), out, err)
            : add_of_group(nodes, name, is_last || text_starts_with(lower, RUN_GROUP), out, err);
    free(lower);
    return ok;
}

static bool find_matches(void *self, const char *pattern, struct nodeset *out, struct error *err)
{
    const struct shell_nodes *nodes = self;
    return add_found(out, selection_parse(nodes->selection, pattern, err));
}

static void note_typed(void *self, const struct nodeset *left, char operation,
                       const struct nodeset *operand)
{
    struct shell_nodes *nodes = self;
    (void)left;
    (void)operation;
    nodeset_unite(nodes->typed, operand);
}

/* A name that is mistyped in an exclusion would leave its node in. */
static bool check_typed(struct shell_nodes *nodes, struct error *err)
{
    nodeset_subtract(nodes->typed, selection_names(nodes->selection));
    if (!nodeset_count(nodes->typed))
        return true;
    char *folded = nodeset_fold(nodes->typed);
    error_set(err, "the shell did not begin with %.200s", folded);
    free(folded);
    return false;
}

struct nodeset *shell_nodes_all(const struct shell_nodes *nodes)
{
    return nodeset_copy(selection_names(nodes->selection));
}

/* Groups and patterns may give nodes that the shell does not have. */
static struct nodeset *parse_set(struct shell_nodes *nodes, const char *text, struct error *err)
{
    const struct nodeset_scope scope = {find_group, find_matches, note_typed, nodes};
    nodes->typed = nodeset_new();
    struct nodeset *named = nodeset_parse(text, &scope, err);
    if (named && !check_typed(nodes, err)) {
        nodeset_free(named);
        named = NULL;
    }
    nodeset_free(nodes->typed);
    nodes->typed = NULL;
    return named;
}

struct nodeset *shell_nodes_only(struct shell_nodes *nodes, const char *text, struct error *err)
{
    struct nodeset *named = parse_set(nodes, text, err);
    struct nodeset *chosen = named ? shell_nodes_all(nodes) : NULL;
    if (chosen)
        nodeset_intersect(chosen, named);
    nodeset_free(named);
    return chosen;
}

/* As with -x, a group that holds `n1` takes `ops@n1` away too. */
struct nodeset *shell_nodes_without(struct shell_nodes *nodes, const char *text, struct error *err)
{
    struct nodeset *named = parse_set(nodes, text, err);
    if (!named)
        return NULL;
    struct nodeset *chosen = shell_nodes_all(nodes);
    struct exclusion *exclusion = exclusion_new(selection_inventory(nodes->selection));
    exclusion_note(exclusion, chosen, named, false);
    exclusion_apply(exclusion, chosen, named);
    nodeset_intersect(chosen, nodes->names);
    if (!exclusion_check_near(exclusion, chosen, err)) {
        nodeset_free(chosen);
        chosen = NULL;
    }
    exclusion_free(exclusion);
    nodeset_free(named);
    return chosen;
}

bool shell_nodes_take(struct shell_nodes *nodes, struct nodeset *chosen, struct run *run,
                      struct error *err)
{
    size_t count = nodeset_count(chosen);
    bool is_same = count == shell_nodes_count(nodes) && nodeset_covers(chosen, nodes->names);
    nodeset_free(nodes->names);
    nodes->names = chosen;
    alloc_replace(&nodes->folded, nodeset_fold(chosen));
    if (is_same || !count)
        return true;

    const struct node *all = selection_nodes(nodes->selection);
    struct node *before = nodes->array;
    size_t taken = 0;
    nodes->array = alloc_zeroed(count, sizeof *nodes->array);
    for (size_t rank = 0; rank < selection_count(nodes->selection); rank++)
        if (nodeset_has(chosen, all[rank].name))
            nodes->array[taken++] = all[rank];
    MUST(taken != count);
    bool ok = run_retarget(run, nodes->array, count, err);
    free(before);
    return ok;
}

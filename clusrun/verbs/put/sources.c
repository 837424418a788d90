#include "clusrun/verbs/put/sources.h"

#include "clusrun/model/grouping.h"
#include "clusrun/run/copy.h"
#include "clusrun/verbs/put/contents.h"
#include "clusrun/verbs/put/fill.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

struct source_lister {
    struct put_plan *plan;
    const struct action_request *request;
    const struct strlist *paths; /* the sources, and then the target */
    mode_t mode;
    struct table *names; /* of the placeholders in the files' text */
    struct buffer digests;
};

/* `node` is NULL to take the path as it is. To free(). */
static char *fill_path(const char *path, const struct node *node)
{
    if (!node)
        return alloc_text(path);
    struct buffer filled = {0};
    fill_add(&filled, FILL_PATH, path, node);
    char *result =
        alloc_format("%s%s", *filled.data == '~' && *path != '~' ? "./" : "", filled.data);
    buffer_free(&filled);
    return result;
}

static struct strlist sources_of(const struct source_lister *lister, const struct node *node)
{
    struct strlist sources = {0};
    for (size_t i = 0; i + 1 < lister->paths->count; i++) {
        char *path = fill_path(lister->paths->items[i], node);
        strlist_adopt(&sources, copy_local_path(lister->request->cwd, path));
        free(path);
    }
    return sources;
}

static bool list(struct source_lister *lister, struct tree *tree, const struct strlist *sources,
                 struct error *err)
{
    const struct put_plan *plan = lister->plan;
    if (!tree_list(tree, sources, err) ||
        !contents_read(plan->contents, tree, &plan->settings, lister->names, err))
        return false;
    struct digest digest;
    tree_fingerprint(tree, &digest);
    buffer_add_text(&lister->digests, digest.text);
    for (size_t i = 0; plan->settings.has_mode && i < tree->count; i++)
        if (S_ISREG(tree->entries[i].mode))
            tree->entries[i].mode = S_IFREG | lister->mode;
    return true;
}

/* `err` is set only where a faulty tree is first tried. */
static const struct tree *tree_of(struct source_lister *lister, const struct node *node,
                                  struct error *err)
{
    struct table *trees = lister->plan->trees;
    struct strlist sources = sources_of(lister, node);
    struct buffer key = {0};
    for (size_t i = 0; i < sources.count; i++)
        buffer_add(&key, sources.items[i], strlen(sources.items[i]) + 1);
    size_t known = table_count(trees);
    struct tree *tree = table_ensure(trees, key.data, key.size, sizeof *tree);
    if (table_count(trees) > known && !list(lister, tree, &sources, err))
        tree->is_faulty = true;
    buffer_free(&key);
    strlist_free(&sources);
    return tree;
}

static bool check_paths(const struct source_lister *lister, struct error *err)
{
    struct table *names = table_new();
    bool has_any = false;
    for (size_t i = 0; i < lister->paths->count; i++)
        has_any |= fill_find(FILL_PATH, lister->paths->items[i], lister->paths->items[i], names);
    bool ok = has_any ? fill_check(FILL_PATH, names, lister->request->targets, NULL, err)
                      : error_set(err, "--fill: no path has {node} or {ATTR}");
    table_free(names, NULL);
    return ok;
}

/* All nodes count, also in a resumed run, or its digest could not be that of the first try. */
static bool list_by_node(struct source_lister *lister, struct error *err)
{
    struct put_plan *plan = lister->plan;
    const struct targets *targets = lister->request->targets;
    struct node_group faulty = {0};
    plan->trees = table_new();
    plan->filled = alloc_zeroed(targets->count, sizeof *plan->filled);
    plan->filled_count = targets->count;
    for (size_t rank = 0; rank < targets->count; rank++) {
        const struct node *node = &targets->nodes[rank];
        struct error later;
        plan->filled[rank].tree = tree_of(lister, node, faulty.count ? &later : err);
        plan->filled[rank].target = fill_path(plan->target, node);
        if (plan->filled[rank].tree->is_faulty)
            node_group_add(&faulty, node->name);
    }
    if (!faulty.count)
        return true;
    char *folded = node_group_take(&faulty);
    error_wrap(err, "no usable source for %.300s", folded);
    free(folded);
    return false;
}

static bool list_once(struct source_lister *lister, struct error *err)
{
    struct strlist sources = sources_of(lister, NULL);
    bool ok = list(lister, &lister->plan->tree, &sources, err);
    strlist_free(&sources);
    return ok;
}

/* The placeholders of one node's files need not be attributes of another node. */
static bool check_placeholders(const struct source_lister *lister, struct error *err)
{
    const struct put_plan *plan = lister->plan;
    const struct action_request *request = lister->request;
    if (fill_check(FILL_TEXT, lister->names, request->targets, request->wanted, err))
        return true;
    if (!plan->filled)
        return false;
    bool ok = error_dismiss(err);
    bool *wanted = alloc_zeroed(plan->filled_count, sizeof *wanted);
    for (size_t i = 0; ok && i < table_count(plan->trees); i++) {
        const struct tree *tree = table_value_at(plan->trees, i);
        struct table *names = table_new();
        for (size_t index = 0; index < tree->count; index++)
            if (tree->entries[index].template)
                fill_find(FILL_TEXT, tree->entries[index].template, tree->entries[index].path,
                          names);
        for (size_t rank = 0; rank < plan->filled_count; rank++)
            wanted[rank] = request->wanted[rank] && plan->filled[rank].tree == tree;
        ok = fill_check(FILL_TEXT, names, request->targets, wanted, err);
        table_free(names, NULL);
    }
    free(wanted);
    return ok;
}

bool put_list_sources(struct put_plan *plan, const struct action_request *request, mode_t mode,
                      struct digest *digest, struct error *err)
{
    const struct strlist *paths = &request->manifest->arguments;
    struct source_lister lister = {plan, request, paths, mode, table_new(), {0}};
    plan->contents = table_new();
    plan->target = alloc_text(paths->items[paths->count - 1]);
    plan->has_one_source = paths->count == 2;
    bool ok = options_has(request->options, OPTION_FILL)
                  ? check_paths(&lister, err) && list_by_node(&lister, err)
                  : list_once(&lister, err);
    ok = ok && check_placeholders(&lister, err);
    if (lister.digests.size == DIGEST_LENGTH)
        memcpy(digest->text, lister.digests.data, sizeof digest->text);
    else
        digest_bytes(buffer_text(&lister.digests), lister.digests.size, digest);
    table_free(lister.names, NULL);
    buffer_free(&lister.digests);
    return ok;
}

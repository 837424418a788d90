#include "clusrun/verbs/resume/narrowing.h"

#include "clusrun/run/select.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

static bool add_nothing(void *context, const char *name, struct nodeset *out, struct error *err)
{
    (void)context;
    (void)name;
    (void)out;
    (void)err;
    return true;
}

/* A group or a pattern may have other nodes too, but a name that is spelled out is a mistake. */
static bool check_spelled_out(const char *text, const struct nodeset *strangers, const char *run_id,
                              struct error *err)
{
    struct nodeset_scope scope = {.group = add_nothing, .pattern = add_nothing};
    struct nodeset *names = nodeset_parse(text, &scope, err);
    if (!names)
        return false;
    nodeset_intersect(names, strangers);
    char *folded = nodeset_fold(names);
    bool ok = !*folded || error_set(err,
                                    "-w names %.300s, which run %s does not have; nothing was "
                                    "run",
                                    folded, run_id);
    free(folded);
    nodeset_free(names);
    return ok;
}

static bool keep_chosen(const struct invocation *call, const struct manifest *manifest,
                        struct nodeset *nodes, struct error *err)
{
    const struct strlist *sets = options_list(call->options, OPTION_RESUME_NODES);
    if (!sets->count)
        return true;
    struct nodeset *chosen = select_names(call, manifest, sets, &(struct strlist){0}, err);
    if (!chosen)
        return false;
    struct nodeset *strangers = nodeset_copy(chosen);
    nodeset_subtract(strangers, nodes);
    nodeset_intersect(nodes, chosen);
    bool ok = true;
    for (size_t i = 0; ok && i < sets->count; i++)
        ok = strcmp(sets->items[i], "-") == 0 ||
             check_spelled_out(sets->items[i], strangers, manifest->run_id, err);
    nodeset_free(strangers);
    nodeset_free(chosen);
    return ok;
}

static bool drop_excluded(const struct invocation *call, const struct manifest *manifest,
                          const struct nodeset *all, struct nodeset *nodes, struct error *err)
{
    const struct strlist *excludes = options_list(call->options, OPTION_RESUME_EXCLUDE);
    if (!excludes->count)
        return true;
    struct strlist sets = {0};
    strlist_adopt(&sets, nodeset_fold(all));
    struct nodeset *left = select_names(call, manifest, &sets, excludes, err);
    strlist_free(&sets);
    if (!left)
        return false;
    nodeset_intersect(nodes, left);
    nodeset_free(left);
    return true;
}

bool *narrowing_allowed(const struct invocation *call, const struct manifest *manifest,
                        struct error *err)
{
    const struct allocation *held = &manifest->held;
    struct nodeset *all = nodeset_new();
    for (size_t rank = 0; rank < manifest->node_count; rank++)
        nodeset_add(all, manifest->nodes[rank].name);
    for (size_t i = 0; i < held->count; i++)
        nodeset_add(all, held->shares[i].node.name);

    struct nodeset *nodes = nodeset_copy(all);
    bool ok = keep_chosen(call, manifest, nodes, err) &&
              drop_excluded(call, manifest, all, nodes, err) &&
              (!held->count || nodeset_covers(nodes, all) ||
               error_set(err, "a job needs all the nodes that it holds; to leave some out, start "
                              "it anew with 'clusrun job'"));
    bool *allowed = ok ? alloc_zeroed(manifest->node_count, sizeof *allowed) : NULL;
    for (size_t rank = 0; ok && rank < manifest->node_count; rank++)
        allowed[rank] = nodeset_has(nodes, manifest->nodes[rank].name);
    nodeset_free(nodes);
    nodeset_free(all);
    return allowed;
}

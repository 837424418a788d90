#include "clusrun/config/template.h"

#include "clusrun/cli/values.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <inttypes.h>
#include <stdlib.h>

#define NO_BOUND UINT64_MAX

/* The options that can be limited, and the value that each has when it is not given. */
static const struct {
    enum option_id id;
    uint64_t otherwise;
} limitable[] = {
    {OPTION_TIMEOUT, NO_BOUND},      {OPTION_FANOUT, DEFAULT_FANOUT},
    {OPTION_THREADS, NO_BOUND},      {OPTION_CONNECT_TIMEOUT, 15000},
    {OPTION_CONNECT_RETRIES, 0},     {OPTION_CANARY, 0},
    {OPTION_BATCH, NO_BOUND},        {OPTION_PAUSE, 0},
    {OPTION_MAX_FAILURES, NO_BOUND}, {OPTION_VERIFY_TIMEOUT, 600000},
};

bool template_can_limit(enum option_id id)
{
    for (size_t i = 0; i < COUNT_OF(limitable); i++)
        if (limitable[i].id == id)
            return true;
    return false;
}

static uint64_t magnitude(enum option_id id, const char *value, size_t node_count)
{
    const struct option_spec *spec = option_spec(id);
    if (spec->kind == VALUE_AMOUNT) {
        size_t nodes = amount_count(value_amount(spec, value), node_count);
        return nodes < spec->least ? spec->least : nodes;
    }
    uint64_t number = value_number(spec, value);
    return id == OPTION_TIMEOUT && number == 0 ? NO_BOUND : number;
}

/* Holds the option `id` to the template's limit on `limited`, which is usually the same option. */
static bool hold_to(const struct profile *template, enum option_id limited, struct options *options,
                    enum option_id id, uint64_t otherwise, size_t node_count, struct error *err)
{
    const char *name = option_spec(id)->name;
    const char *limit = options_text(template->limits, limited);
    const char *value = options_text(options, id);
    if (!limit)
        return true;
    uint64_t most = magnitude(limited, limit, node_count);
    if ((value ? magnitude(id, value, node_count) : otherwise) <= most)
        return true;
    const char *origin = options_origin(template->limits, limited);
    if (options_is_typed(options, id))
        return error_set(err, "--%s %s is past the limit of %s in the template %s (%s)", name,
                         value, limit, template->name, origin);

    char *lowered = id == limited ? alloc_text(limit) : alloc_format("%" PRIu64, most);
    if (value && options_is_restored(options, id))
        notice("lowering the recorded --%s %s to %s, the limit in the template %s", name, value,
               lowered, template->name);
    bool ok = options_set(options, id, lowered, origin, err);
    free(lowered);
    return ok;
}

bool template_enforce(const struct profile *template, struct options *options, size_t node_count,
                      struct error *err)
{
    if (!template)
        return true;
    if (template->max_nodes && node_count > template->max_nodes)
        return error_set(err, "%zu nodes are selected, but the template %s allows at most %" PRIu64,
                         node_count, template->name, template->max_nodes);

    for (size_t i = 0; i < COUNT_OF(limitable); i++) {
        enum option_id id = limitable[i].id;
        bool uses_all = id == OPTION_FANOUT && options_has(options, OPTION_SWEEP);
        if (!hold_to(template, id, options, id, uses_all ? node_count : limitable[i].otherwise,
                     node_count, err))
            return false;
    }
    /* The canaries are a batch too. */
    return hold_to(template, OPTION_BATCH, options, OPTION_CANARY, 0, node_count, err);
}

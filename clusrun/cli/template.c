#include "clusrun/cli/template.h"

#include "clusrun/cli/job_options.h"
#include "clusrun/cli/values.h"
#include "common/alloc.h"

#define NO_BOUND UINT64_MAX

/* What each option comes to when it is not given. */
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
        size_t nodes = value_nodes(value_amount(spec, value), node_count);
        return nodes < spec->least ? spec->least : nodes;
    }
    uint64_t number = value_number(spec, value);
    return id == OPTION_TIMEOUT && number == 0 ? NO_BOUND : number;
}

bool template_enforce(const struct profile *template, struct options *options, size_t node_count,
                      struct error *err)
{
    if (!template)
        return true;
    if (template->max_nodes && node_count > template->max_nodes)
        return error_set(err, "%zu nodes are selected, but the template %s allows at most %zu",
                         node_count, template->name, template->max_nodes);

    for (size_t i = 0; i < COUNT_OF(limitable); i++) {
        enum option_id id = limitable[i].id;
        const char *limit = options_text(template->limits, id);
        const char *value = options_text(options, id);
        uint64_t wanted = value ? magnitude(id, value, node_count) : limitable[i].otherwise;
        if (!limit || wanted <= magnitude(id, limit, node_count))
            continue;
        const char *origin = options_origin(template->limits, id);
        if (options_is_typed(options, id))
            return error_set(err, "--%s %s is past the limit of %s in the template %s (%s)",
                             option_spec(id)->name, value, limit, template->name, origin);
        if (!options_set(options, id, limit, origin, err))
            return false;
    }
    return true;
}

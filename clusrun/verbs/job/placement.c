#include "clusrun/verbs/job/placement.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/number.h"
#include "common/table.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_OPEN_DEMANDS = 64 /* each is a bit in a mask */
};

/* A node on offer, into which pieces are packed. */
struct bin {
    const struct node *node;
    uint64_t slots;
    uint64_t gpus;
    uint64_t suits;     /* a mask of the open demands that would fit if it were empty */
    struct share share; /* what is taken of it */
    size_t demand;      /* the index of the first demand that has a piece here */
    bool is_named;      /* a demand asked for it by name */
    size_t open;        /* the open demand that took it last */
};

/* A demand that names no host. */
struct open_demand {
    const struct demand *demand;
    size_t next_free;  /* no earlier bin has room for it */
    size_t next_taken; /* where the search for a bin to take over goes on */
};

struct placement {
    const struct jobfile *file;
    const struct offer *offer;
    struct bin *bins;
    size_t count;
    struct table *by_name; /* bins by name and by host, in lower case */
    struct open_demand open[MOST_OPEN_DEMANDS];
    size_t open_count;
    size_t unsized; /* nodes with no count of cores */
};

static uint64_t number_of(const struct node *node, const char *name, uint64_t otherwise)
{
    const char *text = node_attribute(node, name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void **slot_named(struct table *table, const char *name)
{
    char *lower = text_lower(alloc_text(name));
    void **slot = table_slot(table, lower, strlen(lower));
    free(lower);
    return slot;
}

static void add_bins(struct placement *placement)
{
    const struct strlist *candidates = &placement->file->candidates;
    struct table *allowed = table_new();
    for (size_t i = 0; i < candidates->count; i++)
        *slot_named(allowed, candidates->items[i]) = allowed;
    for (size_t i = 0; i < placement->offer->count; i++) {
        const struct node *node = &placement->offer->nodes[i];
        if (candidates->count && !*slot_named(allowed, node->name) &&
            !*slot_named(allowed, node->host))
            continue;
        struct bin *bin = &placement->bins[placement->count++];
        *bin = (struct bin){.node = node,
                            .slots = number_of(node, "slots", number_of(node, "cores", 1)),
                            .gpus = number_of(node, "gpus", 0)};
        placement->unsized += !node_attribute(node, "slots") && !node_attribute(node, "cores");
        *slot_named(placement->by_name, node->name) = bin;
        void **by_host = slot_named(placement->by_name, node->host);
        if (!*by_host)
            *by_host = bin;
    }
    table_free(allowed, NULL);
}

static bool is_of_type(const struct node *node, const char *attribute, const char *type)
{
    const char *value = node_attribute(node, attribute);
    return value && strcasecmp(value, type) == 0;
}

static bool has_property(const struct placement *placement, const struct node *node,
                         const char *property)
{
    const struct inventory *inventory = placement->offer->inventory;
    if (is_of_type(node, "cpu", property) || is_of_type(node, "gpu", property))
        return true;
    if (!inventory || !inventory_has_group(inventory, property))
        return false;
    const struct nodeset *group = inventory_group(inventory, property, &(struct error){0});
    return group && (nodeset_has(group, node->name) || nodeset_has(group, node->host));
}

static bool has_properties(const struct placement *placement, const struct bin *bin,
                           const struct demand *demand)
{
    for (size_t i = 0; i < demand->properties.count; i++)
        if (!has_property(placement, bin->node, demand->properties.items[i]))
            return false;
    return true;
}

static bool has_room(const struct bin *bin, const struct demand *demand)
{
    return bin->slots - bin->share.slots >= demand->slots &&
           bin->gpus - bin->share.gpus >= demand->gpus;
}

static void take(const struct placement *placement, struct bin *bin, const struct demand *demand)
{
    size_t index = (size_t)(demand - placement->file->demands);
    if (!bin->share.slots || index < bin->demand)
        bin->demand = index;
    bin->share.slots += demand->slots;
    bin->share.processes += demand->processes;
    bin->share.gpus += demand->gpus;
}

static void describe_piece(struct buffer *out, const struct demand *demand)
{
    buffer_format(out, "%" PRIu64 " slot%s", demand->slots, plural(demand->slots));
    if (demand->gpus)
        buffer_format(out, " and %" PRIu64 " GPU%s", demand->gpus, plural(demand->gpus));
    for (size_t i = 0; i < demand->properties.count; i++)
        buffer_format(out, " and the property %.100s", demand->properties.items[i]);
}

static bool refuse(const struct placement *placement, struct buffer *why, struct error *err)
{
    error_set(err, "%.800s%s", buffer_text(why),
              placement->unsized ? "; a node with no cores=N in the inventory counts as one slot"
                                 : "");
    buffer_free(why);
    return false;
}

static bool refuse_open(const struct placement *placement, const struct demand *demand,
                        uint64_t wanted, uint64_t found, struct error *err)
{
    struct buffer why = {0};
    bool is_loose = placement->file->may_pack && demand->slots == 1 && !demand->gpus &&
                    !demand->properties.count;
    const char *unit = is_loose ? "slot" : placement->file->may_pack ? "chunk" : "node";
    buffer_format(&why, "the job needs %" PRIu64 " %s%s", wanted, unit, plural(wanted));
    if (!is_loose) {
        buffer_add_text(&why, " with ");
        describe_piece(&why, demand);
    }
    buffer_format(&why, ", but the %zu node%s that it may use can give only %" PRIu64 "%s",
                  placement->count, plural(placement->count), found,
                  placement->file->demand_count > 1 ? " beside its other parts" : "");
    return refuse(placement, &why, err);
}

static bool place_named(struct placement *placement, const struct demand *demand, struct error *err)
{
    struct bin *bin = *slot_named(placement->by_name, demand->host);
    if (!bin)
        return error_set(err,
                         "the job asks for the host %.200s, which is not among the nodes that it "
                         "may use; for a group, write a count first, as in 1:GPU",
                         demand->host);
    bin->is_named = true;
    for (uint64_t i = 0; i < demand->count; i++) {
        if (!has_room(bin, demand) || !has_properties(placement, bin, demand)) {
            struct buffer why = {0};
            buffer_format(&why, "%s, with %" PRIu64 " slot%s and %" PRIu64 " GPU%s, cannot give %s",
                          bin->node->name, bin->slots, plural(bin->slots), bin->gpus,
                          plural(bin->gpus), bin->share.slots ? "another " : "");
            describe_piece(&why, demand);
            return refuse(placement, &why, err);
        }
        take(placement, bin, demand);
    }
    return true;
}

static bool suits(const struct bin *bin, size_t open)
{
    return bin->suits >> open & 1;
}

static bool take_free(struct placement *placement, size_t open)
{
    struct open_demand *state = &placement->open[open];
    for (; state->next_free < placement->count; state->next_free++) {
        struct bin *bin = &placement->bins[state->next_free];
        if (suits(bin, open) &&
            (placement->file->may_pack ? has_room(bin, state->demand) : !bin->share.slots)) {
            take(placement, bin, state->demand);
            bin->open = open;
            return true;
        }
    }
    return false;
}

/*
 * If no bin is free, takes one from another demand that can move elsewhere (an augmenting path), so
 * a request that can be met always is. `asked` is a mask of the demands that have been tried.
 */
static bool take_any(struct placement *placement, size_t open, uint64_t *asked)
{
    if (take_free(placement, open))
        return true;
    struct open_demand *state = &placement->open[open];
    *asked |= UINT64_C(1) << open;
    for (size_t i = 0; !placement->file->may_pack && i < placement->count; i++) {
        struct bin *bin = &placement->bins[state->next_taken++ % placement->count];
        if (!suits(bin, open) || bin->is_named || *asked >> bin->open & 1 ||
            !take_any(placement, bin->open, asked))
            continue;
        bin->share = (struct share){0};
        take(placement, bin, state->demand);
        bin->open = open;
        return true;
    }
    return false;
}

static bool place_open(struct placement *placement, size_t open, struct error *err)
{
    const struct demand *demand = placement->open[open].demand;
    const struct offer *offer = placement->offer;
    uint64_t least = demand->count;
    uint64_t most = demand->most;
    if (most > least) {
        if (offer->least_slots > least * demand->slots)
            least = (offer->least_slots + demand->slots - 1) / demand->slots;
        if (offer->most_slots && offer->most_slots < most * demand->slots)
            most = offer->most_slots / demand->slots;
    }
    for (size_t i = 0; i < placement->count; i++) {
        struct bin *bin = &placement->bins[i];
        if (bin->slots >= demand->slots && bin->gpus >= demand->gpus &&
            has_properties(placement, bin, demand))
            bin->suits |= UINT64_C(1) << open;
    }
    uint64_t found = 0;
    while (found < most && take_any(placement, open, &(uint64_t){0}))
        found++;
    return found >= least || refuse_open(placement, demand, least, found, err);
}

/* Where pieces share nodes, those with the most GPUs go first, then those with the most slots. */
static int by_difficulty(const void *first, const void *second)
{
    const struct demand *a = ((const struct open_demand *)first)->demand;
    const struct demand *b = ((const struct open_demand *)second)->demand;
    if (a->gpus != b->gpus)
        return a->gpus > b->gpus ? -1 : 1;
    if (a->slots != b->slots)
        return a->slots > b->slots ? -1 : 1;
    return (a > b) - (a < b);
}

static bool place_all(struct placement *placement, struct error *err)
{
    if (!placement->count)
        return error_set(err, "none of the hosts that the job names is among the nodes it may use");
    for (size_t i = 0; i < placement->file->demand_count; i++) {
        const struct demand *demand = &placement->file->demands[i];
        if (demand->host && !place_named(placement, demand, err))
            return false;
        if (!demand->host && placement->open_count == MOST_OPEN_DEMANDS)
            return error_set(err, "the request is past the limit of %d parts that name no host",
                             MOST_OPEN_DEMANDS);
        if (!demand->host)
            placement->open[placement->open_count++].demand = demand;
    }
    if (placement->file->may_pack)
        qsort(placement->open, placement->open_count, sizeof *placement->open, by_difficulty);
    for (size_t open = 0; open < placement->open_count; open++)
        if (!place_open(placement, open, err))
            return false;
    return true;
}

static int by_demand(const void *first, const void *second)
{
    const struct bin *a = first;
    const struct bin *b = second;
    if (a->demand != b->demand)
        return a->demand < b->demand ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

bool placement_find(const struct jobfile *file, const struct offer *offer, struct allocation *held,
                    struct error *err)
{
    struct placement placement = {.file = file,
                                  .offer = offer,
                                  .bins = alloc_zeroed(offer->count, sizeof *placement.bins),
                                  .by_name = table_new()};
    add_bins(&placement);
    bool ok = place_all(&placement, err);
    qsort(placement.bins, placement.count, sizeof *placement.bins, by_demand);
    *held = (struct allocation){.shares = alloc_zeroed(placement.count, sizeof *held->shares),
                                .project = file->project};
    for (size_t i = 0; ok && i < placement.count; i++) {
        placement.bins[i].share.node = *placement.bins[i].node;
        if (placement.bins[i].share.slots)
            held->shares[held->count++] = placement.bins[i].share;
    }
    table_free(placement.by_name, NULL);
    free(placement.bins);
    return ok;
}

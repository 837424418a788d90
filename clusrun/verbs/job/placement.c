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
    MOST_OPEN_DEMANDS = 64 /* that name no host: each is a bit in a mask */
};

struct seat {
    const struct node *node;
    uint64_t slots;
    uint64_t gpus;
    uint64_t suits;     /* the open demands that it could serve if it were empty */
    struct share share; /* what is taken of it */
    size_t demand;      /* the first that has a piece here */
    bool is_named;      /* a demand asked for it by name */
    size_t open;        /* else, while it is taken and nothing is packed: which one has it */
};

struct open_demand {
    const struct demand *demand;
    size_t next_free; /* no earlier seat has room for it */
    size_t next_taken;
};

struct board {
    const struct jobfile *file;
    const struct offer *offer;
    struct seat *seats;
    size_t count;
    struct table *by_name; /* in lower case */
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

static void lay_seats(struct board *board)
{
    const struct strlist *candidates = &board->file->candidates;
    struct table *allowed = table_new();
    for (size_t i = 0; i < candidates->count; i++)
        *slot_named(allowed, candidates->items[i]) = allowed;
    for (size_t i = 0; i < board->offer->count; i++) {
        const struct node *node = &board->offer->nodes[i];
        if (candidates->count && !*slot_named(allowed, node->name) &&
            !*slot_named(allowed, node->host))
            continue;
        struct seat *seat = &board->seats[board->count++];
        *seat = (struct seat){.node = node,
                              .slots = number_of(node, "slots", number_of(node, "cores", 1)),
                              .gpus = number_of(node, "gpus", 0)};
        board->unsized += !node_attribute(node, "slots") && !node_attribute(node, "cores");
        *slot_named(board->by_name, node->name) = seat;
        void **by_host = slot_named(board->by_name, node->host);
        if (!*by_host)
            *by_host = seat;
    }
    table_free(allowed, NULL);
}

static bool is_of_type(const struct node *node, const char *attribute, const char *type)
{
    const char *value = node_attribute(node, attribute);
    return value && strcasecmp(value, type) == 0;
}

static bool has_property(const struct board *board, const struct node *node, const char *property)
{
    const struct inventory *inventory = board->offer->inventory;
    if (is_of_type(node, "cpu", property) || is_of_type(node, "gpu", property))
        return true;
    if (!inventory || !inventory_has_group(inventory, property))
        return false;
    const struct nodeset *group = inventory_group(inventory, property, &(struct error){0});
    return group && (nodeset_has(group, node->name) || nodeset_has(group, node->host));
}

static bool has_properties(const struct board *board, const struct seat *seat,
                           const struct demand *demand)
{
    for (size_t i = 0; i < demand->properties.count; i++)
        if (!has_property(board, seat->node, demand->properties.items[i]))
            return false;
    return true;
}

static bool has_room(const struct seat *seat, const struct demand *demand)
{
    return seat->slots - seat->share.slots >= demand->slots &&
           seat->gpus - seat->share.gpus >= demand->gpus;
}

static void take(const struct board *board, struct seat *seat, const struct demand *demand)
{
    size_t index = (size_t)(demand - board->file->demands);
    if (!seat->share.slots || index < seat->demand)
        seat->demand = index;
    seat->share.slots += demand->slots;
    seat->share.processes += demand->processes;
    seat->share.gpus += demand->gpus;
}

static void describe_piece(struct buffer *out, const struct demand *demand)
{
    buffer_format(out, "%" PRIu64 " slot%s", demand->slots, plural(demand->slots));
    if (demand->gpus)
        buffer_format(out, " and %" PRIu64 " GPU%s", demand->gpus, plural(demand->gpus));
    for (size_t i = 0; i < demand->properties.count; i++)
        buffer_format(out, " and the property %.100s", demand->properties.items[i]);
}

static bool refuse(const struct board *board, struct buffer *why, struct error *err)
{
    error_set(err, "%.800s%s", buffer_text(why),
              board->unsized ? "; a node with no cores=N in the inventory counts as one slot" : "");
    buffer_free(why);
    return false;
}

static bool refuse_open(const struct board *board, const struct demand *demand, uint64_t wanted,
                        uint64_t found, struct error *err)
{
    struct buffer why = {0};
    bool is_loose =
        board->file->may_pack && demand->slots == 1 && !demand->gpus && !demand->properties.count;
    const char *unit = is_loose ? "slot" : board->file->may_pack ? "chunk" : "node";
    buffer_format(&why, "the job needs %" PRIu64 " %s%s", wanted, unit, plural(wanted));
    if (!is_loose) {
        buffer_add_text(&why, " with ");
        describe_piece(&why, demand);
    }
    buffer_format(&why, ", but the %zu node%s that it may use can give only %" PRIu64 "%s",
                  board->count, plural(board->count), found,
                  board->file->demand_count > 1 ? " beside its other parts" : "");
    return refuse(board, &why, err);
}

static bool place_named(struct board *board, const struct demand *demand, struct error *err)
{
    struct seat *seat = *slot_named(board->by_name, demand->host);
    if (!seat)
        return error_set(err,
                         "the job asks for the host %.200s, which is not among the nodes that it "
                         "may use; for a group, write a count first, as in 1:GPU",
                         demand->host);
    seat->is_named = true;
    for (uint64_t i = 0; i < demand->count; i++) {
        if (!has_room(seat, demand) || !has_properties(board, seat, demand)) {
            struct buffer why = {0};
            buffer_format(&why, "%s, with %" PRIu64 " slot%s and %" PRIu64 " GPU%s, cannot give %s",
                          seat->node->name, seat->slots, plural(seat->slots), seat->gpus,
                          plural(seat->gpus), seat->share.slots ? "another " : "");
            describe_piece(&why, demand);
            return refuse(board, &why, err);
        }
        take(board, seat, demand);
    }
    return true;
}

static bool suits(const struct seat *seat, size_t open)
{
    return seat->suits >> open & 1;
}

static bool take_free(struct board *board, size_t open)
{
    struct open_demand *state = &board->open[open];
    for (; state->next_free < board->count; state->next_free++) {
        struct seat *seat = &board->seats[state->next_free];
        if (suits(seat, open) &&
            (board->file->may_pack ? has_room(seat, state->demand) : !seat->share.slots)) {
            take(board, seat, state->demand);
            seat->open = open;
            return true;
        }
    }
    return false;
}

/* Takes a node from another demand if that can move, so a request that can be met always is. */
static bool take_any(struct board *board, size_t open, uint64_t *asked)
{
    if (take_free(board, open))
        return true;
    struct open_demand *state = &board->open[open];
    *asked |= UINT64_C(1) << open;
    for (size_t i = 0; !board->file->may_pack && i < board->count; i++) {
        struct seat *seat = &board->seats[state->next_taken++ % board->count];
        if (!suits(seat, open) || seat->is_named || *asked >> seat->open & 1 ||
            !take_any(board, seat->open, asked))
            continue;
        seat->share = (struct share){0};
        take(board, seat, state->demand);
        seat->open = open;
        return true;
    }
    return false;
}

static bool place_open(struct board *board, size_t open, struct error *err)
{
    const struct demand *demand = board->open[open].demand;
    const struct offer *offer = board->offer;
    uint64_t least = demand->count;
    uint64_t most = demand->most;
    if (most > least) {
        if (offer->least_slots > least * demand->slots)
            least = (offer->least_slots + demand->slots - 1) / demand->slots;
        if (offer->most_slots && offer->most_slots < most * demand->slots)
            most = offer->most_slots / demand->slots;
    }
    for (size_t i = 0; i < board->count; i++) {
        struct seat *seat = &board->seats[i];
        if (seat->slots >= demand->slots && seat->gpus >= demand->gpus &&
            has_properties(board, seat, demand))
            seat->suits |= UINT64_C(1) << open;
    }
    uint64_t found = 0;
    while (found < most && take_any(board, open, &(uint64_t){0}))
        found++;
    return found >= least || refuse_open(board, demand, least, found, err);
}

/* Where pieces are packed, the choosy and the large go first. */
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

static bool place_all(struct board *board, struct error *err)
{
    if (!board->count)
        return error_set(err, "none of the hosts that the job names is among the nodes it may use");
    for (size_t i = 0; i < board->file->demand_count; i++) {
        const struct demand *demand = &board->file->demands[i];
        if (demand->host && !place_named(board, demand, err))
            return false;
        if (!demand->host && board->open_count == MOST_OPEN_DEMANDS)
            return error_set(err, "the request is past the limit of %d parts that name no host",
                             MOST_OPEN_DEMANDS);
        if (!demand->host)
            board->open[board->open_count++].demand = demand;
    }
    if (board->file->may_pack)
        qsort(board->open, board->open_count, sizeof *board->open, by_difficulty);
    for (size_t open = 0; open < board->open_count; open++)
        if (!place_open(board, open, err))
            return false;
    return true;
}

static int by_demand(const void *first, const void *second)
{
    const struct seat *a = first;
    const struct seat *b = second;
    if (a->demand != b->demand)
        return a->demand < b->demand ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

bool placement_find(const struct jobfile *file, const struct offer *offer, struct allocation *held,
                    struct error *err)
{
    struct board board = {.file = file,
                          .offer = offer,
                          .seats = alloc_zeroed(offer->count, sizeof *board.seats),
                          .by_name = table_new()};
    lay_seats(&board);
    bool ok = place_all(&board, err);
    qsort(board.seats, board.count, sizeof *board.seats, by_demand);
    *held = (struct allocation){.shares = alloc_zeroed(board.count, sizeof *held->shares),
                                .project = file->project};
    for (size_t i = 0; ok && i < board.count; i++) {
        board.seats[i].share.node = *board.seats[i].node;
        if (board.seats[i].share.slots)
            held->shares[held->count++] = board.seats[i].share;
    }
    table_free(board.by_name, NULL);
    free(board.seats);
    return ok;
}

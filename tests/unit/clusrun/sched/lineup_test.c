/* Random rounds, held to the rules as a slow and plain model states them. */
#include "clusrun/sched/lineup.h"

#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_NODES = 30,
    ATTRIBUTES = 3,
    NONE = MOST_NODES
};

static const char *const attribute_names[ATTRIBUTES] = {"rack", "row", "feed"};
static const char *const value_names[] = {"a", "b", "c", "d", "e", "f"};

enum phase {
    PHASE_WAITING,
    PHASE_CHOSEN, /* for the batch under way, and so in its places */
    PHASE_RUNNING,
    PHASE_OVER
};

struct world {
    uint64_t *seed;
    char names[MOST_NODES][8];
    struct attribute attributes[MOST_NODES][ATTRIBUTES];
    struct node nodes[MOST_NODES];
    bool wanted[MOST_NODES];
    bool was_down[MOST_NODES];
    size_t limits[ATTRIBUTES]; /* 0 for none */
    struct targets targets;
    struct round round;

    enum phase phases[MOST_NODES];
    bool is_down[MOST_NODES];
    const char *value; /* of the batch under way */
    bool batch_flows;
    size_t started;
    size_t running;
    size_t chosen;
    size_t failures;
    bool must_halt;
    uint64_t now;
    uint64_t last_end;
};

static size_t roll(const struct world *world, size_t bound)
{
    return random_below(world->seed, bound);
}

static void draw_rollout(struct world *world, struct rollout *rollout)
{
    rollout->fanout = 1 + roll(world, 12);
    rollout->canary = roll(world, 2) ? 0 : roll(world, 5);
    rollout->batch.given = !roll(world, 3);
    rollout->batch.value = 1 + roll(world, 8);
    rollout->pause = roll(world, 4) ? 0 : 3;
    rollout->max_failures.given = !roll(world, 4);
    rollout->max_failures.value = roll(world, 4);
    rollout->batch_by = roll(world, 3) ? NULL : attribute_names[roll(world, ATTRIBUTES)];
    for (size_t i = 0; i < ATTRIBUTES; i++) {
        char text[32];
        world->limits[i] = roll(world, 2) ? 0 : 1 + roll(world, 3);
        (void)snprintf(text, sizeof text, "%s=%u", attribute_names[i], (unsigned)world->limits[i]);
        if (world->limits[i])
            strlist_add(&rollout->max_per, text);
    }
}

static void draw_world(struct world *world)
{
    world->targets = (struct targets){.nodes = world->nodes, .count = roll(world, MOST_NODES + 1)};
    world->round = (struct round){.wanted = world->wanted, .down = world->was_down};
    draw_rollout(world, &world->round.rollout);
    bool is_resumed = rollout_has_limits(&world->round.rollout) && roll(world, 2);
    size_t values = 1 + roll(world, 6);
    for (size_t rank = 0; rank < world->targets.count; rank++) {
        (void)snprintf(world->names[rank], sizeof world->names[rank], "%u", (unsigned char)rank);
        for (size_t i = 0; i < ATTRIBUTES; i++)
            world->attributes[rank][i] =
                (struct attribute){attribute_names[i], value_names[roll(world, values)]};
        world->nodes[rank] = (struct node){.name = world->names[rank],
                                           .attributes = world->attributes[rank],
                                           .attribute_count = ATTRIBUTES};
        world->wanted[rank] = !is_resumed || roll(world, 4);
        world->is_down[rank] = world->was_down[rank] = is_resumed && !roll(world, 5);
        world->phases[rank] = world->wanted[rank] ? PHASE_WAITING : PHASE_OVER;
    }
}

static bool fits(const struct world *world, size_t rank)
{
    for (size_t i = 0; i < ATTRIBUTES; i++) {
        size_t count = 0;
        for (size_t other = 0; other < world->targets.count; other++) {
            enum phase phase = world->phases[other];
            count += world->attributes[other][i].value == world->attributes[rank][i].value &&
                     (phase == PHASE_CHOSEN || phase == PHASE_RUNNING ||
                      (world->is_down[other] && !world->is_down[rank]));
        }
        if (world->limits[i] && count >= world->limits[i])
            return false;
    }
    return true;
}

static const char *value_of(const struct world *world, size_t rank)
{
    const char *attribute = world->round.rollout.batch_by;
    return attribute ? node_attribute(&world->nodes[rank], attribute) : NULL;
}

/* The first node that the limits allow, among those that are down and then among the others. */
static size_t first_allowed(const struct world *world, bool in_batch)
{
    for (int down = 1; down >= 0; down--)
        for (size_t rank = 0; rank < world->targets.count; rank++)
            if (world->phases[rank] == PHASE_WAITING && world->is_down[rank] == down &&
                (!in_batch || value_of(world, rank) == world->value) && fits(world, rank))
                return rank;
    return NONE;
}

/* Under both options, a batch of nodes that are down takes no others. */
static bool stays_out(const struct world *world, size_t rank, size_t member)
{
    const struct rollout *rollout = &world->round.rollout;
    return rank == NONE || (rollout->batch_by && rollout->max_per.count &&
                            world->was_down[member] && !world->was_down[rank]);
}

static size_t rank_of(const struct world *world, const char *name)
{
    return (size_t)(name - world->names[0]) / sizeof world->names[0];
}

static void check_batch(struct world *world, const struct batch *batch, size_t first)
{
    const struct rollout *rollout = &world->round.rollout;
    assert_int_equal(world->running + world->chosen, 0);
    assert_int_equal(batch->number == 0, world->started < rollout->canary);
    if (batch->number && world->started)
        assert_true(world->now >= world->last_end + rollout->pause);
    world->value = value_of(world, first);
    assert_ptr_equal(batch->value, world->value);
    size_t size = batch->number ? rollout_batch_size(rollout, world->targets.count)
                                : rollout->canary - world->started;
    world->batch_flows = !size;
    for (size_t i = 0; size && i < batch->nodes->count; i++) {
        size_t rank = rank_of(world, batch->nodes->names[i]);
        assert_int_equal(rank, first_allowed(world, true));
        world->phases[rank] = PHASE_CHOSEN;
        world->chosen++;
    }
    assert_true(world->chosen <= size);
    assert_true(world->chosen == size || stays_out(world, first_allowed(world, true), first));
}

static void check_start(struct world *world, size_t rank, const struct batch *begun)
{
    assert_false(world->must_halt);
    assert_true(begun || world->started);
    if (begun)
        check_batch(world, begun, rank);
    if (world->batch_flows)
        assert_int_equal(rank, first_allowed(world, true));
    else
        assert_int_equal(world->phases[rank], PHASE_CHOSEN);
    world->chosen -= !world->batch_flows;
    world->phases[rank] = PHASE_RUNNING;
    world->started++;
    assert_true(++world->running <= world->round.rollout.fanout);
}

static size_t some_running(const struct world *world)
{
    size_t rank = roll(world, world->targets.count);
    while (world->phases[rank] != PHASE_RUNNING)
        rank = (rank + 1) % world->targets.count;
    return rank;
}

/* No node waits without a reason. */
static void check_refusal(const struct world *world)
{
    const struct rollout *rollout = &world->round.rollout;
    if (world->must_halt || world->running == rollout->fanout)
        return;
    assert_int_equal(world->chosen, 0);
    if (!world->running)
        assert_true(world->now < world->last_end + rollout->pause);
    else if (world->batch_flows)
        assert_true(stays_out(world, first_allowed(world, true), some_running(world)));
}

static void end_one(struct world *world, struct lineup *lineup)
{
    const struct rollout *rollout = &world->round.rollout;
    size_t rank = some_running(world);
    bool ok = roll(world, 10) != 0;
    world->phases[rank] = PHASE_OVER;
    world->is_down[rank] = !ok;
    world->running--;
    world->last_end = world->now;
    world->failures += !ok;
    world->must_halt |=
        (!ok && world->started <= rollout->canary) ||
        (rollout->max_failures.given && world->failures > rollout->max_failures.value);
    lineup_end(lineup, world->now, rank, ok);
}

static void check_finish(const struct world *world, struct lineup *lineup)
{
    assert_int_equal(world->running, 0);
    assert_true(world->must_halt || (!world->chosen && first_allowed(world, false) == NONE));
    for (size_t rank = 0; rank < world->targets.count; rank++) {
        assert_int_equal(lineup_left_out(lineup, rank), world->phases[rank] != PHASE_OVER);
        if (!world->must_halt && lineup_left_out(lineup, rank))
            assert_non_null(strstr(lineup_why_not(lineup, rank), "--max-per"));
    }
}

static void a_node_starts_exactly_when_the_limits_allow(void **state)
{
    (void)state;
    uint64_t seed = 14;
    for (int i = 0; i < 20000; i++) {
        struct world world = {.seed = &seed, .now = 1};
        draw_world(&world);
        struct rollout *rollout = &world.round.rollout;
        struct scheduler *scheduler =
            scheduler_new(rollout, round_node_count(&world.round, &world.targets));
        struct lineup *lineup =
            lineup_new(&world.targets, &world.round, rollout->fanout, scheduler);
        while (!lineup_is_finished(lineup)) {
            size_t rank = 0;
            const struct batch *begun = NULL;
            if (lineup_next(lineup, world.now, &rank, &begun))
                check_start(&world, rank, begun);
            else
                check_refusal(&world);
            while (world.running && !roll(&world, 4))
                end_one(&world, lineup);
            world.now += roll(&world, 2);
        }
        check_finish(&world, lineup);
        lineup_free(lineup);
        scheduler_free(scheduler);
        strlist_free(&rollout->max_per);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_starts_exactly_when_the_limits_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "clusrun/sched/sweeper.h"

#include "tests/unit/unit.h"

enum {
    MOST_NODES = 6,
    MOST_PER_NODE = 5,
    MOST_SLOTS = MOST_NODES * MOST_PER_NODE,
    MOST_INDEXES = 60,
    MOST_MOVES = 20000
};

enum health {
    SOUND,
    DOWN,
    DENYING,
    FLAKY,  /* any login or sending may fail */
    SILENT, /* its login never ends */
};

struct place {
    enum {
        FREE,
        LOGGING_IN,
        RUNNING
    } state;
    size_t node;
    size_t position;
};

/* A cluster that answers in a random order. */
struct world {
    uint64_t seed;
    uint64_t now;
    struct node nodes[MOST_NODES];
    bool wanted[MOST_NODES];
    bool omitted[MOST_INDEXES];
    struct targets targets;
    struct round round;
    size_t slots;
    size_t capacities[MOST_NODES];
    enum health health[MOST_NODES];
    struct scheduler *scheduler;
    struct sweeper *sweeper;
    struct place places[MOST_SLOTS];
    size_t runs[MOST_INDEXES]; /* that came to an end */
    size_t ended;
    size_t failures;
    bool must_halt;
};

static size_t roll(struct world *world, size_t bound)
{
    return random_below(&world->seed, bound);
}

static void add_node(struct world *world, size_t capacity)
{
    static const struct attribute cores[MOST_PER_NODE] = {
        {"cores", "1"}, {"cores", "2"}, {"cores", "3"}, {"cores", "4"}, {"cores", "5"}};
    size_t rank = world->targets.count++;
    world->targets.nodes = world->nodes;
    world->round.wanted = world->wanted;
    world->nodes[rank] = (struct node){.attributes = &cores[capacity - 1], .attribute_count = 1};
    world->wanted[rank] = true;
    world->capacities[rank] = capacity;
}

static void open_sweeper(struct world *world)
{
    struct rollout rollout = world->round.rollout;
    rollout.fanout = world->slots;
    world->scheduler = scheduler_new(&rollout, round_task_count(&world->round, &world->targets));
    world->sweeper = sweeper_new(&world->targets, &world->round, world->slots, world->scheduler);
}

static void close_sweeper(struct world *world)
{
    sweeper_free(world->sweeper);
    scheduler_free(world->scheduler);
}

/* Its place among the indexes that are to run. */
static size_t turn_of(const struct world *world, size_t position)
{
    size_t turn = 0;
    while (position--)
        turn += !world->omitted[position];
    return turn;
}

static void make_world(struct world *world, uint64_t seed)
{
    *world = (struct world){.seed = seed, .now = 1};
    world->round.sweep.count = 1 + roll(world, MOST_INDEXES);
    world->round.omitted = roll(world, 4) ? NULL : world->omitted;
    for (size_t position = 0; world->round.omitted && position < MOST_INDEXES; position++)
        world->omitted[position] = roll(world, 2);
    world->round.rollout.fanout = 1 + roll(world, MOST_NODES);
    world->round.rollout.canary = roll(world, 4) ? 0 : roll(world, 4);
    world->round.rollout.pause = roll(world, 4) ? 0 : 5000;
    world->round.rollout.batch = (struct amount){!roll(world, 4), false, 1 + roll(world, 9)};
    world->round.rollout.max_failures = (struct amount){!roll(world, 4), false, roll(world, 4)};
    for (size_t node = 0, count = 1 + roll(world, MOST_NODES); node < count; node++) {
        add_node(world, 1 + roll(world, MOST_PER_NODE));
        world->health[node] = roll(world, 2) ? SOUND : (enum health)roll(world, SILENT);
    }
    world->slots = sweeper_useful_slots(&world->targets, &world->round);
    if (!roll(world, 4))
        world->slots = 1 + roll(world, world->slots);
}

static void assert_limits_hold(const struct world *world)
{
    size_t busy[MOST_NODES] = {0};
    size_t in_use = 0;
    for (size_t slot = 0; slot < world->slots; slot++)
        if (world->places[slot].state != FREE)
            in_use += busy[world->places[slot].node]++ == 0;
    assert_true(in_use <= world->round.rollout.fanout);
    for (size_t node = 0; node < world->targets.count; node++)
        assert_true(busy[node] <= world->capacities[node]);
}

static void fill_slots(struct world *world)
{
    for (size_t slot = 0; slot < world->slots; slot++) {
        struct place *place = &world->places[slot];
        if (place->state != FREE)
            continue;
        if (!sweeper_next_node(world->sweeper, world->now, slot, &place->node))
            break;
        assert_false(world->must_halt);
        place->state = LOGGING_IN;
    }
    assert_limits_hold(world);
}

static void end(struct world *world, size_t slot, bool has_run, enum state state)
{
    (void)sweeper_end(world->sweeper, world->now, slot, has_run, state);
    world->places[slot].state = FREE;
}

static void log_in(struct world *world, size_t slot)
{
    struct place *place = &world->places[slot];
    if (!sweeper_next_index(world->sweeper, world->now, slot, &place->position)) {
        end(world, slot, false, STATE_SKIPPED);
        return;
    }
    assert_false(world->must_halt);
    assert_in_range(place->position, 0, world->round.sweep.count - 1);
    assert_int_equal(world->runs[place->position], 0);
    for (size_t other = 0; other < world->slots; other++)
        assert_false(world->places[other].state == RUNNING &&
                     world->places[other].position == place->position);
    assert_true(turn_of(world, place->position) < world->round.rollout.canary ||
                world->ended >= world->round.rollout.canary);
    place->state = RUNNING;
}

static void complete(struct world *world, size_t slot)
{
    size_t position = world->places[slot].position;
    bool ok = roll(world, 10);
    world->runs[position]++;
    world->ended++;
    world->failures += !ok;
    world->must_halt |= !ok && turn_of(world, position) < world->round.rollout.canary;
    world->must_halt |= world->round.rollout.max_failures.given &&
                        world->failures > world->round.rollout.max_failures.value;
    end(world, slot, true, ok ? STATE_OK : STATE_FAILED);
}

static bool can_move(const struct world *world, size_t slot)
{
    return world->places[slot].state != FREE && world->health[world->places[slot].node] != SILENT;
}

static void move(struct world *world)
{
    size_t slot = roll(world, world->slots);
    for (size_t tried = 0; tried < world->slots && !can_move(world, slot); tried++)
        slot = (slot + 1) % world->slots;
    if (!can_move(world, slot)) {
        /* Nothing is going to happen, so it must have asked to be woken. */
        assert_true(sweeper_wake_time(world->sweeper) > world->now);
        world->now = sweeper_wake_time(world->sweeper);
        return;
    }
    world->now += roll(world, 8) ? 1 : 10000;
    enum health health = world->health[world->places[slot].node];
    if (health == DOWN || health == DENYING || (health == FLAKY && !roll(world, 3)))
        end(world, slot, false, health == DENYING ? STATE_DENIED : STATE_UNREACHABLE);
    else if (world->places[slot].state == LOGGING_IN)
        log_in(world, slot);
    else
        complete(world, slot);
}

static void play(struct world *world)
{
    open_sweeper(world);
    fill_slots(world);
    for (size_t moves = 0; !sweeper_is_finished(world->sweeper); moves++) {
        assert_true(moves < MOST_MOVES);
        move(world);
        fill_slots(world);
    }
    bool has_sound_node = false;
    for (size_t node = 0; node < world->targets.count; node++)
        has_sound_node |= world->health[node] == SOUND;
    for (size_t slot = 0; slot < world->slots; slot++)
        assert_int_not_equal(world->places[slot].state, RUNNING);
    assert_int_equal(scheduler_halted(world->scheduler) != HALT_NONE, world->must_halt);
    for (size_t position = 0;
         has_sound_node && !world->must_halt && position < world->round.sweep.count; position++)
        assert_int_equal(world->runs[position], !world->omitted[position]);
    close_sweeper(world);
}

static void each_index_runs_once_whatever_the_nodes_do(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        struct world world;
        make_world(&world, seed);
        play(&world);
    }
}

static void login_that_never_ends_holds_nothing_up(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        struct world world;
        make_world(&world, seed);
        world.round.rollout.fanout = MOST_NODES;
        for (size_t node = 0; node < world.targets.count; node++)
            world.health[node] = node + 1 == world.targets.count ? SOUND : SILENT;
        world.slots = sweeper_useful_slots(&world.targets, &world.round);
        play(&world);
    }
}

static void every_slot_is_used_and_a_node_is_tried_again(void **state)
{
    (void)state;
    struct world world = {.round = {.sweep.count = 100, .rollout.fanout = 2}, .slots = 4};
    add_node(&world, 3);
    add_node(&world, 1);
    open_sweeper(&world);
    struct sweeper *sweeper = world.sweeper;
    size_t node = 0;
    size_t position = 0;
    assert_true(sweeper_next_node(sweeper, 1, 0, &node) && node == 0);
    assert_true(sweeper_next_node(sweeper, 1, 3, &node) && node == 1);
    assert_false(sweeper_next_node(sweeper, 1, 1, &node)); /* one login first */
    assert_true(sweeper_end(sweeper, 1, 3, false, STATE_UNREACHABLE));
    assert_true(sweeper_next_index(sweeper, 1, 0, &position) && position == 0);
    for (size_t slot = 1; slot < 3; slot++) {
        assert_true(sweeper_next_node(sweeper, 1, slot, &node) && node == 0);
        assert_true(sweeper_next_index(sweeper, 1, slot, &position) && position == slot);
    }
    assert_false(sweeper_next_node(sweeper, 1, 3, &node));

    uint64_t later = sweeper_wake_time(sweeper);
    assert_int_equal(later, 1 + SWEEPER_RETRY_MS);
    assert_true(sweeper_next_node(sweeper, later, 3, &node) && node == 1);
    assert_false(sweeper_end(sweeper, later, 3, false, STATE_UNREACHABLE)); /* known already */
    close_sweeper(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_index_runs_once_whatever_the_nodes_do),
        cmocka_unit_test(login_that_never_ends_holds_nothing_up),
        cmocka_unit_test(every_slot_is_used_and_a_node_is_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

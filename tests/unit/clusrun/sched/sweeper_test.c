#include "clusrun/sched/sweeper.h"

#include "tests/unit/unit.h"

enum {
    MOST_NODES = 6,
    MOST_SEATS = 5,
    MOST_SLOTS = MOST_NODES * MOST_SEATS,
    MOST_STEPS = 60,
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
    size_t step;
};

/* A cluster that answers in a random order. */
struct world {
    uint64_t seed;
    uint64_t now;
    struct rollout rollout;
    size_t seats[MOST_NODES];
    enum health health[MOST_NODES];
    struct sweeper_plan plan;
    struct sweeper *sweeper;
    struct place places[MOST_SLOTS];
    size_t runs[MOST_STEPS]; /* that came to an end */
    size_t ended;
    size_t failures;
    bool must_halt;
};

static size_t roll(struct world *world, size_t bound)
{
    return random_below(&world->seed, bound);
}

static void make_world(struct world *world, uint64_t seed)
{
    *world = (struct world){.seed = seed, .now = 1};
    world->plan = (struct sweeper_plan){&world->rollout, 1 + roll(world, MOST_STEPS), world->seats,
                                        1 + roll(world, MOST_NODES), 0};
    world->rollout.fanout = 1 + roll(world, MOST_NODES);
    world->rollout.canary = roll(world, 4) ? 0 : roll(world, 4);
    world->rollout.pause = roll(world, 4) ? 0 : 5000;
    world->rollout.batch = (struct amount){!roll(world, 4), false, 1 + roll(world, 9)};
    world->rollout.max_failures = (struct amount){!roll(world, 4), false, roll(world, 4)};
    for (size_t node = 0; node < world->plan.node_count; node++) {
        world->seats[node] = 1 + roll(world, MOST_SEATS);
        world->health[node] = roll(world, 2) ? SOUND : (enum health)roll(world, SILENT);
    }
    world->plan.slots = sweeper_useful_slots(&world->plan);
    if (!roll(world, 4))
        world->plan.slots = 1 + roll(world, world->plan.slots);
    world->sweeper = sweeper_new(&world->plan);
}

static void assert_limits_hold(const struct world *world)
{
    size_t busy[MOST_NODES] = {0};
    size_t in_use = 0;
    for (size_t slot = 0; slot < world->plan.slots; slot++)
        if (world->places[slot].state != FREE)
            in_use += busy[world->places[slot].node]++ == 0;
    assert_true(in_use <= world->rollout.fanout);
    for (size_t node = 0; node < world->plan.node_count; node++)
        assert_true(busy[node] <= world->seats[node]);
}

static void offer_slots(struct world *world)
{
    for (size_t slot = 0; slot < world->plan.slots; slot++) {
        struct place *place = &world->places[slot];
        if (place->state != FREE)
            continue;
        if (!sweeper_offer(world->sweeper, world->now, slot, &place->node))
            break;
        assert_false(world->must_halt);
        place->state = LOGGING_IN;
    }
    assert_limits_hold(world);
}

static void end(struct world *world, size_t slot, enum step_end how, enum node_fault fault)
{
    (void)sweeper_end(world->sweeper, world->now, slot, how, fault);
    world->places[slot].state = FREE;
}

static void log_in(struct world *world, size_t slot)
{
    struct place *place = &world->places[slot];
    if (!sweeper_assign(world->sweeper, world->now, slot, &place->step)) {
        end(world, slot, STEP_UNSTARTED, FAULT_NONE);
        return;
    }
    assert_false(world->must_halt);
    assert_in_range(place->step, 0, world->plan.step_count - 1);
    assert_int_equal(world->runs[place->step], 0);
    for (size_t other = 0; other < world->plan.slots; other++)
        assert_false(world->places[other].state == RUNNING &&
                     world->places[other].step == place->step);
    assert_true(place->step < world->rollout.canary || world->ended >= world->rollout.canary);
    place->state = RUNNING;
}

static void complete(struct world *world, size_t slot)
{
    size_t step = world->places[slot].step;
    bool ok = roll(world, 10);
    world->runs[step]++;
    world->ended++;
    world->failures += !ok;
    world->must_halt |= !ok && step < world->rollout.canary;
    world->must_halt |=
        world->rollout.max_failures.given && world->failures > world->rollout.max_failures.value;
    end(world, slot, ok ? STEP_OK : STEP_FAILED, FAULT_NONE);
}

static bool can_move(const struct world *world, size_t slot)
{
    return world->places[slot].state != FREE && world->health[world->places[slot].node] != SILENT;
}

static void move(struct world *world)
{
    size_t slot = roll(world, world->plan.slots);
    for (size_t tried = 0; tried < world->plan.slots && !can_move(world, slot); tried++)
        slot = (slot + 1) % world->plan.slots;
    if (!can_move(world, slot)) {
        /* Nothing is going to happen, so it must have asked to be woken. */
        assert_true(sweeper_wake_time(world->sweeper) > world->now);
        world->now = sweeper_wake_time(world->sweeper);
        return;
    }
    world->now += roll(world, 8) ? 1 : 10000;
    enum health health = world->health[world->places[slot].node];
    if (health == DOWN || health == DENYING || (health == FLAKY && !roll(world, 3)))
        end(world, slot, STEP_UNSTARTED, health == DENYING ? FAULT_LASTING : FAULT_PASSING);
    else if (world->places[slot].state == LOGGING_IN)
        log_in(world, slot);
    else
        complete(world, slot);
}

static void play(struct world *world)
{
    offer_slots(world);
    for (size_t moves = 0; !sweeper_is_finished(world->sweeper); moves++) {
        assert_true(moves < MOST_MOVES);
        move(world);
        offer_slots(world);
    }
    bool has_sound_node = false;
    for (size_t node = 0; node < world->plan.node_count; node++)
        has_sound_node |= world->health[node] == SOUND;
    for (size_t slot = 0; slot < world->plan.slots; slot++)
        assert_int_not_equal(world->places[slot].state, RUNNING);
    assert_int_equal(sweeper_halted(world->sweeper) != HALT_NONE, world->must_halt);
    for (size_t step = 0; has_sound_node && !world->must_halt && step < world->plan.step_count;
         step++)
        assert_int_equal(world->runs[step], 1);
    sweeper_free(world->sweeper);
}

static void each_step_runs_once_whatever_the_nodes_do(void **state)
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
        sweeper_free(world.sweeper);
        world.rollout.fanout = MOST_NODES;
        for (size_t node = 0; node < world.plan.node_count; node++)
            world.health[node] = node + 1 == world.plan.node_count ? SOUND : SILENT;
        world.plan.slots = sweeper_useful_slots(&world.plan);
        world.sweeper = sweeper_new(&world.plan);
        play(&world);
    }
}

static void every_seat_is_used_and_a_node_is_tried_again(void **state)
{
    (void)state;
    const size_t seats[] = {3, 1};
    struct sweeper *sweeper =
        sweeper_new(&(struct sweeper_plan){&(struct rollout){.fanout = 2}, 100, seats, 2, 4});
    size_t node = 0;
    size_t step = 0;
    assert_true(sweeper_offer(sweeper, 1, 0, &node) && node == 0);
    assert_true(sweeper_offer(sweeper, 1, 3, &node) && node == 1);
    assert_false(sweeper_offer(sweeper, 1, 1, &node)); /* one login first */
    assert_true(sweeper_end(sweeper, 1, 3, STEP_UNSTARTED, FAULT_PASSING));
    assert_true(sweeper_assign(sweeper, 1, 0, &step) && step == 0);
    for (size_t slot = 1; slot < 3; slot++) {
        assert_true(sweeper_offer(sweeper, 1, slot, &node) && node == 0);
        assert_true(sweeper_assign(sweeper, 1, slot, &step) && step == slot);
    }
    assert_false(sweeper_offer(sweeper, 1, 3, &node));

    uint64_t later = sweeper_wake_time(sweeper);
    assert_int_equal(later, 1 + SWEEPER_RETRY_MS);
    assert_true(sweeper_offer(sweeper, later, 3, &node) && node == 1);
    assert_false(sweeper_end(sweeper, later, 3, STEP_UNSTARTED, FAULT_PASSING)); /* no news */
    sweeper_free(sweeper);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_runs_once_whatever_the_nodes_do),
        cmocka_unit_test(login_that_never_ends_holds_nothing_up),
        cmocka_unit_test(every_seat_is_used_and_a_node_is_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

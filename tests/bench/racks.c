/*
 * racks NODES RACK_SIZE FAIL_ONE_IN BATCH BATCH_BY [ATTR=N...]: schedules made-up nodes, which end
 * in a seeded random order, and connects to nothing. 0 or - leaves an argument out. Prints the CPU
 * seconds of scheduling alone, and how many nodes started and were skipped.
 *
 * A node has a `rack`, a `row` of 25 racks, and a `shelf`: its place in its rack.
 */
#include "clusrun/sched/lineup.h"
#include "common/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    RACKS_IN_ROW = 25,
    ATTRIBUTES = 3,
    FIXED_ARGUMENTS = 6
};

struct made_up {
    struct attribute attributes[ATTRIBUTES];
    char texts[ATTRIBUTES + 1][12];
};

static size_t random_below(uint64_t *seed, size_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % bound;
}

static struct node make_node(struct made_up *room, unsigned rank, unsigned rack_size)
{
    static const char *const names[ATTRIBUTES] = {"rack", "row", "shelf"};
    unsigned rack = rank / rack_size;
    unsigned numbers[ATTRIBUTES + 1] = {rack, rack / RACKS_IN_ROW, rank % rack_size, rank};
    for (size_t i = 0; i <= ATTRIBUTES; i++)
        (void)snprintf(room->texts[i], sizeof room->texts[i], "n%u", numbers[i]);
    for (size_t i = 0; i < ATTRIBUTES; i++)
        room->attributes[i] = (struct attribute){names[i], room->texts[i]};
    return (struct node){.name = room->texts[ATTRIBUTES],
                         .attributes = room->attributes,
                         .attribute_count = ATTRIBUTES};
}

static void schedule_all(const struct targets *targets, const struct round *round,
                         size_t fail_one_in)
{
    clock_t began = clock();
    struct scheduler *scheduler = scheduler_new(&round->rollout, targets->count);
    struct lineup *lineup = lineup_new(targets, round, DEFAULT_FANOUT, scheduler);
    size_t running[DEFAULT_FANOUT] = {0};
    size_t count = 0;
    size_t started = 0;
    size_t skipped = 0;
    uint64_t seed = 1;
    while (!lineup_is_finished(lineup)) {
        const struct batch *begun = NULL;
        for (size_t rank = 0; lineup_next(lineup, 0, &rank, &begun); started++)
            running[count++] = rank;
        if (!count)
            break;
        size_t at = random_below(&seed, count);
        lineup_end(lineup, 0, running[at], !fail_one_in || random_below(&seed, fail_one_in));
        running[at] = running[--count];
    }
    for (size_t rank = 0; rank < targets->count; rank++)
        skipped += lineup_left_out(lineup, rank) && lineup_why_not(lineup, rank);
    lineup_free(lineup);
    scheduler_free(scheduler);
    (void)printf("%.4f %zu %zu\n", (double)(clock() - began) / CLOCKS_PER_SEC, started, skipped);
}

int main(int argc, char **argv)
{
    if (argc < FIXED_ARGUMENTS)
        return EXIT_FAILURE;
    unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
    unsigned rack_size = (unsigned)strtoul(argv[2], NULL, 10);
    size_t batch = strtoul(argv[4], NULL, 10);
    struct made_up *room = alloc_zeroed(count, sizeof *room);
    struct node *nodes = alloc_zeroed(count, sizeof *nodes);
    bool *wanted = alloc_zeroed(count, sizeof *wanted);
    for (unsigned rank = 0; rank < count; rank++) {
        nodes[rank] = make_node(&room[rank], rank, rack_size ? rack_size : count);
        wanted[rank] = true;
    }
    struct round round = {.wanted = wanted,
                          .rollout = {.fanout = DEFAULT_FANOUT,
                                      .batch = {.given = batch > 0, .value = batch},
                                      .batch_by = strcmp(argv[5], "-") == 0 ? NULL : argv[5],
                                      .max_per = {.items = argv + FIXED_ARGUMENTS,
                                                  .count = (size_t)(argc - FIXED_ARGUMENTS)}}};
    schedule_all(&(struct targets){.nodes = nodes, .count = count}, &round,
                 strtoul(argv[3], NULL, 10));
    free(wanted);
    free(nodes);
    free(room);
    return EXIT_SUCCESS;
}

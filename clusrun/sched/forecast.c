#include "clusrun/sched/forecast.h"

#include "clusrun/sched/lineup.h"
#include "common/alloc.h"
#include "common/table.h"

#include <stdlib.h>

struct forecast forecast_make(const struct targets *targets, const struct round *round)
{
    struct forecast forecast = {.nodes = alloc_zeroed(targets->count, sizeof *forecast.nodes),
                                .order = alloc_zeroed(targets->count, sizeof *forecast.order),
                                .causes = table_new()};
    struct scheduler *scheduler = scheduler_new(&round->rollout, round_node_count(round, targets));
    struct lineup *lineup = lineup_new(targets, round, round->rollout.fanout, scheduler);
    size_t batch = 0;
    for (size_t turn = 1; !lineup_is_finished(lineup); turn++) {
        uint64_t now = scheduler_pause_end(scheduler);
        size_t first = forecast.count;
        const struct batch *begun = NULL;
        for (size_t rank = 0; lineup_next(lineup, now, &rank, &begun);) {
            batch = begun ? begun->number : batch;
            forecast.nodes[rank] = (struct node_forecast){.turn = turn, .batch = batch};
            forecast.order[forecast.count++] = rank;
        }
        for (size_t i = first; i < forecast.count; i++)
            lineup_end(lineup, 0, forecast.order[i], true);
    }
    for (size_t rank = 0; rank < targets->count; rank++)
        if (lineup_left_out(lineup, rank))
            forecast.nodes[rank].why_not =
                table_intern(forecast.causes, lineup_why_not(lineup, rank));
    lineup_free(lineup);
    scheduler_free(scheduler);
    return forecast;
}

void forecast_release(struct forecast *forecast)
{
    table_free(forecast->causes, NULL);
    free(forecast->order);
    free(forecast->nodes);
}

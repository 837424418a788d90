#include "clusrun/sched/schedule.h"

struct schedule_needs schedule_needs(const struct targets *targets, const struct round *round,
                                     bool all_nodes)
{
    if (round->sweep.count)
        return (struct schedule_needs){schedule_sweep_slots(targets, round), true};
    size_t tasks = all_nodes ? targets->count : round_node_count(round, targets);
    tasks += tasks == 0;
    return (struct schedule_needs){tasks < round->rollout.fanout ? tasks : round->rollout.fanout,
                                   false};
}

struct schedule *schedule_new(struct schedule_setup setup)
{
    return setup.round->sweep.count ? schedule_of_sweep(setup) : schedule_of_nodes(setup);
}

/* A recorded run under --every: all its rounds go into one record, and what changes is shown. */
#include "clusrun/run/from_options.h"
#include "clusrun/run/state.h"
#include "clusrun/sink/changes.h"
#include "common/notice.h"

struct watch {
    struct run *run;
    struct changes *changes;
    size_t rounds;
    size_t bad_rounds;
    int status; /* the worst of any round */
};

static struct round_end watch_round(void *self, size_t number)
{
    struct watch *watch = self;
    struct run *run = watch->run;
    struct tally *tally = tally_new(run->targets.nodes, run->targets.count);
    struct round_end end = run_round(run, true, changes_round(watch->changes, number), tally);
    int status = status_from_options(run->options, tally);
    watch->status = status > watch->status ? status : watch->status;
    watch->bad_rounds += tally_status(tally) != 0;
    watch->rounds = number;
    tally_free(tally);
    return end;
}

static void sum_up(const struct watch *watch)
{
    const char *plural = watch->rounds == 1 ? "" : "s";
    const char *directory = record_directory(watch->run->record);
    if (watch->bad_rounds)
        notice("%zu round%s, %zu with a node that was not ok", watch->rounds, plural,
               watch->bad_rounds);
    else
        notice("%zu round%s, with every node ok", watch->rounds, plural);
    if (directory)
        notice("output is in %s", directory);
}

int run_watch(struct run *run)
{
    bool shows_unchanged = options_has(run->options, OPTION_SHOW_UNCHANGED);
    struct changes *changes = changes_new(&run->display, STANDARD_CONSOLE, shows_unchanged);
    struct watch watch = {.run = run, .changes = changes};
    struct round_end end = run_repeat(run, watch_round, &watch);
    changes_free(watch.changes);

    struct error err;
    if (!record_close(run->record, &err) && !end.store_failed) {
        notice("%s", err.text);
        end.store_failed = true;
    }
    if (view_sums_up(&run->display.view, watch.bad_rounds > 0))
        sum_up(&watch);
    return run_status(end, watch.status);
}

/* A recorded run on its way to the user, for `report` and `attach`: its sinks and its exit status.
 */
#ifndef RUN_SHOWING_H
#define RUN_SHOWING_H

#include "clusrun/cli/options.h"
#include "clusrun/record/replay.h"
#include "clusrun/sink/formats.h"

struct showing;

/* Says which run it is. The arguments must outlive it. NULL means bad input. */
struct showing *showing_new(const struct options *options, const struct past_run *first,
                            bool follows, struct error *err);
void showing_free(struct showing *showing); /* accepts NULL */

/* The same for the nodes that differ. The comparison must be whole by showing_finish. */
struct showing *showing_since(const struct options *options, const struct past_run *run,
                              const struct comparison *comparison, struct error *err);

/* What the formats know of the run. It borrows from both. */
struct display showing_display(const struct options *options, const struct past_run *run);

/* To play a run that goes on. NULL for a format that shows nothing before the end. */
struct replay *showing_live_replay(const struct showing *showing);

/* Both return the exit status. The first plays the rest; the second is for a replay that failed. */
int showing_finish(struct showing *showing, struct past_run *run, struct error *err);
int showing_fail(struct error *err);

/* After a summary: says how to go on, if a node is running. */
void showing_hint(const struct view *view, const char *run_id, const struct tally *tally);

#endif

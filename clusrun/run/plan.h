/* What a verb's `plan` function is given, and fills in. */
#ifndef RUN_PLAN_H
#define RUN_PLAN_H

#include "clusrun/action/action.h"
#include "clusrun/cli/options.h"
#include "clusrun/model/meter.h"
#include "clusrun/record/manifest.h"

struct invocation;
struct step;

struct action_request {
    const struct invocation
        *call; /* its options are the run's, and a step of a runbook has others */
    const struct options *options;
    const struct manifest *manifest; /* with the run's id, the verb's arguments and the nodes */
    const char *cwd; /* where relative paths in the arguments start, or NULL for here */
    bool is_resumed;
    bool is_step; /* of a runbook, which judges for all its steps whether a source has changed */
    const struct targets *targets;
    const bool *wanted;    /* by rank: those that will be started */
    size_t node_count;     /* of those that will be started */
    struct meter *meter;   /* counts the bytes of files for the progress line */
    struct strlist *texts; /* keeps strings, such as a new text, for as long as the run lasts */

    /*
     * It comes as a command action that runs the title, with --sudo, --timeout and the like. The
     * verb replaces its type, plan or text. The run frees the plan, also after a failure. The text
     * is what --dry-run shows, so it should name all that the action does.
     */
    struct action action;
    struct digest source; /* of what the action sends from here; it comes as in the manifest */
    bool is_bulk;         /* see struct access */
    bool tells_changes;   /* see struct round */
    bool only_stops;      /* see struct durability */
};

/* Sets `source`. False if the run is resumed, and sent something else to its other nodes. */
bool action_request_set_source(struct action_request *request, const struct digest *digest);

/* Whether each of a step's commands can be sent, as run_check asks of a run's. */
bool action_request_check_step(const struct action_request *request, const struct step *step,
                               struct error *err);

#endif

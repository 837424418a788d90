/*
 * The life of a run, for every verb that works on nodes: the template's limits, the action, the
 * questions, the record, the sinks, the rounds and the exit status.
 *
 * Most verbs need only run_recorded. One that has its own title or nodes calls run_select, run_new
 * and run_perform, and one that steers its own rounds the stages below those. Where a function
 * returns a status, it is the exit status.
 */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "clusrun/action/action.h"
#include "clusrun/cli/verb.h"
#include "clusrun/model/round.h"
#include "clusrun/record/record.h"
#include "hostlists/selection.h"

struct run;

/*
 * A whole run of the call's verb: selects the nodes, has the verb plan its action, and runs and
 * records that. `check`, unless NULL, may refuse the call once the nodes are known. The title in
 * the history is `clusrun VERB ARGUMENTS`; if an option changes what is done, give your own.
 */
int run_recorded(const struct invocation *call,
                 bool (*check)(const struct invocation *call, const struct selection *selection,
                               struct error *err),
                 struct error *err);

/* Refuses options that conflict, and selects the nodes. NULL means bad input. The caller frees it.
 */
struct selection *run_select(const struct invocation *call, struct error *err);

/*
 * `request` has the verb's name, a title, the verb's arguments and the nodes. The run adds an id,
 * and the rest from the call's options, which it holds to the template's limits. All that the two
 * point to must outlive it. NULL means bad input.
 */
struct run *run_new(const struct invocation *call, const struct manifest *request,
                    struct error *err);

/* The same to go on with a recorded run: on these nodes (by rank) and without these indexes (see
 * struct round).
 */
struct run *run_resumed(const struct invocation *call, struct past_run *past, const bool *nodes,
                        const bool *omitted, struct error *err);

/*
 * The same to collect what a recorded run has left on its nodes, and to send nothing else. It
 * restores the run's settings into the call's options.
 */
struct run *run_collecting(const struct invocation *call, struct past_run *past,
                           enum durable_wait wait, struct error *err);

void run_free(struct run *run); /* accepts NULL */

/*
 * All the rest, with the action that the verb plans; then frees the run. NULL is bad input. A run
 * with no nodes, as --allow-empty lets through, does nothing and succeeds.
 */
int run_perform(struct run *run, struct error *err);

/*
 * The same for a new run whose caller shows the output (`view` may be `{0}`) and judges the
 * results. It knows neither --dry-run nor --detach, and does not free the run. As ssh does, it
 * waits for output that a background process holds.
 */
int run_perform_into(struct run *run, struct sink view, struct tally *tally, struct error *err);

/*
 * Finds all that can be wrong without asking, writing or connecting. The first has the verb plan
 * the action. The second takes the verb's own over, and applies no rolling rule but the fanout.
 */
bool run_prepare(struct run *run, struct error *err);
bool run_prepare_action(struct run *run, struct action action, struct error *err);

bool run_show_plan(struct run *run, struct error *err); /* for --dry-run */

/* Call one of these before the first round if others follow. With the second they are numbered, and
 * share a record. */
void run_keep_connections(struct run *run);
void run_expect_rounds(struct run *run);

/* Asks `question` under --confirm, and for the password under --ask-pass. False means no. */
bool run_ask(struct run *run, const char *question, struct error *err);

int run_open_record(struct run *run, struct error *err);

/*
 * Runs one round into `tally`. Its events go to the record (if `is_recorded`), to `view` (unless
 * that is `{0}`) and to the progress line.
 */
struct round_end run_round(struct run *run, bool is_recorded, struct sink view,
                           struct tally *tally);

/*
 * --every and --count: calls `round`, which is to call run_round, with numbers from 1; just once
 * without --every. Rounds never overlap, and a late one is not made up for. They end at --count, at
 * a signal, or when one could not be stored; the answer says which.
 */
struct round_end run_repeat(struct run *run,
                            struct round_end (*round)(void *context, size_t number), void *context);

/* `otherwise`, unless a signal or a failure to store has cut the round short. */
int run_status(struct round_end end, int otherwise);

/* Between rounds, a verb may change these two, and must then call run_check. */
struct command *run_command(struct run *run);             /* all but its `input` */
bool *run_wanted(struct run *run);                        /* by rank */
bool run_check(const struct run *run, struct error *err); /* whether the command can be sent */

/* After a signal no round starts any task, unless this is called first. It drops the connections.
 */
bool run_restart(struct run *run, struct error *err);

/*
 * For the runs of run_another that follow: these nodes, which must last until they are replaced.
 * It drops the connections, and forgets which nodes are down. After a failure, only free the run.
 */
bool run_retarget(struct run *run, const struct node *nodes, size_t count, struct error *err);

/* Later rounds' events go to this sink too, until it is replaced. `{0}` is none. */
void run_observe(struct run *run, struct sink observer);

/*
 * Between rounds: waits until `fd` (unless -1) is readable, or until that clock_steady_ms (unless
 * 0). Returns a signal that came first, or 0. Only after SIGINT can later rounds run.
 */
int run_idle(struct run *run, int fd, uint64_t until);

int run_signal(struct run *run); /* the same, without waiting */

struct run_outcome {
    int status;
    struct round_end end;
    size_t counts[STATE_COUNT]; /* of the nodes */
};

/* Runs `text` as a new run with a record of its own, under the call's options as they are now. */
struct run_outcome run_another(struct run *run, const char *text, struct error *err);

const struct manifest *run_manifest(const struct run *run);
const struct round *run_latest_round(const struct run *run); /* or the first, before it has run */
const char *run_directory(const struct run *run); /* the output directory as a path here, or NULL */
struct record *run_record(const struct run *run); /* NULL unless it is open */

#endif

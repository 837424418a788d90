/* Runs a job: starts its tasks on worker threads, and passes what happens to the sinks. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "clusrun/model/job.h"
#include "clusrun/model/sink.h"
#include "common/vault.h"

struct engine;

/* What cut a run short, if anything. How the nodes fared is in the tally. */
struct run_end {
    int signal;        /* the signal that stopped it (SIGPIPE for a closed stdout), or 0 */
    bool store_failed; /* output or record could not be stored; the cause was shown */
};

/*
 * Reads and checks all that the job needs (ssh_config, keys, the input file, the command's size)
 * and connects to nothing. NULL means bad input. The job and the vault must outlive the engine.
 */
struct engine *engine_new(const struct job *job, struct vault *vault, struct error *err);
void engine_free(struct engine *engine); /* accepts NULL */

/* For a dry run: how a node would be reached, like "root@10.0.0.7:22 (native)". To free(). */
char *engine_describe(struct engine *engine, size_t rank, struct error *err);

/*
 * Runs the job once, and returns when every wanted node has its result in `tally` and the sinks
 * are finished (not freed). Sinks are called in the order given, so put the record first.
 * Meanwhile SIGINT, SIGTERM and SIGHUP stop the run in good order, and a second SIGINT kills.
 * SIGPIPE and SIGXFSZ must be ignored by the caller.
 */
struct run_end engine_run(struct engine *engine, const struct sink *sinks, size_t sink_count,
                          struct tally *tally);

/*
 * Before the first run: makes each engine_run a round, after which the connections stay open and
 * signals are still caught, until engine_free. Between rounds the job's run id, `wanted`, view and
 * command (not its input) may be changed; engine_check tells whether the new command can be sent.
 */
void engine_keep(struct engine *engine);
bool engine_check(const struct engine *engine, struct error *err);

/*
 * Before or between rounds: waits until `fd` (unless -1) is readable, or for the steady time
 * `until` (unless 0). Returns the signal that came instead, or 0. It is given just once for a
 * SIGINT, so that rounds can go on; any other stands, and cancels them.
 */
int engine_rest(struct engine *engine, int fd, uint64_t until);

#endif

/* Runs rounds: starts their tasks on worker threads, and passes what happens to the sinks. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "clusrun/model/round.h"
#include "clusrun/model/sink.h"
#include "common/vault.h"

#include <stdatomic.h>

struct engine;

/* What it points to must outlive the engine. */
struct engine_setup {
    const struct targets *targets;
    /* The round to run. Between rounds the caller may change all but its stdin and action type. */
    const struct round *round;
    struct vault *vault;
    unsigned threads;          /* or 0 for a suitable number */
    unsigned sink_descriptors; /* that sinks hold for a task; used if engine_idle comes first */
    bool is_verbose;
};

/* Checks ssh_config, keys and the file for stdin, but connects to nothing. NULL means bad input. */
struct engine *engine_new(struct engine_setup setup, struct error *err);
void engine_free(struct engine *engine); /* accepts NULL */

/* For a dry run: how a node would be reached, like "root@10.0.0.7:22 (native)". To free(). */
char *engine_describe(struct engine *engine, size_t rank, struct error *err);

/* How the user is treated while rounds run. At first it is all zero. */
struct engine_manner {
    bool is_rolling;       /* the first Ctrl-C that is typed lets the running tasks finish */
    uint64_t hangup_limit; /* milliseconds that they get once the terminal has gone; 0 for any */
    bool is_quiet;         /* no notices about what only makes the run slower */
};

void engine_set_manner(struct engine *engine, struct engine_manner manner); /* between rounds */

/*
 * Runs the round, and returns when every wanted node has its result in `tally` and the sinks
 * are finished (not freed). Sinks are called in the order given, so put the record first.
 * Meanwhile SIGINT, SIGTERM and SIGHUP stop the round in good order, and a second SIGINT kills.
 * If the terminal goes away, the running tasks finish, and the round ends as if by SIGHUP.
 * SIGPIPE and SIGXFSZ must be ignored by the caller.
 */
struct round_end engine_run(struct engine *engine, const struct sink *sinks, size_t sink_count,
                            struct tally *tally);

/* A flag that any thread may read: a signal now stops the run in good order, and does not kill. */
const atomic_bool *engine_catches_signals(const struct engine *engine);

/* Call it before the first round, to keep connections open and signals caught until engine_free. */
void engine_keep(struct engine *engine);

/*
 * Before or between rounds: waits until `fd` (unless -1) is readable, or for the steady time
 * `until` (unless 0). Returns the signal that came instead, or 0. A SIGINT is returned just once,
 * so that rounds can go on. Any other signal is returned every time, and cancels later rounds.
 */
int engine_idle(struct engine *engine, int fd, uint64_t until);

#endif

/* --every and --count: the pace of rounds on one engine, for any verb that repeats its work. */
#ifndef CLI_ROUNDS_H
#define CLI_ROUNDS_H

#include "clusrun/cli/options.h"
#include "clusrun/engine/engine.h"

bool rounds_check(const struct options *options, struct error *err);

/*
 * Calls `round`, which is to call engine_run once, with numbers from 1: just once without --every.
 * Rounds never overlap, and a late one is not made up for. They end at --count, at a signal, or
 * when one could not be stored; the answer says which. The engine must not have run yet.
 */
struct run_end rounds_repeat(struct engine *engine, const struct options *options,
                             struct run_end (*round)(void *context, size_t number), void *context);

#endif

/* Stops a run's tasks when a signal comes, and remembers the signal. Threads share it. */
#ifndef ENGINE_STOP_H
#define ENGINE_STOP_H

#include "clusrun/engine/workers.h"

struct stop;

/* Catches signals until it is freed. Call it on the thread that runs the sinks. NULL on failure. */
struct stop *stop_new(const struct engine_context *context, struct workers *workers,
                      struct error *err);
void stop_free(struct stop *stop); /* accepts NULL */

void stop_request(struct stop *stop, int signal); /* cancels all tasks, and later ones too */
int stop_signal(struct stop *stop);               /* or 0 if there was no request */

/* At a round's end: closes a password prompt that is still open, as it would hold up the summary.
 */
void stop_end_prompts(struct stop *stop);

int stop_wait(struct stop *stop, int fd, uint64_t until); /* as engine_idle; accepts NULL */

#endif

/* What outlasts a round: the worker threads with their connections, and the watch for signals. */
#ifndef ENGINE_STATION_H
#define ENGINE_STATION_H

#include "clusrun/engine/crew.h"

struct station;

/*
 * Supplies the workload's mailbox itself. Without `lasting` there is just one round, so a stop may
 * be final. NULL on failure.
 */
struct station *station_open(struct workload workload, size_t threads, bool lasting,
                             struct error *err);
void station_close(struct station *station); /* once all tasks have ended; accepts NULL */

/* For the dispatcher: a notice for the first node of a run that goes through ssh. */
void station_note_detour(struct station *station, const char *node, const char *cause);

const struct workload *station_workload(const struct station *station);
struct crew *station_crew(const struct station *station);

/* Cancels all tasks, later ones too, as a signal does. Any thread may call these two. */
void station_stop(struct station *station, int signal);
int station_signal(struct station *station); /* the first since station_go_on, or 0 */

/* Between rounds: forgets a SIGINT, and returns the signal that was caught, or 0. */
int station_go_on(struct station *station);

int station_alarm(const struct station *station); /* readable while station_signal is not 0 */

/* A prompt that nobody waits for any more would hold up the summary. */
void station_end_prompts(struct station *station);

#endif

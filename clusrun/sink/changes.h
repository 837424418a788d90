/*
 * Shows the rounds of --every in the run's format: the first in full, and later ones only as far as
 * they differ from the round before. On stderr it names the round and the nodes that changed.
 */
#ifndef SINK_CHANGES_H
#define SINK_CHANGES_H

#include "clusrun/sink/formats.h"

#include <time.h>

struct changes;

/* The display must outlive it, and have a format that passes format_check. */
struct changes *changes_new(const struct display *display, struct console console,
                            bool shows_unchanged);
void changes_free(struct changes *changes);

/* The sink of the next round, valid until it is finished. It belongs to `changes`. */
struct sink changes_round(struct changes *changes, size_t number);

void changes_announce_round(size_t number, time_t when); /* the line that names a round */

#endif

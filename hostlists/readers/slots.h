/* Adds up the slots of hosts that may be named many times, as MPI and batch systems list them. */
#ifndef HOSTLISTS_READERS_SLOTS_H
#define HOSTLISTS_READERS_SLOTS_H

#include "hostlists/inventory_build.h"

struct slots;

struct slots *slots_new(struct inventory *inventory);
void slots_free(struct slots *slots);

/* `count` is a number as text, or NULL for a host named once for one slot. */
bool slots_add(struct slots *slots, const char *name, const char *count, struct error *err);

/* Gives each node its `slots`, which also stand for its `cores` where nothing else says them. */
bool slots_finish(struct slots *slots, struct error *err);

#endif

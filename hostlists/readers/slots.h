/* Adds up the slots of hosts that may be named many times, as MPI and batch systems list them. */
#ifndef HOSTLISTS_READERS_SLOTS_H
#define HOSTLISTS_READERS_SLOTS_H

#include "common/table.h"
#include "hostlists/inventory_build.h"

/*
 * `slots` starts as an empty table, whose values are to free(). `count` is a number as text, or
 * NULL for a host named once for one slot.
 */
bool slots_add(struct table *slots, const char *name, const char *count, struct error *err);

/* Gives each node its `slots`, which also stand for its `cores` where nothing else says them. */
bool slots_finish(struct inventory *inventory, const struct table *slots, struct error *err);

#endif

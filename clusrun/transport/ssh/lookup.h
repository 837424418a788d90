/*
 * One host name's addresses. Each name is looked up on a thread of its own, so that a slow answer
 * holds up neither another node nor the end of the run. An address needs no thread.
 */
#ifndef TRANSPORT_SSH_LOOKUP_H
#define TRANSPORT_SSH_LOOKUP_H

#include "clusrun/ssh/config.h"

#include <netdb.h>
#include <uv.h>

/* Counts a run's look-up threads, which cannot be stopped and may outlive it. Loops share it. */
struct lookups;

struct lookups *lookups_new(void);
void lookups_release(struct lookups *lookups); /* accepts NULL; never waits */

struct name_lookup;

/* `done` comes once, from the loop. NULL while too many names await an answer: try again later. */
struct name_lookup *lookup_start(struct lookups *lookups, uv_loop_t *loop,
                                 const struct ssh_host *host, void (*done)(void *owner),
                                 void *owner);

/* After `done`; they last until the close. NULL when there are none. */
const struct addrinfo *lookup_addresses(const struct name_lookup *lookup, struct error *err);

void lookup_close(struct name_lookup *lookup); /* accepts NULL; never waits */

#endif

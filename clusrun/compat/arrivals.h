/*
 * Files of a reverse copy, named DIR/NAME.NODE as rpdcp and clush do. `get` fetches them into a
 * hidden directory in DIR, and they move from there.
 */
#ifndef COMPAT_ARRIVALS_H
#define COMPAT_ARRIVALS_H

#include "clusrun/model/tally.h"

struct arrivals;

struct arrivals *arrivals_open(const char *directory, struct error *err); /* or NULL */
void arrivals_close(struct arrivals *arrivals); /* removes the hidden directory; accepts NULL */

const char *arrivals_path(const struct arrivals *arrivals); /* the DIR to give to `get` */

/* Moves whatever has arrived from the tally's nodes. Shows its errors; false if there was one. */
bool arrivals_deliver(struct arrivals *arrivals, const struct tally *tally);

#endif

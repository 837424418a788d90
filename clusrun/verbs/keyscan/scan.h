/* Fetches the host keys of many nodes, so that they can be shown and then enrolled together. */
#ifndef VERBS_KEYSCAN_SCAN_H
#define VERBS_KEYSCAN_SCAN_H

#include "clusrun/transport/ssh/key_scan.h"

struct keyscan;

/* Connects to nothing. NULL means bad input. `access` and `nodes` must outlive it. */
struct keyscan *keyscan_new(const struct access *access, const struct node *nodes, size_t count,
                            struct error *err);
void keyscan_free(struct keyscan *keyscan); /* accepts NULL */

/* Returns 0, or the signal that stopped it; after a signal there are no reports. */
int keyscan_run(struct keyscan *keyscan, size_t fanout);

struct key_report keyscan_report(const struct keyscan *keyscan, size_t rank);
bool keyscan_enrol(struct keyscan *keyscan, bool replace, struct error *err); /* see key_scan.h */

#endif

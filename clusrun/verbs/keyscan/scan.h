/* Fetches the host keys of many nodes, so that they can be shown and then enrolled together. */
#ifndef VERBS_KEYSCAN_SCAN_H
#define VERBS_KEYSCAN_SCAN_H

#include "clusrun/model/targets.h"
#include "clusrun/transport/ssh/key_scan.h"

/*
 * Puts a finished scan for each target into `scans`, by rank, for the caller to free. Sets `signal`
 * to 0, or to the signal that stopped it; some scans may then be missing. It fails only at the
 * start.
 */
bool keyscan_fetch(struct transport *transport, const struct targets *targets, size_t fanout,
                   struct key_scan **scans, int *signal, struct error *err);

#endif

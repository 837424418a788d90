/* One node's host key: fetched without logging in, compared with known_hosts, and enrolled. */
#ifndef TRANSPORT_SSH_KEY_SCAN_H
#define TRANSPORT_SSH_KEY_SCAN_H

#include "clusrun/transport/transport.h"

enum key_standing {
    STANDING_FAILED, /* no key could be fetched */
    STANDING_KNOWN,
    STANDING_CERTIFIED, /* its host certificate is trusted, so no key is enrolled */
    STANDING_NEW,
    STANDING_CHANGED,
    STANDING_REFUSED, /* revoked, too weak, or at odds with another node of the same name */
    STANDING_COUNT
};

/* Its strings belong to the scan. */
struct key_report {
    enum key_standing standing;
    const char *fingerprint; /* or NULL */
    const char *detail;      /* for FAILED, CHANGED and REFUSED */
    const char *file;        /* where the key would be enrolled, or NULL for nowhere */
};

struct key_scan;

/* `done` comes once, from the loop, also after a cancel. The node must outlive the scan. */
struct key_scan *key_scan_start(struct dialer *dialer, const struct node *node,
                                void (*done)(void *owner), void *owner);
void key_scan_cancel(struct key_scan *scan); /* does nothing once it is done */

/* The rest is for scans that are done, and needs no loop. */
void key_scan_free(struct key_scan *scan); /* accepts NULL */
struct key_report key_scan_report(const struct key_scan *scan);

/* Refuses new and changed keys where nodes that share a name in known_hosts differ in their key. */
void key_scans_compare(struct key_scan *const *scans, size_t count);

/* Stores the new keys, and with `replace` the changed ones. Each that is stored becomes KNOWN. */
bool key_scans_enrol(struct key_scan *const *scans, size_t count, bool replace, struct error *err);

#endif

/* Lists of algorithm names, joined by commas, and ssh_config's ways to change them. */
#ifndef SSH_ALGORITHMS_H
#define SSH_ALGORITHMS_H

#include "common/error.h"

enum algorithm_kind {
    ALGORITHMS_KEX,
    ALGORITHMS_CIPHER,
    ALGORITHMS_MAC,
    ALGORITHMS_SIGNATURE,
};

const char *algorithms_default(enum algorithm_kind kind);

/* Fails on a name or pattern in `setting` that stands for no algorithm known here. */
bool algorithms_check(enum algorithm_kind kind, const char *setting, struct error *err);

/* The list that `a,b*`, `+a`, `-a` or `^a` gives, to free(). Unknown names are left out. */
char *algorithms_resolve(enum algorithm_kind kind, const char *setting);

#endif

/* The hosts that a call of pdsh selects, and how to reach each. */
#ifndef COMPAT_PDSH_TARGETS_H
#define COMPAT_PDSH_TARGETS_H

#include "clusrun/compat/pdsh_call.h"
#include "common/table.h"
#include "hostlists/nodeset.h"

struct pdsh_targets {
    struct nodeset *hosts;     /* in pdsh's order, each once; never empty */
    struct table *users;       /* a string for each host that has a user of its own */
    struct table *rcmds;       /* likewise for its rcmd type */
    struct table *other_names; /* and for its other name in genders */
    bool has_read_stdin;
};

/* Release the targets even if this fails. */
bool pdsh_targets_find(struct pdsh_targets *targets, const struct pdsh_call *call,
                       struct error *err);
void pdsh_targets_release(struct pdsh_targets *targets); /* accepts `{0}` */

/* What %u stands for. */
const char *pdsh_targets_user(const struct pdsh_targets *targets, const struct pdsh_call *call,
                              const char *host);

/* Whether the type is exec. Fails unless all hosts have the same type, and a supported one. */
bool pdsh_targets_are_local(const struct pdsh_targets *targets, const struct pdsh_call *call,
                            bool *are_local, struct error *err);

#endif

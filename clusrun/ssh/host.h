/* Makes the settings that were selected for a destination into an ssh_host. Does no I/O. */
#ifndef SSH_HOST_H
#define SSH_HOST_H

#include "clusrun/ssh/rules.h"

/* `identities` are the paths from -i, which come first. NULL when a value cannot be used. */
struct ssh_host *host_build(const struct rule_selection *selection,
                            const struct strlist *identities, struct error *err);

#endif

/* What a destination's settings leave to ssh. Does no I/O. */
#ifndef SSH_NEED_H
#define SSH_NEED_H

#include "clusrun/ssh/rules.h"

/* Sets `need`, `needs_ssh` and `master_use` in a host that has all its other settings. */
void need_settle(const struct rule_selection *selection, struct ssh_host *host);

#endif

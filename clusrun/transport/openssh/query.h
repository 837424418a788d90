/* Asks ssh what it makes of ssh_config. It connects nowhere, but blocks. */
#ifndef OPENSSH_QUERY_H
#define OPENSSH_QUERY_H

#include "clusrun/transport/ssh/login.h"

/* The host's ControlPath, to free(); NULL when it has none, or ssh does not say in time. */
char *query_control_path(const struct login *login);

#endif

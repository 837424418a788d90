/* Command lines for ssh. */
#ifndef OPENSSH_ARGUMENTS_H
#define OPENSSH_ARGUMENTS_H

#include "clusrun/transport/ssh/login.h"

/* What ssh says when `is_old` is needed: before 8.7 it lacks an option that we switch off. */
#define OLD_SSH_OPTION "Bad configuration option: forkafterauthentication"

/*
 * Appends the host, the way to it and the user's options. Options that are there already win over
 * them. Fails for a name or address that ssh, or a ProxyCommand's shell, could read as something
 * else.
 */
bool destination_arguments(const struct login *login, struct strlist *arguments, struct error *err);

/* For the ssh that logs in to one node and then serves as its master. */
bool master_arguments(const struct login *login, const char *socket_path, bool is_old,
                      struct strlist *arguments, struct error *err);

#endif

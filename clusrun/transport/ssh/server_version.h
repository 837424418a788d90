/* What a server says that it is. */
#ifndef TRANSPORT_SSH_SERVER_VERSION_H
#define TRANSPORT_SSH_SERVER_VERSION_H

#include <stdbool.h>

/* Whether `text`, which may be NULL, names that version of OpenSSH or a later one. */
bool server_is_openssh_from(const char *text, unsigned major, unsigned minor);

#endif

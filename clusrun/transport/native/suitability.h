/*
 * What can be told about a native login before connecting. A connection that is given up for ssh
 * counts against us on the server, so whatever might need ssh goes there at once.
 */
#ifndef NATIVE_SUITABILITY_H
#define NATIVE_SUITABILITY_H

#include "clusrun/transport/ssh/kerberos.h"
#include "clusrun/transport/ssh/login.h"

/*
 * Whether libssh2 can do all that ssh would try. If not, `why` does not name the node, so that
 * equal reasons fold. May block.
 */
bool native_suits(const struct login *login, struct kerberos *kerberos, struct error *why);

#endif

/*
 * What the two halves of askpass agree on. The helper sends one packet, "TOKEN ASKER PROMPT", to a
 * socket in the abstract namespace, and gets one back: a reply byte, then the secret if there is
 * one. ASKER is the id of the process that started it. Anyone may connect to such a socket, or take
 * its name, so each half checks that the other is the same user.
 */
#ifndef COMMON_ASKPASS_PROTOCOL_H
#define COMMON_ASKPASS_PROTOCOL_H

#include <sys/socket.h>
#include <sys/un.h>

#define ASKPASS_SOCKET_VARIABLE "CLUSRUN_ASKPASS_SOCKET"
#define ASKPASS_TOKEN_VARIABLE "CLUSRUN_ASKPASS_TOKEN"

enum {
    ASKPASS_PACKET_LIMIT = 8192
};

enum askpass_reply {
    ASKPASS_SECRET = 's',
    ASKPASS_NOTHING = 'n',
    ASKPASS_STUCK = 'w' /* give no answer while the connection lasts */
};

/* Fills in the abstract address of this name, and returns its length. */
socklen_t askpass_address(const char *name, struct sockaddr_un *address);

#endif

/* Logging in: keys, keyboard-interactive and the password, in the order that ssh_config gives. */
#ifndef NATIVE_AUTH_H
#define NATIVE_AUTH_H

#include "clusrun/transport/native/session.h"
#include "clusrun/transport/ssh/login.h"

struct auth;

enum auth_progress {
    PROGRESS_WAITING,
    PROGRESS_DONE,
    PROGRESS_FAILED
};

/* `wake` asks for auth_advance, when it has waited for something other than the socket. */
struct auth *auth_new(const struct login *login, struct session *session, enum trust trust,
                      void (*wake)(void *owner), void *owner);
void auth_free(struct auth *auth); /* accepts NULL */

/* A failure's cause says what was tried, and lasts until auth_free. */
enum auth_progress auth_advance(struct auth *auth, struct link_failure *failure);

#endif

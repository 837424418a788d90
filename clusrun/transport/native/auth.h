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

/*
 * The question for the server's methods and the offer of the first key can be sent before the
 * handshake's last answer has come. Call the second once session_has_keys, and before any
 * auth_advance.
 */
bool auth_can_start_early(const struct login *login, const struct session *session);
void auth_start_early(struct auth *auth);

/* A failure's cause says what was tried, and lasts until auth_free. */
enum auth_progress auth_advance(struct auth *auth, struct link_failure *failure);

#endif

/*
 * A libssh2 session over a buffered socket, and what can be learned only from its callbacks. It is
 * non-blocking, and a send always takes the whole packet: after a half-sent one, libssh2 fails or
 * hangs on any other call.
 */
#ifndef NATIVE_SESSION_H
#define NATIVE_SESSION_H

#include "clusrun/transport/ssh/buffered_socket.h"

#include <libssh2.h>

struct session;

/* Takes over fd. `activity` is as for buffered_socket_new. */
struct session *session_new(uv_loop_t *loop, int fd, void (*activity)(void *owner), void *owner);
void session_free(struct session *session); /* sends a disconnect if it can, and never waits */

LIBSSH2_SESSION *session_raw(const struct session *session);
struct buffered_socket *session_socket(const struct session *session);

int session_handshake(struct session *session); /* as libssh2_session_handshake */

/* The server has proved its host key, and the handshake awaits at most its offer of a login. */
bool session_has_keys(const struct session *session);

const char *session_server_version(const struct session *session); /* NULL until it has come */

/* The signature algorithms that the server takes, or NULL if it has not told. */
const char *session_signatures(const struct session *session);

/*
 * The methods that the server named in refusing a login request since the last call, to free(); or
 * NULL. `is_partial` says that the request was good, but is not enough.
 */
char *session_take_refusal(struct session *session, bool *is_partial);

size_t session_heard_since_sending(const struct session *session); /* in bytes */

/*
 * Why the session is of no more use, or NULL. libssh2 is never told that the socket has ended,
 * since it would drop the data that came last; ask this when a call would block.
 */
const char *session_end(const struct session *session);

/* Ends the session for a libssh2 error code, or for a cause of our own. The first cause stays. */
void session_fail(struct session *session, int code);
void session_abandon(struct session *session, const char *cause);
bool session_has_failed(const struct session *session); /* by one of those two */

bool session_was_disconnected(const struct session *session); /* by a message from the server */

/* Whether an exit-status message has arrived for the channel that was the `number`th to open. */
bool session_saw_status(const struct session *session, uint32_t number);
void session_forget_status(struct session *session, uint32_t number);

/* While a password is in use, libssh2's copies of it are wiped as they are freed. */
void session_wipe_freed(struct session *session, bool wipe);

/* For callbacks that are handed only the session's abstract. */
void session_set_login(struct session *session, void *login);
void *session_login(void **abstract);

#endif

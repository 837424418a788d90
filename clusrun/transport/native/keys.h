/* Logging in with one public key. */
#ifndef NATIVE_KEYS_H
#define NATIVE_KEYS_H

#include "clusrun/transport/native/session.h"
#include "clusrun/transport/ssh/login.h"

struct key_offer;

/* Whether the host's PubkeyAcceptedAlgorithms leave any way to use the key. */
bool key_is_allowed(const struct identity *identity, const struct ssh_host *host);

/* Whether the libssh2 in use can offer it. */
bool key_is_usable(const struct identity *identity);

enum key_use {
    KEY_USE_OFFER,
    KEY_USE_NONE,     /* the server takes no signature that the key may make */
    KEY_USE_ONLY_SSH, /* this libssh2 cannot offer it, or not to this server */
};

enum key_use key_use(const struct identity *identity, const struct ssh_host *host,
                     const struct session *session);

/* `wake` comes when a signature that had to be waited for is there. */
struct key_offer *key_offer_new(const struct login *login, struct session *session,
                                struct identity *identity, void (*wake)(void *owner), void *owner);
void key_offer_free(struct key_offer *offer); /* accepts NULL */

int key_offer_advance(struct key_offer *offer); /* as libssh2_userauth_publickey */

bool key_offer_was_signed(const struct key_offer *offer);
const char *key_offer_problem(const struct key_offer *offer); /* why it was not signed, or NULL */

#endif

/* The user's keys, from files and agents, each read once. Threads share it. */
#ifndef SSH_KEYRING_H
#define SSH_KEYRING_H

#include "clusrun/ssh/config.h"
#include "common/askpass.h"
#include "common/wire.h"

struct keyring;
struct identities; /* the keys to offer one host, in ssh's order; lives as long as the keyring */
struct identity;

struct keyring *keyring_new(struct askpass *askpass); /* with NULL, no passphrase is asked for */
void keyring_free(struct keyring *keyring);           /* accepts NULL; wipes the keys */

/* Makes whatever waits for an agent or a passphrase fail, now and later. Never blocks. */
void keyring_stop(struct keyring *keyring);

/* Reads the files and asks the agent the first time that they are named, so it may block. */
const struct identities *keyring_identities(struct keyring *keyring, const struct ssh_host *host);

/* Appends all that the host's agent has listed, whether or not it can be offered. */
void keyring_add_agent_keys(struct keyring *keyring, const struct ssh_host *host,
                            struct buffer *out);

size_t identities_count(const struct identities *identities);
struct identity *identities_at(const struct identities *identities, size_t index);

/* Why files or the agent were left out ("PATH: open to others"), for a refusal; or NULL. */
const char *identities_problems(const struct identities *identities);

/*
 * Whether ssh might log in where these keys did not: one was left out that it could use, such as a
 * security key, or the agent has refused to sign. Ask after the refusal.
 */
bool identities_need_ssh(const struct identities *identities);

const char *identity_label(const struct identity *identity); /* a path, or "agent key COMMENT" */
struct wire identity_blob(const struct identity *identity);  /* the public key or certificate */

/* Whether signing waits for an agent or a passphrase, and so must be kept off a loop. */
bool identity_may_block(const struct identity *identity);

/*
 * Appends the signature proper, without its algorithm's name or outer length, as libssh2 wants it.
 * `algorithm` is the signature's: ssh-ed25519, ecdsa-sha2-nistp256, rsa-sha2-512, ...
 */
bool identity_sign(struct identity *identity, const char *algorithm, struct wire data,
                   struct buffer *signature, struct error *err);

#endif

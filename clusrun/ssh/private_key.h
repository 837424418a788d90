/* A private key file's text, parsed once. Signing only reads the key, so threads share it. */
#ifndef SSH_PRIVATE_KEY_H
#define SSH_PRIVATE_KEY_H

#include "common/error.h"
#include "common/wire.h"

struct private_key;

enum private_key_state {
    PRIVATE_KEY_READY,
    PRIVATE_KEY_LOCKED,  /* by a passphrase */
    PRIVATE_KEY_FOREIGN, /* of a type that only ssh can sign with */
    PRIVATE_KEY_INVALID,
};

/*
 * Reads the OpenSSH format, PEM and PKCS #8. Sets `*key` when READY, and appends the public blob
 * to `blob` whenever the file shows it.
 */
enum private_key_state private_key_parse(const void *text, size_t size, struct private_key **key,
                                         struct buffer *blob);
void private_key_free(struct private_key *key); /* accepts NULL; wipes it */

/* As identity_sign. */
bool private_key_sign(const struct private_key *key, const char *algorithm, struct wire data,
                      struct buffer *signature, struct error *err);

#endif

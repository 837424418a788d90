/* Public keys and certificates as SSH sends them, and as files spell them. */
#ifndef SSH_PUBLIC_KEY_H
#define SSH_PUBLIC_KEY_H

#include "common/wire.h"

enum {
    PUBLIC_KEY_LIMIT = 1 << 16 /* bytes, as a blob */
};

enum key_family {
    KEY_ED25519,
    KEY_ECDSA_256,
    KEY_ECDSA_384,
    KEY_ECDSA_521,
    KEY_RSA,
    KEY_DSA,
    KEY_ED25519_SK,
    KEY_ECDSA_SK,
    KEY_MLDSA44_ED25519,
    KEY_FAMILIES
};

/* A view into a blob. */
struct public_key {
    enum key_family family;
    bool is_certificate;
    bool is_for_user;   /* of a certificate */
    struct wire fields; /* the numbers of the key itself, still encoded */
    unsigned rsa_bits;
};

bool public_key_parse(struct wire blob, struct public_key *key);
void public_key_add_plain(struct buffer *blob, const struct public_key *key); /* no certificate */

const char *key_family_name(enum key_family family);  /* "ssh-ed25519" */
const char *key_family_label(enum key_family family); /* "ED25519" */

/* The family that a signature algorithm, such as rsa-sha2-512, uses; KEY_FAMILIES when unknown. */
enum key_family key_family_of_algorithm(const char *algorithm, size_t size, bool *is_certificate);

/* Appends the blob of "TYPE BASE64 [comment]". False, with nothing added, if it is not a key. */
bool public_key_read(const char *text, struct buffer *blob);
void public_key_write(struct buffer *text, struct wire blob); /* "TYPE BASE64" */

void base64_add(struct buffer *text, const void *data, size_t size);
bool base64_read(const char *text, size_t size, struct buffer *data); /* appends */

#endif

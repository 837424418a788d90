/*
 * A search tries one name against thousands of salts. Only OpenSSL's older interface has a hash
 * state that can be copied without an allocation or a lock, so the keyed states are kept in that.
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "clusrun/ssh/hashed_name.h"

#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"
#include "common/text.h"

#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <string.h>

#define MARK "|1|"

/* RFC 2104 */
enum {
    INNER_PAD = 0x36,
    OUTER_PAD = 0x5c
};

struct hashed_name {
    SHA_CTX inner;
    SHA_CTX outer;
    unsigned char digest[SHA_DIGEST_LENGTH];
};

static void start_keyed(SHA_CTX *state, const char *salt, unsigned char pad)
{
    unsigned char block[SHA_CBLOCK];
    memset(block, pad, sizeof block);
    for (size_t i = 0; i < SHA_DIGEST_LENGTH; i++)
        block[i] ^= (unsigned char)salt[i];
    SHA1_Init(state);
    SHA1_Update(state, block, sizeof block);
}

struct hashed_name *hashed_name_parse(const char *text)
{
    if (!text_starts_with(text, MARK))
        return NULL;
    text += strlen(MARK);
    const char *bar = strchr(text, '|');
    struct buffer salt = {0};
    struct buffer digest = {0};
    struct hashed_name *hashed = NULL;
    if (bar && base64_read(text, (size_t)(bar - text), &salt) && salt.size == SHA_DIGEST_LENGTH &&
        base64_read(bar + 1, strlen(bar + 1), &digest) && digest.size == SHA_DIGEST_LENGTH) {
        hashed = alloc_zeroed(1, sizeof *hashed);
        start_keyed(&hashed->inner, salt.data, INNER_PAD);
        start_keyed(&hashed->outer, salt.data, OUTER_PAD);
        memcpy(hashed->digest, digest.data, digest.size);
    }
    buffer_free(&salt);
    buffer_free(&digest);
    return hashed;
}

bool hashed_name_matches(const struct hashed_name *hashed, const char *name, size_t size)
{
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA_CTX state = hashed->inner;
    SHA1_Update(&state, name, size);
    SHA1_Final(digest, &state);
    state = hashed->outer;
    SHA1_Update(&state, digest, sizeof digest);
    SHA1_Final(digest, &state);
    return memcmp(digest, hashed->digest, sizeof digest) == 0;
}

bool hashed_name_write(struct buffer *text, const char *name)
{
    unsigned char salt[SHA_DIGEST_LENGTH];
    unsigned char digest[SHA_DIGEST_LENGTH];
    if (RAND_bytes(salt, sizeof salt) != 1 ||
        !HMAC(EVP_sha1(), salt, sizeof salt, (const unsigned char *)name, strlen(name), digest,
              NULL))
        return false;
    buffer_add_text(text, MARK);
    base64_add(text, salt, sizeof salt);
    buffer_add_byte(text, '|');
    base64_add(text, digest, sizeof digest);
    return true;
}

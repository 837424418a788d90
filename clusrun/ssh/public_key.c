#include "clusrun/ssh/public_key.h"

#include "clusrun/ssh/known_hosts.h"
#include "common/text.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#define CERTIFICATE "-cert-v01@openssh.com"

enum {
    USER_CERTIFICATE = 1
};

static const struct {
    const char *stem;
    const char *name;
    const char *label;
    unsigned fields;
} families[] = {
    [KEY_ED25519] = {"ssh-ed25519", "ssh-ed25519", "ED25519", 1},
    [KEY_ECDSA_256] = {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", "ECDSA", 2},
    [KEY_ECDSA_384] = {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", "ECDSA", 2},
    [KEY_ECDSA_521] = {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", "ECDSA", 2},
    [KEY_RSA] = {"ssh-rsa", "ssh-rsa", "RSA", 2},
    [KEY_DSA] = {"ssh-dss", "ssh-dss", "DSA", 4},
    [KEY_ED25519_SK] = {"sk-ssh-ed25519", "sk-ssh-ed25519@openssh.com", "ED25519-SK", 2},
    [KEY_ECDSA_SK] = {"sk-ecdsa-sha2-nistp256", "sk-ecdsa-sha2-nistp256@openssh.com", "ECDSA-SK",
                      3},
    [KEY_MLDSA44_ED25519] = {"ssh-mldsa44-ed25519", "ssh-mldsa44-ed25519@openssh.com",
                             "MLDSA44-ED25519", 1},
};

const char *key_family_name(enum key_family family)
{
    return families[family].name;
}

const char *key_family_label(enum key_family family)
{
    return families[family].label;
}

static enum key_family family_of_type(struct wire type, bool *is_certificate)
{
    size_t suffix = strlen(CERTIFICATE);
    *is_certificate =
        type.size > suffix && memcmp(type.data + type.size - suffix, CERTIFICATE, suffix) == 0;
    if (*is_certificate)
        type.size -= suffix;
    enum key_family family = KEY_ED25519;
    while (family < KEY_FAMILIES &&
           !wire_is(type, *is_certificate ? families[family].stem : families[family].name))
        family++;
    return family;
}

enum key_family key_family_of_algorithm(const char *algorithm, size_t size, bool *is_certificate)
{
    enum key_family family = family_of_type(wire_of(algorithm, size), is_certificate);
    const char *rsa = "rsa-sha2-";
    return size > strlen(rsa) && text_starts_with(algorithm, rsa) ? KEY_RSA : family;
}

static unsigned count_bits(struct wire number)
{
    unsigned top = 0;
    while (number.size && !top)
        top = wire_byte(&number);
    unsigned bits = (unsigned)number.size * 8;
    for (; top; top >>= 1)
        bits++;
    return bits;
}

bool public_key_parse(struct wire blob, struct public_key *key)
{
    *key = (struct public_key){0};
    key->family = family_of_type(wire_string(&blob), &key->is_certificate);
    if (key->family == KEY_FAMILIES || blob.size > PUBLIC_KEY_LIMIT)
        return false;
    if (key->is_certificate)
        wire_string(&blob); /* the nonce */
    key->fields = blob;
    struct wire last = {0};
    for (unsigned i = 0; i < families[key->family].fields; i++)
        last = wire_string(&blob);
    if (blob.failed)
        return false;
    key->fields.size -= blob.size;
    key->rsa_bits = key->family == KEY_RSA ? count_bits(last) : 0;
    if (!key->is_certificate)
        return !blob.size;
    wire_u32(&blob); /* the serial number, in two halves */
    wire_u32(&blob);
    key->is_for_user = wire_u32(&blob) == USER_CERTIFICATE;
    return !blob.failed;
}

void public_key_add_plain(struct buffer *blob, const struct public_key *key)
{
    wire_add_text(blob, key_family_name(key->family));
    buffer_add(blob, key->fields.data, key->fields.size);
}

void base64_add(struct buffer *text, const void *data, size_t size)
{
    char *room = buffer_reserve(text, (size + 2) / 3 * 4 + 1);
    buffer_commit(text, (size_t)EVP_EncodeBlock((unsigned char *)room, data, (int)size));
}

bool base64_read(const char *text, size_t size, struct buffer *data)
{
    if (!size || size % 4 || size / 2 > PUBLIC_KEY_LIMIT)
        return false;
    unsigned char *room = (unsigned char *)buffer_reserve(data, size);
    int got = EVP_DecodeBlock(room, (const unsigned char *)text, (int)size);
    got -= (text[size - 1] == '=') + (text[size - 2] == '='); /* it counts the padding */
    buffer_commit(data, got > 0 ? (size_t)got : 0);
    return got > 0;
}

bool public_key_read(const char *text, struct buffer *blob)
{
    const char *type = text + strspn(text, " \t");
    size_t type_size = strcspn(type, " \t");
    const char *encoded = type + type_size + strspn(type + type_size, " \t");
    size_t start = blob->size;
    if (!base64_read(encoded, strcspn(encoded, " \t\r\n"), blob))
        return false;

    struct public_key key;
    bool is_certificate = false;
    if (public_key_parse(wire_of(blob->data + start, blob->size - start), &key) &&
        key.family == key_family_of_algorithm(type, type_size, &is_certificate) &&
        key.is_certificate == is_certificate)
        return true;
    buffer_truncate(blob, start);
    return false;
}

void public_key_write(struct buffer *text, struct wire blob)
{
    struct wire rest = blob;
    struct wire type = wire_string(&rest);
    buffer_add(text, type.data, type.size);
    buffer_add_byte(text, ' ');
    base64_add(text, blob.data, blob.size);
}

char *host_key_fingerprint(struct wire key)
{
    struct public_key parsed;
    struct buffer text = {0};
    buffer_format(&text, "%s SHA256:",
                  public_key_parse(key, &parsed) ? key_family_label(parsed.family) : "unknown");
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    SHA256(key.data, key.size, digest);
    base64_add(&text, digest, sizeof digest);
    buffer_truncate(&text, text.size - 1); /* ssh leaves the padding off */
    return buffer_take(&text);
}

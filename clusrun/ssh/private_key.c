#include "clusrun/ssh/private_key.h"

#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"

#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#define OPENSSH_MAGIC "openssh-key-v1"

enum {
    ED25519_SIZE = 32,
    LARGEST_NUMBER = 2049, /* bytes: OpenSSH's limit of 16384 bits, and a sign */
    LARGEST_POINT = 133,
};

struct private_key {
    EVP_PKEY *key;
    enum key_family family;
};

static const struct {
    const char *ssh_name;
    const char *openssl_name;
} curves[KEY_FAMILIES] = {
    [KEY_ECDSA_256] = {"nistp256", "prime256v1"},
    [KEY_ECDSA_384] = {"nistp384", "secp384r1"},
    [KEY_ECDSA_521] = {"nistp521", "secp521r1"},
};

static const struct {
    const char *name;
    enum key_family family;
    const char *digest;
} algorithms[] = {
    {"ssh-ed25519", KEY_ED25519, NULL},
    {"ecdsa-sha2-nistp256", KEY_ECDSA_256, "SHA256"},
    {"ecdsa-sha2-nistp384", KEY_ECDSA_384, "SHA384"},
    {"ecdsa-sha2-nistp521", KEY_ECDSA_521, "SHA512"},
    {"rsa-sha2-512", KEY_RSA, "SHA512"},
    {"rsa-sha2-256", KEY_RSA, "SHA256"},
    {"ssh-rsa", KEY_RSA, "SHA1"},
};

static void add_number(struct buffer *out, const BIGNUM *number)
{
    size_t size = (size_t)BN_bn2mpi(number, NULL);
    BN_bn2mpi(number, (unsigned char *)buffer_reserve(out, size));
    buffer_commit(out, size);
}

/* The number belongs to `pool`, which wipes it. */
static BIGNUM *read_number(struct wire *wire, BN_CTX *pool)
{
    struct wire bytes = wire_string(wire);
    BIGNUM *number = BN_CTX_get(pool);
    if (!number || bytes.size > LARGEST_NUMBER || !BN_bin2bn(bytes.data, (int)bytes.size, number))
        wire->failed = true;
    else
        BN_set_flags(number, BN_FLG_CONSTTIME);
    return number;
}

static bool describe_ecdsa(struct wire *secret, enum key_family family, OSSL_PARAM_BLD *parts,
                           BN_CTX *pool)
{
    wire_string(secret); /* the curve again */
    struct wire point = wire_string(secret);
    const BIGNUM *scalar = read_number(secret, pool);
    return !secret->failed &&
           OSSL_PARAM_BLD_push_utf8_string(parts, OSSL_PKEY_PARAM_GROUP_NAME,
                                           curves[family].openssl_name, 0) &&
           OSSL_PARAM_BLD_push_octet_string(parts, OSSL_PKEY_PARAM_PUB_KEY, point.data,
                                            point.size) &&
           OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_PRIV_KEY, scalar);
}

/* OpenSSL wants the exponent reduced for each prime, which the file leaves out. */
static bool describe_prime(struct wire *secret, const BIGNUM *exponent, const char *factor_name,
                           const char *exponent_name, OSSL_PARAM_BLD *parts, BN_CTX *pool)
{
    const BIGNUM *prime = read_number(secret, pool);
    BIGNUM *less_one = BN_CTX_get(pool);
    BIGNUM *reduced = BN_CTX_get(pool);
    return !secret->failed && reduced && BN_sub(less_one, prime, BN_value_one()) &&
           BN_mod(reduced, exponent, less_one, pool) &&
           OSSL_PARAM_BLD_push_BN(parts, factor_name, prime) &&
           OSSL_PARAM_BLD_push_BN(parts, exponent_name, reduced);
}

static bool describe_rsa(struct wire *secret, OSSL_PARAM_BLD *parts, BN_CTX *pool)
{
    const BIGNUM *modulus = read_number(secret, pool);
    const BIGNUM *public_exponent = read_number(secret, pool);
    const BIGNUM *exponent = read_number(secret, pool);
    const BIGNUM *coefficient = read_number(secret, pool);
    return !secret->failed && OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_N, modulus) &&
           OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_E, public_exponent) &&
           OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_D, exponent) &&
           OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_COEFFICIENT1, coefficient) &&
           describe_prime(secret, exponent, OSSL_PKEY_PARAM_RSA_FACTOR1,
                          OSSL_PKEY_PARAM_RSA_EXPONENT1, parts, pool) &&
           describe_prime(secret, exponent, OSSL_PKEY_PARAM_RSA_FACTOR2,
                          OSSL_PKEY_PARAM_RSA_EXPONENT2, parts, pool);
}

static EVP_PKEY *key_from_numbers(struct wire *secret, enum key_family family)
{
    BN_CTX *pool = BN_CTX_secure_new();
    OSSL_PARAM_BLD *parts = OSSL_PARAM_BLD_new();
    EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_from_name(NULL, family == KEY_RSA ? "RSA" : "EC", NULL);
    EVP_PKEY *key = NULL;
    if (pool && parts && maker) {
        BN_CTX_start(pool);
        bool ok = family == KEY_RSA ? describe_rsa(secret, parts, pool)
                                    : describe_ecdsa(secret, family, parts, pool);
        OSSL_PARAM *parameters = ok ? OSSL_PARAM_BLD_to_param(parts) : NULL;
        if (parameters && EVP_PKEY_fromdata_init(maker) == 1)
            (void)EVP_PKEY_fromdata(maker, &key, EVP_PKEY_KEYPAIR, parameters);
        OSSL_PARAM_free(parameters);
        BN_CTX_end(pool);
    }
    EVP_PKEY_CTX_free(maker);
    OSSL_PARAM_BLD_free(parts);
    BN_CTX_free(pool);
    return key;
}

static EVP_PKEY *key_from_secret(struct wire secret, enum key_family family)
{
    uint32_t check = wire_u32(&secret);
    if (wire_u32(&secret) != check || !wire_is(wire_string(&secret), key_family_name(family)))
        return NULL;
    if (family != KEY_ED25519)
        return key_from_numbers(&secret, family);
    wire_string(&secret); /* the public half, which also follows the seed */
    struct wire pair = wire_string(&secret);
    return pair.size == ED25519_SIZE + ED25519_SIZE
               ? EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, pair.data, ED25519_SIZE)
               : NULL;
}

/* The layout is that of OpenSSH's PROTOCOL.key. */
static enum private_key_state read_openssh(struct wire file, EVP_PKEY **key, struct buffer *blob)
{
    if (file.size < sizeof OPENSSH_MAGIC ||
        memcmp(file.data, OPENSSH_MAGIC, sizeof OPENSSH_MAGIC) != 0)
        return PRIVATE_KEY_INVALID;
    file = wire_of(file.data + sizeof OPENSSH_MAGIC, file.size - sizeof OPENSSH_MAGIC);
    struct wire cipher = wire_string(&file);
    wire_string(&file); /* how the passphrase becomes a key: name and options */
    wire_string(&file);
    uint32_t count = wire_u32(&file);
    struct wire public_blob = wire_string(&file);
    struct wire secret = wire_string(&file);
    struct public_key public_key;
    if (file.failed || count != 1)
        return PRIVATE_KEY_INVALID;
    if (!public_key_parse(public_blob, &public_key))
        return PRIVATE_KEY_FOREIGN;

    buffer_add(blob, public_blob.data, public_blob.size);
    if (public_key.family > KEY_RSA || public_key.is_certificate)
        return PRIVATE_KEY_FOREIGN;
    if (!wire_is(cipher, "none"))
        return PRIVATE_KEY_LOCKED;
    *key = key_from_secret(secret, public_key.family);
    return *key ? PRIVATE_KEY_READY : PRIVATE_KEY_INVALID;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL sets the signature */
static int note_passphrase(char *buffer, int size, int writing, void *was_asked)
{
    (void)buffer;
    (void)size;
    (void)writing;
    *(bool *)was_asked = true;
    return -1;
}

static enum private_key_state read_key(const void *text, int size, EVP_PKEY **key,
                                       struct buffer *blob)
{
    BIO *source = BIO_new_mem_buf(text, size);
    unsigned char *data = NULL;
    long length = 0;
    bool locked = false;
    enum private_key_state state = PRIVATE_KEY_INVALID;
    if (source && PEM_bytes_read_bio_secmem(&data, &length, NULL, "OPENSSH PRIVATE KEY", source,
                                            note_passphrase, &locked)) {
        state = read_openssh(wire_of(data, (size_t)length), key, blob);
        OPENSSL_secure_clear_free(data, (size_t)length);
    } else if (source && BIO_reset(source) == 1) {
        *key = PEM_read_bio_PrivateKey(source, NULL, note_passphrase, &locked);
        if (*key || locked)
            state = *key ? PRIVATE_KEY_READY : PRIVATE_KEY_LOCKED;
    }
    BIO_free(source);
    return state;
}

static enum key_family family_of(const EVP_PKEY *key)
{
    if (EVP_PKEY_is_a(key, "ED25519"))
        return KEY_ED25519;
    if (EVP_PKEY_is_a(key, "RSA"))
        return KEY_RSA;
    char curve[64] = "";
    (void)EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL);
    for (enum key_family family = KEY_ECDSA_256; family <= KEY_ECDSA_521; family++) {
        if (strcmp(curve, curves[family].openssl_name) == 0)
            return family;
    }
    return KEY_FAMILIES;
}

static bool add_parameter(struct buffer *blob, const EVP_PKEY *key, const char *name)
{
    BIGNUM *number = NULL;
    if (!EVP_PKEY_get_bn_param(key, name, &number))
        return false;
    add_number(blob, number);
    BN_free(number);
    return true;
}

static bool add_public_half(struct buffer *blob, EVP_PKEY *key, enum key_family family)
{
    wire_add_text(blob, key_family_name(family));
    if (family == KEY_RSA)
        return add_parameter(blob, key, OSSL_PKEY_PARAM_RSA_E) &&
               add_parameter(blob, key, OSSL_PKEY_PARAM_RSA_N);
    if (family != KEY_ED25519) {
        wire_add_text(blob, curves[family].ssh_name);
        (void)EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                                             "uncompressed");
    }
    unsigned char point[LARGEST_POINT];
    size_t size = 0;
    const char *name =
        family == KEY_ED25519 ? OSSL_PKEY_PARAM_PUB_KEY : OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY;
    if (!EVP_PKEY_get_octet_string_param(key, name, point, sizeof point, &size))
        return false;
    wire_add_string(blob, point, size);
    return true;
}

/* A PEM file has no blob of its own. Where a file has one, it must belong to the secret. */
static enum private_key_state check_public_half(struct private_key *key, struct buffer *stated)
{
    key->family = family_of(key->key);
    if (key->family == KEY_FAMILIES)
        return PRIVATE_KEY_FOREIGN;
    struct buffer derived = {0};
    struct public_key parsed;
    bool ok = add_public_half(&derived, key->key, key->family) &&
              public_key_parse(wire_of(derived.data, derived.size), &parsed);
    if (ok && !stated->size)
        buffer_add(stated, derived.data, derived.size);
    ok =
        ok && stated->size == derived.size && memcmp(stated->data, derived.data, derived.size) == 0;
    buffer_free(&derived);
    return ok ? PRIVATE_KEY_READY : PRIVATE_KEY_INVALID;
}

enum private_key_state private_key_parse(const void *text, size_t size, struct private_key **key,
                                         struct buffer *blob)
{
    struct private_key *parsed = alloc_zeroed(1, sizeof *parsed);
    struct buffer stated = {0};
    enum private_key_state state =
        size < INT_MAX ? read_key(text, (int)size, &parsed->key, &stated) : PRIVATE_KEY_INVALID;
    if (state == PRIVATE_KEY_READY)
        state = check_public_half(parsed, &stated);
    ERR_clear_error();
    if (stated.size)
        buffer_add(blob, stated.data, stated.size);
    buffer_free(&stated);
    *key = state == PRIVATE_KEY_READY ? parsed : NULL;
    if (!*key)
        private_key_free(parsed);
    return state;
}

void private_key_free(struct private_key *key)
{
    if (!key)
        return;
    EVP_PKEY_free(key->key);
    free(key);
}

/* OpenSSL gives the two numbers in DER, and SSH wants them one after the other. */
static bool add_ecdsa_signature(struct buffer *signature, const unsigned char *der, size_t size)
{
    ECDSA_SIG *pair = d2i_ECDSA_SIG(NULL, &der, (long)size);
    if (!pair)
        return false;
    add_number(signature, ECDSA_SIG_get0_r(pair));
    add_number(signature, ECDSA_SIG_get0_s(pair));
    ECDSA_SIG_free(pair);
    return true;
}

bool private_key_sign(const struct private_key *key, const char *algorithm, struct wire data,
                      struct buffer *signature, struct error *err)
{
    size_t row = 0;
    while (row < COUNT_OF(algorithms) &&
           (algorithms[row].family != key->family || strcmp(algorithms[row].name, algorithm) != 0))
        row++;
    if (row == COUNT_OF(algorithms))
        return error_set(err, "an %s key cannot sign with %s", key_family_label(key->family),
                         algorithm);

    unsigned char raw[LARGEST_NUMBER];
    size_t size = sizeof raw;
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool ok = signer &&
              EVP_DigestSignInit_ex(signer, NULL, algorithms[row].digest, NULL, NULL, key->key,
                                    NULL) == 1 &&
              EVP_DigestSign(signer, raw, &size, data.data, data.size) == 1;
    EVP_MD_CTX_free(signer);
    if (ok && curves[key->family].ssh_name)
        ok = add_ecdsa_signature(signature, raw, size);
    else if (ok)
        buffer_add(signature, raw, size);
    if (ok)
        return true;
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return error_set(err, "OpenSSL cannot sign with %s: %s", algorithm,
                     reason ? reason : "bad key");
}

/* OpenSSL 1.1.1 can only build a key from its numbers by calls that OpenSSL 3 keeps as deprecated.
 */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "clusrun/ssh/private_key.h"

#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"

#include <limits.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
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
    int nid;
} curves[KEY_FAMILIES] = {
    [KEY_ECDSA_256] = {"nistp256", NID_X9_62_prime256v1},
    [KEY_ECDSA_384] = {"nistp384", NID_secp384r1},
    [KEY_ECDSA_521] = {"nistp521", NID_secp521r1},
};

static const struct {
    const char *name;
    enum key_family family;
    const EVP_MD *(*digest)(void);
} algorithms[] = {
    {"ssh-ed25519", KEY_ED25519, NULL},
    {"ecdsa-sha2-nistp256", KEY_ECDSA_256, EVP_sha256},
    {"ecdsa-sha2-nistp384", KEY_ECDSA_384, EVP_sha384},
    {"ecdsa-sha2-nistp521", KEY_ECDSA_521, EVP_sha512},
    {"rsa-sha2-512", KEY_RSA, EVP_sha512},
    {"rsa-sha2-256", KEY_RSA, EVP_sha256},
    {"ssh-rsa", KEY_RSA, EVP_sha1},
};

static void add_number(struct buffer *out, const BIGNUM *number)
{
    size_t size = (size_t)BN_bn2mpi(number, NULL);
    BN_bn2mpi(number, (unsigned char *)buffer_reserve(out, size));
    buffer_commit(out, size);
}

/* The caller frees it with BN_clear_free. NULL, with the wire marked as failed, if there is none.
 */
static BIGNUM *read_number(struct wire *wire)
{
    struct wire bytes = wire_string(wire);
    BIGNUM *number =
        bytes.size <= LARGEST_NUMBER ? BN_bin2bn(bytes.data, (int)bytes.size, NULL) : NULL;
    if (number)
        BN_set_flags(number, BN_FLG_CONSTTIME);
    else
        wire->failed = true;
    return number;
}

static bool read_ecdsa(struct wire *secret, enum key_family family, EVP_PKEY *key)
{
    wire_string(secret); /* the curve again */
    struct wire point = wire_string(secret);
    BIGNUM *scalar = read_number(secret);
    EC_KEY *ec = EC_KEY_new_by_curve_name(curves[family].nid);
    bool ok = !secret->failed && ec && EC_KEY_oct2key(ec, point.data, point.size, NULL) &&
              EC_KEY_set_private_key(ec, scalar) && EVP_PKEY_set1_EC_KEY(key, ec);
    EC_KEY_free(ec);
    BN_clear_free(scalar);
    return ok;
}

/* OpenSSL wants the exponent reduced for each prime, which the file leaves out. */
static BIGNUM *reduce_exponent(const BIGNUM *exponent, const BIGNUM *prime)
{
    BN_CTX *scratch = BN_CTX_secure_new();
    BIGNUM *less_one = BN_new();
    BIGNUM *reduced = BN_new();
    if (!exponent || !prime || !scratch || !less_one || !reduced ||
        !BN_sub(less_one, prime, BN_value_one()) || !BN_mod(reduced, exponent, less_one, scratch)) {
        BN_clear_free(reduced);
        reduced = NULL;
    }
    BN_clear_free(less_one);
    BN_CTX_free(scratch);
    return reduced;
}

static bool read_rsa(struct wire *secret, EVP_PKEY *key)
{
    /* The names of RFC 8017. Those before DP are in the file, in this order. */
    enum {
        N,
        E,
        D,
        QINV,
        P,
        Q,
        DP,
        DQ,
        PARTS
    };
    BIGNUM *part[PARTS];
    for (size_t i = 0; i < DP; i++)
        part[i] = read_number(secret);
    part[DP] = reduce_exponent(part[D], part[P]);
    part[DQ] = reduce_exponent(part[D], part[Q]);

    RSA *rsa = !secret->failed && part[DP] && part[DQ] ? RSA_new() : NULL;
    for (size_t i = 0; !rsa && i < PARTS; i++)
        BN_clear_free(part[i]);
    /* These take the numbers over, and fail only if one is missing. */
    bool ok = rsa && RSA_set0_key(rsa, part[N], part[E], part[D]) &&
              RSA_set0_factors(rsa, part[P], part[Q]) &&
              RSA_set0_crt_params(rsa, part[DP], part[DQ], part[QINV]) &&
              EVP_PKEY_set1_RSA(key, rsa);
    RSA_free(rsa);
    return ok;
}

static EVP_PKEY *key_from_numbers(struct wire *secret, enum key_family family)
{
    EVP_PKEY *key = EVP_PKEY_new();
    if (key && (family == KEY_RSA ? read_rsa(secret, key) : read_ecdsa(secret, family, key)))
        return key;
    EVP_PKEY_free(key);
    return NULL;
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

static enum key_family family_of(EVP_PKEY *key)
{
    int type = EVP_PKEY_base_id(key);
    if (type == EVP_PKEY_ED25519)
        return KEY_ED25519;
    if (type == EVP_PKEY_RSA)
        return KEY_RSA;
    const EC_KEY *ec = type == EVP_PKEY_EC ? EVP_PKEY_get0_EC_KEY(key) : NULL;
    for (enum key_family family = KEY_ECDSA_256; ec && family <= KEY_ECDSA_521; family++) {
        if (EC_GROUP_get_curve_name(EC_KEY_get0_group(ec)) == curves[family].nid)
            return family;
    }
    return KEY_FAMILIES;
}

static bool add_public_half(struct buffer *blob, EVP_PKEY *key, enum key_family family)
{
    wire_add_text(blob, key_family_name(family));
    if (family == KEY_RSA) {
        const RSA *rsa = EVP_PKEY_get0_RSA(key);
        if (!rsa)
            return false;
        add_number(blob, RSA_get0_e(rsa));
        add_number(blob, RSA_get0_n(rsa));
        return true;
    }
    unsigned char point[LARGEST_POINT];
    size_t size = sizeof point;
    if (family == KEY_ED25519) {
        if (!EVP_PKEY_get_raw_public_key(key, point, &size))
            return false;
    } else {
        const EC_KEY *ec = EVP_PKEY_get0_EC_KEY(key);
        const EC_POINT *public_point = EC_KEY_get0_public_key(ec);
        size = public_point ? EC_POINT_point2oct(EC_KEY_get0_group(ec), public_point,
                                                 POINT_CONVERSION_UNCOMPRESSED, point, size, NULL)
                            : 0;
        wire_add_text(blob, curves[family].ssh_name);
    }
    wire_add_string(blob, point, size);
    return size;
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
    const EVP_MD *digest = algorithms[row].digest ? algorithms[row].digest() : NULL;
    bool ok = signer && EVP_DigestSignInit(signer, NULL, digest, NULL, key->key) == 1 &&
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

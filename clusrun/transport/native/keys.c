#include "clusrun/transport/native/keys.h"

#include "clusrun/transport/native/algorithms.h"
#include "clusrun/transport/native/library.h"
#include "clusrun/transport/ssh/server_version.h"
#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>
#include <string.h>

#define CERTIFICATE_SUFFIX "-cert-v01@openssh.com"

enum {
    METHOD_SIGN_ALGO = 10 /* LIBSSH2_METHOD_SIGN_ALGO, which headers before 1.11 lack */
};

struct signing {
    struct identity *identity;
    char *algorithm;
    struct buffer data;
    struct buffer signature;
    bool ok;
    struct error err;
};

struct key_offer {
    const struct login *login;
    struct session *session;
    struct identity *identity;
    struct buffer blob;
    struct errand *errand;
    struct buffer signature;
    char *problem;
    void (*wake)(void *owner);
    void *owner;
};

static struct wire type_of(const struct identity *identity)
{
    struct wire blob = identity_blob(identity);
    return wire_string(&blob);
}

static enum key_family family_of(const struct identity *identity, bool *is_certificate)
{
    struct wire type = type_of(identity);
    return key_family_of_algorithm((const char *)type.data, type.size, is_certificate);
}

static bool allows(const struct ssh_host *host, const char *algorithm)
{
    return algorithms_have(host->pubkey_algorithms, wire_of(algorithm, strlen(algorithm)));
}

/* The best that the user allows and the server takes (any, if `taken` is NULL); or NULL. */
static const char *rsa_signature(const struct identity *identity, const struct ssh_host *host,
                                 const char *taken)
{
    static const char *const names[][2] = {
        {"rsa-sha2-512", "rsa-sha2-512" CERTIFICATE_SUFFIX},
        {"rsa-sha2-256", "rsa-sha2-256" CERTIFICATE_SUFFIX},
        {"ssh-rsa", "ssh-rsa" CERTIFICATE_SUFFIX},
    };
    bool is_certificate = false;
    if (family_of(identity, &is_certificate) != KEY_RSA)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = names[i][0];
        if (allows(host, names[i][is_certificate]) &&
            (!taken || algorithms_have(taken, wire_of(name, strlen(name)))))
            return name;
    }
    return NULL;
}

bool key_is_allowed(const struct identity *identity, const struct ssh_host *host)
{
    return algorithms_have(host->pubkey_algorithms, type_of(identity)) ||
           rsa_signature(identity, host, NULL);
}

bool key_is_usable(const struct identity *identity)
{
    bool is_certificate = false;
    enum key_family family = family_of(identity, &is_certificate);
    return is_certificate ? native_has_certificates_of(family) : family <= KEY_RSA;
}

enum key_use key_use(const struct identity *identity, const struct ssh_host *host,
                     const struct session *session)
{
    bool is_certificate = false;
    if (!key_is_allowed(identity, host))
        return KEY_USE_NONE;
    if (!key_is_usable(identity))
        return KEY_USE_ONLY_SSH;
    if (family_of(identity, &is_certificate) != KEY_RSA)
        return KEY_USE_OFFER;
    if (!rsa_signature(identity, host, session_signatures(session)))
        return KEY_USE_NONE;
    /* Only OpenSSH takes a renamed key (see make_blob), and SHA-2 certificates only from 7.8. */
    const char *server = session_server_version(session);
    bool is_taken = is_certificate ? server_is_openssh_from(server, 7, 8)
                                   : native_has_rsa_sha2() || server_is_openssh_from(server, 7, 2);
    return is_taken ? KEY_USE_OFFER : KEY_USE_ONLY_SSH;
}

/*
 * libssh2 before 1.11 names the signature's algorithm after the blob's first string, and so would
 * sign with SHA-1, which servers refuse. OpenSSH takes a blob that is renamed.
 */
static void make_blob(struct buffer *out, const struct identity *identity,
                      const struct ssh_host *host)
{
    struct wire blob = identity_blob(identity);
    const char *name = rsa_signature(identity, host, NULL);
    if (name && !native_has_rsa_sha2()) {
        (void)wire_string(&blob);
        wire_add_text(out, name);
    }
    buffer_add(out, blob.data, blob.size);
}

/* libssh2 does not tell which algorithm it chose, but it is in the data to sign (RFC 4252, 7). */
static struct wire algorithm_in(struct wire data)
{
    (void)wire_string(&data); /* session id */
    (void)wire_byte(&data);
    (void)wire_string(&data); /* user */
    (void)wire_string(&data); /* service */
    (void)wire_string(&data); /* method */
    (void)wire_byte(&data);
    return wire_string(&data);
}

static void sign(void *data)
{
    struct signing *signing = data;
    signing->ok = identity_sign(signing->identity, signing->algorithm,
                                wire_of(signing->data.data, signing->data.size),
                                &signing->signature, &signing->err);
}

static void keep_signature(struct key_offer *offer, const struct signing *signing)
{
    if (signing->ok)
        buffer_add(&offer->signature, signing->signature.data, signing->signature.size);
    else
        offer->problem = alloc_text(signing->err.text);
}

static void on_signed(void *owner, void *data)
{
    struct key_offer *offer = owner;
    offer->errand = NULL;
    keep_signature(offer, data);
    offer->wake(offer->owner);
}

static void free_signing(void *data)
{
    struct signing *signing = data;
    free(signing->algorithm);
    buffer_free(&signing->data);
    buffer_free(&signing->signature);
    free(signing);
}

static void begin_signing(struct key_offer *offer, struct wire data)
{
    static const struct errand_type type = {sign, on_signed, free_signing};
    struct wire name = algorithm_in(data);
    char *algorithm = alloc_bytes(name.data, name.size);
    if (!allows(offer->login->host, algorithm)) {
        offer->problem = alloc_format("%s is not in PubkeyAcceptedAlgorithms", algorithm);
        free(algorithm);
        return;
    }
    char *suffix = strstr(algorithm, CERTIFICATE_SUFFIX);
    if (suffix)
        *suffix = '\0';

    struct signing *signing = alloc_zeroed(1, sizeof *signing);
    signing->identity = offer->identity;
    signing->algorithm = algorithm;
    buffer_add(&signing->data, data.data, data.size);
    if (identity_may_block(offer->identity)) {
        offer->errand = errand_start_in(offer->login->errands, &type, signing, offer);
        return;
    }
    sign(signing);
    keep_signature(offer, signing);
    free_signing(signing);
}

static LIBSSH2_USERAUTH_PUBLICKEY_SIGN_FUNC(on_sign)
{
    (void)session;
    struct key_offer *offer = *abstract;
    if (!offer->errand && !offer->signature.size && !offer->problem)
        begin_signing(offer, wire_of(data, data_len));
    if (offer->errand)
        return LIBSSH2_ERROR_EAGAIN;
    if (!offer->signature.size)
        return -1;
    *sig = (unsigned char *)alloc_bytes(offer->signature.data, offer->signature.size);
    *sig_len = offer->signature.size;
    return 0;
}

struct key_offer *key_offer_new(const struct login *login, struct session *session,
                                struct identity *identity, void (*wake)(void *owner), void *owner)
{
    struct key_offer *offer = alloc_zeroed(1, sizeof *offer);
    *offer = (struct key_offer){
        .login = login, .session = session, .identity = identity, .wake = wake, .owner = owner};
    make_blob(&offer->blob, identity, login->host);
    const char *signature = rsa_signature(identity, login->host, session_signatures(session));
    if (signature && native_has_rsa_sha2())
        MUST(libssh2_session_method_pref(session_raw(session), METHOD_SIGN_ALGO, signature));
    return offer;
}

void key_offer_free(struct key_offer *offer)
{
    if (!offer)
        return;
    errand_abandon(offer->errand);
    buffer_free(&offer->blob);
    buffer_free(&offer->signature);
    free(offer->problem);
    free(offer);
}

int key_offer_advance(struct key_offer *offer)
{
    void *abstract = offer;
    return libssh2_userauth_publickey(session_raw(offer->session), offer->login->host->user,
                                      (const unsigned char *)offer->blob.data, offer->blob.size,
                                      on_sign, &abstract);
}

bool key_offer_was_signed(const struct key_offer *offer)
{
    return offer->signature.size != 0;
}

const char *key_offer_problem(const struct key_offer *offer)
{
    return offer->problem;
}

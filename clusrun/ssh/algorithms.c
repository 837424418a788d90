#include "clusrun/ssh/algorithms.h"

#include "clusrun/ssh/pattern.h"
#include "common/strlist.h"

#include <string.h>

#define OPENSSH "@openssh.com"
#define CERT "-cert-v01@openssh.com"
#define ETM "-etm@openssh.com"

/* `known` is in the order in which ssh expands a pattern. */
static const struct {
    const char *noun;
    const char *query;
    const char *preferred;
    const char *known;
} kinds[] = {
    [ALGORITHMS_KEX] =
        {"key exchange", "kex",
         "mlkem768x25519-sha256,sntrup761x25519-sha512,sntrup761x25519-sha512" OPENSSH
         ",curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"
         "ecdh-sha2-nistp521,diffie-hellman-group-exchange-sha256,diffie-hellman-group16-sha512,"
         "diffie-hellman-group18-sha512,diffie-hellman-group14-sha256",
         "diffie-hellman-group1-sha1,diffie-hellman-group14-sha1,diffie-hellman-group14-sha256,"
         "diffie-hellman-group16-sha512,diffie-hellman-group18-sha512,"
         "diffie-hellman-group-exchange-sha1,diffie-hellman-group-exchange-sha256,"
         "ecdh-sha2-nistp256,ecdh-sha2-nistp384,ecdh-sha2-nistp521,curve25519-sha256,"
         "curve25519-sha256@libssh.org,sntrup761x25519-sha512,sntrup761x25519-sha512" OPENSSH
         ",mlkem768x25519-sha256,mlkem768nistp256-sha256,mlkem1024nistp384-sha384"},
    [ALGORITHMS_CIPHER] = {"cipher", "cipher",
                           "chacha20-poly1305" OPENSSH ",aes128-ctr,aes192-ctr,aes256-ctr,"
                           "aes128-gcm" OPENSSH ",aes256-gcm" OPENSSH,
                           "3des-cbc,aes128-cbc,aes192-cbc,aes256-cbc,aes128-ctr,aes192-ctr,"
                           "aes256-ctr,aes128-gcm" OPENSSH ",aes256-gcm" OPENSSH
                           ",chacha20-poly1305" OPENSSH},
    [ALGORITHMS_MAC] = {"MAC", "mac",
                        "umac-64" ETM ",umac-128" ETM ",hmac-sha2-256" ETM ",hmac-sha2-512" ETM
                        ",hmac-sha1" ETM ",umac-64" OPENSSH ",umac-128" OPENSSH
                        ",hmac-sha2-256,hmac-sha2-512,hmac-sha1",
                        "hmac-sha1,hmac-sha1-96,hmac-sha2-256,hmac-sha2-512,hmac-md5,hmac-md5-96,"
                        "umac-64" OPENSSH ",umac-128" OPENSSH ",hmac-sha1" ETM ",hmac-sha1-96" ETM
                        ",hmac-sha2-256" ETM ",hmac-sha2-512" ETM ",hmac-md5" ETM ",hmac-md5-96" ETM
                        ",umac-64" ETM ",umac-128" ETM},
    [ALGORITHMS_SIGNATURE] =
        {"key type", "key-sig",
         "ssh-ed25519" CERT ",ecdsa-sha2-nistp256" CERT ",ecdsa-sha2-nistp384" CERT
         ",ecdsa-sha2-nistp521" CERT ",sk-ssh-ed25519" CERT ",sk-ecdsa-sha2-nistp256" CERT
         ",rsa-sha2-512" CERT ",rsa-sha2-256" CERT ",ssh-ed25519,ecdsa-sha2-nistp256,"
         "ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,sk-ssh-ed25519" OPENSSH
         ",sk-ecdsa-sha2-nistp256" OPENSSH ",rsa-sha2-512,rsa-sha2-256",
         "ssh-ed25519,ssh-ed25519" CERT ",sk-ssh-ed25519" OPENSSH ",sk-ssh-ed25519" CERT
         ",ssh-mldsa44-ed25519" OPENSSH ",ssh-mldsa44-ed25519" CERT
         ",ecdsa-sha2-nistp256,ecdsa-sha2-nistp256" CERT
         ",ecdsa-sha2-nistp384,ecdsa-sha2-nistp384" CERT
         ",ecdsa-sha2-nistp521,ecdsa-sha2-nistp521" CERT ",sk-ecdsa-sha2-nistp256" OPENSSH
         ",sk-ecdsa-sha2-nistp256" CERT ",webauthn-sk-ecdsa-sha2-nistp256" OPENSSH
         ",ssh-dss,ssh-dss" CERT ",ssh-rsa,ssh-rsa" CERT ",rsa-sha2-256,rsa-sha2-256" CERT
         ",rsa-sha2-512,rsa-sha2-512" CERT},
};

const char *algorithms_default(enum algorithm_kind kind)
{
    return kinds[kind].preferred;
}

/* Adds the names of `known` that match and are not there yet. Returns whether any matched. */
static bool add_matches(struct strlist *list, const char *known, const char *pattern)
{
    struct strlist names = {0};
    strlist_split(&names, known, ",");
    bool matched = false;
    for (size_t i = 0; i < names.count; i++) {
        if (!pattern_matches(pattern, strlen(pattern), names.items[i]))
            continue;
        matched = true;
        strlist_add_once(list, names.items[i]);
    }
    strlist_free(&names);
    return matched;
}

bool algorithms_check(enum algorithm_kind kind, const char *setting, struct error *err)
{
    if (*setting == '-')
        return true;
    struct strlist patterns = {0};
    struct strlist matches = {0};
    strlist_split(&patterns, setting + (*setting == '+' || *setting == '^'), ",");
    bool ok = patterns.count || error_set(err, "the list is empty");
    for (size_t i = 0; ok && i < patterns.count; i++) {
        if (!add_matches(&matches, kinds[kind].known, patterns.items[i]))
            ok = error_set(err, "unknown %s \"%s\" (ssh -Q %s lists them)", kinds[kind].noun,
                           patterns.items[i], kinds[kind].query);
    }
    strlist_free(&patterns);
    strlist_free(&matches);
    return ok;
}

char *algorithms_resolve(enum algorithm_kind kind, const char *setting)
{
    struct strlist wanted = {0};
    if (*setting == '+' || *setting == '-')
        strlist_split(&wanted, kinds[kind].preferred, ",");
    if (*setting != '-')
        strlist_split(&wanted, setting + (*setting == '+' || *setting == '^'), ",");
    if (*setting == '^')
        strlist_split(&wanted, kinds[kind].preferred, ",");

    struct strlist list = {0};
    for (size_t i = 0; i < wanted.count; i++) {
        if (*setting != '-' || !pattern_list_matches(setting + 1, wanted.items[i]))
            add_matches(&list, kinds[kind].known, wanted.items[i]);
    }
    char *joined = strlist_join(&list, ",");
    strlist_free(&list);
    strlist_free(&wanted);
    return joined;
}

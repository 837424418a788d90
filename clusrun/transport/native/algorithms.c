#include "clusrun/transport/native/algorithms.h"

#include "clusrun/transport/native/library.h"

#include <string.h>

/* Cheapest first. libssh2's own lists have SHA-1, CBC and RC4. */
#define KEY_EXCHANGES                                                                              \
    "curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"        \
    "ecdh-sha2-nistp521,diffie-hellman-group14-sha256,diffie-hellman-group16-sha512,"              \
    "diffie-hellman-group18-sha512,diffie-hellman-group-exchange-sha256"
/* Not key exchanges: they ask for the server's signature algorithms, and for Terrapin's fix. */
#define MARKERS "ext-info-c,kex-strict-c-v00@openssh.com"
#define CIPHERS "aes128-ctr,aes192-ctr,aes256-ctr"
#define NEWER_CIPHERS ",chacha20-poly1305@openssh.com,aes128-gcm@openssh.com,aes256-gcm@openssh.com"
#define MACS "hmac-sha2-256,hmac-sha2-512"
#define NEWER_MACS ",hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com"
#define HOST_KEYS                                                                                  \
    "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,rsa-sha2-512,"        \
    "rsa-sha2-256,ssh-rsa"

static struct wire next_name(const char **list)
{
    struct wire name = wire_of(*list, strcspn(*list, ","));
    *list += name.size + ((*list)[name.size] == ',');
    return name;
}

bool algorithms_have(const char *list, struct wire name)
{
    while (*list) {
        struct wire listed = next_name(&list);
        if (listed.size == name.size && memcmp(listed.data, name.data, name.size) == 0)
            return true;
    }
    return false;
}

static bool is_among(const char **names, int count, struct wire name)
{
    for (int i = 0; i < count; i++)
        if (wire_is(name, names[i]))
            return true;
    return false;
}

/*
 * Appends the names of `order` that are also in `filter`. libssh2 would drop those that it lacks by
 * itself, but 1.10 does it with a memcpy of overlapping bytes.
 */
static void add_supported(LIBSSH2_SESSION *raw, int method, const char *order, const char *filter,
                          struct buffer *names)
{
    const char **supported = NULL;
    int count = libssh2_session_supported_algs(raw, method, &supported);
    while (*order) {
        struct wire name = next_name(&order);
        if (!algorithms_have(filter, name) || !is_among(supported, count, name))
            continue;
        if (names->size)
            buffer_add_byte(names, ',');
        buffer_add(names, name.data, name.size);
    }
    if (count > 0)
        libssh2_free(raw, (void *)supported);
}

static bool offer(LIBSSH2_SESSION *raw, int method, const char *order, const char *filter)
{
    struct buffer names = {0};
    add_supported(raw, method, order, filter, &names);
    /* A library that supports a marker acts as if it had been sent, whatever our list says. */
    if (names.size && method == LIBSSH2_METHOD_KEX && !native_adds_kex_markers())
        add_supported(raw, method, MARKERS, MARKERS, &names);
    bool ok = names.size && libssh2_session_method_pref(raw, method, names.data) == 0;
    buffer_free(&names);
    return ok;
}

bool algorithms_offer(LIBSSH2_SESSION *raw, const struct ssh_host *host, const char *host_key_types,
                      struct error *err)
{
    const char *ciphers = native_has_strict_kex() ? CIPHERS NEWER_CIPHERS : CIPHERS;
    const char *macs = native_has_strict_kex() ? MACS NEWER_MACS : MACS;
    const char *lacking = NULL;
    if (!offer(raw, LIBSSH2_METHOD_KEX, KEY_EXCHANGES, host->kex_algorithms))
        lacking = "KexAlgorithms";
    else if (!offer(raw, LIBSSH2_METHOD_HOSTKEY, host_key_types, HOST_KEYS))
        lacking = "HostKeyAlgorithms";
    else if (!offer(raw, LIBSSH2_METHOD_CRYPT_CS, ciphers, host->ciphers) ||
             !offer(raw, LIBSSH2_METHOD_CRYPT_SC, ciphers, host->ciphers))
        lacking = "Ciphers";
    else if (!offer(raw, LIBSSH2_METHOD_MAC_CS, macs, host->macs) ||
             !offer(raw, LIBSSH2_METHOD_MAC_SC, macs, host->macs))
        lacking = "MACs";
    return !lacking || error_set(err, "the native transport has none of the allowed %s", lacking);
}

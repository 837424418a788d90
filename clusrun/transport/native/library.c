#include "clusrun/transport/native/library.h"

#include "clusrun/transport/transport.h"
#include "common/alloc.h"

#include <libssh2.h>
#include <openssl/crypto.h>
#include <string.h>

void native_library_start(void)
{
    MUST(libssh2_init(0));
}

void native_library_stop(void)
{
    libssh2_exit();
}

char *transport_versions(void)
{
    /* Of "OpenSSL 3.0.15 3 Sep 2024", the date is left out. */
    const char *openssl = OpenSSL_version(OPENSSL_VERSION);
    size_t length = strcspn(openssl, " ") + 1;
    length += strcspn(openssl + length, " ");
    return alloc_format("libssh2 %s%s, %.*s", libssh2_version(0),
                        native_is_usable() ? "" : " (without Ed25519: ssh is used instead)",
                        (int)length, openssl);
}

bool native_is_usable(void)
{
    LIBSSH2_SESSION *raw = libssh2_session_init();
    MUST(raw == NULL);
    bool is_usable = libssh2_session_method_pref(raw, LIBSSH2_METHOD_HOSTKEY, "ssh-ed25519") == 0;
    (void)libssh2_session_free(raw);
    return is_usable;
}

bool native_has_rsa_sha2(void)
{
    return libssh2_version(0x010b00) != NULL;
}

bool native_has_host_keys_of(enum key_family family)
{
    return family < KEY_RSA || (family == KEY_RSA && native_has_rsa_sha2());
}

/* Earlier versions give the signature the certificate's name, or make an RSA one with SHA-1. */
bool native_has_certificates_of(enum key_family family)
{
    int first = family == KEY_RSA ? 0x010b01 : family == KEY_ED25519 ? 0x010b00 : 0x010a00;
    return family <= KEY_RSA && libssh2_version(first) != NULL;
}

bool native_has_strict_kex(void)
{
    return libssh2_version(0x010b01) != NULL;
}

bool native_adds_kex_markers(void)
{
    return libssh2_version(0x010b01) != NULL;
}

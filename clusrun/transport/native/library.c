#include "clusrun/transport/native/library.h"

#include "common/alloc.h"

#include <libssh2.h>
#include <openssl/crypto.h>

void native_library_start(void)
{
    MUST(libssh2_init(0));
}

void native_library_stop(void)
{
    libssh2_exit();
}

char *native_library_versions(void)
{
    return alloc_format("libssh2 %s, OpenSSL %s", libssh2_version(0),
                        OpenSSL_version(OPENSSL_VERSION_STRING));
}

bool native_has_rsa_sha2(void)
{
    return libssh2_version(0x010b00) != NULL;
}

bool native_has_strict_kex(void)
{
    return libssh2_version(0x010b01) != NULL;
}

bool native_loses_method_lists(void)
{
    return libssh2_version(0x010b02) == NULL;
}

#include "common/digest.h"

#include "common/alloc.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void spell(const unsigned char *bytes, struct digest *digest)
{
    for (size_t i = 0; i < DIGEST_LENGTH / 2; i++)
        (void)snprintf(digest->text + 2 * i, 3, "%02x", bytes[i]);
}

void digest_bytes(const void *data, size_t size, struct digest *digest)
{
    unsigned char bytes[EVP_MAX_MD_SIZE];
    MUST(!EVP_Digest(data, size, bytes, NULL, EVP_sha256(), NULL));
    spell(bytes, digest);
}

bool digest_file(int fd, const char *name, struct digest *digest, struct error *err)
{
    unsigned char bytes[64 * 1024];
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    MUST(!context || !EVP_DigestInit_ex(context, EVP_sha256(), NULL));
    ssize_t got = 0;
    for (off_t offset = 0; (got = pread(fd, bytes, sizeof bytes, offset)) > 0; offset += got)
        MUST(!EVP_DigestUpdate(context, bytes, (size_t)got));
    bool ok = got == 0 || error_system(err, errno, "cannot read %s", name);
    MUST(!EVP_DigestFinal_ex(context, bytes, NULL));
    EVP_MD_CTX_free(context);
    spell(bytes, digest);
    return ok;
}

bool digest_shows_name(const char *name)
{
    return !strpbrk(name, "\\\r\n");
}

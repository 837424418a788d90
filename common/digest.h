/* SHA-256, spelled as sha256sum prints it. */
#ifndef COMMON_DIGEST_H
#define COMMON_DIGEST_H

#include "common/error.h"

#include <stddef.h>

enum {
    DIGEST_LENGTH = 64
};

struct digest {
    char text[DIGEST_LENGTH + 1];
};

void digest_bytes(const void *data, size_t size, struct digest *digest);

/* Of the whole file, wherever its offset is. Blocks. `name` is for the message. */
bool digest_file(int fd, const char *name, struct digest *digest, struct error *err);

/* Whether sha256sum prints this name as it is, on one line. */
bool digest_shows_name(const char *name);

#endif

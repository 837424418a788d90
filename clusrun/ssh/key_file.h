/* What one IdentityFile or CertificateFile holds, together with the .pub file beside it. */
#ifndef SSH_KEY_FILE_H
#define SSH_KEY_FILE_H

#include "clusrun/ssh/private_key.h"

enum {
    KEY_FILE_LIMIT = 64 << 10
};

/* Not changed once it is read. */
struct key_file {
    char *path;
    struct buffer blob;      /* the public key or certificate; empty when no file shows it */
    struct private_key *key; /* NULL unless it can sign at once */
    bool is_locked;
    bool is_foreign;
    char *problem; /* why it cannot sign, or NULL; a file that is simply missing has none */
};

struct key_file *key_file_read(const char *path); /* blocks; never NULL */
void key_file_free(void *value);                  /* a key_file, as table_free passes it */

#endif

/* The input is the inside of a key file, so that mutations reach past its base64. */
#include "clusrun/ssh/private_key.h"
#include "clusrun/ssh/public_key.h"
#include "common/alloc.h"

#include <stdlib.h>

static void parse_and_sign(const void *text, size_t size)
{
    struct private_key *key = NULL;
    struct buffer blob = {0};
    struct buffer signature = {0};
    if (private_key_parse(text, size, &key, &blob) == PRIVATE_KEY_READY) {
        struct public_key public_key;
        struct error err;
        if (!public_key_parse(wire_of(blob.data, blob.size), &public_key))
            abort();
        (void)private_key_sign(key, key_family_name(public_key.family), wire_of("x", 1), &signature,
                               &err);
    }
    private_key_free(key);
    buffer_free(&blob);
    buffer_free(&signature);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const labels[] = {"OPENSSH PRIVATE KEY", "PRIVATE KEY"};
    parse_and_sign(size ? (const char *)data : "", size);
    for (size_t i = 0; size && i < COUNT_OF(labels); i++) {
        struct buffer text = {0};
        buffer_format(&text, "-----BEGIN %s-----\n", labels[i]);
        base64_add(&text, data, size);
        buffer_format(&text, "\n-----END %s-----\n", labels[i]);
        parse_and_sign(text.data, text.size);
        buffer_free(&text);
    }
    return 0;
}

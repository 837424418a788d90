/* The CRC and the count of bytes that POSIX cksum prints. It shows accidents, not attacks. */
#ifndef COMMON_CKSUM_H
#define COMMON_CKSUM_H

#include <stdbool.h>
#include <stddef.h>

struct cksum;

struct cksum *cksum_new(void);
void cksum_free(struct cksum *sum); /* accepts NULL */

void cksum_reset(struct cksum *sum);
void cksum_add(struct cksum *sum, const void *data, size_t size);

/* Whether `text` is what `cksum` prints for the bytes so far, or else what `wc -c` prints. */
bool cksum_matches(const struct cksum *sum, const char *text);

/*
 * Fills `block` so that a stream can carry its own checksum. Its first line is what cksum prints
 * for the bytes so far, the block itself, and `zeros_after` zero bytes. `size` is at least 64.
 */
void cksum_make_trailer(const struct cksum *sum, char *block, size_t size, size_t zeros_after);

#endif

/* The tar archive of what one node lacks, made as it is read. One thread at a time uses it. */
#ifndef VERBS_PUT_PACK_H
#define VERBS_PUT_PACK_H

#include "clusrun/verbs/put/layout.h"
#include "common/cksum.h"

struct pack;

struct pack *pack_new(const struct layout *layout); /* keeps a copy of the layout */

/* These two take a pack, and fit struct feed_source. Reading fails if a file has changed. */
bool pack_read(void *self, uint64_t offset, size_t size, struct buffer *out, struct error *err);
void pack_free(void *self);

/*
 * After the last read, and without blocking: the seal, a last file which holds the cksum of the
 * whole archive. The first appends its header, and the second the rest, given the sum of all up to
 * there.
 */
void pack_begin_seal(struct pack *pack, struct buffer *out);
void pack_end_seal(const struct cksum *sum, struct buffer *out);

uint64_t pack_progress(const struct pack *pack); /* the bytes of files so far */

#endif

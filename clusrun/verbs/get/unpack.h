/* Stores what one node sends for a `get`, as it comes. It blocks; one thread at a time uses it. */
#ifndef VERBS_GET_UNPACK_H
#define VERBS_GET_UNPACK_H

#include "clusrun/verbs/get/get.h"
#include "common/buffer.h"
#include "common/error.h"

#include <stdint.h>

struct unpack;

struct unpack_status {
    bool has_records; /* all of them, so there are no more names to skip */
    bool has_any;     /* something has come, or was equal */
    uint64_t expected_bytes;
    uint64_t stored_bytes;
    size_t files;
    size_t skipped_files;
    size_t special_files; /* devices and pipes, which are left out */
};

/* Touches nothing yet. `plan` must last. */
struct unpack *unpack_new(const struct get_plan *plan, size_t rank, const char *stage);
void unpack_free(struct unpack *unpack); /* removes what was not finished */

/* Appends to `reply` what the node is to be sent. After a failure call only unpack_free. */
bool unpack_feed(struct unpack *unpack, const char *data, size_t size, struct buffer *reply,
                 struct error *err);

/* Once the node has confirmed all that it sent: checks it, and gives the files their names. */
bool unpack_finish(struct unpack *unpack, bool is_complete, struct error *err);

struct unpack_status unpack_status(const struct unpack *unpack);

#endif

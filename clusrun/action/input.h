/*
 * The bytes of --stdin, which each node reads from the start and at its own pace. A regular file is
 * read in place. Anything else is copied to a temporary file, only as far as the fastest node asks.
 * Threads share it.
 */
#ifndef ACTION_INPUT_H
#define ACTION_INPUT_H

#include "common/buffer.h"
#include "common/digest.h"
#include "common/error.h"

#include <stdint.h>

struct input;

struct input *input_open(const char *path, struct error *err); /* "-" is stdin; reads nothing yet */

/* A regular file that needs no input_start, as it is always read in place. Gives its digest too. */
struct input *input_open_file(const char *path, struct digest *digest, struct error *err);

void input_free(struct input *input); /* accepts NULL */

/* Between these two, `has_more` is called from another thread when a wait may have ended. */
void input_start(struct input *input, void (*has_more)(void *owner), void *owner);
void input_stop(struct input *input);

enum input_state {
    INPUT_READY,
    INPUT_WAIT,
    INPUT_END,
    INPUT_FAILED
};

/*
 * These two take an input, and fit struct feed_source. The first never blocks; when it says ready,
 * `*size` is how much there is from `offset` on. The second appends exactly `size` bytes.
 */
enum input_state input_check(void *self, uint64_t offset, uint64_t *size, struct error *err);
bool input_read(void *self, uint64_t offset, size_t size, struct buffer *out, struct error *err);

#endif

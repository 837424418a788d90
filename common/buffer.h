/*
 * Bytes that grow at the end and are consumed from the front. A plain value: `{0}` is empty.
 * Read `data` and `size` freely, and change them only through these functions.
 */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include <stddef.h>

struct buffer {
    char *data; /* NULL until something is added, then always followed by a NUL */
    size_t size;
    size_t consumed; /* bytes of the allocation before `data` */
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_byte(struct buffer *buffer, char byte);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Room for `size` more bytes. Write there, then call buffer_commit with the number written. */
char *buffer_reserve(struct buffer *buffer, size_t size) __attribute__((returns_nonnull));
void buffer_commit(struct buffer *buffer, size_t size);

void buffer_consume(struct buffer *buffer, size_t size);  /* drops bytes from the front */
void buffer_truncate(struct buffer *buffer, size_t size); /* keeps the first `size` bytes */

const char *buffer_text(const struct buffer *buffer) __attribute__((returns_nonnull));

/* Hands the bytes over as a string to free(), and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer) __attribute__((returns_nonnull));

/* Both leave an empty buffer. Growing leaves copies behind, so reserve before adding a secret. */
void buffer_free(struct buffer *buffer);
void buffer_wipe(struct buffer *buffer);

#endif

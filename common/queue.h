/*
 * Bytes that wait to be written, and may hold a secret: they are never moved, and are wiped as they
 * leave. A plain value: `{0}` is empty. Read `size` freely.
 */
#ifndef COMMON_QUEUE_H
#define COMMON_QUEUE_H

#include <stddef.h>

struct queue {
    struct queue_block *first;
    struct queue_block *last;
    size_t size;
};

void queue_add(struct queue *queue, const void *data, size_t size);

/* Some of the first bytes of a queue that is not empty, and in `*size` how many. */
const char *queue_front(const struct queue *queue, size_t *size);

void queue_consume(struct queue *queue, size_t size); /* at most what queue_front gave */
void queue_clear(struct queue *queue);

#endif

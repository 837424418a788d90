#include "common/queue.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_CAPACITY = 2048
};

struct queue_block {
    struct queue_block *next;
    size_t start;
    size_t end;
    size_t capacity;
    char data[];
};

void queue_add(struct queue *queue, const void *data, size_t size)
{
    if (!size)
        return;
    struct queue_block *block = queue->last;
    if (!block || block->capacity - block->end < size) {
        size_t capacity = size < LEAST_CAPACITY ? LEAST_CAPACITY : size;
        block = alloc_resize(NULL, 1, sizeof *block + capacity);
        *block = (struct queue_block){.capacity = capacity};
        *(queue->last ? &queue->last->next : &queue->first) = block;
        queue->last = block;
    }
    memcpy(block->data + block->end, data, size);
    block->end += size;
    queue->size += size;
}

const char *queue_front(const struct queue *queue, size_t *size)
{
    *size = queue->first->end - queue->first->start;
    return queue->first->data + queue->first->start;
}

void queue_consume(struct queue *queue, size_t size)
{
    struct queue_block *block = queue->first;
    explicit_bzero(block->data + block->start, size);
    block->start += size;
    queue->size -= size;
    if (block->start == block->end) {
        queue->first = block->next;
        if (!queue->first)
            queue->last = NULL;
        free(block);
    }
}

void queue_clear(struct queue *queue)
{
    while (queue->first)
        queue_consume(queue, queue->first->end - queue->first->start);
}

#include "common/buffer.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

static char *allocation(const struct buffer *buffer)
{
    return buffer->data ? buffer->data - buffer->consumed : NULL;
}

static void move_to_front(struct buffer *buffer)
{
    if (buffer->consumed) {
        buffer->data = memmove(allocation(buffer), buffer->data, buffer->size + 1);
        buffer->consumed = 0;
    }
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    /* Moving only when the gap outweighs the content keeps a queue's cost linear. */
    if (buffer->consumed >= buffer->size)
        move_to_front(buffer);
    size_t needed = buffer->consumed + buffer->size + size + 1;
    char *start = alloc_grow(allocation(buffer), &buffer->capacity, needed < 32 ? 32 : needed, 1);
    buffer->data = start + buffer->consumed;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    if (size) {
        memcpy(buffer_reserve(buffer, size), data, size);
        buffer_commit(buffer, size);
    }
}

void buffer_add_byte(struct buffer *buffer, char byte)
{
    buffer_add(buffer, &byte, 1);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vformat(format, arguments);
    va_end(arguments);
    buffer_add_text(buffer, text);
    free(text);
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    if (size) {
        buffer->data += size;
        buffer->consumed += size;
        buffer->size -= size;
    }
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    move_to_front(buffer);
    char *text = buffer->data ? buffer->data : alloc_bytes("", 0);
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(allocation(buffer));
    *buffer = (struct buffer){0};
}

void buffer_wipe(struct buffer *buffer)
{
    if (buffer->data)
        explicit_bzero(allocation(buffer), buffer->capacity);
    buffer_free(buffer);
}

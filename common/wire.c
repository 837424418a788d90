#include "common/wire.h"

#include <arpa/inet.h>
#include <string.h>

struct wire wire_of(const void *data, size_t size)
{
    return (struct wire){.data = size ? data : "", .size = size};
}

static struct wire take(struct wire *wire, size_t size)
{
    if (wire->failed || size > wire->size) {
        wire->failed = true;
        return (struct wire){.data = (const unsigned char *)"\0\0\0", .failed = true};
    }
    struct wire part = wire_of(wire->data, size);
    wire->data += size;
    wire->size -= size;
    return part;
}

uint8_t wire_byte(struct wire *wire)
{
    return take(wire, 1).data[0];
}

uint32_t wire_u32(struct wire *wire)
{
    uint32_t value = 0;
    memcpy(&value, take(wire, sizeof value).data, sizeof value);
    return ntohl(value);
}

struct wire wire_string(struct wire *wire)
{
    return take(wire, wire_u32(wire));
}

bool wire_is(struct wire string, const char *text)
{
    return !string.failed && string.size == strlen(text) &&
           memcmp(string.data, text, string.size) == 0;
}

void wire_add_u32(struct buffer *out, uint32_t value)
{
    value = htonl(value);
    buffer_add(out, &value, sizeof value);
}

void wire_add_string(struct buffer *out, const void *data, size_t size)
{
    wire_add_u32(out, (uint32_t)size);
    buffer_add(out, data, size);
}

void wire_add_text(struct buffer *out, const char *text)
{
    wire_add_string(out, text, strlen(text));
}

void wire_add_texts(struct buffer *out, const struct strlist *list)
{
    wire_add_u32(out, (uint32_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        wire_add_text(out, list->items[i]);
}

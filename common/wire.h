/* The integers and strings of the SSH wire format (RFC 4251, section 5). */
#ifndef COMMON_WIRE_H
#define COMMON_WIRE_H

#include "common/buffer.h"
#include "common/strlist.h"

#include <stdbool.h>
#include <stdint.h>

/*
 * A view of bytes that someone else owns. Reading past the end sets `failed` and gives zeros and
 * empty strings from then on, so one check after the last read is enough.
 */
struct wire {
    const unsigned char *data;
    size_t size;
    bool failed;
};

struct wire wire_of(const void *data, size_t size);
uint8_t wire_byte(struct wire *wire);
uint32_t wire_u32(struct wire *wire);
struct wire wire_string(struct wire *wire);
bool wire_is(struct wire string, const char *text);

void wire_add_u32(struct buffer *out, uint32_t value);
void wire_add_string(struct buffer *out, const void *data, size_t size);
void wire_add_text(struct buffer *out, const char *text);
void wire_add_texts(struct buffer *out, const struct strlist *list); /* after their count */

#endif

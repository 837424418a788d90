#include "common/visible.h"

#include "common/utf8.h"

#include <string.h>

enum {
    ESCAPE = 0x1b,
    LARGEST_PARAMETER = 255
};

static void spell_byte(struct buffer *out, unsigned char byte)
{
    static const char digits[] = "0123456789abcdef";
    buffer_add(out, (char[]){'\\', 'x', digits[byte >> 4], digits[byte & 15]}, 4);
}

static bool reorders_text(unsigned code)
{
    return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* Like the other add_ functions: returns the bytes used, or 0 when more are needed to decide. */
static size_t add_character(struct buffer *out, const char *data, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)data;
    int length = utf8_length(data, size);
    if (length == UTF8_CUT)
        return 0;
    if (length == UTF8_INVALID || bytes[0] < 0x20 || bytes[0] == 0x7f) {
        spell_byte(out, bytes[0]);
        return 1;
    }
    unsigned code =
        length == 3 ? (bytes[0] & 0xfU) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU) : 0;
    if (bytes[0] == 0xc2 && bytes[1] < 0xa0)
        spell_byte(out, bytes[1]);
    else if (reorders_text(code))
        buffer_format(out, "\\u%04x", code);
    else
        buffer_add(out, data, (size_t)length);
    return (size_t)length;
}

void visible_text(struct buffer *out, const char *text)
{
    /* With the NUL counted, no character is ever cut. */
    for (const char *end = text + strlen(text); text < end;)
        text += add_character(out, text, (size_t)(end - text) + 1);
}

/* Colour and emphasis, but not concealing (8) or the fonts that remap characters (10 to 20). */
static bool only_colors(const unsigned *codes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned code = codes[i];
        if (code == 38 || code == 48) {
            unsigned space = i + 1 < count ? codes[i + 1] : 0;
            i += space == 5 ? 2 : 4;
            if ((space != 5 && space != 2) || i >= count)
                return false;
        } else if (!(code <= 7 || code == 9 || (code >= 21 && code <= 49) ||
                     (code >= 90 && code <= 107))) {
            return false;
        }
    }
    return true;
}

static size_t add_escape(struct visible *visible, struct buffer *out, const char *data, size_t size)
{
    unsigned codes[VISIBLE_LONGEST_SEQUENCE] = {0};
    size_t last = 0;
    for (size_t at = 1; at < VISIBLE_LONGEST_SEQUENCE && codes[last] <= LARGEST_PARAMETER; at++) {
        if (at == size)
            return 0;
        char byte = data[at];
        if (at == 1) {
            if (byte != '[')
                break;
        } else if (byte >= '0' && byte <= '9') {
            codes[last] = codes[last] * 10 + (unsigned)(byte - '0');
        } else if (byte == ';') {
            last++;
        } else if (byte == 'm' && only_colors(codes, last + 1)) {
            visible->tinted = last > 0 || codes[0] != 0;
            buffer_add(out, data, at + 1);
            return at + 1;
        } else {
            break;
        }
    }
    spell_byte(out, ESCAPE);
    return 1;
}

static size_t add_next(struct visible *visible, struct buffer *out, const char *data, size_t size)
{
    size_t plain = 0;
    while (plain < size && ((data[plain] >= ' ' && data[plain] <= '~') || data[plain] == '\t'))
        plain++;
    if (plain) {
        buffer_add(out, data, plain);
        return plain;
    }
    if (data[0] == '\n') {
        buffer_add_text(out, visible->tinted ? "\x1b[0m\n" : "\n");
        visible->tinted = false;
        return 1;
    }
    if (data[0] == '\r' && (size == 1 || data[1] == '\n'))
        return size == 1 ? 0 : 1;
    if (data[0] == ESCAPE && visible->colors)
        return add_escape(visible, out, data, size);
    return add_character(out, data, size);
}

/* Returns the bytes used. Fewer than VISIBLE_LONGEST_SEQUENCE are left. */
static size_t add_decided(struct visible *visible, struct buffer *out, const char *data,
                          size_t size)
{
    size_t at = 0;
    for (size_t used = 1; at < size && used; at += used)
        used = add_next(visible, out, data + at, size - at);
    return at;
}

void visible_add(struct visible *visible, struct buffer *out, const char *data, size_t size)
{
    for (; size && visible->held_size; size--) {
        visible->held[visible->held_size++] = *data++;
        size_t used = add_decided(visible, out, visible->held, visible->held_size);
        visible->held_size -= used;
        memmove(visible->held, visible->held + used, visible->held_size);
    }
    if (size) {
        size_t used = add_decided(visible, out, data, size);
        visible->held_size = size - used;
        memcpy(visible->held, data + used, visible->held_size);
    }
}

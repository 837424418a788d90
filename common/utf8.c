#include "common/utf8.h"

#include <stdint.h>
#include <string.h>

#define HIGH_BITS 0x8080808080808080U

int utf8_length(const char *data, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)data;
    unsigned char lead = bytes[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return UTF8_INVALID;

    /* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
    unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++) {
        if (i == size)
            return UTF8_CUT;
        if (bytes[i] < least || bytes[i] > most)
            return UTF8_INVALID;
        least = 0x80;
        most = 0xbf;
    }
    return (int)length;
}

size_t utf8_span(const char *data, size_t size)
{
    size_t at = 0;
    while (at < size) {
        uint64_t word = 0;
        if (size - at >= sizeof word) {
            memcpy(&word, data + at, sizeof word);
            if (!(word & HIGH_BITS)) {
                at += sizeof word;
                continue;
            }
        }
        int length = utf8_length(data + at, size - at);
        if (length <= 0)
            break;
        at += (size_t)length;
    }
    return at;
}

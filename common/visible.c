#include "common/visible.h"

void visible_text(struct buffer *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            buffer_format(out, "\\x%02x", *++at);
        else if (*at < 0x20 || *at == 0x7f)
            buffer_format(out, "\\x%02x", *at);
        else
            buffer_add_byte(out, (char)*at);
    }
}

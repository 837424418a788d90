#include "common/quote.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@"

/* Inside single quotes csh still acts on `!`, and fish on a backslash. */
#define UNQUOTABLE "'\\!"

void quote_word(struct buffer *out, const char *text)
{
    if (!*text) {
        buffer_add_text(out, "''");
        return;
    }
    while (*text) {
        size_t length = strcspn(text, UNQUOTABLE);
        const char *quote = strspn(text, PLAIN) == length ? "" : "'";
        buffer_add_text(out, quote);
        buffer_add(out, text, length);
        buffer_add_text(out, quote);
        text += length;
        if (*text) {
            buffer_add_byte(out, '\\');
            buffer_add_byte(out, *text++);
        }
    }
}

#include "common/quote.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@"

/* Inside single quotes csh still acts on `!`, and fish on a backslash. */
#define UNQUOTABLE "'\\!"

/*
 * fish 3.1 takes a quote after an escaped backslash for an escaped quote, and then runs what is in
 * parentheses. So the next character stays outside the quotes. Returns its size.
 */
static size_t add_after_backslash(struct buffer *out, const char *text)
{
    if (strchr(UNQUOTABLE "\n", *text))
        return 0;
    size_t size = 1;
    while ((text[0] & 0x80) && (text[size] & 0xC0) == 0x80)
        size++;
    if (!strchr(PLAIN, *text))
        buffer_add_byte(out, '\\');
    buffer_add(out, text, size);
    return size;
}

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
            text += text[-1] == '\\' ? add_after_backslash(out, text) : 0;
        }
    }
}

void quote_argument(struct buffer *out, const char *text)
{
    buffer_add_byte(out, ' ');
    quote_word(out, text);
}

void quote_assignment(struct buffer *out, const char *name, const char *value)
{
    buffer_format(out, "%s=", name);
    quote_word(out, value);
    buffer_add_text(out, "; ");
}

void quote_one_line(struct buffer *out, const char *script)
{
    if (!strchr(script, '\n')) {
        buffer_add_text(out, script);
        return;
    }
    /* The space keeps a script that starts with a dash from being an option. */
    buffer_add_text(out, "eval \"$(printf ' ");
    for (const char *at = script; *at; at++) {
        if (strchr("\n\\%'!", *at))
            buffer_format(out, "\\%03o", (unsigned)*at);
        else
            buffer_add_byte(out, *at);
    }
    buffer_add_text(out, "')\"");
}

void quote_command(struct buffer *out, const char *const *words, size_t count)
{
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&text, i ? " " : "");
        quote_word(&text, words[i]);
    }
    if (strchr(buffer_text(&text), '\n')) {
        struct buffer line = {0};
        quote_one_line(&line, buffer_text(&text));
        buffer_add_text(out, "exec /bin/sh -c ");
        quote_word(out, line.data);
        buffer_free(&line);
    } else {
        buffer_add_text(out, buffer_text(&text));
    }
    buffer_free(&text);
}

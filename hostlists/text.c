#include "hostlists/text.h"

#include "common/buffer.h"

#include <string.h>
#include <strings.h>

#define BLANKS " \t\v\f"

char *text_lower(char *text)
{
    for (char *at = text; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    return text;
}

char *text_trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

bool text_is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

bool text_ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && strcasecmp(text + length - strlen(ending), ending) == 0;
}

bool text_is_one_of(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (strcasecmp(text, *words) == 0)
            return true;
    return false;
}

/* Returns where the word ends, or NULL inside a quote. */
static const char *take_word(const char *at, struct buffer *word)
{
    char quote = '\0';
    bool in_brackets = false;
    for (; *at && (quote || (*at != '#' && (in_brackets || !strchr(BLANKS, *at)))); at++) {
        if (quote == '"' && at[0] == '\\' && at[1] == '"') {
            buffer_add_byte(word, *++at);
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? '\0' : *at);
        } else {
            if (!quote && (*at == '[' || *at == ']'))
                in_brackets = *at == '[';
            buffer_add_byte(word, *at);
        }
    }
    return quote ? NULL : at;
}

bool text_words(const char *line, struct strlist *words, struct error *err)
{
    for (line += strspn(line, BLANKS); *line && *line != '#'; line += strspn(line, BLANKS)) {
        struct buffer word = {0};
        line = take_word(line, &word);
        strlist_adopt(words, buffer_take(&word));
        if (!line)
            return error_set(err, "a quote is not closed");
    }
    return true;
}

char *text_cut_value(char *word)
{
    char *equals = strchr(word, '=');
    if (!equals)
        return NULL;
    *equals = '\0';
    return equals + 1;
}

void text_close_gaps(char *line, char sign)
{
    char *to = line;
    for (const char *from = line; *from;) {
        size_t blanks = strspn(from, BLANKS);
        if (blanks && (from[blanks] == sign || (to > line && to[-1] == sign))) {
            from += blanks;
            continue;
        }
        for (size_t count = blanks ? blanks : 1; count; count--)
            *to++ = *from++;
    }
    *to = '\0';
}

#include "hostlists/text.h"

#include "common/buffer.h"

#include <string.h>
#include <strings.h>

#define BLANKS " \t\v\f"

char *text_unpaste(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool is_space = from[0] == '\xc2' && from[1] == '\xa0';
        *to++ = (char)(is_space ? ' ' : *from);
        from += is_space;
    }
    *to = '\0';
    return text;
}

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

static bool is_escape(const char *at, char quote, enum text_dialect dialect)
{
    if (at[0] != '\\' || !at[1] || quote == '\'' || dialect == TEXT_SLURM)
        return false;
    if (dialect == TEXT_PLAIN)
        return quote && at[1] == '"';
    return !quote || at[1] == '"' || at[1] == '\\';
}

static bool starts_comment(const char *at, enum text_dialect dialect)
{
    return *at == '#' && dialect != TEXT_SLURM;
}

/* Returns where the word ends, or NULL inside a quote. */
static const char *take_word(const char *at, enum text_dialect dialect, struct buffer *word)
{
    const char *quotes = dialect == TEXT_SLURM ? "\"" : "\"'";
    char quote = '\0';
    bool in_brackets = false;
    bool in_value = false; /* where a lone '[' must not swallow the words after it */
    for (; *at; at++) {
        if (!quote && (starts_comment(at, dialect) || (!in_brackets && strchr(BLANKS, *at))))
            break;
        if (is_escape(at, quote, dialect)) {
            buffer_add_byte(word, *++at);
        } else if (quote ? *at == quote : strchr(quotes, *at) != NULL) {
            quote = (char)(quote ? '\0' : *at);
        } else {
            in_value |= *at == '=';
            if (!quote && strchr("[]", *at))
                in_brackets = *at == '[' && !in_value;
            buffer_add_byte(word, *at);
        }
    }
    return quote ? NULL : at;
}

bool text_words(const char *line, enum text_dialect dialect, struct strlist *words,
                struct error *err)
{
    line += strspn(line, BLANKS);
    for (; *line && !starts_comment(line, dialect); line += strspn(line, BLANKS)) {
        struct buffer word = {0};
        line = take_word(line, dialect, &word);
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

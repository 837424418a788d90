#include "common/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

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
    text += strspn(text, TEXT_BLANKS);
    for (size_t end = strlen(text); end && strchr(TEXT_BLANKS, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

bool text_is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

bool text_is_blank(const char *text)
{
    return !text[strspn(text, " \t\r\n")];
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

bool text_matches_any(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

char *text_cut(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

const char *text_from_environment(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

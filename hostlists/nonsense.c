#include "hostlists/nonsense.h"

#include "common/alloc.h"
#include "common/strlist.h"
#include "common/text.h"

#include <stdlib.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool nonsense_check(const char *line, bool is_strict, struct error *err)
{
    static const char *const signs[] = {
        "null",    "none",    "undefined", "no",          "not",          "error",     "failed",
        "invalid", "unknown", "cannot",    "unable",      "denied",       "forbidden", "refused",
        "usage",   "warning", "please",    "unavailable", "unauthorized", NULL};
    /* A comment or an attribute may say anything. */
    char *names = alloc_bytes(line, strcspn(line, "#="));
    struct strlist words = {0};
    strlist_split(&words, names, TEXT_BLANKS);
    if (line[strlen(names)] == '=' && words.count)
        *words.items[words.count - 1] = '\0';
    size_t plain = 0;
    bool has_sign = false;
    for (size_t i = 0; i < words.count; i++) {
        plain += *words.items[i] && !words.items[i][strspn(words.items[i], LETTERS)];
        has_sign |= text_is_one_of(words.items[i], signs);
    }
    bool ok = (!has_sign && (!is_strict || plain < 2)) ||
              error_set(err, "'%.200s' looks like a message and not like nodes%s", names,
                        has_sign ? "" : "; if they are, print one a line");
    strlist_free(&words);
    free(names);
    return ok;
}

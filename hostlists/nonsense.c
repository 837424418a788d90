#include "hostlists/nonsense.h"

#include "common/alloc.h"
#include "common/strlist.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool nonsense_check(const char *line, enum nonsense_place place, struct error *err)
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
    bool is_prose = place == NONSENSE_HOST_LIST;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        bool is_plain = *word && !word[strspn(word, LETTERS)];
        plain += is_plain;
        is_prose |= is_plain && isupper((unsigned char)*word) && islower((unsigned char)word[1]);
        /* Slurm has a state called unknown. */
        has_sign |=
            place == NONSENSE_GROUPS ? text_ends_with(word, ":") : text_is_one_of(word, signs);
    }
    bool ok = (!has_sign && (!is_prose || plain < 2)) ||
              error_set(err, "'%.200s' looks like a message and not like names%s", names,
                        has_sign ? "" : "; if they are, print one a line");
    strlist_free(&words);
    free(names);
    return ok;
}

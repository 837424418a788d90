#include "common/spelling.h"

#include "common/number.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_WORD = 64,
    MOST_SLIPS = 2
};

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts letters added, dropped, changed, or swapped with their neighbour. */
static size_t count_slips(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] = least(least(above[j], row[j - 1]) + 1,
                           above[j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void spelling_offer(struct spelling *spelling, const char *word)
{
    size_t typed_length = strlen(spelling->typed);
    size_t word_length = strlen(word);
    if (typed_length > LONGEST_WORD || word_length > LONGEST_WORD)
        return;

    size_t distance = count_slips(spelling->typed, typed_length, word, word_length);
    bool is_close = distance <= least(MOST_SLIPS, (typed_length + 1) / 3);
    bool is_start = typed_length >= 3 && strncasecmp(spelling->typed, word, typed_length) == 0;
    if ((is_close || is_start) && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = word;
        spelling->distance = distance;
    }
}

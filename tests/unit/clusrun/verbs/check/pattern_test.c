#include "tests/unit/unit.h"

#include "clusrun/verbs/check/pattern.h"
#include "common/alloc.h"
#include "common/buffer.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

static enum match search(const char *expression, const char *text)
{
    struct error err;
    struct check_pattern *pattern = check_pattern_new(expression, &err);
    if (!pattern)
        fail_msg("%s: %s", expression, err.text);
    enum match match = check_pattern_search(pattern, text);
    check_pattern_free(pattern);
    return match;
}

static void anchors_and_groups(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        /* an expression, a text that it matches, and one that it does not */
        {"^(lustre|nfs)$", "xfs\nnfs", "nfs4"},
        {"\\<ib[0-9]\\>", "up: ib0, eth0", "ib01 xib0"},
        {"\\bon\\B", "x once", "on none"},
        {"\\`a", "a\nb", "b\na"},
        {"a\\'", "b\na", "a\nb"},
        {"(^|,)ro(,|$)", "x,ro", "errors=remount-ro"},
        {"^(a|\\bb){2}$", "ba", "ab"},
        {"^(a*)*(){3}b{0}$", "aaa", "aab"},
        {"é+)", "é)", "e)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (search(cases[i][0], cases[i][1]) != MATCH_FOUND ||
            search(cases[i][0], cases[i][2]) != MATCH_NONE)
            fail_msg("%s", cases[i][0]);
}

static char *random_text(const char *const *pieces, size_t count, size_t most, uint64_t *seed)
{
    struct buffer text = {0};
    for (size_t left = 1 + random_below(seed, most); left; left--)
        buffer_add_text(&text, pieces[random_below(seed, count)]);
    return buffer_take(&text);
}

static void agrees_with_regexec(void **state)
{
    (void)state;
    static const char *const parts[] = {
        "a",     "b",     "a",   "b",   "1",    " ",   ".",   "(",          ")",
        "(a|b)", "(ab|)", "|",   "*",   "+",    "?",   "{2}", "{1,2}",      "{,2}",
        "{2,}",  "{",     "}",   "[",   "]",    "^",   "$",   "-",          "\\.",
        "[]a-]", "[^a]",  "\\w", "\\S", "[ab]", "\\<", "\\>", "[[:digit:]]"};
    static const char *const letters[] = {"a", "b", "a", "b", "1", " ", ".", "\n", ")", "]"};
    uint64_t seed = 1;
    size_t matches = 0;
    for (int round = 0; round < 10000; round++) {
        char *expression = random_text(parts, COUNT_OF(parts), 6, &seed);
        struct error err;
        regex_t theirs;
        struct check_pattern *ours = check_pattern_new(expression, &err);
        bool is_valid = regcomp(&theirs, expression, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) == 0;
        if (ours ? !is_valid : is_valid && !strstr(err.text, "one repeat follows another"))
            fail_msg("%s: %s", expression, ours ? "accepted" : err.text);
        for (int i = 0; ours && i < 20; i++) {
            char *text = random_text(letters, COUNT_OF(letters), 8, &seed);
            bool is_found = regexec(&theirs, text, 0, NULL, 0) == 0;
            if (check_pattern_search(ours, text) != (is_found ? MATCH_FOUND : MATCH_NONE))
                fail_msg("%s in '%s'", expression, text);
            matches += is_found;
            free(text);
        }
        if (is_valid)
            regfree(&theirs);
        check_pattern_free(ours);
        free(expression);
    }
    assert_true(matches > 10000);
}

/* Work that grew with the square of the text would reach the limit, and give no answer. */
static void work_is_linear_and_bounded(void **state)
{
    (void)state;
    enum {
        SIZE = 256 << 10
    };
    char *digits = alloc_zeroed(SIZE + 1, 1);
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++)
        digits[i] = "01"[random_below(&seed, 2)];
    assert_int_equal(search("[0-9]+x", digits), MATCH_NONE);
    assert_int_equal(search("(.*)*1.{20}x", digits), MATCH_NONE);
    assert_int_equal(search("[0-9]{999}x", digits), MATCH_TOO_COSTLY);
    digits[SIZE - 1] = 'x';
    assert_int_equal(search("^[0-9]+x", digits), MATCH_FOUND);
    free(digits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(anchors_and_groups),
                                       cmocka_unit_test(agrees_with_regexec),
                                       cmocka_unit_test(work_is_linear_and_bounded)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

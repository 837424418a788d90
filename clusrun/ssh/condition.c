#include "clusrun/ssh/condition.h"

#include "common/alloc.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum test_kind {
    TEST_ALL,
    TEST_FINAL,
    TEST_CANONICAL,
    TEST_PATTERNS,
    TEST_FOREIGN,
    TEST_EXEC,
};

static const struct match_attribute {
    const char *name;
    enum test_kind kind;
    enum match_fact fact;
} attributes[] = {
    {"all", .kind = TEST_ALL},
    {"final", .kind = TEST_FINAL},
    {"canonical", .kind = TEST_CANONICAL},
    {"host", TEST_PATTERNS, FACT_HOST},
    {"originalhost", TEST_PATTERNS, FACT_ORIGINAL_HOST},
    {"user", TEST_PATTERNS, FACT_USER},
    {"localuser", TEST_PATTERNS, FACT_LOCAL_USER},
    {"tagged", TEST_PATTERNS, FACT_TAG},
    {"exec", .kind = TEST_EXEC},
    {"localnetwork", .kind = TEST_FOREIGN},
    {"command", .kind = TEST_FOREIGN},
    {"sessiontype", .kind = TEST_FOREIGN},
    {"version", .kind = TEST_FOREIGN},
};

struct test {
    const struct match_attribute *attribute;
    bool negated;
    bool is_foreign; /* only ssh can decide it */
    char *patterns;
};

/* A Host line has `aliases`, in which a comma is no separator. A Match line has `tests`. */
struct match_condition {
    struct strlist aliases;
    struct test *tests;
    size_t count;
};

struct match_condition *condition_of_host(const struct strlist *words, struct error *err)
{
    if (strlist_has(words, "")) {
        error_set(err, "Host: a pattern is empty");
        return NULL;
    }
    struct match_condition *condition = alloc_zeroed(1, sizeof *condition);
    strlist_add_all(&condition->aliases, words);
    if (!words->count)
        strlist_add(&condition->aliases, "!*");
    return condition;
}

static const struct match_attribute *find_attribute(const char *name, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (strlen(attributes[i].name) == size && strncasecmp(attributes[i].name, name, size) == 0)
            return &attributes[i];
    }
    return NULL;
}

/* Reads `name`, `name value`, `name=value` or `name = value`, and moves `*next` past it. */
static bool read_test(char *const **next, struct test *test, struct error *err)
{
    const char *word = *(*next)++;
    test->negated = *word == '!';
    word += test->negated;
    size_t size = strcspn(word, "=");
    test->attribute = find_attribute(word, size);
    if (!test->attribute)
        return error_set(err, "Match: unknown attribute \"%s\"", word);
    if (test->attribute->kind < TEST_PATTERNS)
        return !word[size] || error_set(err, "Match %s takes no value", test->attribute->name);

    const char *value = word + size;
    if (!*value && **next)
        value = *(*next)++;
    if (*value == '=' && !*++value && **next)
        value = *(*next)++;
    /* An empty tag or command is how newer releases ask for none. */
    bool may_be_empty = test->attribute->kind >= TEST_FOREIGN || test->attribute->fact == FACT_TAG;
    if (!*value && (!may_be_empty || value == word + size))
        return error_set(err, "Match %s needs a value", test->attribute->name);
    test->patterns = alloc_text(value);
    if (test->attribute->fact == FACT_HOST || test->attribute->fact == FACT_ORIGINAL_HOST)
        text_lower(test->patterns);
    return true;
}

static bool is_foreign(const struct test *test)
{
    /* Releases differ on whether `!final` asks for a final pass, and `tagged *` holds with no tag.
     */
    if (test->attribute->kind == TEST_FINAL)
        return test->negated;
    if (test->attribute->fact == FACT_TAG)
        return *test->patterns && pattern_list_matches(test->patterns, "");
    return test->attribute->kind >= TEST_FOREIGN;
}

struct match_condition *condition_of_match(const struct strlist *words, struct error *err)
{
    struct match_condition *condition = alloc_zeroed(1, sizeof *condition);
    condition->tests = alloc_zeroed(words->count + 1, sizeof *condition->tests);
    bool ok = words->count || error_set(err, "Match needs an attribute");
    for (char *const *next = words->items; ok && *next;) {
        struct test *test = &condition->tests[condition->count++];
        ok = read_test(&next, test, err);
        test->is_foreign = ok && is_foreign(test);
        if (ok && test->attribute->kind == TEST_ALL && (*next || condition->count > 2))
            ok = error_set(err, "Match all must stand alone, or after final or canonical");
    }
    if (ok)
        return condition;
    condition_free(condition);
    return NULL;
}

void condition_free(struct match_condition *condition)
{
    if (!condition)
        return;
    for (size_t i = 0; i < condition->count; i++)
        free(condition->tests[i].patterns);
    free(condition->tests);
    strlist_free(&condition->aliases);
    free(condition);
}

static const struct test *find_test(const struct match_condition *condition, enum test_kind kind)
{
    for (size_t i = 0; i < condition->count; i++) {
        if (condition->tests[i].attribute->kind == kind)
            return &condition->tests[i];
    }
    return NULL;
}

bool condition_is_always_true(const struct match_condition *condition)
{
    if (condition->count == 1)
        return find_test(condition, TEST_ALL) && !condition->tests[0].negated;
    return condition->aliases.count == 1 && strlist_has(&condition->aliases, "*");
}

bool condition_wants_final_pass(const struct match_condition *condition)
{
    return find_test(condition, TEST_FINAL);
}

void condition_settle_exec_true(struct match_condition *condition, bool (*succeeds)(void *owner),
                                void *owner)
{
    for (size_t i = 0; i < condition->count; i++) {
        struct test *test = &condition->tests[i];
        if (test->attribute->kind == TEST_EXEC && strcmp(test->patterns, "true") == 0)
            test->is_foreign = !succeeds(owner);
    }
}

const char *condition_foreign_test(const struct match_condition *condition, bool has_settings)
{
    for (size_t i = 0; i < condition->count; i++) {
        const struct test *test = &condition->tests[i];
        enum test_kind kind = test->attribute->kind;
        if (test->is_foreign && (has_settings || kind == TEST_EXEC || kind == TEST_FINAL))
            return test->attribute->name;
    }
    return NULL;
}

static bool alias_matches(const struct strlist *patterns, const char *alias)
{
    bool matched = false;
    for (size_t i = 0; i < patterns->count; i++) {
        bool negated = patterns->items[i][0] == '!';
        const char *pattern = patterns->items[i] + negated;
        if (pattern_matches(pattern, strlen(pattern), alias)) {
            if (negated)
                return false;
            matched = true;
        }
    }
    return matched;
}

static bool test_passes(const struct test *test, const struct match_facts *facts)
{
    const char *value = facts->values[test->attribute->fact];
    if (test->is_foreign)
        return true;
    switch (test->attribute->kind) {
    case TEST_FINAL:
    case TEST_CANONICAL:
        return facts->is_final_pass != test->negated;
    case TEST_PATTERNS:
        return (*test->patterns ? pattern_list_matches(test->patterns, value) : !*value) !=
               test->negated;
    default:
        return !test->negated;
    }
}

bool condition_holds(const struct match_condition *condition, const struct match_facts *facts)
{
    for (size_t i = 0; i < condition->count; i++) {
        if (!test_passes(&condition->tests[i], facts))
            return false;
    }
    return condition->count || alias_matches(&condition->aliases, facts->values[FACT_ALIAS]);
}

void condition_index(const struct match_condition *condition,
                     struct pattern_index *const indexes[INDEXED_FACTS], size_t id)
{
    for (size_t i = 0; i < condition->aliases.count; i++) {
        const char *pattern = condition->aliases.items[i];
        pattern_index_add(indexes[FACT_ALIAS], pattern, strlen(pattern), id);
    }
    for (size_t i = 0; i < condition->count; i++) {
        const struct test *test = &condition->tests[i];
        if (test->patterns && test->attribute->kind == TEST_PATTERNS && !test->negated &&
            test->attribute->fact < INDEXED_FACTS) {
            pattern_index_add_list(indexes[test->attribute->fact], test->patterns, id);
            return;
        }
    }
    if (condition->count)
        pattern_index_add_list(indexes[FACT_ALIAS], "*", id);
}

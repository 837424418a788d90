/* For the tests of the command line: a call made from a row of words, and its options as text. */
#ifndef TESTS_CLI_CALLS_H
#define TESTS_CLI_CALLS_H

#include "clusrun/cli/parse.h"
#include "clusrun/verbs/table.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

/* Spaces part the words. In a word `_` stands for a space, and `''` alone for the empty word. */
static inline bool parse_line(const char *line, struct invocation *call, struct error *err)
{
    struct strlist words = {0};
    strlist_split(&words, line, " ");
    for (size_t i = 0; i < words.count; i++) {
        if (strcmp(words.items[i], "''") == 0)
            *words.items[i] = '\0';
        for (char *space = words.items[i]; (space = strchr(space, '_'));)
            *space = ' ';
    }
    bool ok = invocation_parse(verb_table, words.count ? words.items : (char *[]){NULL}, call, err);
    strlist_free(&words);
    return ok;
}

/* `expected` is like "all nodes=n1 nodes=n2", in the table's order. */
static inline void assert_options(const struct options *options, const char *expected)
{
    struct buffer text = {0};
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct strlist *values = options_list(options, id);
        for (size_t i = 0; i < values->count; i++)
            buffer_format(&text, "%s%s%s%s", text.size ? " " : "", option_spec(id)->name,
                          *values->items[i] ? "=" : "", values->items[i]);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static inline void assert_refused(bool ok, const struct error *err, const char *input,
                                  const char *part)
{
    if (ok)
        fail_msg("accepted: %s", input);
    if (!strstr(err->text, part))
        fail_msg("%s: \"%s\" lacks \"%s\"", input, err->text, part);
}

struct accepted_line {
    const char *line;
    const char *options;
    const char *arguments; /* joined by `|` */
};

static inline void assert_lines_accepted(const struct accepted_line *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct invocation call;
        struct error err = {0};
        if (!parse_line(cases[i].line, &call, &err))
            fail_msg("%s: %s", cases[i].line, err.text);
        assert_options(call.options, cases[i].options);
        char *arguments = strlist_join(&call.arguments, "|");
        assert_string_equal(arguments, cases[i].arguments);
        free(arguments);
        invocation_clear(&call);
    }
}

struct refusal {
    const char *input;
    const char *message; /* a part of it */
};

static inline void assert_lines_refused(const struct refusal *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct invocation call;
        struct error err = {0};
        bool ok = parse_line(cases[i].input, &call, &err);
        assert_refused(ok, &err, cases[i].input, cases[i].message);
        invocation_clear(&call);
    }
}

#endif

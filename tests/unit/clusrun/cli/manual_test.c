/* Runs from the top of the checkout. */
#include "tests/unit/clusrun/cli/calls.h"

#include "clusrun/cli/help.h"
#include "clusrun/cli/switches.h"
#include "clusrun/verbs/table.h"
#include "common/file.h"

#include <ctype.h>

/* The lines of a page that head an entry, without roff's quotes and escapes. To free(). */
static char *headings_of(const char *path)
{
    struct buffer page = {0};
    struct error err;
    if (!file_read(path, 1 << 20, &page, &err))
        fail_msg("%s", err.text);
    struct strlist lines = {0};
    strlist_split(&lines, buffer_text(&page), "\n");
    struct buffer headings = {0};
    for (size_t i = 1; i < lines.count; i++) {
        if (strcmp(lines.items[i - 1], ".TP") != 0)
            continue;
        for (const char *next = lines.items[i]; *next; next++)
            if (*next != '\\' && *next != '"')
                buffer_add_byte(&headings, *next);
        buffer_add_byte(&headings, '\n');
    }
    strlist_free(&lines);
    buffer_free(&page);
    return buffer_take(&headings);
}

static int read_headings(void **state)
{
    *state = headings_of("man/clusrun.1");
    return 0;
}

static int free_headings(void **state)
{
    free(*state);
    return 0;
}

static bool is_listed(const char *headings, const char *prefix, const char *name)
{
    char *term = alloc_format("%s%s", prefix, name);
    size_t length = strlen(term);
    const char *found = strstr(headings, term);
    while (found && (isalnum((unsigned char)found[length]) || found[length] == '-'))
        found = strstr(found + 1, term);
    free(term);
    return found != NULL;
}

static void assert_listed(const char *headings, const char *prefix, const char *name)
{
    if (!is_listed(headings, prefix, name))
        fail_msg("man/clusrun.1 has no entry for '%s%s'", prefix, name);
}

static bool is_on_page_of_its_verb(const struct option_spec *spec)
{
    bool is_found = false;
    for (size_t i = 1; verb_table[i] && !is_found; i++) {
        if (!(verb_table[i]->option_sets & spec->verbs))
            continue;
        char *path = alloc_format("man/clusrun-%s.1", verb_table[i]->name);
        char *headings = headings_of(path);
        is_found = is_listed(headings, " --", spec->name);
        free(headings);
        free(path);
    }
    return is_found;
}

static void test_manual_lists_every_option_switch_and_verb(void **state)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        if (!is_listed(*state, " --", spec->name) && is_on_page_of_its_verb(spec))
            continue;
        assert_listed(*state, " --", spec->name);
        if (spec->letter)
            assert_listed(*state, " -", (char[]){spec->letter, '\0'});
    }
    for (size_t i = 0; switch_at(i); i++)
        assert_listed(*state, " /", switch_at(i)->name);
    for (size_t i = 0; verb_table[i]; i++)
        assert_listed(*state, " clusrun ", verb_table[i]->name);
}

static void test_manual_lists_no_other_option(void **state)
{
    for (const char *next = *state; (next = strstr(next, " --"));) {
        next += strlen(" --");
        char *name = alloc_bytes(next, strcspn(next, " ,]\n"));
        if (*name && option_by_name(name, FOR_EVERY_VERB) == OPTION_COUNT)
            fail_msg("man/clusrun.1 has an entry for --%s, which is no option", name);
        free(name);
    }
}

static void test_help_has_examples_and_fits_the_screen(void **state)
{
    (void)state;
    for (size_t i = 0; verb_table[i]; i++) {
        char *help = help_text(&(struct invocation){.verbs = verb_table, .verb = verb_table[i]});
        assert_non_null(strstr(help, "Examples:\n  "));
        struct strlist lines = {0};
        strlist_split(&lines, help, "\n");
        for (size_t line = 0; line < lines.count; line++)
            if (strlen(lines.items[line]) > 80)
                fail_msg("too wide: %s", lines.items[line]);
        strlist_free(&lines);
        free(help);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_manual_lists_every_option_switch_and_verb),
        cmocka_unit_test(test_manual_lists_no_other_option),
        cmocka_unit_test(test_help_has_examples_and_fits_the_screen),
    };
    return cmocka_run_group_tests(tests, read_headings, free_headings);
}

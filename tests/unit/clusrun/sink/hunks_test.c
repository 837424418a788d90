#include "clusrun/sink/hunks.h"

#include "common/alloc.h"
#include "common/file.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct text *keep(struct archive *archive, struct spool_file *file, const char *bytes)
{
    struct spool spool = {0};
    struct error err;
    const struct text *text = NULL;
    assert_true(spool_add(file, &spool, bytes, strlen(bytes), &err));
    assert_true(archive_keep(archive, &spool, &text, &err));
    return text;
}

static char *diff_of(const char *old, const char *new)
{
    struct error err;
    struct spool_file *file = spool_file_new();
    struct archive *archive = archive_new(file);
    int fd = file_temporary(&err);
    struct printer *printer = printer_new(fd, "the file", false);
    assert_true(hunks_show(printer, keep(archive, file, old), keep(archive, file, new), &err));
    assert_true(printer_flush(printer, &err));

    struct buffer diff = {0};
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_true(file_read_descriptor(fd, "the file", SIZE_MAX, &diff, &err));
    printer_free(printer);
    close(fd);
    archive_free(archive);
    spool_file_free(file);
    return buffer_take(&diff);
}

static void hunks_are_those_of_diff_u(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"a\n", "a\n", ""},
        {"a\n", "b\n", "@@ -1 +1 @@\n-a\n+b\n"},
        {"", "a\nb\n", "@@ -0,0 +1,2 @@\n+a\n+b\n"},
        {"a\n", "", "@@ -1 +0,0 @@\n-a\n"},
        {"a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"},
        {"x\na", "a", "@@ -1,2 +1 @@\n-x\n a\n\\ No newline at end of file\n"},
        {"1\n2\n3\n4\n5\n6\n7\n8\n9\n", "1\n2\n3\n4\nx\n6\n7\n8\n9\n",
         "@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+x\n 6\n 7\n 8\n"},
        {"x\n1\n2\n3\n4\n5\n6\ny\n", "1\n2\n3\n4\n5\n6\n",
         "@@ -1,8 +1,6 @@\n-x\n 1\n 2\n 3\n 4\n 5\n 6\n-y\n"},
        {"x\n1\n2\n3\n4\n5\n6\n7\ny\n", "1\n2\n3\n4\n5\n6\n7\n",
         "@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-y\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *diff = diff_of(cases[i][0], cases[i][1]);
        assert_string_equal(diff, cases[i][2]);
        free(diff);
    }
}

static size_t line_size(const char *line)
{
    size_t size = 1;
    while (line[size - 1] != '\n')
        size++;
    return size;
}

/* Checks that the diff turns `old` into `new`, and returns how many lines it removes or adds. */
static size_t count_edits(const char *old, const char *new)
{
    char *diff = diff_of(old, new);
    struct buffer built = {0};
    size_t edits = 0;
    size_t passed = 0;
    for (const char *line = diff; *line; line += line_size(line)) {
        if (*line == '@') {
            for (size_t first = strtoul(line + strlen("@@ -"), NULL, 10); passed + 1 < first;
                 passed++, old += line_size(old))
                buffer_add(&built, old, line_size(old));
            continue;
        }
        edits += *line != ' ';
        if (*line != '-')
            buffer_add(&built, line + 1, line_size(line) - 1);
        if (*line != '+') {
            assert_memory_equal(old, line + 1, line_size(line) - 1);
            old += line_size(old);
            passed++;
        }
    }
    buffer_add_text(&built, old);
    assert_true(strcmp(buffer_text(&built), new) == 0);
    buffer_free(&built);
    free(diff);
    return edits;
}

enum {
    MOST_LINES = 60
};

static size_t fewest_edits(const char *old, const char *new)
{
    size_t table[MOST_LINES + 1][MOST_LINES + 1];
    size_t olds = strlen(old) / 2;
    size_t news = strlen(new) / 2;
    for (size_t i = 0; i <= olds; i++) {
        for (size_t j = 0; j <= news; j++) {
            if (!i || !j)
                table[i][j] = i + j;
            else if (old[2 * i - 2] == new[2 * j - 2])
                table[i][j] = table[i - 1][j - 1];
            else
                table[i][j] =
                    1 + (table[i - 1][j] < table[i][j - 1] ? table[i - 1][j] : table[i][j - 1]);
        }
    }
    return table[olds][news];
}

static void add_random_lines(struct buffer *text, uint64_t *seed, size_t count, size_t kinds)
{
    for (; count > 0; count--)
        buffer_format(text, "%zu\n", random_below(seed, kinds));
}

static void small_diffs_are_right_and_shortest(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t round = 0; round < 500; round++) {
        struct buffer old = {0};
        struct buffer new = {0};
        add_random_lines(&old, &seed, random_below(&seed, MOST_LINES), 1 + round % 9);
        add_random_lines(&new, &seed, random_below(&seed, MOST_LINES), 1 + round % 9);
        assert_int_equal(count_edits(buffer_text(&old), buffer_text(&new)),
                         fewest_edits(buffer_text(&old), buffer_text(&new)));
        buffer_free(&old);
        buffer_free(&new);
    }
}

static void large_diffs_are_right_and_find_their_way_back(void **state)
{
    (void)state;
    static const struct {
        size_t lines, every, removed, added, edits;
    } cases[] = {
        {140000, 70000, 1, 1, 4},     /* longer than a window */
        {6000, 3, 1, 1, 4000},        /* more edits than one search takes */
        {9000, 4000, 0, 5000, 15000}, /* long insertions */
        {9000, 4000, 700, 900, 4800}, /* long replacements */
        {70000, 70000, 70000, 70000, 140000},
        {2, 2, 0, 70000, 70000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer old = {0};
        struct buffer new = {0};
        for (size_t line = 0; line < cases[i].lines; line++) {
            buffer_format(&old, "%zu\n", line);
            for (size_t k = 0; line % cases[i].every == 0 && k < cases[i].added; k++)
                buffer_format(&new, "new %zu\n", k);
            if (line % cases[i].every >= cases[i].removed)
                buffer_format(&new, "%zu\n", line);
        }
        assert_in_range(count_edits(old.data, new.data), cases[i].edits, cases[i].edits + 4);
        assert_in_range(count_edits(new.data, old.data), cases[i].edits, cases[i].edits + 4);
        buffer_free(&old);
        buffer_free(&new);
    }
}

static void large_random_diffs_are_right(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (size_t kinds = 1; kinds < 3000; kinds *= 3) {
        struct buffer old = {0};
        struct buffer new = {0};
        add_random_lines(&old, &seed, 1 + random_below(&seed, 4000), kinds);
        add_random_lines(&new, &seed, 1 + random_below(&seed, 4000), kinds);
        assert_true(count_edits(old.data, new.data) > 0);
        buffer_free(&old);
        buffer_free(&new);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hunks_are_those_of_diff_u),
        cmocka_unit_test(small_diffs_are_right_and_shortest),
        cmocka_unit_test(large_diffs_are_right_and_find_their_way_back),
        cmocka_unit_test(large_random_diffs_are_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

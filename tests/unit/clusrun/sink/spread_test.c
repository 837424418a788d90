#include "clusrun/sink/spread.h"

#include "common/alloc.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NODES = 200
};

/* The nodes are n1, n2 and so on. */
static char *spread_of(const double *values, size_t count)
{
    char names[MOST_NODES][24];
    struct node nodes[MOST_NODES];
    struct sample samples[MOST_NODES];
    for (size_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof names[i], "n%zu", i + 1);
        nodes[i] = (struct node){.name = names[i]};
        samples[i] = (struct sample){.value = values[i], .node = &nodes[i], .rank = i};
    }
    struct buffer out = {0};
    spread_add(&out, samples, count, "", false);
    return buffer_take(&out);
}

static void bins_have_round_edges_and_leave_outliers_apart(void **state)
{
    (void)state;
    static const double values[] = {0.1,  0.15, 0.2,  0.25, 0.3, 0.31, 0.32,
                                    0.33, 0.34, 0.35, 0.65, 0.4, 12,   9};
    char *text = spread_of(values, COUNT_OF(values));
    assert_string_equal(text, "count   14\n"
                              "least     0.1  n1\n"
                              "median  0.325\n"
                              "most       12  n13\n"
                              "\n"
                              "  0.1 to <0.2  ########                 2  n[1-2]\n"
                              "  0.2 to <0.3  ########                 2  n[3-4]\n"
                              "  0.3 to <0.4  ######################## 6  n[5-10]\n"
                              "  0.4 to <0.5  ####                     1  n12\n"
                              "  0.5 to <0.6                           0\n"
                              "  0.6 to <0.7  ####                     1  n11\n"
                              "      9 to 12  ########                 2  n[13-14]\n"
                              "\n"
                              "high outlier  n13: 12\n"
                              "high outlier  n14: 9\n");
    free(text);
}

static void outliers_are_few_and_far(void **state)
{
    (void)state;
    static const struct {
        size_t count;
        double values[8];
        const char *ending;
    } cases[] = {
        {1, {5}, "no outliers\n"},
        {2, {5, 500}, "no outliers\n"},
        {3, {5, 5, 5}, "no outliers\n"},
        {3, {5, 6, 5}, "high outlier  n2: 6\n"},
        {7, {45, 46, 45, 46, 45, 46, 45}, "no outliers\n"},
        {8, {4, 4, 3, 4, 4, 4, 1e9, 4}, "low outlier   n3: 3\nhigh outlier  n7: 1000000000\n"},
        {8, {1, 2, 3, 4, 5, 6, 7, -40}, "low outlier   n8: -40\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = spread_of(cases[i].values, cases[i].count);
        assert_string_equal(strstr(strstr(text, "\n\n") + 1, "\n\n") + 2, cases[i].ending);
        free(text);
    }
}

static void the_histogram_counts_every_value_at_any_scale(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        double values[MOST_NODES];
        size_t count = 1 + random_below(&seed, MOST_NODES);
        double scale = pow(10, (double)random_below(&seed, 40) - 20);
        double middle = round % 2 ? 0 : -pow(10, (double)random_below(&seed, 20));
        for (size_t i = 0; i < count; i++)
            values[i] = middle + scale * pow((double)random_below(&seed, 99) - 30, 1 + round % 3);
        char *text = spread_of(values, count);
        size_t counted = 0;
        for (const char *bar = strchr(text, '#'); bar; bar = strchr(strchr(bar, '\n'), '#'))
            counted += strtoul(bar + strspn(bar, "# "), NULL, 10);
        assert_int_equal(counted, count);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_have_round_edges_and_leave_outliers_apart),
        cmocka_unit_test(outliers_are_few_and_far),
        cmocka_unit_test(the_histogram_counts_every_value_at_any_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

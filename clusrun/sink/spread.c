#include "clusrun/sink/spread.h"

#include "clusrun/model/grouping.h"
#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 10,
    MOST_OUTLIER_LINES = 10, /* on each side */
    BAR = 24,
    LINE_WIDTH = 79
};

#define NUMBER "%.15g"

/*
 * An outlier is more than 3.5 standard deviations from the median. The deviation is estimated from
 * the distance that holds half the samples (or three quarters, if that is 0), which outliers cannot
 * sway. The factors are those of a normal distribution.
 */
#define OUTLIER_DEVIATIONS 3.5
#define DEVIATIONS_OF_HALF 0.6745
#define DEVIATIONS_OF_THREE_QUARTERS 1.1503

/* Some of the sorted samples. */
struct sample_range {
    const struct sample *first;
    size_t count;
};

struct histogram_row {
    char *label;
    struct sample_range range;
    bool is_odd;
};

struct spread {
    struct buffer *out;
    const char *unit;
    bool colored;
    struct sample_range all;
    struct sample_range usual; /* all but the outliers */
    struct histogram_row rows[MOST_ROWS + 4];
    size_t row_count;
};

static double least_of(struct sample_range range)
{
    return range.first->value;
}

static double most_of(struct sample_range range)
{
    return range.first[range.count - 1].value;
}

static double median_of(struct sample_range range)
{
    return (range.first[(range.count - 1) / 2].value + range.first[range.count / 2].value) / 2;
}

/* Each takes samples off `range`, and returns them. */
static struct sample_range take_below(struct sample_range *range, double limit)
{
    struct sample_range taken = {range->first, 0};
    for (; range->count && least_of(*range) < limit; range->first++, range->count--)
        taken.count++;
    return taken;
}

static struct sample_range take_above(struct sample_range *range, double limit)
{
    size_t before = range->count;
    while (range->count && most_of(*range) > limit)
        range->count--;
    return (struct sample_range){range->first + range->count, before - range->count};
}

static struct sample_range take_least(struct sample_range *range)
{
    return take_below(range, nextafter(least_of(*range), INFINITY));
}

static struct sample_range take_most(struct sample_range *range)
{
    return take_above(range, nextafter(most_of(*range), -INFINITY));
}

static double outlier_distance(struct sample_range all)
{
    if (all.count < 3)
        return INFINITY;
    double *distances = alloc_zeroed(all.count, sizeof *distances);
    for (size_t i = 0; i < all.count; i++)
        distances[i] = fabs(all.first[i].value - median_of(all));
    qsort(distances, all.count, sizeof *distances, compare_doubles);
    double deviation = distances[all.count / 2] / DEVIATIONS_OF_HALF;
    if (deviation == 0)
        deviation = distances[(all.count - 1) * 3 / 4] / DEVIATIONS_OF_THREE_QUARTERS;
    free(distances);
    return deviation * OUTLIER_DEVIATIONS;
}

/* Two spaces and the folded nodes, if they fit in `room` columns. */
static bool add_nodes(struct buffer *out, struct sample_range range, size_t room)
{
    struct node_group group = {0};
    size_t before = out->size;
    for (size_t i = 0; i < range.count; i++)
        node_group_add(&group, range.first[i].node->name);
    buffer_add_text(out, "  ");
    node_group_show(out, &group);
    free(group.names);
    if (out->size - before > room)
        buffer_truncate(out, before);
    return out->size > before;
}

static char *describe(const struct spread *spread, double value)
{
    return alloc_format(NUMBER "%s%s", value, *spread->unit ? " " : "", spread->unit);
}

static void add_figures(const struct spread *spread)
{
    static const char *const names[] = {"least", "median", "most"};
    struct sample_range for_least = spread->all;
    struct sample_range for_most = spread->all;
    const struct sample_range holders[] = {take_least(&for_least), {0}, take_most(&for_most)};
    char *values[] = {describe(spread, least_of(spread->all)),
                      describe(spread, median_of(spread->all)),
                      describe(spread, most_of(spread->all))};
    size_t width = 0;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        width = strlen(values[i]) > width ? strlen(values[i]) : width;

    buffer_format(spread->out, "count   %zu\n", spread->all.count);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        buffer_format(spread->out, "%-8s%*s", names[i], (int)width, values[i]);
        if (holders[i].count && !add_nodes(spread->out, holders[i], LINE_WIDTH / 2))
            buffer_format(spread->out, "  on %zu nodes", holders[i].count);
        buffer_add_byte(spread->out, '\n');
        free(values[i]);
    }
}

static void add_row(struct spread *spread, struct sample_range range, bool is_odd)
{
    if (!range.count)
        return;
    char *label = least_of(range) == most_of(range)
                      ? alloc_format(NUMBER, least_of(range))
                      : alloc_format(NUMBER " to " NUMBER, least_of(range), most_of(range));
    spread->rows[spread->row_count++] = (struct histogram_row){label, range, is_odd};
}

/* To 1, 2 or 5 times a power of ten. */
static double round_up(double at_least)
{
    double power = pow(10, floor(log10(at_least)));
    double factor = at_least / power;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static void add_bins(struct spread *spread)
{
    struct sample_range rest = spread->usual;
    double width = round_up((most_of(rest) - least_of(rest)) / MOST_ROWS);
    /* In binary, 0.3 is a little less than 3 times 0.1, but it belongs in the bin from 0.3 on. */
    double slack = 1e-9;
    double first = floor(least_of(rest) / width + slack);
    for (int bin = 0; rest.count; bin++) {
        double from = (first + bin) * width;
        double to = (first + bin + 1) * width;
        struct sample_range range =
            take_below(&rest, bin > MOST_ROWS ? INFINITY : to - slack * width);
        spread->rows[spread->row_count++] =
            (struct histogram_row){alloc_format(NUMBER " to <" NUMBER, from, to), range, false};
    }
}

static void add_usual_rows(struct spread *spread)
{
    struct sample_range rest = spread->usual;
    for (size_t values = 0; rest.count && values < MOST_ROWS; values++)
        take_least(&rest);
    if (rest.count) {
        add_bins(spread);
        return;
    }
    for (rest = spread->usual; rest.count;)
        add_row(spread, take_least(&rest), false);
}

static void add_histogram(const struct spread *spread)
{
    size_t width = 0;
    size_t tallest = 1;
    for (size_t i = 0; i < spread->row_count; i++) {
        const struct histogram_row *row = &spread->rows[i];
        width = strlen(row->label) > width ? strlen(row->label) : width;
        tallest = row->range.count > tallest ? row->range.count : tallest;
    }
    size_t digits = (size_t)log10((double)tallest) + 1;
    size_t used = width + BAR + digits + 5;

    buffer_add_byte(spread->out, '\n');
    for (size_t i = 0; i < spread->row_count; i++) {
        const struct histogram_row *row = &spread->rows[i];
        char bar[BAR + 1] = {0};
        memset(bar, ' ', BAR);
        memset(bar, '#', (row->range.count * BAR + tallest - 1) / tallest);
        buffer_format(spread->out, "  %*s  ", (int)width, row->label);
        style_add(spread->out, spread->colored, row->is_odd ? STYLE_ODD : STYLE_NAME, bar);
        buffer_format(spread->out, " %*zu", (int)digits, row->range.count);
        if (row->range.count && used < LINE_WIDTH)
            add_nodes(spread->out, row->range, LINE_WIDTH - used);
        buffer_add_byte(spread->out, '\n');
        free(row->label);
    }
}

/* The furthest first. Past a few lines, the rest share one, so that every outlier is named. */
static void add_outliers(const struct spread *spread, struct sample_range rest, const char *label,
                         struct sample_range (*take_furthest)(struct sample_range *))
{
    for (size_t line = 1; rest.count; line++) {
        struct sample_range range =
            line < MOST_OUTLIER_LINES ? take_furthest(&rest) : take_below(&rest, INFINITY);
        char *most = describe(spread, most_of(range));
        style_add(spread->out, spread->colored, STYLE_ODD, label);
        add_nodes(spread->out, range, SIZE_MAX);
        buffer_add_text(spread->out, ": ");
        if (least_of(range) < most_of(range))
            buffer_format(spread->out, NUMBER " to ", least_of(range));
        buffer_format(spread->out, "%s\n", most);
        free(most);
    }
}

size_t spread_find_usual(struct sample *samples, size_t count, const struct sample **first)
{
    qsort(samples, count, sizeof *samples, compare_doubles); /* a sample begins with its value */
    struct sample_range all = {samples, count};
    struct sample_range usual = all;
    double distance = outlier_distance(all);
    take_below(&usual, median_of(all) - distance);
    take_above(&usual, median_of(all) + distance);
    *first = usual.first;
    return usual.count;
}

void spread_add(struct buffer *out, struct sample *samples, size_t count, const char *unit,
                bool colored)
{
    struct spread spread = {.out = out, .unit = unit, .colored = colored, .all = {samples, count}};
    spread.usual.count = spread_find_usual(samples, count, &spread.usual.first);
    struct sample_range low = {samples, (size_t)(spread.usual.first - samples)};
    struct sample_range high = {spread.usual.first + spread.usual.count,
                                count - low.count - spread.usual.count};

    add_figures(&spread);
    add_row(&spread, low, true);
    add_usual_rows(&spread);
    add_row(&spread, high, true);
    add_histogram(&spread);
    buffer_add_text(out, low.count || high.count ? "\n" : "\nno outliers\n");
    add_outliers(&spread, low, "low outlier ", take_least);
    add_outliers(&spread, high, "high outlier", take_most);
}

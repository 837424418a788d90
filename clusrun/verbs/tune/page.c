#include "clusrun/verbs/tune/page.h"

#include "clusrun/sink/html/page.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/visible.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

EMBED(tuning_style, "clusrun/verbs/tune/page.css");

enum {
    WIDTH = 900,
    LABELS = 330,
    BARS = 480,
    ROW = 22,
    TOP = 24,
    MOST_NODE_BARS = 64
};

struct page_column {
    const char *heading;
    const char *key;
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void add_number(struct buffer *out, double value)
{
    buffer_format(out, value < 1000 ? "%.4g" : "%.0f", value);
}

static void add_paragraph(struct buffer *out, const char *style, const char *lead, const char *text)
{
    if (!*text)
        return;
    buffer_format(out, "<p class=\"%s\">%s", style, lead);
    page_add_text(out, text);
    buffer_add_text(out, "</p>\n");
}

static void add_problem(struct buffer *out, const json_t *trial)
{
    buffer_format(out, "N=%.0f NB=%.0f %.0f&times;%.0f", number_of(trial, "n"),
                  number_of(trial, "nb"), number_of(trial, "p"), number_of(trial, "q"));
}

static void add_headline(struct buffer *out, const json_t *outcome)
{
    const json_t *best = json_object_get(outcome, "best");
    if (!json_is_object(best)) {
        buffer_add_text(out, "<h1>LINPACK: no result</h1>\n");
        return;
    }
    buffer_add_text(out, "<h1>LINPACK: ");
    add_number(out, number_of(best, "gflops"));
    buffer_add_text(out, " GFLOPS</h1>\n<p>");
    add_problem(out, best);
    buffer_add_text(out, " on ");
    page_add_text(out, text_of(best, "nodes"));
    if (number_of(best, "peak_gflops") > 0) {
        bool is_estimate = json_is_true(json_object_get(outcome, "peak_is_estimate"));
        buffer_format(out, ": %.1f%% of %s peak of ", number_of(best, "efficiency") * 100,
                      is_estimate ? "an estimated" : "a");
        add_number(out, number_of(best, "peak_gflops"));
        buffer_add_text(out, " GFLOPS");
    }
    buffer_add_text(out, "</p>\n");
}

/* Opens a plot with an axis from 0, and returns the width of one GFLOPS. */
static double begin_plot(struct buffer *out, const char *title, const json_t *rows, size_t count)
{
    double most = 1e-9;
    for (size_t i = 0; i < json_array_size(rows); i++)
        most = fmax(most, fmin(number_of(json_array_get(rows, i), "gflops"), 1e15));
    double tick = pow(10, floor(log10(most)));
    tick /= most / tick < 2 ? 4 : most / tick < 5 ? 2 : 1;
    size_t height = TOP + count * ROW;
    buffer_format(out, "<h2>%s</h2>\n<svg role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %d %zu\">\n",
                  title, title, WIDTH, height);
    for (unsigned i = 0; i * tick <= most; i++) {
        double x = LABELS + i * tick / most * BARS;
        buffer_format(out,
                      "<line x1=\"%.1f\" x2=\"%.1f\" y1=\"18\" y2=\"%zu\"/>"
                      "<text x=\"%.1f\" y=\"12\" text-anchor=\"middle\">%g</text>\n",
                      x, x, height, x, i * tick);
    }
    return BARS / most;
}

static void begin_bar(struct buffer *out, size_t index)
{
    buffer_format(out,
                  "<g transform=\"translate(%d %zu)\"><text x=\"-8\" y=\"13\" "
                  "text-anchor=\"end\">",
                  LABELS, TOP + index * ROW);
}

static void end_bar(struct buffer *out, double gflops, double scale, const char *style)
{
    if (gflops <= 0) {
        buffer_add_text(out, "</text><text class=\"bad\" x=\"6\" y=\"13\">no result</text></g>\n");
        return;
    }
    buffer_format(out,
                  "</text><rect class=\"%s\" width=\"%.1f\" height=\"17\"/>"
                  "<text x=\"%.1f\" y=\"13\">",
                  style, gflops * scale, gflops * scale + 6);
    add_number(out, gflops);
    buffer_format(out, "%s</text></g>\n", strcmp(style, "best") == 0 ? " best" : "");
}

static void plot_trials(struct buffer *out, const json_t *trials, const json_t *best)
{
    if (!json_array_size(trials))
        return;
    double scale = begin_plot(out, "GFLOPS by trial", trials, json_array_size(trials));
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        begin_bar(out, i);
        page_add_text(out, text_of(trial, "step"));
        buffer_add_text(out, ": ");
        add_problem(out, trial);
        end_bar(out, number_of(trial, "gflops"), scale, json_equal(trial, best) ? "best" : "");
    }
    buffer_add_text(out, "</svg>\n");
}

static int by_rate(const void *left, const void *right)
{
    double first = number_of(*(const json_t *const *)left, "gflops");
    double second = number_of(*(const json_t *const *)right, "gflops");
    return (first > second) - (first < second);
}

static void plot_nodes(struct buffer *out, const json_t *nodes)
{
    const json_t **timed = alloc_zeroed(json_array_size(nodes) + 1, sizeof(const json_t *));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (number_of(json_array_get(nodes, i), "gflops") > 0)
            timed[count++] = json_array_get(nodes, i);
    qsort(timed, count, sizeof(const json_t *), by_rate);
    count = count < MOST_NODE_BARS ? count : MOST_NODE_BARS;
    double scale = count ? begin_plot(out, "GFLOPS alone, from the slowest node", nodes, count) : 0;
    for (size_t i = 0; i < count; i++) {
        bool is_out = *text_of(timed[i], "left_out");
        begin_bar(out, i);
        page_add_text(out, text_of(timed[i], "node"));
        buffer_add_text(out, is_out ? " (left out)" : "");
        end_bar(out, number_of(timed[i], "gflops"), scale, is_out ? "bad" : "");
    }
    buffer_add_text(out, count ? "</svg>\n" : "");
    free(timed);
}

/* `columns` ends with an empty one. */
static void add_table(struct buffer *out, const char *title, const json_t *rows,
                      const struct page_column *columns)
{
    buffer_format(out, "<h2>%s</h2>\n<table>\n<tr>", title);
    for (const struct page_column *column = columns; column->key; column++)
        buffer_format(out, "<th>%s</th>", column->heading);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        bool is_bad = *text_of(row, "error") || *text_of(row, "left_out");
        buffer_add_text(out, is_bad ? "</tr>\n<tr class=\"bad\">" : "</tr>\n<tr>");
        for (const struct page_column *column = columns; column->key; column++) {
            buffer_add_text(out, "<td>");
            if (json_is_number(json_object_get(row, column->key)))
                add_number(out, number_of(row, column->key));
            page_add_text(out, text_of(row, column->key));
            buffer_add_text(out, "</td>");
        }
    }
    buffer_add_text(out, "</tr>\n</table>\n");
}

static void add_input(struct buffer *out, const char *input)
{
    if (!*input)
        return;
    struct buffer shown = {0};
    visible_add(&(struct visible){0}, &shown, input, strlen(input));
    buffer_add_text(out, "<h2>HPL.dat</h2>\n<pre>");
    page_add_visible(out, buffer_text(&shown));
    buffer_add_text(out, "</pre>\n");
    buffer_free(&shown);
}

void tuning_page(struct buffer *out, const json_t *outcome)
{
    static const struct page_column trial_columns[] = {{"Step", "step"},
                                                       {"Nodes", "nodes"},
                                                       {"N", "n"},
                                                       {"NB", "nb"},
                                                       {"P", "p"},
                                                       {"Q", "q"},
                                                       {"GFLOPS", "gflops"},
                                                       {"Seconds", "seconds"},
                                                       {"Residual", "residual"},
                                                       {"Error", "error"},
                                                       {NULL, NULL}};
    static const struct page_column node_columns[] = {{"Node", "node"},
                                                      {"Cores", "cores"},
                                                      {"Ranks", "ranks"},
                                                      {"GHz", "ghz"},
                                                      {"Operations a cycle", "flops_per_cycle"},
                                                      {"GFLOPS alone", "gflops"},
                                                      {"Left out", "left_out"},
                                                      {NULL, NULL}};
    const struct page page = {.title = "clusrun tune", .style = tuning_style};
    const json_t *trials = json_object_get(outcome, "trials");
    const json_t *nodes = json_object_get(outcome, "nodes");
    page_begin(out, &page);
    add_headline(out, outcome);
    add_paragraph(out, "faint", "Run ", text_of(outcome, "run"));
    add_paragraph(out, "faint", "Program: ", text_of(outcome, "hpl"));
    add_paragraph(out, "bad", "Ended early: ", text_of(outcome, "error"));
    if (strcmp(text_of(outcome, "state"), "running") == 0)
        add_paragraph(out, "bad", "", "The tuning had not ended when this was written.");
    if (number_of(outcome, "skipped") > 0)
        add_paragraph(out, "faint", "", "Trials were skipped or made smaller for lack of time.");
    plot_trials(out, trials, json_object_get(outcome, "best"));
    plot_nodes(out, nodes);
    add_table(out, "Trials", trials, trial_columns);
    add_table(out, "Nodes", nodes, node_columns);
    add_input(out, text_of(outcome, "hpl_dat"));
    page_end(out, &page);
}

/* A run as one HTML page. report.js adds the map of nodes, the plot and the filter. */
#include "clusrun/model/json.h"
#include "clusrun/model/step_words.h"
#include "clusrun/model/summary.h"
#include "clusrun/sink/gathering.h"
#include "clusrun/sink/html/parts.h"
#include "clusrun/sink/html/step_table.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <stdlib.h>

struct node_row {
    size_t rank;
    size_t arrival;
    const struct node_group *group;
    json_t *cells; /* what report.js reads, but for the group's number */
};

struct html_report {
    struct gathering gathering; /* its `by_stdout` tells nodes apart by stderr too */
    struct node_row *rows;
    size_t row_count;
    size_t row_capacity;
    int64_t started;
    struct buffer out;
};

static json_t *cells_of(const struct task *task, const struct result *result,
                        const struct strlist *steps)
{
    struct buffer name = {0};
    struct buffer outcome = {0};
    visible_text(&name, task->node->name);
    buffer_add_text(&outcome, state_name(result->state));
    if (result->error || result->signal || result->exit ||
        (result->state == STATE_RUNNING && step_is_left(result, steps))) {
        buffer_add_text(&outcome, ", ");
        step_add_cause(&outcome, result, steps);
    }
    if (result->state != STATE_RUNNING && step_is_part_way(result, steps))
        buffer_add_text(&outcome, "; part-way");
    bool is_timed = result->state != STATE_SKIPPED && (result->duration || result->has_exit);
    json_t *cells = json_pack("[sos]", buffer_text(&name),
                              is_timed ? json_integer((json_int_t)result->duration) : json_null(),
                              buffer_text(&outcome));
    MUST(!cells);
    buffer_free(&name);
    buffer_free(&outcome);
    return cells;
}

static bool report_end(void *self, const struct task *task, const struct result *result,
                       struct error *err)
{
    struct html_report *report = self;
    const struct strlist *steps = report->gathering.screen.display->steps;
    struct likeness likeness = {0};
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        ok = gathering_keep(self, task, stream, &likeness.texts[stream], err) && ok;
    const struct node_group *group =
        likeness_add_result(&report->gathering.by_stdout, likeness, task, result, steps);
    APPEND(report->rows, report->row_count, report->row_capacity,
           (struct node_row){task->rank, report->row_count, group, cells_of(task, result, steps)});
    if (result->started && (!report->started || result->started < report->started))
        report->started = result->started;
    return ok;
}

static void print_pending(struct html_report *report)
{
    printer_add(report->gathering.screen.printers[STREAM_OUT], report->out.data, report->out.size);
    buffer_truncate(&report->out, 0);
}

static void add_heading(struct html_report *report, const struct tally *tally)
{
    const struct display *display = report->gathering.screen.display;
    struct buffer *out = &report->out;
    buffer_add_text(out, "<h1><code>");
    page_add_text(out, display->title ? display->title : "");
    buffer_add_text(out, "</code></h1>\n<p class=\"faint\">clusrun run ");
    page_add_text(out, display->run_id);
    parts_add_time(out, report->started);

    struct buffer summary = {0};
    summary_add(&summary, tally, false);
    buffer_add_text(out, "</p>\n<pre id=\"summary\">");
    page_add_visible(out, summary.data);
    buffer_free(&summary);
    buffer_add_text(out, "</pre>\n");
    step_table_add(out, tally);
    parts_add_views(out, true);
}

/* The most bytes of one output to show. Short outputs leave their share to the long ones. */
static uint64_t share_of(const struct grouping *grouping)
{
    uint64_t share = PAGE_MOST_OF_ONE;
    for (; share > PAGE_LEAST_OF_ONE; share /= 2) {
        uint64_t total = 0;
        for (size_t i = 0; i < grouping->count; i++) {
            for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
                uint64_t size = likeness_of(grouping->groups[i])->texts[stream]->size;
                total += size < share ? size : share;
            }
        }
        if (total <= PAGE_MOST_IN_ALL)
            break;
    }
    return share;
}

static bool has_majority(const struct grouping *grouping)
{
    size_t total = 0;
    for (size_t i = 0; i < grouping->count && likeness_was_run(grouping->groups[i]); i++)
        total += grouping->groups[i]->count;
    return total && grouping->groups[0]->count > total / 2;
}

static bool add_groups(struct html_report *report, struct error *err)
{
    const struct grouping *grouping = &report->gathering.by_stdout;
    struct buffer *out = &report->out;
    struct buffer label = {0};
    uint64_t share = share_of(grouping);
    bool compares = has_majority(grouping) && likeness_of(grouping->groups[0])->state == STATE_OK;
    bool ok = true;
    parts_begin_groups(out, "Output", compares);
    for (size_t i = 0; i < grouping->count; i++) {
        const struct likeness *likeness = likeness_of(grouping->groups[i]);
        bool is_odd = compares && i > 0 && likeness->state == STATE_OK;
        buffer_truncate(&label, 0);
        likeness_add_label(&label, grouping->groups[i]);
        parts_begin_group(out, i, is_odd ? "odd" : state_name(likeness->state), label.data);
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            ok = parts_add_output(out, likeness->texts[stream], stream, share, err) && ok;
        buffer_add_text(out, "</section>\n");
        print_pending(report);
    }
    parts_end_groups(out);
    buffer_free(&label);
    return ok;
}

static int compare_rows(const void *one, const void *other)
{
    const struct node_row *left = one;
    const struct node_row *right = other;
    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return left->arrival < right->arrival ? -1 : 1;
}

static void add_rows(struct html_report *report)
{
    json_t *rows = json_array();
    if (report->row_count)
        qsort(report->rows, report->row_count, sizeof *report->rows, compare_rows);
    for (size_t i = 0; i < report->row_count; i++) {
        const struct node_row *row = &report->rows[i];
        MUST(json_array_append_new(row->cells, json_integer((json_int_t)row->group->place)));
        MUST(json_array_append(rows, row->cells));
    }
    page_add_data(&report->out, "nodes", rows);
}

static bool report_finish(void *self, const struct tally *tally, struct error *err)
{
    struct html_report *report = self;
    struct buffer title = {0};
    summary_add_counts(&title, tally);
    buffer_format(&title, " - clusrun %s", report->gathering.screen.display->run_id);
    const struct page page = parts_page(title.data);

    likeness_sort(&report->gathering.by_stdout);
    page_begin(&report->out, &page);
    add_heading(report, tally);
    bool ok = add_groups(report, err);
    add_rows(report);
    page_end(&report->out, &page);
    print_pending(report);
    buffer_free(&title);
    return screen_flush(self, err) && ok;
}

static void report_free(void *self)
{
    struct html_report *report = self;
    for (size_t i = 0; i < report->row_count; i++)
        json_decref(report->rows[i].cells);
    free(report->rows);
    buffer_free(&report->out);
    gathering_free(self);
}

const struct format_type html_format = {
    .name = "html",
    .compares = true,
    .size = sizeof(struct html_report),
    .init = gathering_init,
    .sink = {.output = screen_hold,
             .end = report_end,
             .finish = report_finish,
             .free = report_free},
};

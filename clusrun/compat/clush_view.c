#include "clusrun/compat/clush_view.h"

#include "clusrun/compat/node_files.h"
#include "clusrun/model/prefixer.h"
#include "clusrun/model/remark.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

struct node_stream {
    bool holds_return; /* a CR came last, which is dropped if a newline follows */
    bool is_mid_line;
};

struct shown_node {
    struct node_stream streams[STREAM_COUNT];
    struct node_files files;
    size_t name_order; /* for -bL: its place among the names, compared byte by byte */
};

struct clush_view {
    struct screen screen;
    struct clush_showing *showing;
    struct shown_node *nodes; /* by rank */
    struct prefixer *live;
    struct buffer piece;

    struct archive *archive;
    struct clush_outcome *outcomes; /* by rank */

    struct display by_line_display;
    struct sink by_line; /* gets stdout under -bL; else zero */
};

int clush_judge(void *context, const struct tally *tally)
{
    const struct clush_showing *showing = context;
    int highest = 0;
    for (size_t rank = 0; showing->returns_highest && rank < tally_size(tally); rank++) {
        int code = clush_code_of(showing, tally_result(tally, rank));
        highest = code > highest ? code : highest;
    }
    return highest < CODE_SSH_FAILED ? highest : CODE_SSH_FAILED;
}

static bool begin_files(struct clush_view *view, const struct task *task, struct error *err)
{
    return node_files_begin(&view->nodes[task->rank].files, view->showing->directories,
                            task->node->name, true, err);
}

/* The lines format orders groups of one size by rank, and clush does so by name. */
static struct task ranked_by_name(const struct clush_view *view, const struct task *task)
{
    struct task ranked = *task;
    ranked.rank = view->nodes[task->rank].name_order;
    return ranked;
}

static bool pass_on(struct clush_view *view, const struct task *task, enum stream stream,
                    const char *data, size_t size, struct error *err)
{
    const struct clush_showing *showing = view->showing;
    struct node_stream *state = &view->nodes[task->rank].streams[stream];
    bool is_held = stream == STREAM_OUT && showing->layout != LAYOUT_LIVE;
    bool ok = true;
    if (!size)
        return true;
    state->is_mid_line = data[size - 1] != '\n';
    if (!is_held || showing->is_also_live)
        ok = prefixer_add(view->live, task, stream, data, size, err);
    if (is_held && view->by_line.type) {
        struct task ranked = ranked_by_name(view, task);
        ok = sink_output(view->by_line, &ranked, stream, data, size, err) && ok;
    } else if (is_held) {
        ok = screen_hold_exact(view, task, stream, data, size, err) && ok;
    }
    return node_files_write(&view->nodes[task->rank].files, stream, data, size, err) && ok;
}

/* clush reads lines, so it turns CRLF into a newline. */
static bool clush_output(void *self, const struct task *task, enum stream stream, const char *data,
                         size_t size, struct error *err)
{
    struct clush_view *view = self;
    if (view->showing->merges_stderr)
        stream = STREAM_OUT;
    struct node_stream *state = &view->nodes[task->rank].streams[stream];
    if (!state->holds_return && !memchr(data, '\r', size))
        return pass_on(view, task, stream, data, size, err);
    buffer_truncate(&view->piece, 0);
    for (size_t i = 0; i < size; i++) {
        if (state->holds_return && data[i] != '\n')
            buffer_add_byte(&view->piece, '\r');
        state->holds_return = data[i] == '\r';
        if (!state->holds_return)
            buffer_add_byte(&view->piece, data[i]);
    }
    return pass_on(view, task, stream, view->piece.data, view->piece.size, err);
}

static bool end_lines(struct clush_view *view, const struct task *task, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct node_stream *state = &view->nodes[task->rank].streams[stream];
        const char *ending = state->holds_return ? "\r\n" : state->is_mid_line ? "\n" : "";
        state->holds_return = false;
        ok = pass_on(view, task, stream, ending, strlen(ending), err) && ok;
    }
    return ok;
}

/* ssh would have told on the node's stderr why it failed, so our reason goes the same way. */
static bool tell_cause(struct clush_view *view, const struct task *task,
                       const struct result *result, struct error *err)
{
    int code = clush_code_of(view->showing, result);
    if (!result->error || !code || code > CODE_SSH_FAILED)
        return true;
    struct buffer line = {0};
    buffer_add_text(&line, "clusrun: ");
    visible_text(&line, result->error);
    buffer_add_byte(&line, '\n');
    bool ok = clush_output(view, task, STREAM_ERR, line.data, line.size, err);
    buffer_free(&line);
    return ok;
}

static void tell_remarks(struct printer *printer, const struct task *task,
                         const struct result *result)
{
    for (enum remark remark = 0; remark < REMARK_COUNT; remark++) {
        if (!remark_text(remark, result))
            continue;
        struct buffer line = {0};
        buffer_format(&line, "clusrun: %s: %s: ", task->node->name, remark_label(remark));
        visible_text(&line, remark_text(remark, result));
        buffer_add_byte(&line, '\n');
        printer_add(printer, line.data, line.size);
        buffer_free(&line);
    }
}

static bool keep_output(struct clush_view *view, const struct task *task,
                        const struct result *result, struct error *err)
{
    if (view->by_line.type) {
        struct task ranked = ranked_by_name(view, task);
        return sink_end(view->by_line, &ranked, result, err);
    }
    const struct text *text = NULL;
    struct spool *held = held_output_of(&view->screen.held, task, STREAM_OUT);
    bool ok = archive_keep(view->archive, held, &text, err);
    view->outcomes[task->rank].output = text->size ? text : NULL;
    return ok;
}

static bool clush_start(void *self, const struct task *task, const char *transport,
                        struct error *err)
{
    (void)transport;
    return begin_files(self, task, err);
}

static bool clush_end(void *self, const struct task *task, const struct result *result,
                      struct error *err)
{
    struct clush_view *view = self;
    struct clush_showing *showing = view->showing;
    struct printer *messages = view->screen.printers[STREAM_ERR];
    bool ok = begin_files(view, task, err);
    ok = end_lines(view, task, err) && ok;
    ok = tell_cause(view, task, result, err) && ok;
    ok = prefixer_end(view->live, task, err) && ok;
    ok = node_files_close(&view->nodes[task->rank].files, err) && ok;
    tell_remarks(messages, task, result);
    int code = clush_code_of(showing, result);
    const char *name = task->node->name;
    view->outcomes[task->rank] = (struct clush_outcome){.has_ended = true, .code = code};
    if (showing->layout != LAYOUT_LIVE)
        ok = keep_output(view, task, result, err) && ok;
    else if (code <= CODE_SSH_FAILED)
        clush_tell_code(showing, messages, code, &name, 1);
    return ok && screen_check(&view->screen, err);
}

static bool clush_finish(void *self, const struct tally *tally, struct error *err)
{
    struct clush_view *view = self;
    bool ok = screen_flush(view, err);
    if (view->by_line.type)
        ok = sink_finish(view->by_line, tally, err) && ok;
    ok = clush_show_ended(view->showing, &view->screen, view->outcomes, err) && ok;
    return screen_flush(view, err) && ok;
}

static void clush_free(void *self)
{
    struct clush_view *view = self;
    sink_free(view->by_line);
    archive_free(view->archive);
    prefixer_free(view->live);
    buffer_free(&view->piece);
    free(view->outcomes);
    free(view->nodes);
    screen_free(view);
}

static int compare_names(const void *one, const void *other, void *context)
{
    const struct display *display = context;
    return strcmp(display->nodes[*(const size_t *)one].name,
                  display->nodes[*(const size_t *)other].name);
}

static void open_by_line(struct clush_view *view)
{
    struct display *display = &view->by_line_display;
    *display = *view->screen.display;
    display->view.format = "lines";
    display->fold = clush_name_nodes;
    display->fold_context = view->showing;
    struct error err;
    MUST(!format_open(display, STANDARD_CONSOLE, &view->by_line, &err));

    size_t *ranks = alloc_zeroed(display->node_count, sizeof *ranks);
    for (size_t i = 0; i < display->node_count; i++)
        ranks[i] = i;
    qsort_r(ranks, display->node_count, sizeof *ranks, compare_names, display);
    for (size_t i = 0; i < display->node_count; i++)
        view->nodes[ranks[i]].name_order = i;
    free(ranks);
}

struct sink clush_view_open(void *context, const struct display *display)
{
    static const struct sink_type type = {.start = clush_start,
                                          .output = clush_output,
                                          .end = clush_end,
                                          .flush = screen_flush,
                                          .finish = clush_finish,
                                          .free = clush_free,
                                          .descriptors_per_task = STREAM_COUNT};
    struct clush_view *view =
        (struct clush_view *)screen_new(sizeof *view, display, STANDARD_CONSOLE);
    struct printer **printers = view->screen.printers;
    view->showing = context;
    view->nodes = alloc_zeroed(display->node_count, sizeof *view->nodes);
    view->outcomes = alloc_zeroed(display->node_count, sizeof *view->outcomes);
    view->archive = archive_new(view->screen.held.file);
    view->live = prefixer_new(printers[STREAM_OUT], printers[STREAM_ERR], !display->view.no_prefix);
    if (view->showing->layout == LAYOUT_BY_LINE)
        open_by_line(view);
    return (struct sink){&type, view};
}

#include "clusrun/compat/pssh_view.h"

#include "clusrun/compat/node_files.h"
#include "clusrun/model/remark.h"
#include "clusrun/model/style.h"
#include "clusrun/sink/screen.h"
#include "common/alloc.h"
#include "common/notice.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SSH_ERROR_STATUS = 255
};

struct pssh_view {
    struct screen screen;
    const struct pssh_showing *showing;
    struct node_files *files;     /* by rank */
    struct held_output last_line; /* for -P, until its newline arrives */
    size_t ended_count;
};

static enum pssh_status status_of(const struct pssh_showing *showing, const struct result *result)
{
    bool never_answered = result->state == STATE_UNREACHABLE && showing->timeout &&
                          result->duration >= showing->timeout;
    if (result->state == STATE_OK)
        return PSSH_OK;
    if (result->state == STATE_TIMEOUT || result->state == STATE_CANCELLED || never_answered)
        return PSSH_KILLED;
    bool has_own_status = result->state == STATE_FAILED && result->has_exit && result->exit;
    return has_own_status && result->exit != SSH_ERROR_STATUS ? PSSH_COMMAND_FAILED
                                                              : PSSH_SSH_FAILED;
}

int pssh_judge(void *showing, const struct tally *tally)
{
    enum pssh_status worst = PSSH_OK;
    for (size_t rank = 0; rank < tally_size(tally); rank++) {
        enum pssh_status status = status_of(showing, tally_result(tally, rank));
        if (status != PSSH_OK && (worst == PSSH_OK || status < worst))
            worst = status;
    }
    return (int)worst;
}

static bool begin_files(struct pssh_view *view, const struct task *task, struct error *err)
{
    return node_files_begin(&view->files[task->rank], view->showing->directories,
                            view->showing->labels.items[task->rank], false, err);
}

/* Prints what the spool holds after `label`, on a new line, and clears it. */
static bool print_held(struct pssh_view *view, const char *label, struct spool_file *file,
                       struct spool *spool, struct error *err)
{
    struct printer *out = view->screen.printers[STREAM_OUT];
    printer_end_line(out);
    printer_add_text(out, label);
    bool ok = spool_read(file, spool, printer_take, out, err);
    spool_clear(file, spool);
    return ok;
}

/* As in pssh, lines that have arrived together share one `HOST: `. */
static bool print_lines(struct pssh_view *view, const struct task *task, const char *lines,
                        size_t size, struct error *err)
{
    char *label = alloc_format("%s: ", task->node->host);
    bool ok = print_held(view, label, view->last_line.file,
                         held_output_of(&view->last_line, task, STREAM_OUT), err);
    printer_add(view->screen.printers[STREAM_OUT], lines, size);
    free(label);
    return ok;
}

static bool print_arrival(struct pssh_view *view, const struct task *task, const char *data,
                          size_t size, struct error *err)
{
    const char *newline = memrchr(data, '\n', size);
    size_t whole = newline ? (size_t)(newline + 1 - data) : 0;
    return (!whole || print_lines(view, task, data, whole, err)) &&
           spool_add(view->last_line.file, held_output_of(&view->last_line, task, STREAM_OUT),
                     data + whole, size - whole, err);
}

static bool pssh_start(void *self, const struct task *task, const char *transport,
                       struct error *err)
{
    (void)transport;
    return begin_files(self, task, err);
}

static bool pssh_output(void *self, const struct task *task, enum stream stream, const char *data,
                        size_t size, struct error *err)
{
    struct pssh_view *view = self;
    const struct pssh_showing *showing = view->showing;
    bool ok = true;
    if (size && showing->is_inline[stream])
        ok = screen_hold_exact(view, task, stream, data, size, err);
    if (size && showing->prints && stream == STREAM_OUT)
        ok = print_arrival(view, task, data, size, err) && ok;
    return node_files_write(&view->files[task->rank], stream, data, size, err) && ok;
}

/* Such as that output may be missing, for which pssh's lines have no words. */
static void tell_remarks(const struct task *task, const struct result *result)
{
    for (enum remark remark = 0; remark < REMARK_COUNT; remark++) {
        const char *text = remark_text(remark, result);
        if (text)
            notice("%s: %s: %s", task->node->name, remark_label(remark), text);
    }
}

/* ssh would have written why it failed to the node's stderr, so ours goes there if that is kept. */
static bool tell_cause(struct pssh_view *view, const struct task *task, const struct result *result,
                       struct error *err)
{
    const struct pssh_showing *showing = view->showing;
    if (!result->error || result->state == STATE_SKIPPED ||
        status_of(showing, result) != PSSH_SSH_FAILED)
        return true;
    if (!showing->is_inline[STREAM_ERR] && !showing->directories[STREAM_ERR]) {
        notice("%s: %s", task->node->name, result->error);
        return true;
    }
    char *line = alloc_format("clusrun: %s: %s\n", task->node->name, result->error);
    bool ok = pssh_output(view, task, STREAM_ERR, line, strlen(line), err);
    free(line);
    return ok;
}

/* Scripts match these words, so they are pssh's, down to the signal that ends its ssh. */
static void add_failure(struct buffer *line, enum pssh_status status, const struct result *result)
{
    if (result->state == STATE_SKIPPED)
        buffer_add_text(line, " Cancelled");
    else if (result->state == STATE_CANCELLED)
        buffer_add_text(line, " Interrupted");
    else if (status == PSSH_KILLED)
        buffer_add_text(line, " Timed out, Killed by signal 9");
    else if (result->output_error)
        buffer_add_text(line, " Output not stored");
    else if (status != PSSH_OK)
        buffer_format(line, " Exited with error code %d",
                      status == PSSH_COMMAND_FAILED ? result->exit : SSH_ERROR_STATUS);
}

static void print_outcome(struct pssh_view *view, const struct task *task,
                          const struct result *result)
{
    struct printer *out = view->screen.printers[STREAM_OUT];
    enum pssh_status status = status_of(view->showing, result);
    struct tm now = {0};
    (void)localtime_r(&(time_t){time(NULL)}, &now);
    struct buffer line = {0};
    buffer_format(&line, "[%zu] %02d:%02d:%02d ", ++view->ended_count, now.tm_hour, now.tm_min,
                  now.tm_sec);
    style_add(&line, printer_wants_color(out), status == PSSH_OK ? STYLE_GOOD : STYLE_BAD,
              status == PSSH_OK ? "[SUCCESS]" : "[FAILURE]");
    buffer_format(&line, " %s", view->showing->labels.items[task->rank]);
    add_failure(&line, status, result);
    buffer_add_byte(&line, '\n');
    printer_end_line(out);
    printer_add(out, line.data, line.size);
    buffer_free(&line);
}

static bool pssh_end(void *self, const struct task *task, const struct result *result,
                     struct error *err)
{
    struct pssh_view *view = self;
    tell_remarks(task, result);
    bool ok = begin_files(view, task, err) && tell_cause(view, task, result, err);
    struct result shown = *result;
    if (!node_files_close(&view->files[task->rank], err)) {
        result_lose_output(&shown, RESULT_NOT_STORED);
        ok = false;
    }
    if (held_output_of(&view->last_line, task, STREAM_OUT)->size)
        ok = print_lines(view, task, "\n", 1, err) && ok;
    print_outcome(view, task, &shown);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct spool *held = held_output_of(&view->screen.held, task, stream);
        const char *label = stream == STREAM_ERR ? "Stderr: " : "";
        if (held->size || held->cut)
            ok = print_held(view, label, view->screen.held.file, held, err) && ok;
    }
    if (printer_is_terminal(view->screen.printers[STREAM_OUT]))
        printer_end_line(view->screen.printers[STREAM_OUT]);
    return ok && screen_check(&view->screen, err);
}

static void pssh_free(void *self)
{
    struct pssh_view *view = self;
    held_output_free(&view->last_line);
    free(view->files);
    screen_free(view);
}

static const struct sink_type pssh_sink = {.start = pssh_start,
                                           .output = pssh_output,
                                           .end = pssh_end,
                                           .flush = screen_flush,
                                           .finish = screen_finish,
                                           .free = pssh_free,
                                           .descriptors_per_task = STREAM_COUNT};

struct sink pssh_view_open(void *showing, const struct display *display)
{
    struct pssh_view *view =
        (struct pssh_view *)screen_new(sizeof *view, display, STANDARD_CONSOLE);
    view->showing = showing;
    view->files = alloc_zeroed(display->node_count, sizeof *view->files);
    view->last_line = held_output_new();
    return (struct sink){&pssh_sink, view};
}

#include "clusrun/compat/pdsh_view.h"

#include "clusrun/model/prefixer.h"
#include "clusrun/model/remark.h"
#include "clusrun/sink/screen.h"
#include "common/alloc.h"
#include "common/visible.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    STATUS_OF_UNFINISHED = 254,
    STATUS_OF_SSH_ERROR = 255
};

struct pdsh_view {
    struct screen screen;
    struct pdsh_showing *showing;
    struct prefixer *lines;
    bool drops_domain;
};

static bool have_one_domain(const struct display *display)
{
    const char *first = NULL;
    for (size_t rank = 0; rank < display->node_count; rank++) {
        const char *domain = strchr(display->nodes[rank].name, '.');
        if (domain && first && strcmp(domain, first) != 0)
            return false;
        first = first ? first : domain;
    }
    return true;
}

static const struct task *labelled(const struct pdsh_view *view, const struct task *task,
                                   struct task_label *label)
{
    const char *name = task->node->name;
    size_t length = strcspn(name, ".");
    if (!view->drops_domain || !name[length] || isdigit((unsigned char)*name))
        return task;
    *label = (struct task_label){.task = *task, .node = *task->node};
    memcpy(label->name, name, length);
    label->node.name = label->name;
    label->task.node = &label->node;
    return &label->task;
}

static bool on_output(void *self, const struct task *task, enum stream stream, const char *data,
                      size_t size, struct error *err)
{
    struct pdsh_view *view = self;
    struct task_label label;
    return prefixer_add(view->lines, labelled(view, task, &label), stream, data, size, err);
}

static int status_of(const struct result *result)
{
    if (result->state == STATE_OK)
        return 0;
    if (result->state == STATE_TIMEOUT || result->state == STATE_SKIPPED)
        return STATUS_OF_UNFINISHED;
    return result->has_exit && result->exit > 0 ? result->exit : STATUS_OF_SSH_ERROR;
}

/* By its own doing, and not as -k or a signal has stopped the run. */
static bool has_failed(const struct result *result)
{
    return status_of(result) && result->state != STATE_CANCELLED && result->state != STATE_SKIPPED;
}

/* `host` is NULL for a line about the whole run. */
static void say(const struct pdsh_view *view, const char *host, const char *text)
{
    const struct pdsh_call *call = view->showing->call;
    char *line = alloc_format("%s@%s: %s%s%s\n", call->tool, call->account.short_machine,
                              host ? host : "", host ? ": " : "", text);
    printer_add_text(view->screen.printers[STREAM_ERR], line);
    free(line);
}

static void report(const struct pdsh_view *view, const char *host, const struct result *result)
{
    struct buffer text = {0};
    for (enum remark remark = 0; remark < REMARK_COUNT; remark++) {
        if (remark_text(remark, result)) {
            buffer_format(&text, "%s: ", remark_label(remark));
            visible_text(&text, remark_text(remark, result));
            say(view, host, text.data);
            buffer_truncate(&text, 0);
        }
    }
    if (result->state != STATE_SKIPPED && (result->error || result->signal)) {
        result_add_cause(&text, result);
        say(view, host, text.data);
        buffer_truncate(&text, 0);
    }
    if (result->state == STATE_TIMEOUT) {
        say(view, host, "command timeout");
    } else if (has_failed(result)) {
        buffer_format(&text, "%s exited with exit code %d", view->showing->program,
                      status_of(result));
        say(view, host, text.data);
    }
    buffer_free(&text);
}

static bool on_end(void *self, const struct task *task, const struct result *result,
                   struct error *err)
{
    struct pdsh_view *view = self;
    struct pdsh_showing *showing = view->showing;
    struct task_label label;
    task = labelled(view, task, &label);
    bool ok = prefixer_end(view->lines, task, err);
    report(view, task->node->name, result);
    if (showing->call->fails_fast && !showing->has_failed_fast && has_failed(result)) {
        showing->has_failed_fast = true;
        say(view, NULL, "terminating all processes");
        return error_system(err, ECANCELED, "-k");
    }
    return ok && screen_check(&view->screen, err);
}

static void free_view(void *self)
{
    struct pdsh_view *view = self;
    prefixer_free(view->lines);
    screen_free(self);
}

struct sink pdsh_view_open(void *context, const struct display *display)
{
    static const struct sink_type type = {.output = on_output,
                                          .end = on_end,
                                          .flush = screen_flush,
                                          .finish = screen_finish,
                                          .free = free_view};
    struct pdsh_view *view = (void *)screen_new(sizeof *view, display, STANDARD_CONSOLE);
    view->showing = context;
    const struct pdsh_call *call = view->showing->call;
    view->drops_domain = !call->keeps_domain && have_one_domain(display);
    view->lines = prefixer_new(view->screen.printers[STREAM_OUT], view->screen.printers[STREAM_ERR],
                               call->has_labels);
    if (display->node_count == 1)
        prefixer_keep_last_line(view->lines);
    return (struct sink){&type, view};
}

int pdsh_view_judge(void *context, const struct tally *tally)
{
    struct pdsh_showing *showing = context;
    showing->was_judged = true;
    int highest = 0;
    for (size_t rank = 0; showing->call->returns_status && rank < tally_size(tally); rank++) {
        const struct result *result = tally_result(tally, rank);
        /* At a timeout pdsh ends ssh, which then exits as after any error. */
        bool has_ended_ssh = result->state == STATE_TIMEOUT && !showing->is_local;
        int status = has_ended_ssh ? STATUS_OF_SSH_ERROR : status_of(result);
        highest = status > highest ? status : highest;
    }
    return highest;
}

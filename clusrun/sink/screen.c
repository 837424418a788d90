#include "clusrun/sink/screen.h"

#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/terminal.h"
#include "common/text.h"
#include "common/visible.h"

#include <stdlib.h>

bool screen_wants_color(const struct view *view, int fd)
{
    if (view->color != COLOR_AUTO)
        return view->color == COLOR_ALWAYS;
    return terminal_is_capable(fd) && !text_from_environment("NO_COLOR", NULL);
}

void screen_add_line(struct printer *printer, const char *style, const char *text)
{
    struct buffer line = {0};
    style_add(&line, printer_wants_color(printer), style, text);
    buffer_add_byte(&line, '\n');
    printer_add(printer, line.data, line.size);
    buffer_free(&line);
}

struct screen *screen_new(size_t size, const struct display *display, struct console console)
{
    const struct view *view = &display->view;
    struct printer *out = printer_new(console.out, "stdout", screen_wants_color(view, console.out));
    struct printer *err = printer_new(console.err, "stderr", screen_wants_color(view, console.err));
    printer_pair(out, err);
    struct screen *screen = alloc_zeroed(1, size);
    *screen =
        (struct screen){.display = display, .printers = {out, err}, .held = held_output_new()};
    return screen;
}

bool screen_check(const struct screen *screen, struct error *err)
{
    return printer_check(screen->printers[STREAM_OUT], err) &&
           printer_check(screen->printers[STREAM_ERR], err);
}

bool screen_hold_exact(void *self, const struct task *task, enum stream stream, const char *data,
                       size_t size, struct error *err)
{
    struct screen *screen = self;
    struct held_stream *held = held_stream_of(&screen->held, task, stream);
    if (size) {
        held->step = task->step;
        held->is_mid_line = data[size - 1] != '\n';
    }
    return spool_add(screen->held.file, &held->spool, data, size, err);
}

static bool hold_heading(struct screen *screen, const struct task *task, enum stream stream,
                         struct error *err)
{
    const struct held_stream *held = held_stream_of(&screen->held, task, stream);
    struct buffer heading = {0};
    /* Outputs that differ only in this newline must not compare as equal. */
    if (held->spool.size && held->is_mid_line)
        buffer_add_text(&heading, screen->compares ? "\n(no newline at the end)\n" : "\n");
    buffer_add_text(&heading, "== ");
    visible_text(&heading, task->step);
    buffer_add_text(&heading, " ==\n");
    bool ok = screen_hold_exact(screen, task, stream, heading.data, heading.size, err);
    buffer_free(&heading);
    return ok;
}

bool screen_hold(void *self, const struct task *task, enum stream stream, const char *data,
                 size_t size, struct error *err)
{
    struct screen *screen = self;
    const struct held_stream *held = held_stream_of(&screen->held, task, stream);
    bool begins_step = size && task->step && (!held->spool.size || held->step != task->step);
    return (!begins_step || hold_heading(screen, task, stream, err)) &&
           screen_hold_exact(screen, task, stream, data, size, err);
}

bool screen_flush(void *self, struct error *err)
{
    struct screen *screen = self;
    bool ok = printer_flush(screen->printers[STREAM_ERR], err);
    return printer_flush(screen->printers[STREAM_OUT], err) && ok;
}

bool screen_finish(void *self, const struct tally *tally, struct error *err)
{
    (void)tally;
    return screen_flush(self, err);
}

void screen_free(void *self)
{
    struct screen *screen = self;
    printer_free(screen->printers[STREAM_OUT]);
    printer_free(screen->printers[STREAM_ERR]);
    held_output_free(&screen->held);
    free(self);
}

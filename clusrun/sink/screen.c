#include "clusrun/sink/screen.h"

#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/terminal.h"

#include <stdlib.h>

bool screen_wants_color(const struct view *view, int fd)
{
    if (view->color != COLOR_AUTO)
        return view->color == COLOR_ALWAYS;
    const char *declined = getenv("NO_COLOR");
    return terminal_is_capable(fd) && !(declined && *declined);
}

void screen_add_line(struct outlet *outlet, const char *style, const char *text)
{
    struct buffer line = {0};
    style_add(&line, outlet_wants_color(outlet), style, text);
    buffer_add_byte(&line, '\n');
    outlet_add(outlet, line.data, line.size);
    buffer_free(&line);
}

struct screen *screen_new(size_t size, const struct display *display, struct console console)
{
    const struct view *view = &display->view;
    struct outlet *out = outlet_new(console.out, "stdout", screen_wants_color(view, console.out));
    struct outlet *err = outlet_new(console.err, "stderr", screen_wants_color(view, console.err));
    outlet_pair(out, err);
    struct screen *screen = alloc_zeroed(1, size);
    *screen = (struct screen){display, {out, err}, holding_new()};
    return screen;
}

bool screen_check(const struct screen *screen, struct error *err)
{
    return outlet_check(screen->outlets[STREAM_OUT], err) &&
           outlet_check(screen->outlets[STREAM_ERR], err);
}

bool screen_hold(void *self, const struct task *task, enum stream stream, const char *data,
                 size_t size, struct error *err)
{
    struct screen *screen = self;
    return spool_add(screen->held.file, holding_of(&screen->held, task, stream), data, size, err);
}

bool screen_flush(void *self, struct error *err)
{
    struct screen *screen = self;
    bool ok = outlet_flush(screen->outlets[STREAM_ERR], err);
    return outlet_flush(screen->outlets[STREAM_OUT], err) && ok;
}

bool screen_finish(void *self, const struct tally *tally, struct error *err)
{
    (void)tally;
    return screen_flush(self, err);
}

void screen_free(void *self)
{
    struct screen *screen = self;
    outlet_free(screen->outlets[STREAM_OUT]);
    outlet_free(screen->outlets[STREAM_ERR]);
    holding_free(&screen->held);
    free(self);
}

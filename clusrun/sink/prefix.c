/* `n1: text`, in whole lines, as they come. */
#include "clusrun/model/prefixer.h"
#include "clusrun/sink/screen.h"
#include "common/alloc.h"

struct prefix {
    struct screen screen;
    struct prefixer *lines;
};

static bool prefix_output(void *self, const struct task *task, enum stream stream, const char *data,
                          size_t size, struct error *err)
{
    struct prefix *prefix = self;
    return prefixer_add(prefix->lines, task, stream, data, size, err);
}

static bool prefix_end(void *self, const struct task *task, const struct result *result,
                       struct error *err)
{
    struct prefix *prefix = self;
    (void)result;
    return prefixer_end(prefix->lines, task, err) && screen_check(&prefix->screen, err);
}

static void prefix_free(void *self)
{
    struct prefix *prefix = self;
    prefixer_free(prefix->lines);
    screen_free(self);
}

static const struct sink_type prefix_type = {
    .output = prefix_output,
    .end = prefix_end,
    .flush = screen_flush,
    .finish = screen_finish,
    .free = prefix_free,
};

struct sink prefix_open(const struct display *display, struct console console)
{
    struct prefix *prefix = alloc_zeroed(1, sizeof *prefix);
    prefix->screen = screen_new(&display->view, console);
    prefix->lines = prefixer_new(prefix->screen.outlets[STREAM_OUT],
                                 prefix->screen.outlets[STREAM_ERR], !display->view.no_prefix);
    return (struct sink){&prefix_type, prefix};
}

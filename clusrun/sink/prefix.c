/* `n1: text`, in whole lines, as they come. */
#include "clusrun/model/prefixer.h"
#include "clusrun/sink/screen.h"
#include "common/clock.h"

struct prefix {
    struct screen screen;
    struct prefixer *lines;
    int64_t arrived; /* of output that was held back; else 0 */
};

static void prefix_init(void *self)
{
    struct prefix *prefix = self;
    const struct screen *screen = self;
    prefix->lines = prefixer_new(screen->printers[STREAM_OUT], screen->printers[STREAM_ERR],
                                 !screen->display->view.no_prefix);
}

static void prefix_backdate(void *self, int64_t when)
{
    struct prefix *prefix = self;
    prefix->arrived = when;
}

static bool prefix_output(void *self, const struct task *task, enum stream stream, const char *data,
                          size_t size, struct error *err)
{
    struct prefix *prefix = self;
    if (prefix->screen.display->view.has_timestamps)
        prefixer_stamp(prefix->lines, prefix->arrived ? prefix->arrived : clock_wall_ms());
    return prefixer_add(prefix->lines, task, stream, data, size, err);
}

static bool prefix_step(void *self, const struct task *task, const struct result *so_far,
                        struct error *err)
{
    struct prefix *prefix = self;
    (void)so_far;
    return prefixer_step(prefix->lines, task, err);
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

const struct format_type prefix_format = {
    .name = "prefix",
    .size = sizeof(struct prefix),
    .init = prefix_init,
    .sink = {.output = prefix_output,
             .backdate = prefix_backdate,
             .step = prefix_step,
             .end = prefix_end,
             .flush = screen_flush,
             .finish = screen_finish,
             .free = prefix_free},
};

/* When all nodes have ended: each different output once, under the nodes that gave it. */
#include "clusrun/sink/gathering.h"

static bool gather_finish(void *self, const struct tally *tally, struct error *err)
{
    (void)tally;
    bool ok = gathering_show(self, STREAM_OUT, err);
    return gathering_finish(self, err) && ok;
}

static const struct sink_type gather_type = {
    .output = screen_hold,
    .end = gathering_end,
    .finish = gather_finish,
    .free = gathering_free,
};

struct sink gather_open(const struct display *display, struct console console)
{
    return (struct sink){&gather_type, gathering_new(sizeof(struct gathering), display, console)};
}

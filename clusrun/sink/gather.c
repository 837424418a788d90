/* When all nodes have ended: each different output once, under the nodes that gave it. */
#include "clusrun/sink/gathering.h"

static bool gather_finish(void *self, const struct tally *tally, struct error *err)
{
    (void)tally;
    bool ok = gathering_show(self, STREAM_OUT, err);
    return gathering_finish(self, err) && ok;
}

const struct format_type gather_format = {
    .name = "gather",
    .compares = true,
    .size = sizeof(struct gathering),
    .init = gathering_init,
    .sink = {.output = screen_hold,
             .end = gathering_end,
             .finish = gather_finish,
             .free = gathering_free},
};

#include "clusrun/model/prefixer.h"

#include "clusrun/model/holding.h"
#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/buffer.h"

#include <stdlib.h>
#include <string.h>

struct prefixer {
    struct outlet *outlets[STREAM_COUNT];
    bool named;
    struct buffer prefix; /* of the task at hand */
    struct holding unfinished;
};

struct prefixer *prefixer_new(struct outlet *for_out, struct outlet *for_err, bool named)
{
    struct prefixer *prefixer = alloc_zeroed(1, sizeof *prefixer);
    prefixer->outlets[STREAM_OUT] = for_out;
    prefixer->outlets[STREAM_ERR] = for_err;
    prefixer->named = named;
    prefixer->unfinished = holding_new();
    return prefixer;
}

void prefixer_free(struct prefixer *prefixer)
{
    if (!prefixer)
        return;
    holding_free(&prefixer->unfinished);
    buffer_free(&prefixer->prefix);
    free(prefixer);
}

static void set_prefix(struct prefixer *prefixer, const struct task *task, enum stream stream)
{
    bool colored = outlet_wants_color(prefixer->outlets[stream]);
    buffer_truncate(&prefixer->prefix, 0);
    if (prefixer->named) {
        if (colored)
            buffer_add_text(&prefixer->prefix, stream == STREAM_OUT ? STYLE_NAME : STYLE_ODD);
        buffer_add_text(&prefixer->prefix, task->node->name);
        buffer_add_text(&prefixer->prefix, colored ? ":" STYLE_PLAIN " " : ": ");
    }
}

/* Sends the held beginning of a line, and then its `rest`. */
static bool finish_line(struct prefixer *prefixer, struct outlet *outlet, struct spool *beginning,
                        const char *rest, size_t size, struct error *err)
{
    outlet_add(outlet, prefixer->prefix.data, prefixer->prefix.size);
    bool ok = spool_read(prefixer->unfinished.file, beginning, outlet_take, outlet, err);
    if (ok && !beginning->cut)
        outlet_add(outlet, rest, size);
    outlet_end_line(outlet);
    spool_clear(prefixer->unfinished.file, beginning);
    return ok;
}

bool prefixer_add(struct prefixer *prefixer, const struct task *task, enum stream stream,
                  const char *data, size_t size, struct error *err)
{
    struct outlet *outlet = prefixer->outlets[stream];
    struct spool *beginning = holding_of(&prefixer->unfinished, task, stream);
    const char *newline = memchr(data, '\n', size);
    size_t used = 0;
    bool ok = true;
    if (newline) {
        set_prefix(prefixer, task, stream);
        if (beginning->size) {
            used = (size_t)(newline + 1 - data);
            ok = finish_line(prefixer, outlet, beginning, data, used, err);
        }
        used += outlet_add_lines(outlet, buffer_text(&prefixer->prefix), prefixer->prefix.size,
                                 data + used, size - used);
    }
    return spool_add(prefixer->unfinished.file, beginning, data + used, size - used, err) && ok;
}

bool prefixer_end(struct prefixer *prefixer, const struct task *task, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct spool *beginning = holding_of(&prefixer->unfinished, task, stream);
        set_prefix(prefixer, task, stream);
        if (beginning->size)
            ok = finish_line(prefixer, prefixer->outlets[stream], beginning, "", 0, err) && ok;
    }
    return ok;
}

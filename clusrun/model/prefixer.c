#include "clusrun/model/prefixer.h"

#include "clusrun/model/held_output.h"
#include "clusrun/model/style.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/visible.h"

#include <stdlib.h>
#include <string.h>

struct prefixer {
    struct printer *printers[STREAM_COUNT];
    bool named;
    bool keeps_last_line;
    int64_t stamp;        /* or 0 for none */
    struct buffer prefix; /* of the task whose lines are being added */
    struct held_output unfinished;
};

struct prefixer *prefixer_new(struct printer *for_out, struct printer *for_err, bool named)
{
    struct prefixer *prefixer = alloc_zeroed(1, sizeof *prefixer);
    prefixer->printers[STREAM_OUT] = for_out;
    prefixer->printers[STREAM_ERR] = for_err;
    prefixer->named = named;
    prefixer->unfinished = held_output_new();
    return prefixer;
}

void prefixer_free(struct prefixer *prefixer)
{
    if (!prefixer)
        return;
    held_output_free(&prefixer->unfinished);
    buffer_free(&prefixer->prefix);
    free(prefixer);
}

void prefixer_keep_last_line(struct prefixer *prefixer)
{
    prefixer->keeps_last_line = true;
}

void prefixer_stamp(struct prefixer *prefixer, int64_t when)
{
    prefixer->stamp = when;
}

static void set_prefix(struct prefixer *prefixer, const struct task *task,
                       const struct held_stream *held, enum stream stream)
{
    bool colored = printer_wants_color(prefixer->printers[stream]);
    buffer_truncate(&prefixer->prefix, 0);
    if (held->stamp) {
        clock_add_local(&prefixer->prefix, held->stamp);
        buffer_format(&prefixer->prefix, ".%03d ", (int)(held->stamp % 1000));
    }
    if (prefixer->named) {
        if (colored)
            buffer_add_text(&prefixer->prefix, stream == STREAM_OUT ? STYLE_NAME : STYLE_ODD);
        buffer_add_text(&prefixer->prefix, task->node->name);
        if (held->step) {
            buffer_add_byte(&prefixer->prefix, '/');
            visible_text(&prefixer->prefix, held->step);
        }
        buffer_add_text(&prefixer->prefix, colored ? ":" STYLE_PLAIN " " : ": ");
    }
}

/* Prints the held beginning of a line, and then its `rest`. */
static bool finish_line(struct prefixer *prefixer, struct printer *printer, struct spool *beginning,
                        const char *rest, size_t size, struct error *err)
{
    printer_add(printer, prefixer->prefix.data, prefixer->prefix.size);
    bool ok = spool_read(prefixer->unfinished.file, beginning, printer_take, printer, err);
    if (ok && !beginning->cut)
        printer_add(printer, rest, size);
    if (!prefixer->keeps_last_line || printer != prefixer->printers[STREAM_OUT] || beginning->cut)
        printer_end_line(printer);
    spool_clear(prefixer->unfinished.file, beginning);
    return ok;
}

bool prefixer_add(struct prefixer *prefixer, const struct task *task, enum stream stream,
                  const char *data, size_t size, struct error *err)
{
    struct printer *printer = prefixer->printers[stream];
    struct held_stream *held = held_stream_of(&prefixer->unfinished, task, stream);
    struct spool *beginning = &held->spool;
    const char *newline = memchr(data, '\n', size);
    size_t used = 0;
    bool ok = true;
    held->step = task->step;
    held->stamp = prefixer->stamp;
    if (newline) {
        set_prefix(prefixer, task, held, stream);
        if (beginning->size) {
            used = (size_t)(newline + 1 - data);
            ok = finish_line(prefixer, printer, beginning, data, used, err);
        }
        used += printer_add_lines(printer, buffer_text(&prefixer->prefix), prefixer->prefix.size,
                                  data + used, size - used);
    }
    return spool_add(prefixer->unfinished.file, beginning, data + used, size - used, err) && ok;
}

static bool end_line(struct prefixer *prefixer, const struct task *task, enum stream stream,
                     struct error *err)
{
    struct held_stream *held = held_stream_of(&prefixer->unfinished, task, stream);
    if (!held->spool.size)
        return true;
    set_prefix(prefixer, task, held, stream);
    return finish_line(prefixer, prefixer->printers[stream], &held->spool, "", 0, err);
}

bool prefixer_step(struct prefixer *prefixer, const struct task *task, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (held_stream_of(&prefixer->unfinished, task, stream)->step != task->step)
            ok = end_line(prefixer, task, stream, err) && ok;
    return ok;
}

bool prefixer_end(struct prefixer *prefixer, const struct task *task, struct error *err)
{
    bool ok = true;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        ok = end_line(prefixer, task, stream, err) && ok;
    return ok;
}

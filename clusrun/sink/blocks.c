/* As each node ends: one header line, then its output with no prefix. */
#include "clusrun/model/style.h"
#include "clusrun/sink/screen.h"

#define RULE "--------------------------"

/* Scripts look for `returns 0`, so only a node that is ok may get those words. */
static bool can_show_status(const struct result *result)
{
    return result->has_exit &&
           (result->state == STATE_OK || (result->state == STATE_FAILED && result->exit != 0));
}

static void add_header(struct printer *printer, const struct node *node,
                       const struct result *result)
{
    struct buffer header = {0};
    struct buffer cause = {0};
    result_add_cause(&cause, result);
    if (can_show_status(result))
        buffer_format(&header, RULE " %s returns %d " RULE, node->name, result->exit);
    else
        buffer_format(&header, RULE " %s %s%s%s " RULE, node->name, state_name(result->state),
                      cause.size ? ": " : "", buffer_text(&cause));
    screen_add_line(printer, style_of_state(result->state), header.data);
    buffer_free(&header);
    buffer_free(&cause);
}

static bool blocks_end(void *self, const struct task *task, const struct result *result,
                       struct error *err)
{
    struct screen *screen = self;
    bool ok = true;
    if (result->state != STATE_SKIPPED && !result->is_earlier)
        add_header(screen->printers[STREAM_OUT], task->node, result);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct spool *output = held_output_of(&screen->held, task, stream);
        struct printer *printer = screen->printers[stream];
        ok = spool_read(screen->held.file, output, printer_take, printer, err) && ok;
        printer_end_line(printer);
        spool_clear(screen->held.file, output);
    }
    return ok && screen_check(screen, err);
}

const struct format_type blocks_format = {
    .name = "blocks",
    .size = sizeof(struct screen),
    .sink = {.output = screen_hold,
             .end = blocks_end,
             .flush = screen_flush,
             .finish = screen_finish,
             .free = screen_free},
};

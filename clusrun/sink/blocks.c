/* As each node ends: one header line, then its output with no prefix. */
#include "clusrun/model/step_words.h"
#include "clusrun/model/style.h"
#include "clusrun/sink/screen.h"
#include "common/visible.h"

#define RULE "--------------------------"

/* Scripts look for `returns 0`, so only a node that is ok may get those words. */
static bool can_show_status(const struct result *result)
{
    return result->has_exit &&
           (result->state == STATE_OK || (result->state == STATE_FAILED && result->exit != 0));
}

static void add_header(struct printer *printer, const struct node *node,
                       const struct result *result, const struct strlist *steps)
{
    struct buffer header = {0};
    struct buffer cause = {0};
    step_add_cause(&cause, result, steps);
    buffer_format(&header, RULE " %s ", node->name);
    if (can_show_status(result))
        buffer_format(&header, "returns %d", result->exit);
    else
        buffer_format(&header, "%s%s%s", state_name(result->state), cause.size ? ": " : "",
                      buffer_text(&cause));
    if (can_show_status(result) && step_is_left(result, steps)) {
        buffer_add_text(&header, " at ");
        visible_text(&header, result->step);
    }
    buffer_add_text(&header, " " RULE);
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
        add_header(screen->printers[STREAM_OUT], task->node, result, screen->display->steps);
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

#include "clusrun/sink/sweep_format.h"

#include "clusrun/sink/kinds.h"
#include "common/alloc.h"

#include <inttypes.h>
#include <stdlib.h>

struct disguise {
    struct sink format;
    const struct sweep *sweep;
    struct task_label label;

    /* For a format that compares; else NULL or unused. */
    struct display display;
    struct node *nodes; /* by position */
    bool *has_ended;    /* by position */
};

static const struct task *disguised(struct disguise *disguise, const struct task *task)
{
    if (!disguise->nodes)
        return task_labelled(task, &disguise->label);
    size_t position = 0;
    MUST(!sweep_find(disguise->sweep, task->index, &position));
    disguise->label.task =
        (struct task){.node = &disguise->nodes[position], .rank = position, .slot = task->slot};
    return &disguise->label.task;
}

static bool disguise_start(void *self, const struct task *task, const char *transport,
                           struct error *err)
{
    struct disguise *disguise = self;
    return sink_start(disguise->format, disguised(disguise, task), transport, err);
}

static bool disguise_output(void *self, const struct task *task, enum stream stream,
                            const char *data, size_t size, struct error *err)
{
    struct disguise *disguise = self;
    return sink_output(disguise->format, disguised(disguise, task), stream, data, size, err);
}

static bool disguise_end(void *self, const struct task *task, const struct result *result,
                         struct error *err)
{
    struct disguise *disguise = self;
    const struct task *shown = disguised(disguise, task);
    if (disguise->has_ended)
        disguise->has_ended[shown->rank] = true;
    return sink_end(disguise->format, shown, result, err);
}

static bool disguise_flush(void *self, struct error *err)
{
    const struct disguise *disguise = self;
    return sink_flush(disguise->format, err);
}

static bool disguise_finish(void *self, const struct tally *tally, struct error *err)
{
    static const struct result skipped = {.state = STATE_SKIPPED};
    const struct disguise *disguise = self;
    bool ok = true;
    for (size_t rank = 0; rank < disguise->display.node_count; rank++) {
        struct task task = {.node = &disguise->nodes[rank], .rank = rank};
        if (!disguise->has_ended[rank] &&
            (!disguise->sweep->wanted || disguise->sweep->wanted[rank]))
            ok = sink_end(disguise->format, &task, &skipped, err) && ok;
    }
    return sink_finish(disguise->format, tally, err) && ok;
}

static void disguise_free(void *self)
{
    struct disguise *disguise = self;
    sink_free(disguise->format);
    free(disguise->has_ended);
    for (size_t position = 0; position < disguise->display.node_count; position++)
        free((void *)disguise->nodes[position].name);
    free(disguise->nodes);
    free(disguise);
}

static void make_nodes(struct disguise *disguise, const struct display *display)
{
    const struct sweep *sweep = &display->sweep;
    disguise->nodes = alloc_zeroed(sweep->count, sizeof *disguise->nodes);
    for (size_t position = 0; position < sweep->count; position++) {
        struct node *node = &disguise->nodes[position];
        node->name = node->host = alloc_format("step%" PRIu64, sweep_index(sweep, position));
    }
    disguise->has_ended = alloc_zeroed(sweep->count, sizeof *disguise->has_ended);
    disguise->display = *display;
    disguise->display.nodes = disguise->nodes;
    disguise->display.node_count = sweep->count;
    disguise->display.sweep = (struct sweep){0};
}

bool sweep_format_open(const struct display *display, struct console console, struct sink *sink,
                       struct error *err)
{
    static const struct sink_type type = {.start = disguise_start,
                                          .output = disguise_output,
                                          .end = disguise_end,
                                          .flush = disguise_flush,
                                          .finish = disguise_finish,
                                          .free = disguise_free};
    if (!display->sweep.count || format_is_complete(display->view.format))
        return format_open(display, console, sink, err);
    struct disguise *disguise = alloc_zeroed(1, sizeof *disguise);
    disguise->sweep = &display->sweep;
    if (format_compares(display->view.format))
        make_nodes(disguise, display);
    if (!format_open(disguise->nodes ? &disguise->display : display, console, &disguise->format,
                     err)) {
        disguise_free(disguise);
        return false;
    }
    *sink = (struct sink){&type, disguise};
    return true;
}

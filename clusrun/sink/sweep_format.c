#include "clusrun/sink/sweep_format.h"

#include "common/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A sink that renames each task, and passes it on to the real format. */
struct sweep_renamer {
    struct sink format;
    const struct sweep *sweep;
    struct task_label label;

    /* For a format that compares; else NULL or unused. */
    struct display display;
    struct node *nodes; /* by position */
    bool *has_ended;    /* by position; from the start for one that is omitted */
};

static const struct task *renamed(struct sweep_renamer *renamer, const struct task *task)
{
    if (!renamer->nodes)
        return task_labelled(task, &renamer->label);
    size_t position = 0;
    MUST(!sweep_find(renamer->sweep, task->index, &position));
    renamer->label.task =
        (struct task){.node = &renamer->nodes[position], .rank = position, .slot = task->slot};
    return &renamer->label.task;
}

static bool renamer_start(void *self, const struct task *task, const char *transport,
                          struct error *err)
{
    struct sweep_renamer *renamer = self;
    return sink_start(renamer->format, renamed(renamer, task), transport, err);
}

static bool renamer_output(void *self, const struct task *task, enum stream stream,
                           const char *data, size_t size, struct error *err)
{
    struct sweep_renamer *renamer = self;
    return sink_output(renamer->format, renamed(renamer, task), stream, data, size, err);
}

static bool renamer_end(void *self, const struct task *task, const struct result *result,
                        struct error *err)
{
    struct sweep_renamer *renamer = self;
    const struct task *shown = renamed(renamer, task);
    if (renamer->has_ended)
        renamer->has_ended[shown->rank] = true;
    return sink_end(renamer->format, shown, result, err);
}

static bool renamer_flush(void *self, struct error *err)
{
    const struct sweep_renamer *renamer = self;
    return sink_flush(renamer->format, err);
}

static bool renamer_finish(void *self, const struct tally *tally, struct error *err)
{
    static const struct result skipped = {.state = STATE_SKIPPED};
    const struct sweep_renamer *renamer = self;
    bool ok = true;
    for (size_t rank = 0; rank < renamer->display.node_count; rank++) {
        struct task task = {.node = &renamer->nodes[rank], .rank = rank};
        if (!renamer->has_ended[rank])
            ok = sink_end(renamer->format, &task, &skipped, err) && ok;
    }
    return sink_finish(renamer->format, tally, err) && ok;
}

static void renamer_free(void *self)
{
    struct sweep_renamer *renamer = self;
    sink_free(renamer->format);
    free(renamer->has_ended);
    for (size_t position = 0; position < renamer->display.node_count; position++)
        free((void *)renamer->nodes[position].name);
    free(renamer->nodes);
    free(renamer);
}

static void make_nodes(struct sweep_renamer *renamer, const struct display *display,
                       const bool *omitted)
{
    const struct sweep *sweep = renamer->sweep;
    renamer->nodes = alloc_zeroed(sweep->count, sizeof *renamer->nodes);
    for (size_t position = 0; position < sweep->count; position++) {
        struct node *node = &renamer->nodes[position];
        node->name = node->host = alloc_format("step%" PRIu64, sweep_index(sweep, position));
    }
    renamer->has_ended = alloc_zeroed(sweep->count, sizeof *renamer->has_ended);
    if (omitted)
        memcpy(renamer->has_ended, omitted, sweep->count * sizeof *omitted);
    renamer->display = *display;
    renamer->display.nodes = renamer->nodes;
    renamer->display.node_count = sweep->count;
}

bool sweep_format_open(const struct display *display, const struct sweep *sweep,
                       const bool *omitted, struct sink *sink, struct error *err)
{
    static const struct sink_type type = {.start = renamer_start,
                                          .output = renamer_output,
                                          .end = renamer_end,
                                          .flush = renamer_flush,
                                          .finish = renamer_finish,
                                          .free = renamer_free};
    if (!sweep->count || format_is_complete(display->view.format))
        return format_open(display, STANDARD_CONSOLE, sink, err);
    struct sweep_renamer *renamer = alloc_zeroed(1, sizeof *renamer);
    renamer->sweep = sweep;
    if (format_compares(display->view.format))
        make_nodes(renamer, display, omitted);
    if (!format_open(renamer->nodes ? &renamer->display : display, STANDARD_CONSOLE,
                     &renamer->format, err)) {
        renamer_free(renamer);
        return false;
    }
    *sink = (struct sink){&type, renamer};
    return true;
}

#include "clusrun/sink/progress_log.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"

#include <stdlib.h>

struct progress_log {
    struct strlist lines; /* held until the format has written the output that came before them */
    bool has_begun;
    bool has_limits;
};

static void write_lines(struct progress_log *log)
{
    for (size_t i = 0; i < log->lines.count; i++)
        notice("%s", log->lines.items[i]);
    strlist_free(&log->lines);
}

static void log_batch(void *self, const struct batch *batch)
{
    struct progress_log *log = self;
    struct buffer line = {0};
    clock_add_local(&line, clock_wall_ms());
    buffer_add_text(&line, " starting ");
    batch_describe(&line, batch);
    if (log->has_limits && batch->nodes->count > 1)
        buffer_add_text(&line, ", as --max-per allows");
    strlist_adopt(&log->lines, buffer_take(&line));
    if (!log->has_begun)
        write_lines(log); /* no flush comes until a node answers */
    log->has_begun = true;
}

static bool log_flush(void *self, struct error *err)
{
    (void)err;
    write_lines(self);
    return true;
}

static void log_free(void *self)
{
    struct progress_log *log = self;
    strlist_free(&log->lines);
    free(log);
}

struct sink progress_log_open(const struct view *view, bool has_limits)
{
    static const struct sink_type type = {.batch = log_batch, .flush = log_flush, .free = log_free};
    if (view->progress == PROGRESS_NEVER || view->failures_only)
        return (struct sink){0};
    struct progress_log *log = alloc_zeroed(1, sizeof *log);
    log->has_limits = has_limits;
    return (struct sink){&type, log};
}

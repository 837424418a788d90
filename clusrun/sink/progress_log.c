#include "clusrun/sink/progress_log.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct progress_log {
    struct strlist lines; /* held until the format has written the output that came before them */
    size_t begun;
    size_t ended;
    bool has_limits;
};

static void add_time(struct buffer *line)
{
    char text[32] = "";
    time_t now = (time_t)(clock_wall_ms() / 1000);
    struct tm parts;
    if (localtime_r(&now, &parts))
        (void)strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    buffer_format(line, "%s ", text);
}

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
    add_time(&line);
    buffer_add_text(&line, "starting ");
    batch_describe(&line, batch);
    if (log->has_limits && batch->nodes->count > 1)
        buffer_add_text(&line, ", as --max-per allows");
    strlist_adopt(&log->lines, buffer_take(&line));
    if (!log->begun)
        write_lines(log); /* no flush comes until a node answers */
}

static void log_begin(void *self, const struct task *task)
{
    struct progress_log *log = self;
    (void)task;
    log->begun++;
}

static bool log_end(void *self, const struct task *task, const struct result *result,
                    struct error *err)
{
    struct progress_log *log = self;
    (void)err;
    /* Nodes that never began end last. A resumed run gives them their earlier result. */
    if (++log->ended > log->begun || result->state == STATE_OK || result->state == STATE_SKIPPED)
        return true;
    struct task_label label;
    struct buffer line = {0};
    struct buffer cause = {0};
    add_time(&line);
    buffer_format(&line, "%s %s", task_labelled(task, &label)->node->name,
                  state_name(result->state));
    if (result->step)
        buffer_format(&line, " at step %s", result->step);
    result_add_cause(&cause, result);
    if (cause.size)
        buffer_format(&line, ": %s", cause.data);
    if (result->is_earlier && result->note)
        buffer_format(&line, " (%s)", result->note);
    buffer_free(&cause);
    strlist_adopt(&log->lines, buffer_take(&line));
    return true;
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
    static const struct sink_type type = {.batch = log_batch,
                                          .begin = log_begin,
                                          .end = log_end,
                                          .flush = log_flush,
                                          .free = log_free};
    if (view->progress == PROGRESS_NEVER || isatty(STDERR_FILENO))
        return (struct sink){0};
    struct progress_log *log = alloc_zeroed(1, sizeof *log);
    log->has_limits = has_limits;
    return (struct sink){&type, log};
}

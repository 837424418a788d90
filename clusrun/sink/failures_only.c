#include "clusrun/sink/failures_only.h"

#include "clusrun/model/held_output.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/number.h"

#include <stdlib.h>

struct failure_filter {
    struct sink format;
    struct held_output held; /* both streams of a task share one spool, which keeps their order */
    bool has_shown;
};

/* In the spool, this comes before the bytes of each call of `output`. */
struct piece_header {
    const char *step;
    int64_t arrived;
    size_t size;
    enum stream stream;
};

static bool filter_output(void *self, const struct task *task, enum stream stream, const char *data,
                          size_t size, struct error *err)
{
    struct failure_filter *filter = self;
    struct spool *spool = held_output_of(&filter->held, task, STREAM_OUT);
    struct piece_header header = {task->step, clock_wall_ms(), size, stream};
    return spool_add(filter->held.file, spool, (const char *)&header, sizeof header, err) &&
           spool_add(filter->held.file, spool, data, size, err);
}

/* A spool that was cut may end anywhere, even inside a header. */
static bool show_output(const struct failure_filter *filter, const struct spool *spool,
                        struct task task, const struct result *result, struct error *err)
{
    struct spool_file *file = filter->held.file;
    struct piece_header header;
    task.step = NULL;
    for (uint64_t at = 0; at + sizeof header <= spool->size;) {
        if (!spool_read_at(file, spool, at, (char *)&header, sizeof header, err))
            return false;
        bool begins_step = header.step != task.step;
        task.step = header.step;
        if (begins_step && !sink_step(filter->format, &task, result, err))
            return false;
        sink_backdate(filter->format, header.arrived);
        at += sizeof header;
        for (uint64_t end = least(at + header.size, spool->size); at < end;) {
            char data[SPOOL_BLOCK];
            size_t size = (size_t)least(end - at, sizeof data);
            if (!spool_read_at(file, spool, at, data, size, err) ||
                !sink_output(filter->format, &task, header.stream, data, size, err))
                return false;
            at += size;
        }
    }
    return true;
}

static bool filter_end(void *self, const struct task *task, const struct result *result,
                       struct error *err)
{
    struct failure_filter *filter = self;
    struct spool *spool = held_output_of(&filter->held, task, STREAM_OUT);
    bool ok = true;
    if (result->state != STATE_OK || result->changes.would_change) {
        struct result shown = *result;
        filter->has_shown = true;
        ok = show_output(filter, spool, *task, result, err);
        if (!ok)
            result_lose_output(&shown, "cut short: it could not be held in a temporary file");
        ok = sink_end(filter->format, task, &shown, err) && ok;
    }
    spool_clear(filter->held.file, spool);
    return ok;
}

static bool filter_flush(void *self, struct error *err)
{
    const struct failure_filter *filter = self;
    return sink_flush(filter->format, err);
}

static bool filter_finish(void *self, const struct tally *tally, struct error *err)
{
    const struct failure_filter *filter = self;
    return !filter->has_shown || sink_finish(filter->format, tally, err);
}

static void filter_free(void *self)
{
    struct failure_filter *filter = self;
    sink_free(filter->format);
    held_output_free(&filter->held);
    free(filter);
}

struct sink failures_only_around(struct sink format)
{
    static const struct sink_type type = {.output = filter_output,
                                          .end = filter_end,
                                          .flush = filter_flush,
                                          .finish = filter_finish,
                                          .free = filter_free};
    struct failure_filter *filter = alloc_zeroed(1, sizeof *filter);
    *filter = (struct failure_filter){.format = format, .held = held_output_new()};
    return (struct sink){&type, filter};
}

#include "clusrun/model/sink.h"

void sink_free(struct sink sink)
{
    if (sink.type && sink.type->free)
        sink.type->free(sink.self);
}

bool sink_start(struct sink sink, const struct task *task, const char *transport, struct error *err)
{
    return !sink.type->start || sink.type->start(sink.self, task, transport, err);
}

bool sink_output(struct sink sink, const struct task *task, enum stream stream, const char *data,
                 size_t size, struct error *err)
{
    return !sink.type->output || sink.type->output(sink.self, task, stream, data, size, err);
}

bool sink_step(struct sink sink, const struct task *task, const struct result *so_far,
               struct error *err)
{
    return !sink.type->step || sink.type->step(sink.self, task, so_far, err);
}

bool sink_end(struct sink sink, const struct task *task, const struct result *result,
              struct error *err)
{
    struct result settled = *result;
    if (sink.type->settle)
        return sink.type->settle(sink.self, task, &settled, err);
    return !sink.type->end || sink.type->end(sink.self, task, result, err);
}

void sink_backdate(struct sink sink, int64_t when)
{
    if (sink.type->backdate)
        sink.type->backdate(sink.self, when);
}

bool sink_flush(struct sink sink, struct error *err)
{
    return !sink.type->flush || sink.type->flush(sink.self, err);
}

bool sink_finish(struct sink sink, const struct tally *tally, struct error *err)
{
    return !sink.type->finish || sink.type->finish(sink.self, tally, err);
}

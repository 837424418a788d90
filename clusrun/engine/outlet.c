#include "clusrun/engine/outlet.h"

#include "common/alloc.h"
#include "common/notice.h"

#include <errno.h>
#include <stdlib.h>

struct outlet {
    const struct sink *sinks;
    size_t count;
    bool *has_complained;
    bool has_failed;
    bool lost_reader;
    struct error err;
};

struct outlet *outlet_new(const struct sink *sinks, size_t count)
{
    struct outlet *outlet = alloc_zeroed(1, sizeof *outlet);
    outlet->sinks = sinks;
    outlet->count = count;
    outlet->has_complained = alloc_zeroed(count, sizeof(bool));
    return outlet;
}

void outlet_free(struct outlet *outlet)
{
    free(outlet->has_complained);
    free(outlet);
}

size_t outlet_descriptors(const struct outlet *outlet)
{
    size_t total = 0;
    for (size_t i = 0; i < outlet->count; i++)
        total += outlet->sinks[i].type->descriptors_per_task;
    return total;
}

static void complain(struct outlet *outlet, size_t sink)
{
    if (outlet->err.code == EPIPE) {
        outlet->lost_reader = true;
        return;
    }
    if (!outlet->has_complained[sink])
        notice("%s", outlet->err.text);
    outlet->has_complained[sink] = outlet->has_failed = true;
}

/* Calls one function of sink_type on each sink that has it. */
#define CALL_EACH(outlet, function, ...)                                                           \
    for (size_t i = 0; i < (outlet)->count; i++) {                                                 \
        const struct sink *sink = &(outlet)->sinks[i];                                             \
        if (sink->type->function && !sink->type->function(sink->self, __VA_ARGS__))                \
            complain(outlet, i);                                                                   \
    }

void outlet_start(struct outlet *outlet, const struct task *task, const char *transport)
{
    CALL_EACH(outlet, start, task, transport, &outlet->err)
}

void outlet_output(struct outlet *outlet, const struct task *task, enum stream stream,
                   const char *data, size_t size)
{
    CALL_EACH(outlet, output, task, stream, data, size, &outlet->err)
}

void outlet_end(struct outlet *outlet, const struct task *task, const struct result *result)
{
    CALL_EACH(outlet, end, task, result, &outlet->err)
}

void outlet_flush(struct outlet *outlet)
{
    CALL_EACH(outlet, flush, &outlet->err)
}

void outlet_finish(struct outlet *outlet, const struct tally *tally)
{
    CALL_EACH(outlet, finish, tally, &outlet->err)
}

bool outlet_has_failed(const struct outlet *outlet)
{
    return outlet->has_failed;
}

bool outlet_lost_reader(const struct outlet *outlet)
{
    return outlet->lost_reader;
}

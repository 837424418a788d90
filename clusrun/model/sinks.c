#include "clusrun/model/sinks.h"

#include "common/alloc.h"
#include "common/clock.h"
#include "common/notice.h"

#include <errno.h>
#include <stdlib.h>

struct sinks {
    const struct sink *each;
    size_t count;
    bool *was_reported;
    bool has_failed;
    bool lost_reader;
    bool want_stop;
    struct error err;
    bool *was_cut; /* by slot: a format has lost output of the task there */
    size_t slot_count;
};

struct sinks *sinks_new(const struct sink *sinks, size_t count)
{
    struct sinks *all = alloc_zeroed(1, sizeof *all);
    all->each = sinks;
    all->count = count;
    all->was_reported = alloc_zeroed(count, sizeof(bool));
    return all;
}

void sinks_free(struct sinks *all)
{
    free(all->was_reported);
    free(all->was_cut);
    free(all);
}

size_t sinks_descriptors(const struct sinks *all)
{
    size_t total = 0;
    for (size_t i = 0; i < all->count; i++)
        total += all->each[i].type->descriptors_per_task;
    return total;
}

static void note_failure(struct sinks *all, size_t sink)
{
    if (all->err.code == EPIPE) {
        all->lost_reader = true;
        return;
    }
    if (all->err.code == ECANCELED) {
        all->want_stop = true;
        return;
    }
    if (!all->was_reported[sink])
        notice("%s", all->err.text);
    all->was_reported[sink] = all->has_failed = true;
}

/* Calls one function of sink_type on each sink that has it. */
#define CALL_EACH(all, function, ...)                                                              \
    for (size_t i = 0; i < (all)->count; i++) {                                                    \
        const struct sink *sink = &(all)->each[i];                                                 \
        if (sink->type->function && !sink->type->function(sink->self, __VA_ARGS__))                \
            note_failure(all, i);                                                                  \
    }

void sinks_batch(struct sinks *all, const struct batch *batch)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->each[i].type->batch)
            all->each[i].type->batch(all->each[i].self, batch);
}

void sinks_begin(struct sinks *all, const struct task *task)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->each[i].type->begin)
            all->each[i].type->begin(all->each[i].self, task);
}

void sinks_start(struct sinks *all, const struct task *task, const char *transport)
{
    CALL_EACH(all, start, task, transport, &all->err)
}

static bool *cut_flag(struct sinks *all, const struct task *task)
{
    size_t known = all->slot_count;
    all->was_cut = alloc_grow(all->was_cut, &all->slot_count, task->slot + 1, sizeof *all->was_cut);
    while (known < all->slot_count)
        all->was_cut[known++] = false;
    return &all->was_cut[task->slot];
}

void sinks_output(struct sinks *all, const struct task *task, enum stream stream, const char *data,
                  size_t size)
{
    for (size_t i = 0; i < all->count; i++) {
        if (sink_output(all->each[i], task, stream, data, size, &all->err))
            continue;
        note_failure(all, i);
        *cut_flag(all, task) |= !all->each[i].type->settle; /* the record gives its own cause */
    }
}

static void note_cut(struct sinks *all, const struct task *task, struct result *result)
{
    if (*cut_flag(all, task))
        result_lose_output(result, "cut short: it could not be held in a temporary file");
}

void sinks_wait(struct sinks *all, const struct task *task, const struct result *command)
{
    struct result so_far = *command;
    note_cut(all, task, &so_far);
    CALL_EACH(all, wait, task, &so_far, &all->err)
}

void sinks_step(struct sinks *all, const struct task *task, const struct result *so_far)
{
    if (task->step) {
        CALL_EACH(all, step, task, so_far, &all->err)
    } else {
        CALL_EACH(all, spool, task, so_far, &all->err)
    }
}

void sinks_end(struct sinks *all, const struct task *task, const struct result *result,
               struct tally *tally)
{
    struct result settled = *result;
    if (result->output_error) {
        if (!all->has_failed)
            notice("%s: %s", task->node->name, result->output_error);
        all->has_failed = true;
        result_lose_output(&settled, result->output_error);
    }
    note_cut(all, task, &settled);
    *cut_flag(all, task) = false;
    CALL_EACH(all, settle, task, &settled, &all->err)
    tally_set(tally, task->rank, &settled);
    CALL_EACH(all, end, task, &settled, &all->err)
}

void sinks_withdraw(struct sinks *all, const struct task *task, const struct result *result)
{
    CALL_EACH(all, withdraw, task, result, &all->err)
}

void sinks_flush(struct sinks *all){CALL_EACH(all, flush, &all->err)}

uint64_t sinks_due(const struct sinks *all)
{
    uint64_t due = 0;
    for (size_t i = 0; i < all->count; i++)
        if (all->each[i].type->due)
            due = clock_sooner(due, all->each[i].type->due(all->each[i].self));
    return due;
}

void sinks_finish(struct sinks *all, const struct tally *tally)
{
    CALL_EACH(all, finish, tally, &all->err)
}

bool sinks_has_failed(const struct sinks *all)
{
    return all->has_failed;
}

bool sinks_record_has_failed(const struct sinks *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->each[i].type->settle && all->was_reported[i])
            return true;
    return false;
}

bool sinks_lost_reader(const struct sinks *all)
{
    return all->lost_reader;
}

bool sinks_want_stop(const struct sinks *all)
{
    return all->want_stop;
}

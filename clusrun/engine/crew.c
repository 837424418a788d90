#include "clusrun/engine/crew.h"

#include "common/alloc.h"
#include "common/notice.h"

#include <stdlib.h>

struct crew {
    struct worker **workers;
    size_t count;
};

struct crew *crew_start(const struct workload *workload, size_t threads, struct error *err)
{
    struct crew *crew = alloc_zeroed(1, sizeof *crew);
    crew->workers = alloc_zeroed(threads, sizeof(struct worker *));
    while (crew->count < threads && (crew->workers[crew->count] = worker_start(workload, err)))
        crew->count++;
    if (!crew->count) {
        crew_join(crew);
        return NULL;
    }
    if (crew->count < threads) {
        /* The system is at a limit, and the run has other threads and processes yet to start. */
        notice("working with one thread, not %zu: %s", threads, err->text);
        error_dismiss(err);
        while (crew->count > 1)
            worker_join(crew->workers[--crew->count]);
    }
    return crew;
}

void crew_join(struct crew *crew)
{
    if (!crew)
        return;
    for (size_t i = 0; i < crew->count; i++)
        worker_join(crew->workers[i]);
    free(crew->workers);
    free(crew);
}

struct worker *crew_worker(const struct crew *crew, const struct task *task)
{
    return crew->workers[task->rank % crew->count];
}

void crew_nudge(const struct crew *crew)
{
    for (size_t i = 0; i < crew->count; i++)
        worker_nudge(crew->workers[i]);
}

void crew_cancel(const struct crew *crew, const char *cause)
{
    for (size_t i = 0; i < crew->count; i++)
        worker_cancel(crew->workers[i], cause);
}

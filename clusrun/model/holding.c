#include "clusrun/model/holding.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

struct holding holding_new(void)
{
    return (struct holding){.file = spool_file_new()};
}

void holding_free(struct holding *holding)
{
    for (size_t i = 0; i < holding->count; i++)
        spool_clear(holding->file, &holding->spools[i]);
    free(holding->spools);
    spool_file_free(holding->file);
}

struct spool *holding_of(struct holding *holding, const struct task *task, enum stream stream)
{
    size_t known = holding->count;
    size_t needed = (task->slot + 1) * STREAM_COUNT;
    if (needed > known) {
        holding->spools =
            alloc_grow(holding->spools, &holding->count, needed, sizeof *holding->spools);
        memset(holding->spools + known, 0, (holding->count - known) * sizeof *holding->spools);
    }
    return &holding->spools[task->slot * STREAM_COUNT + stream];
}

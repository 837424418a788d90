#include "clusrun/model/held_output.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

struct held_output held_output_new(void)
{
    return (struct held_output){.file = spool_file_new()};
}

void held_output_free(struct held_output *held)
{
    for (size_t i = 0; i < held->count; i++)
        spool_clear(held->file, &held->streams[i].spool);
    free(held->streams);
    spool_file_free(held->file);
}

struct held_stream *held_stream_of(struct held_output *held, const struct task *task,
                                   enum stream stream)
{
    size_t known = held->count;
    size_t needed = (task->slot + 1) * STREAM_COUNT;
    if (needed > known) {
        held->streams = alloc_grow(held->streams, &held->count, needed, sizeof *held->streams);
        memset(held->streams + known, 0, (held->count - known) * sizeof *held->streams);
    }
    return &held->streams[task->slot * STREAM_COUNT + stream];
}

struct spool *held_output_of(struct held_output *held, const struct task *task, enum stream stream)
{
    return &held_stream_of(held, task, stream)->spool;
}

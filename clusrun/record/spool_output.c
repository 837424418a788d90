#include "clusrun/record/spool_output.h"

#include "common/number.h"

#include <stdio.h>
#include <string.h>

void spool_output_resume(struct spool_output *output, const char *token,
                         const struct spool_extent *recorded, const uint64_t lengths[STREAM_COUNT])
{
    (void)snprintf(output->token, sizeof output->token, "%s", token);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        uint64_t since = lengths[stream] - least(lengths[stream], recorded->offsets[stream]);
        output->lengths[stream] = lengths[stream];
        output->stored[stream] = recorded->bytes[stream] + (recorded->is_followed ? since : 0);
    }
}

struct spool_extent spool_output_note(struct spool_output *output, const struct result *so_far)
{
    if (so_far->spool && strcmp(so_far->spool, output->token) != 0) {
        (void)snprintf(output->token, sizeof output->token, "%s", so_far->spool);
        memset(output->stored, 0, sizeof output->stored);
        memset(output->seen, 0, sizeof output->seen);
    }
    output->is_followed = so_far->spool && so_far->is_followed;
    struct spool_extent extent = {.is_followed = output->is_followed};
    memcpy(extent.bytes, output->stored, sizeof extent.bytes);
    memcpy(extent.offsets, output->lengths, sizeof extent.offsets);
    return extent;
}

size_t spool_output_take(struct spool_output *output, enum stream stream, size_t size)
{
    size_t known = 0;
    if (output->is_followed) {
        known = least(size, output->stored[stream] - output->seen[stream]);
        output->seen[stream] += size;
        output->stored[stream] += size - known;
    }
    output->lengths[stream] += size - known;
    return known;
}

#include "clusrun/model/batch.h"

#include "common/visible.h"

void batch_describe(struct buffer *out, const struct batch *batch)
{
    if (batch->number)
        buffer_format(out, "batch %zu", batch->number);
    else
        buffer_add_text(out, "canary");
    if (batch->attribute) {
        buffer_add_text(out, " (");
        visible_text(out, batch->attribute);
        buffer_add_byte(out, ' ');
        visible_text(out, batch->value);
        buffer_add_byte(out, ')');
    }
    buffer_add_text(out, ": ");
    node_group_show(out, batch->nodes);
    buffer_format(out, " (%zu)", batch->nodes->count);
}

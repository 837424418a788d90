#include "clusrun/model/sink.h"

void sink_free(struct sink sink)
{
    if (sink.type && sink.type->free)
        sink.type->free(sink.self);
}

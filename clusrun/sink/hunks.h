/* The difference between two texts of any size, as the hunks of a unified diff. */
#ifndef SINK_HUNKS_H
#define SINK_HUNKS_H

#include "clusrun/model/printer.h"
#include "clusrun/sink/archive.h"

/* Fails when the texts cannot be read or a hunk cannot be held. Check the printer for the rest. */
bool hunks_show(struct printer *printer, const struct text *old, const struct text *new,
                struct error *err);

struct hunk_writer {
    void (*take)(void *context, const char *data, size_t size);
    void *context;
    bool colored;
};

/* The same, in pieces of any size. After a failure the last line may lack its end. */
bool hunks_write(struct hunk_writer to, const struct text *old, const struct text *new,
                 struct error *err);

#endif

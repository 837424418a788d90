/* The difference between two texts of any size, as the hunks of a unified diff. */
#ifndef SINK_HUNKS_H
#define SINK_HUNKS_H

#include "clusrun/model/printer.h"
#include "clusrun/sink/archive.h"

/* Fails when the texts cannot be read or a hunk cannot be held. Check the printer for the rest. */
bool hunks_show(struct printer *printer, const struct text *old, const struct text *new,
                struct error *err);

#endif

/*
 * What a rolling run shows in place of the progress line when stderr is no terminal: a line with
 * the time as each batch starts.
 */
#ifndef SINK_PROGRESS_LOG_H
#define SINK_PROGRESS_LOG_H

#include "clusrun/model/sink.h"
#include "clusrun/model/view.h"

/* It goes after the format. `{0}` under --progress never and --failures-only. With `has_limits`,
 * from --max-per, a batch's nodes may have to wait for each other. */
struct sink progress_log_open(const struct view *view, bool has_limits);

#endif

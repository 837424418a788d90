/*
 * Names on stderr the nodes that fail, while the run goes on. It waits a moment first: nodes that
 * fail alike then share a line, and a run that is about to end leaves them to its summary.
 */
#ifndef SINK_NEWS_H
#define SINK_NEWS_H

#include "clusrun/model/sink.h"
#include "clusrun/model/view.h"

/*
 * It goes after the format. `{0}` if the view wants none. With `is_log`, for the log of a rolling
 * run, it leaves nothing to the summary, and the first failures each get a line without a wait.
 */
struct sink news_open(const struct view *view, bool is_log);

#endif

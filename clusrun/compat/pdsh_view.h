/* pdsh's output, its lines on stderr about hosts that fail, and its exit status. */
#ifndef COMPAT_PDSH_VIEW_H
#define COMPAT_PDSH_VIEW_H

#include "clusrun/compat/pdsh_call.h"
#include "clusrun/sink/formats.h"

/* The `context` of a handover. */
struct pdsh_showing {
    const struct pdsh_call *call;
    const char *program; /* what pdsh would have started for each host, such as "ssh" */
    bool is_local;
    bool has_failed_fast; /* set once -k has stopped the run, which then ends as by SIGTERM */
    bool was_judged;
};

struct sink pdsh_view_open(void *context, const struct display *display);
int pdsh_view_judge(void *context, const struct tally *tally);

#endif

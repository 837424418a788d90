/* What pdsh, pdcp and rpdcp do alike: from their words to a run, or to a listing in its place. */
#ifndef COMPAT_PDSH_LAUNCH_H
#define COMPAT_PDSH_LAUNCH_H

#include "clusrun/compat/handover.h"
#include "clusrun/compat/pdsh_targets.h"

/* Shell for what %h and %u stand for, if the launch `has_placeholders`. */
#define PDSH_HOST "\"$CLUSRUN_ATTR_PDSH_HOST\""
#define PDSH_USER "\"$CLUSRUN_ATTR_PDSH_USER\""

struct pdsh_launch {
    const struct pdsh_call *call;
    const struct pdsh_targets *targets;
    bool is_local;       /* the rcmd type is exec */
    const char *program; /* for messages: what pdsh would start for each host */
    bool has_placeholders;
    bool keeps_modes; /* of the files that a copy replaces */
};

struct pdsh_tool {
    const char *name;
    bool (*check)(const struct pdsh_call *call, struct error *err); /* may be NULL */
    int (*work)(struct pdsh_launch launch);                         /* shows its own errors */
};

int pdsh_main(const struct pdsh_tool *tool, char **words); /* as a tool's `run` */

struct pdsh_outcome {
    int status;
    bool is_cut_short; /* by an error of the call, a signal or -k */
};

/* `work` has only the command, or the verb and the paths. Shows its own errors. */
struct pdsh_outcome pdsh_launch(const struct pdsh_launch *launch, struct handover work);

/* Whether `text` has %h, %n or %u. */
bool pdsh_has_placeholder(const char *text);

/* `text` with % for each %%, to free(). */
char *pdsh_unescape(const char *text);

#endif

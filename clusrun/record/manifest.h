/* What a run was asked to do, as its record keeps it. These structs borrow all they point to. */
#ifndef RECORD_MANIFEST_H
#define RECORD_MANIFEST_H

#include "clusrun/model/allocation.h"
#include "clusrun/model/sweep.h"
#include "common/digest.h"
#include "common/strlist.h"

/* An option as given, kept in the record so that the run can be resumed. */
struct setting {
    const char *name;  /* the long name, without dashes */
    const char *value; /* NULL for a flag */
    bool is_private;   /* NAME=VALUE whose VALUE stays out of the output directory */
};

struct manifest {
    const char *run_id;
    const char *name;         /* from --name, or NULL */
    const char *note;         /* from --note, or NULL */
    const char *verb;         /* that made the run; NULL for `run` */
    const char *title;        /* the command, or what stands for it in messages and reports */
    struct strlist arguments; /* the verb's own, where the title does not say it all */
    struct strlist steps;     /* the names of a runbook's `steps`, in order; else empty */
    struct strlist always;    /* likewise, of its `always` steps */
    struct digest source;     /* of the script or files that it sends; else empty */
    const char *nodes_from;   /* the run whose results chose the nodes, as by @last:ok; or NULL */
    const struct node *nodes; /* by rank */
    size_t node_count;
    struct allocation held; /* by a job file */
    struct sweep sweep;
    const char *outputdir; /* or NULL. A new run's still has {run} and {date} in it */
    const struct setting *settings;
    size_t setting_count;
};

/* Who started a run, where and when. */
struct origin {
    const char *user;
    const char *host;
    const char *cwd;    /* what relative paths in the settings start from; NULL if it had no name */
    int64_t started;    /* clock_wall_ms */
    const char *person; /* who had become `user`, as through sudo; or NULL */
};

/* The record knows a task by its position: its node's rank, or in a sweep that of its index. */
static inline size_t manifest_task_count(const struct manifest *manifest)
{
    return manifest->sweep.count ? manifest->sweep.count : manifest->node_count;
}

#endif

/* A job file on its first node, as a sequence: staging in, the job itself, and staging out. */
#ifndef VERBS_JOB_ACTION_H
#define VERBS_JOB_ACTION_H

#include "clusrun/action/action.h"
#include "clusrun/action/remote.h"
#include "clusrun/model/allocation.h"
#include "clusrun/verbs/job/delivery.h"

/* In the order in which a plan lists them. The table in action.c says when each runs. */
enum job_part_kind {
    PART_BEFORE, /* answers `INDEX FINGERPRINT` for each PART_STAGE_OUT whose file exists */
    PART_STAGE_IN,
    PART_UNSTAGE, /* removes what was staged in, if the job cannot start */
    PART_JOB,     /* this alone has the run's stdin and time limit */
    PART_STOP,    /* if the job was stopped, runs on all its nodes to end its processes */
    PART_AFTER,   /* as PART_BEFORE; a file whose fingerprint is the same is not staged out */
    PART_STAGE_OUT,
    PART_DELETE /* DeleteOnTermination, if all was staged out */
};

/* It owns all it points to. */
struct job_part {
    enum job_part_kind kind;
    char *label; /* goes before the cause in its error */
    struct action action;

    /* For PART_STAGE_OUT. It is made last, since a target on NFS may be the node's file. */
    struct delivery delivery;
};

struct job_plan {
    struct job_part *parts;
    size_t count;
    struct allocation held;        /* borrowed */
    char token[REMOTE_TOKEN_SIZE]; /* marks the job's processes and its end; see launcher.h */
};

extern const struct action_type job_action;

#endif

/* A job file on its first node: other routines in a row, for its files and for the job itself. */
#ifndef ENGINE_JOB_ROUTINE_H
#define ENGINE_JOB_ROUTINE_H

#include "clusrun/engine/routine.h"
#include "clusrun/jobfile/delivery.h"
#include "clusrun/plan/remote.h"

/*
 * In the order in which a plan lists them. After a stop or a broken link only STEP_STOP and
 * deliveries run.
 */
enum step_kind {
    STEP_BEFORE,    /* answers `INDEX FINGERPRINT` for each STEP_STAGE_OUT whose file exists */
    STEP_STAGE_IN,  /* while all is well */
    STEP_RETREAT,   /* if staging in failed */
    STEP_JOB,       /* if it did not; this alone has the job's stdin and time limit */
    STEP_STOP,      /* if the job was stopped: the same for its processes on all its nodes */
    STEP_AFTER,     /* as STEP_BEFORE; a file whose fingerprint is the same is not staged out */
    STEP_STAGE_OUT, /* once the job is known to be over, however it ended */
    STEP_DELETE     /* if all was staged out */
};

/* It owns all it points to. */
struct step {
    enum step_kind kind;
    char *label; /* comes before the cause of its failure */
    const struct routine *routine;
    void *plan;
    /* For STEP_STAGE_OUT. It is made last, since on a share the target may be the node's file. */
    struct delivery delivery;
};

struct job_plan {
    struct step *steps;
    size_t count;
    char token[REMOTE_TOKEN_SIZE]; /* of jobfile/launcher.h */
};

extern const struct routine job_routine;

#endif

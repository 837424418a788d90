/* The end of staging out: a file that has arrived beside its target is moved or appended to it. */
#ifndef VERBS_JOB_DELIVERY_H
#define VERBS_JOB_DELIVERY_H

#include "clusrun/verbs/job/jobfile.h"

/* A plain value that owns all it points to. */
struct delivery {
    char *folder;  /* hidden, in the target's directory */
    char *arrival; /* in that folder */
    char *target;
    enum creation creation;
};

/* Whether the target can be written, asked before the job runs. */
bool delivery_check(const struct delivery *delivery, struct error *err);

/* Blocks. On failure the file stays where it arrived, and the error says where that is. */
bool delivery_make(const struct delivery *delivery, struct error *err);

void delivery_release(struct delivery *delivery);

#endif

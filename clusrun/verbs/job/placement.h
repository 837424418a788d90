/* Which slots of which nodes a job file gets. No I/O. */
#ifndef VERBS_JOB_PLACEMENT_H
#define VERBS_JOB_PLACEMENT_H

#include "clusrun/model/allocation.h"
#include "clusrun/verbs/job/jobfile.h"
#include "hostlists/inventory.h"

struct offer {
    const struct node *nodes; /* in the order in which they are taken */
    size_t count;
    const struct inventory *inventory; /* has the groups that properties name */
    uint64_t least_slots;              /* these two narrow a range in the file; 0 leaves it */
    uint64_t most_slots;
};

/*
 * The shares come in the order of the file's demands. Free held->shares whatever the answer; the
 * rest is borrowed from the file and the offer.
 */
bool placement_find(const struct jobfile *file, const struct offer *offer, struct allocation *held,
                    struct error *err);

#endif

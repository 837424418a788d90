/* The part of run.json that tells which nodes a job file held ("held" and "project"). */
#ifndef RECORD_HELD_H
#define RECORD_HELD_H

#include "clusrun/model/allocation.h"
#include "clusrun/model/json.h"

/* Appends members of an object, each after a comma. Adds nothing where no nodes are held. */
void held_write(struct buffer *out, const struct allocation *held);

/* The result borrows from `root` and `keep`. Call held_release whatever the answer. */
bool held_read(const json_t *root, struct strlist *keep, struct allocation *held,
               struct error *err);
void held_release(struct allocation *held);

#endif

/* Output that a sink holds back for the tasks under way, in bounded memory. */
#ifndef MODEL_HELD_OUTPUT_H
#define MODEL_HELD_OUTPUT_H

#include "clusrun/model/task.h"
#include "common/spool.h"

/* A plain value. */
struct held_output {
    struct spool_file *file; /* to pass with a spool to the spool_ functions */
    struct spool *spools;    /* by slot, then stream */
    size_t count;
};

struct held_output held_output_new(void);
void held_output_free(struct held_output *held);

/* The task's spool, valid until another task is asked for. */
struct spool *held_output_of(struct held_output *held, const struct task *task, enum stream stream);

#endif

/* Output that a sink holds back for the tasks under way, in bounded memory. */
#ifndef MODEL_HOLDING_H
#define MODEL_HOLDING_H

#include "clusrun/model/task.h"
#include "common/spool.h"

/* A plain value. */
struct holding {
    struct spool_file *file; /* to pass with a spool to the spool_ functions */
    struct spool *spools;    /* by slot, then stream */
    size_t count;
};

struct holding holding_new(void);
void holding_free(struct holding *holding);

/* The task's spool, valid until another task is asked for. */
struct spool *holding_of(struct holding *holding, const struct task *task, enum stream stream);

#endif

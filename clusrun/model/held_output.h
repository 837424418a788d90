/* Output that a sink holds back for the tasks under way, in bounded memory. */
#ifndef MODEL_HELD_OUTPUT_H
#define MODEL_HELD_OUTPUT_H

#include "clusrun/model/task.h"
#include "common/spool.h"

/* What is held of one of a task's streams. */
struct held_stream {
    struct spool spool;

    /* For a sink to note about the last bytes that it added. They mean nothing while it is empty.
     */
    const char *step;
    int64_t stamp;
    bool is_mid_line;
};

/* A plain value. */
struct held_output {
    struct spool_file *file;     /* to pass with a spool to the spool_ functions */
    struct held_stream *streams; /* by slot, then stream */
    size_t count;
};

struct held_output held_output_new(void);
void held_output_free(struct held_output *held);

/* The task's stream, and its spool alone. Both are valid until another task is asked for. */
struct held_stream *held_stream_of(struct held_output *held, const struct task *task,
                                   enum stream stream);
struct spool *held_output_of(struct held_output *held, const struct task *task, enum stream stream);

#endif

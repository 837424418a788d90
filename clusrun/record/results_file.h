/* results.jsonl: how its lines are written and read, and what they add up to. */
#ifndef RECORD_RESULTS_FILE_H
#define RECORD_RESULTS_FILE_H

#include "clusrun/record/manifest_file.h"

#define RESULTS_OUTCOME "outcome" /* only steps and durable commands have it */
#define RESULTS_NO_RESULT "the command was started and no result was recorded"

enum {
    RESULTS_LIMIT = 512 << 20,   /* bytes in the file */
    RESULTS_LINE_LIMIT = 1 << 20 /* bytes in a line */
};

/* Where a task's output lies in its files. Each is by stream, or NULL. */
struct output_extent {
    const uint64_t *offsets; /* for files that earlier rounds have written to */
    const uint64_t *sizes;   /* for output that is whole */
};

/* How much of a spool's output a task's files have, by stream. */
struct spool_extent {
    uint64_t bytes[STREAM_COUNT];
    uint64_t offsets[STREAM_COUNT]; /* the files' lengths at that moment */
    bool is_followed;               /* so whatever lies past these is more of it */
};

/* Each appends a line. For `running`, the result has only what is known so far. */
void results_file_add_running(struct buffer *out, const char *run_id, const char *node,
                              const struct result *result, struct output_extent extent);
void results_file_add_result(struct buffer *out, const char *run_id, const char *node,
                             const struct result *result, struct output_extent extent);

/*
 * A `running` line that reads as `so_far` for as long as it is the task's last. `offsets` is NULL,
 * or says by stream where the output of task->step begins. `spool` counts if `so_far` has one.
 */
void results_file_add_step(struct buffer *out, const char *run_id, const struct task *task,
                           const struct result *so_far, const uint64_t *offsets,
                           const struct spool_extent *spool);

/* Goes through the lines, and trusts nothing in them. Set the first three members. */
struct results_reader {
    const struct manifest_file *file;
    const char *data;
    size_t size;

    size_t offset; /* where the next line begins */
    size_t number; /* of the line, from 1 */
    bool has_failed;

    /* The line, until the next call. A `running` one reads as lost, unless it has an outcome. */
    size_t rank;
    struct result result;
    bool is_running;
    json_t *json;
    struct strlist texts;
};

/* False at the end, before a torn last line, and on failure. */
bool results_reader_next(struct results_reader *reader, struct error *err);
void results_reader_release(struct results_reader *reader);

/* Where a step's output begins in a task's files. It ends where the next begins. */
struct step_output {
    char *step;
    uint64_t offsets[STREAM_COUNT];
};

/* What the lines say of one task's output files. */
struct task_files {
    bool unfinished;            /* its last line is `running` */
    bool has_output;            /* its latest attempt was started */
    bool may_own[STREAM_COUNT]; /* some attempt may have left this file behind */
    bool is_whole;              /* its result gives the sizes that the files must have */
    uint64_t offsets[STREAM_COUNT];
    uint64_t sizes[STREAM_COUNT];
    struct spool_extent spool;
    struct step_output *steps; /* of all tries, in the order of the files */
    size_t step_count;
    size_t step_capacity;
};

/* Whether a file with `length` bytes of the task's output agrees with what the lines say. */
bool task_files_fit(const struct task_files *files, enum stream stream, uint64_t length);

/* A plain value that owns all it points to, but for what the manifest points to. */
struct results_file {
    struct manifest manifest; /* not a pointer, since a record_copy is moved by assignment */
    struct tally *tally;
    struct task_files *files; /* by position */
    size_t whole_size;        /* of the data, without a torn last line */

    /* Only for a sweep, where the tally does not keep the result of each task. */
    struct index_result *indexes; /* by position */
    struct tally *last_lines;     /* of each node; it also owns the texts of all results */
    struct index_start *starts;   /* one for each `running` line */
    size_t start_count;
    size_t start_capacity;
};

/* Call results_file_release whatever the answer. */
bool results_file_parse(struct results_file *results, const struct manifest_file *file,
                        const char *data, size_t size, struct error *err);
void results_file_release(struct results_file *results); /* leaves `{0}`, and accepts it */

/* The latest result at a position, and its task. An index that never started has no true node. */
const struct result *results_file_at(const struct results_file *results, size_t position,
                                     struct task *task);

/* Replaces that result in memory. Its new strings must outlive `results`. Then count again. */
void results_file_amend(struct results_file *results, size_t position, const struct result *result);

/* Brings `tally` up to date. In a sweep it counts `only` these positions, unless that is NULL. */
void results_file_count_again(struct results_file *results, const bool *only);
struct tally *results_file_count(const struct results_file *results, const bool *only); /* anew */

/* Gives, one a call, the tasks that may have left a file of this stream. Start `*next` at 0. */
bool results_file_next_owner(const struct results_file *results, enum stream stream, size_t *next,
                             struct task *task);

#endif

/*
 * Keeps a task's files from getting the same bytes twice, as a later call collects a durable
 * command's output from its start.
 */
#ifndef RECORD_SPOOL_OUTPUT_H
#define RECORD_SPOOL_OUTPUT_H

#include "clusrun/record/results_file.h"

/* A plain value, `{0}` when the task starts. All counts are by stream. */
struct spool_output {
    char token[32];
    bool is_followed;
    bool is_damaged; /* the files are not as they were left, and the spool may be gone */
    uint64_t lengths[STREAM_COUNT]; /* of the files */
    uint64_t stored[STREAM_COUNT];  /* of the spool's bytes, in the files */
    uint64_t seen[STREAM_COUNT];    /* of them, in this try */
};

/* Goes on from an earlier try's last line, with files that now have these lengths. */
void spool_output_resume(struct spool_output *output, const char *token,
                         const struct spool_extent *recorded, const uint64_t lengths[STREAM_COUNT]);

/* Call it for each line that is recorded before the task's result. Returns what the line is to say.
 */
struct spool_extent spool_output_note(struct spool_output *output, const struct result *so_far);

/* Counts output. Returns how many of its first bytes the files have already. */
size_t spool_output_take(struct spool_output *output, enum stream stream, size_t size);

#endif

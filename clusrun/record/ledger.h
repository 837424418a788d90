/* results.jsonl: its lines, and what they add up to. */
#ifndef RECORD_LEDGER_H
#define RECORD_LEDGER_H

#include "clusrun/record/manifest_file.h"

#define LEDGER_NO_RESULT "the command was started and no result was recorded"

enum {
    LEDGER_LIMIT = 512 << 20,   /* bytes in the file */
    LEDGER_LINE_LIMIT = 1 << 20 /* bytes in a line */
};

/* Where a task's output lies in its files. Each is by stream, or NULL. */
struct extent {
    const uint64_t *offsets; /* for files that earlier rounds have written to */
    const uint64_t *sizes;   /* for output that is whole */
};

/* Each appends a line. For `running`, the result has only what is known so far. */
void ledger_add_running(struct buffer *out, const char *node, const struct result *result,
                        struct extent extent);
void ledger_add_result(struct buffer *out, const char *node, const struct result *result,
                       struct extent extent);

/* What the lines say of one node's output files. */
struct holdings {
    bool unfinished;            /* its last line is `running` */
    bool has_output;            /* its latest attempt was started */
    bool may_own[STREAM_COUNT]; /* some attempt may have left this file behind */
    bool is_whole;              /* its result vouches for files of these sizes */
    uint64_t offsets[STREAM_COUNT];
    uint64_t sizes[STREAM_COUNT];
};

struct sweep_ledger;

/* A plain value that owns all it points to. */
struct ledger {
    struct tally *tally;
    struct holdings *holdings;  /* by rank */
    struct sweep_ledger *steps; /* in place of those, for a sweep; else NULL */
    size_t whole_size;          /* of the data, without a torn last line */
};

/* Trusts nothing in `data`. The manifest must outlive it. Release it whatever the answer. */
bool ledger_parse(struct ledger *ledger, const struct manifest_file *file, const char *data,
                  size_t size, struct error *err);
void ledger_release(struct ledger *ledger); /* leaves `{0}`, and accepts it */

#endif

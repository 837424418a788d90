/* results.jsonl: its lines, and what they add up to. */
#ifndef RECORD_LEDGER_H
#define RECORD_LEDGER_H

#include "clusrun/record/manifest.h"

enum {
    LEDGER_LIMIT = 512 << 20,   /* bytes in the file */
    LEDGER_LINE_LIMIT = 1 << 20 /* bytes in a line */
};

/* Each appends a line. `sizes` are those of the node's whole output files; else it is NULL. */
void ledger_add_running(struct buffer *out, const char *node, const char *transport,
                        int64_t started);
void ledger_add_result(struct buffer *out, const char *node, const struct result *result,
                       const uint64_t sizes[STREAM_COUNT]);

/* What the lines say of one node's output files. */
struct holdings {
    bool unfinished;            /* its last line is `running` */
    bool has_output;            /* its latest attempt was started */
    bool may_own[STREAM_COUNT]; /* some attempt may have left this file behind */
    bool is_whole;              /* its result vouches for files of these sizes */
    uint64_t sizes[STREAM_COUNT];
};

/* A plain value that owns all it points to. */
struct ledger {
    struct tally *tally;
    struct holdings *holdings; /* by rank */
    size_t whole_size;         /* of the data, without a torn last line */
};

/* Trusts nothing in `data`. The manifest must outlive it. Release it whatever the answer. */
bool ledger_parse(struct ledger *ledger, const struct manifest *manifest, const char *data,
                  size_t size, struct error *err);
void ledger_release(struct ledger *ledger); /* leaves `{0}`, and accepts it */

#endif

/* A recorded run as this folder's own files see it. */
#ifndef RECORD_COPIES_H
#define RECORD_COPIES_H

#include "clusrun/record/stored.h"

/* A copy that is not at hand is `{0}`. */
struct past_run {
    struct stored history;
    struct stored directory;
    const struct stored *asked;   /* the copy whose run.json counts */
    const struct stored *results; /* the copy whose results.jsonl counts */
    bool in_progress;
    bool lacks_directory; /* it had one, and `absence` says why that is not at hand */
    struct error absence;
};

#endif

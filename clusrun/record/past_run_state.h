/* A recorded run as this folder's own files see it. */
#ifndef RECORD_PAST_RUN_STATE_H
#define RECORD_PAST_RUN_STATE_H

#include "clusrun/record/copy.h"
#include "clusrun/record/past_run.h"

struct past_run {
    /* A copy that was not found is `{0}`. */
    struct record_copy history;
    struct record_copy directory;
    const struct record_copy *primary; /* the one whose run.json is used */
    struct record_copy *fullest;       /* the one whose results.jsonl is used */
    bool by_path;                      /* the user named its directory, and not its id */
    bool in_progress;
    size_t journal_mark;  /* of the controller that is at work: see control_mark_journal */
    bool lacks_directory; /* it had one, and `absence` says why that cannot be read */
    struct error absence;
};

#endif

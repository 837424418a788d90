/* Finds the start mark of remote.h, and sudo's prompt, in what a node sends before them. */
#ifndef ACTION_MARK_H
#define ACTION_MARK_H

#include "common/buffer.h"

#include <stdbool.h>

enum mark_kind {
    MARK_NONE,
    MARK_STARTED,
    MARK_PASSWORD,
    MARK_GRANTED,
    MARK_AGAIN,
    MARK_NO_WORKDIR,
    MARK_NO_INPUT
};

struct mark {
    enum mark_kind kind;
    size_t before; /* bytes at the front that are certain to be no part of a mark */
    size_t size;   /* of the mark that follows them */
    long pid;      /* for MARK_STARTED */
    bool has_tail; /* a prompt of sudo-rs, which goes on to the end of its line */
};

/* With MARK_NONE, the bytes past `before` may yet turn out to begin a mark: look again later. */
struct mark mark_find(const struct buffer *text, const char *token);

#endif

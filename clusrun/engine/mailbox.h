/* Carries events from the workers to the thread that runs the sinks. Threads share it. */
#ifndef ENGINE_MAILBOX_H
#define ENGINE_MAILBOX_H

#include "clusrun/model/result.h"
#include "clusrun/model/task.h"

enum event_kind {
    EVENT_READY,  /* logged in, and waiting for leave to send; `data` is the transport's name */
    EVENT_OUTPUT, /* `data` is bytes of `stream` */
    EVENT_REMARK, /* `data` is a line for -v */
    EVENT_WAIT,   /* the command has ended with `result`, and the wait for the node begins */
    EVENT_DETOUR, /* `data` is why the node goes through ssh */
    EVENT_END,    /* the task's last, with `result` */
};

struct event {
    struct event *next;
    enum event_kind kind;
    size_t slot;
    enum stream stream;
    struct result result;
    size_t size;
    char data[]; /* followed by a NUL */
};

struct mailbox;

/* `has_room` is called, on the reading thread, when a mailbox that was full no longer is. */
struct mailbox *mailbox_new(void (*has_room)(void *owner), void *owner);
void mailbox_free(struct mailbox *mailbox);

/* Copies, and never blocks. False means full: post no more output until `has_room`. */
bool mailbox_post(struct mailbox *mailbox, enum event_kind kind, size_t slot, enum stream stream,
                  const char *data, size_t size);

/* In two steps, so that a task can let go of all that it shares before its end is known. */
struct event *mailbox_write_result(enum event_kind kind, size_t slot, const struct result *result);
void mailbox_post_result(struct mailbox *mailbox, struct event *event);

/* Takes all events, oldest first. Waits for one, an interruption, or (unless 0) the steady time. */
struct event *mailbox_take(struct mailbox *mailbox, uint64_t until);

struct event *mailbox_release(struct mailbox *mailbox, struct event *event); /* returns the next */
bool mailbox_is_full(struct mailbox *mailbox);
void mailbox_interrupt(struct mailbox *mailbox);

#endif

/* Carries events from the workers to the thread that runs the sinks. Threads share it. */
#ifndef ENGINE_MAILBOX_H
#define ENGINE_MAILBOX_H

#include "clusrun/model/result.h"
#include "clusrun/model/task.h"

enum event_kind {
    EVENT_READY,    /* logged in, and waiting for attempt_permit; `data` is the transport's name */
    EVENT_OUTPUT,   /* `data` is bytes of `stream` */
    EVENT_REMARK,   /* `data` is a line for -v */
    EVENT_WAIT,     /* the command has ended with `result`, and the wait for the node begins */
    EVENT_STEP,     /* `step` is under way, with `result` so far */
    EVENT_FALLBACK, /* `data` is why the node goes through ssh */
    EVENT_END,      /* the task's last, with `result` */
};

struct event {
    struct event *next;
    enum event_kind kind;
    size_t slot;
    enum stream stream;
    const char *step;   /* it outlasts the round */
    bool awaits_permit; /* the step is sent only after attempt_permit */
    struct result result;
    struct strlist texts; /* the strings of `result` */
    size_t size;
    char data[]; /* followed by a NUL */
};

/* Copies `data`. Fill in the rest, and post it. */
struct event *event_new(enum event_kind kind, size_t slot, const char *data, size_t size);

struct mailbox;

/* `has_room` is called, on the reading thread, when a mailbox that was full no longer is. */
struct mailbox *mailbox_new(void (*has_room)(void *owner), void *owner);
void mailbox_free(struct mailbox *mailbox); /* once every event has been released */

/* Takes the event over, and never blocks. False means full: post no output until `has_room`. */
bool mailbox_post(struct mailbox *mailbox, struct event *event);

/* Takes all events, oldest first. Waits for one, for mailbox_interrupt, or for `until` unless 0. */
struct event *mailbox_take(struct mailbox *mailbox, uint64_t until);

/* Frees an event that was taken, and returns the next. */
struct event *mailbox_release(struct mailbox *mailbox, struct event *event);
bool mailbox_is_full(struct mailbox *mailbox);
void mailbox_interrupt(struct mailbox *mailbox);

#endif

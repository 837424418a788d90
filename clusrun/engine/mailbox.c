#include "clusrun/engine/mailbox.h"

#include "common/alloc.h"
#include "common/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    FULL_BYTES = 4 << 20
};

struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t arrived;
    struct event *first;
    struct event **last;
    size_t bytes; /* posted and not yet released */
    bool is_full;
    bool interrupted;
    void (*has_room)(void *owner);
    void *owner;
};

struct mailbox *mailbox_new(void (*has_room)(void *owner), void *owner)
{
    struct mailbox *mailbox = alloc_zeroed(1, sizeof *mailbox);
    thread_init_condition(&mailbox->arrived);
    MUST(pthread_mutex_init(&mailbox->lock, NULL));
    mailbox->last = &mailbox->first;
    mailbox->has_room = has_room;
    mailbox->owner = owner;
    return mailbox;
}

void mailbox_free(struct mailbox *mailbox)
{
    MUST(pthread_cond_destroy(&mailbox->arrived));
    MUST(pthread_mutex_destroy(&mailbox->lock));
    free(mailbox);
}

struct event *event_new(enum event_kind kind, size_t slot, const char *data, size_t size)
{
    struct event *event = alloc_resize(NULL, 1, sizeof *event + size + 1);
    *event = (struct event){.kind = kind, .slot = slot, .size = size};
    memcpy(event->data, data, size);
    event->data[size] = '\0';
    return event;
}

bool mailbox_post(struct mailbox *mailbox, struct event *event)
{
    MUST(pthread_mutex_lock(&mailbox->lock));
    *mailbox->last = event;
    mailbox->last = &event->next;
    mailbox->bytes += sizeof *event + event->size;
    mailbox->is_full |= mailbox->bytes >= FULL_BYTES;
    bool has_room = !mailbox->is_full;
    MUST(pthread_mutex_unlock(&mailbox->lock));
    MUST(pthread_cond_signal(&mailbox->arrived));
    return has_room;
}

struct event *mailbox_take(struct mailbox *mailbox, uint64_t until)
{
    struct timespec deadline = {(time_t)(until / 1000), (long)(until % 1000) * 1000000};
    MUST(pthread_mutex_lock(&mailbox->lock));
    for (int status = 0; !mailbox->first && !mailbox->interrupted && status != ETIMEDOUT;) {
        status = until ? pthread_cond_timedwait(&mailbox->arrived, &mailbox->lock, &deadline)
                       : pthread_cond_wait(&mailbox->arrived, &mailbox->lock);
        MUST(status == ETIMEDOUT ? 0 : status);
    }
    struct event *events = mailbox->first;
    mailbox->first = NULL;
    mailbox->last = &mailbox->first;
    mailbox->interrupted = false;
    MUST(pthread_mutex_unlock(&mailbox->lock));
    return events;
}

struct event *mailbox_release(struct mailbox *mailbox, struct event *event)
{
    MUST(pthread_mutex_lock(&mailbox->lock));
    mailbox->bytes -= sizeof *event + event->size;
    bool has_emptied = mailbox->is_full && mailbox->bytes < FULL_BYTES / 2;
    mailbox->is_full &= !has_emptied;
    MUST(pthread_mutex_unlock(&mailbox->lock));
    if (has_emptied)
        mailbox->has_room(mailbox->owner);
    struct event *next = event->next;
    strlist_free(&event->texts);
    free(event);
    return next;
}

bool mailbox_is_full(struct mailbox *mailbox)
{
    MUST(pthread_mutex_lock(&mailbox->lock));
    bool is_full = mailbox->is_full;
    MUST(pthread_mutex_unlock(&mailbox->lock));
    return is_full;
}

void mailbox_interrupt(struct mailbox *mailbox)
{
    MUST(pthread_mutex_lock(&mailbox->lock));
    mailbox->interrupted = true;
    MUST(pthread_mutex_unlock(&mailbox->lock));
    MUST(pthread_cond_signal(&mailbox->arrived));
}

/* An owner of a channel that writes down its events, and checks their order as link.h gives it. */
#ifndef TESTS_OBSERVER_H
#define TESTS_OBSERVER_H

#include "clusrun/transport/link.h"
#include "common/buffer.h"
#include "tests/unit/unit.h"

#include <string.h>

struct observer {
    struct channel *channel; /* NULL once closed */
    const char *close_at;    /* the event in which it closes the channel, or NULL */
    struct buffer story;     /* such as "started exit:3 ended " */
    struct buffer output[STREAM_COUNT];
    unsigned drained;
    bool paused;
    bool ended;
};

static inline void observer_close(struct observer *observer)
{
    if (observer->channel)
        observer->channel->type->close_channel(observer->channel);
    observer->channel = NULL;
}

static inline void observer_free(struct observer *observer)
{
    observer_close(observer);
    buffer_free(&observer->story);
    buffer_free(&observer->output[STREAM_OUT]);
    buffer_free(&observer->output[STREAM_ERR]);
}

static inline void observer_pause(struct observer *observer, bool paused)
{
    observer->paused = paused;
    observer->channel->type->pause(observer->channel, paused);
}

static inline void observer_write(struct observer *observer, const char *data, size_t size)
{
    observer->channel->type->write(observer->channel, data, size);
}

static inline void observe(struct observer *observer, const char *event)
{
    assert_non_null(observer->channel);
    assert_false(observer->ended);
    if (observer->close_at && strcmp(observer->close_at, event) == 0)
        observer_close(observer);
}

static inline void observe_started(void *owner)
{
    struct observer *observer = owner;
    assert_int_equal(observer->story.size, 0);
    buffer_add_text(&observer->story, "started ");
    observe(observer, "started");
}

static inline void observe_data(void *owner, enum stream stream, const char *data, size_t size)
{
    struct observer *observer = owner;
    assert_int_not_equal(observer->story.size, 0);
    assert_false(observer->paused);
    buffer_add(&observer->output[stream], data, size);
    observe(observer, "data");
}

static inline void observe_drained(void *owner)
{
    ((struct observer *)owner)->drained++;
    observe(owner, "drained");
}

static inline void observe_exited(void *owner, int status, const char *signal)
{
    struct observer *observer = owner;
    if (signal)
        buffer_format(&observer->story, "signal:%s ", signal);
    else
        buffer_format(&observer->story, "exit:%d ", status);
    observe(observer, "exited");
}

static inline void observe_ended(void *owner, const struct channel_end *end)
{
    struct observer *observer = owner;
    buffer_format(&observer->story, "%s%s%s%s", end->sent ? "ended" : "unsent",
                  end->link_broken ? " broken" : "", end->cause ? ": " : "",
                  end->cause ? end->cause : "");
    observe(observer, "ended");
    observer->ended = true;
}

static const struct channel_events observer_events = {
    observe_started, observe_data, observe_drained, observe_exited, observe_ended};

#endif

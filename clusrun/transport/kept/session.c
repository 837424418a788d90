#include "clusrun/transport/kept/session.h"

#include "clusrun/transport/kept/socket.h"
#include "clusrun/transport/ssh/shared.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Silence is counted in ticks, not in time, since this process may have been suspended. */
enum {
    REDIAL_MS = 20,
    MOST_DIALS = 100,
    MOST_HANG_UPS = 5,
    TICK_MS = 1000,
    TICKS_FOR_WELCOME = 5,
    TICKS_BETWEEN_PROBES = 10,
    TICKS_FOR_ANSWER = 40
};

struct keeper_session {
    const struct dialer *dialer;
    size_t fanout;
    struct frame_stream *frames;
    struct timer *timer;
    unsigned dials;
    unsigned hang_ups;
    unsigned silent_ticks;
    bool is_welcome;
    const struct keeper_session_events *events;
    void *owner;
};

static void hang_up(struct keeper_session *session)
{
    frames_close(session->frames);
    session->frames = NULL;
    timer_clear(session->timer);
}

static void end(struct keeper_session *session, const char *cause)
{
    hang_up(session);
    session->events->ended(session->owner, cause);
}

static void tick(void *self)
{
    struct keeper_session *session = self;
    if (++session->silent_ticks > (session->is_welcome ? TICKS_FOR_ANSWER : TICKS_FOR_WELCOME)) {
        end(session, "the keeper stopped answering");
        return;
    }
    if (session->silent_ticks % TICKS_BETWEEN_PROBES == 0)
        frames_send(session->frames, MESSAGE_PROBE, 0, NULL, 0);
    timer_set(session->timer, TICK_MS, tick);
}

/* The keeper's vault counts the rejections, so the secret is returned to ours untried. */
static void pass_secret(struct keeper_session *session, struct wire wanted)
{
    struct vault *vault = session->dialer->transport->vault;
    char *name = alloc_bytes(wanted.data, wanted.size);
    const char *secret = NULL;
    struct error refusal;
    enum vault_answer answer = vault_borrow(vault, name, &secret, &refusal);
    if (answer != VAULT_WAIT) {
        struct buffer body = {0};
        (void)buffer_reserve(&body, wanted.size + (secret ? strlen(secret) : 0) + sizeof refusal);
        protocol_add_text(&body, name);
        protocol_add_text(&body, secret);
        protocol_add_text(&body, secret ? NULL : refusal.text);
        frames_send_built(session->frames, MESSAGE_SECRET, 0, &body);
    }
    if (answer == VAULT_LENT)
        vault_return(vault, name, VAULT_UNTRIED);
    free(name);
}

static void on_frame(void *self, struct frame frame)
{
    struct keeper_session *session = self;
    session->silent_ticks = 0;
    if (frame.type == MESSAGE_WELCOME) {
        session->is_welcome = true;
        session->events->ready(session->owner, session->frames);
    } else if (frame.type == MESSAGE_WANT_SECRET) {
        pass_secret(session, frame.body);
    } else if (frame.type != MESSAGE_PROBE) {
        session->events->frame(session->owner, frame);
    }
}

static void dial(void *self);

/* Before the welcome, it was idle and just ending, or has made way for this version. */
static void on_ended(void *self)
{
    struct keeper_session *session = self;
    if (session->is_welcome || ++session->hang_ups == MOST_HANG_UPS) {
        end(session, "the keeper has ended");
        return;
    }
    hang_up(session);
    dial(session);
}

/*
 * To free(). Under sudo in an NFS home, root may not enter the working directory, so no relative
 * path works. None works in /proc either.
 */
static char *working_directory(struct error *err)
{
    char *path = access(".", X_OK) == 0 ? getcwd(NULL, 0) : alloc_text("/proc");
    if (path && access(path, X_OK) == 0)
        return path;
    error_system(err, errno, "the keeper cannot enter the working directory");
    free(path);
    return NULL;
}

static bool add_introduction(const struct keeper_session *session, struct buffer *body,
                             struct error *err)
{
    const struct transport *transport = session->dialer->transport;
    const struct ssh_config *config = ((const struct ssh_shared *)transport->state)->config;
    if (ssh_config_is_private(config))
        return error_set(err, "ssh_config, or a file that it names, is a pipe or a descriptor");
    char *directory = working_directory(err);
    if (!directory)
        return false;
    char *identity = keeper_identity();
    struct introduction introduction = {
        .identity = identity,
        .config_digest = ssh_config_digest(config),
        .access = *transport->access,
        .surroundings.directory = directory,
        .node_count = (uint32_t)transport->targets->count,
        .fanout = (uint32_t)session->fanout,
        .has_password = vault_has_password(transport->vault),
    };
    for (char *const *each = surroundings_environment(NULL); *each; each++)
        strlist_add(&introduction.surroundings.environment, *each);
    introduction_add(body, &introduction);
    strlist_free(&introduction.surroundings.environment);
    free(identity);
    free(directory);
    return true;
}

static void dial(void *self)
{
    static const struct frames_events events = {on_frame, on_ended};
    struct keeper_session *session = self;
    struct buffer hello = {0};
    struct error err;
    int fd = add_introduction(session, &hello, &err) ? keeper_connect(true, &err) : -1;
    if (fd >= 0) {
        session->frames = frames_new(session->dialer->loop, fd, &events, session);
        frames_send(session->frames, MESSAGE_HELLO, 0, hello.data, hello.size);
        session->silent_ticks = 0;
        timer_set(session->timer, TICK_MS, tick);
    } else if (err.code == EAGAIN && ++session->dials < MOST_DIALS) {
        timer_set(session->timer, REDIAL_MS, dial);
    } else {
        end(session, err.text);
    }
    buffer_free(&hello);
}

struct keeper_session *keeper_session_start(const struct dialer *dialer, size_t fanout,
                                            const struct keeper_session_events *events, void *owner)
{
    struct keeper_session *session = alloc_zeroed(1, sizeof *session);
    *session = (struct keeper_session){.dialer = dialer,
                                       .fanout = fanout,
                                       .timer = timer_new(dialer->loop, session),
                                       .events = events,
                                       .owner = owner};
    timer_set(session->timer, 0, dial);
    return session;
}

void keeper_session_close(struct keeper_session *session)
{
    if (!session)
        return;
    hang_up(session);
    timer_free_then(session->timer, free);
}

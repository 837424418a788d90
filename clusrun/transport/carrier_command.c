#include "clusrun/transport/carrier.h"

#include "clusrun/transport/child.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/timer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct proxy {
    struct carrier carrier;
    uv_loop_t *loop;
    struct strlist arguments;
    struct child *child;
    int stderr_fd; /* a file, so that nobody has to keep reading it */
    struct timer *timer;
    const struct carrier_events *events;
    void *owner;
};

/* Returns our end of the command's stdin and stdout, or -1. */
static int spawn(struct proxy *proxy, struct error *err)
{
    int pair[2];
    proxy->stderr_fd = file_temporary(err);
    if (proxy->stderr_fd < 0)
        return -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        error_system(err, errno, "cannot make a socket");
        return -1;
    }
    struct child_request request = {.arguments = &proxy->arguments,
                                    .fds = {pair[1], pair[1], proxy->stderr_fd},
                                    .is_helper = true};
    proxy->child = child_start(proxy->loop, &request, err);
    close(pair[1]);
    if (proxy->child)
        return pair[0];
    close(pair[0]);
    return -1;
}

static void begin(void *self)
{
    struct proxy *proxy = self;
    struct error err;
    int fd = spawn(proxy, &err);
    if (fd >= 0) {
        proxy->events->ready(proxy->owner, fd);
        return;
    }
    error_wrap(&err, "ProxyCommand");
    proxy->events->failed(proxy->owner,
                          &(struct link_failure){.state = STATE_UNREACHABLE, .cause = err.text});
}

static char *complaint(struct carrier *carrier)
{
    struct proxy *proxy = (struct proxy *)carrier;
    char said[256] = "";
    if (pread(proxy->stderr_fd, said, sizeof said - 1, 0) <= 0)
        return NULL;
    return alloc_format("ProxyCommand said: %.*s", (int)strcspn(said, "\r\n"), said);
}

static void close_proxy(struct carrier *carrier)
{
    struct proxy *proxy = (struct proxy *)carrier;
    child_release(proxy->child);
    if (proxy->stderr_fd >= 0)
        close(proxy->stderr_fd);
    strlist_free(&proxy->arguments);
    timer_free_then(proxy->timer, free);
}

struct carrier *carrier_command(uv_loop_t *loop, const char *command,
                                const struct carrier_events *events, void *owner)
{
    struct proxy *proxy = alloc_zeroed(1, sizeof *proxy);
    *proxy = (struct proxy){.carrier = {close_proxy, complaint},
                            .loop = loop,
                            .stderr_fd = -1,
                            .timer = timer_new(loop, proxy),
                            .events = events,
                            .owner = owner};
    const char *shell = getenv("SHELL");
    strlist_add(&proxy->arguments, shell && *shell ? shell : "/bin/sh");
    strlist_add(&proxy->arguments, "-c");
    strlist_adopt(&proxy->arguments, alloc_format("exec %s", command));
    timer_set(proxy->timer, 0, begin);
    return &proxy->carrier;
}

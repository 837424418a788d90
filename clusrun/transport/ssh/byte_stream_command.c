#include "clusrun/transport/ssh/byte_stream.h"

#include "clusrun/transport/child.h"
#include "clusrun/transport/openssh/diagnosis.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/timer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WATCH_MS = 100,
    STDERR_LIMIT = 16384,
    QUOTE_LIMIT = 255
};

struct proxy {
    struct byte_stream byte_stream;
    uv_loop_t *loop;
    char *command;
    const struct surroundings *surroundings;
    struct askpass *askpass;
    struct askpass_ticket *ticket; /* until the node has been heard from */
    enum vault_verdict verdict;
    struct strlist environment;
    struct child *child;
    int stderr_fd; /* a file, so that nobody has to keep reading it */
    struct timer *timer;
    const struct byte_stream_events *events;
    void *owner;
};

/* Returns our end of the command's stdin and stdout, or -1. */
static int spawn(struct proxy *proxy, struct error *err)
{
    int pair[2];
    proxy->ticket = askpass_open(proxy->askpass, &proxy->environment, err);
    char *directory = surroundings_temporary_directory(proxy->surroundings);
    proxy->stderr_fd = proxy->ticket ? file_temporary_in(directory, err) : -1;
    free(directory);
    if (proxy->stderr_fd < 0)
        return -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        error_system(err, errno, "cannot make a socket");
        return -1;
    }
    const char *shell = surroundings_variable(proxy->surroundings, "SHELL");
    if (!shell || !*shell)
        shell = "/bin/sh";
    struct spawn_request request = {.kind = SPAWN_HELPER,
                                    .arguments =
                                        (const char *const[]){shell, "-c", proxy->command, NULL},
                                    .surroundings = proxy->surroundings,
                                    .environment = &proxy->environment,
                                    .fds = {pair[1], pair[1], proxy->stderr_fd}};
    proxy->child = child_start(proxy->loop, &request, NULL, NULL, err);
    close(pair[1]);
    if (proxy->child)
        return pair[0];
    close(pair[0]);
    return -1;
}

/* A command that waits for a secret which askpass has refused is ended, which fails the login. */
static void watch(void *self)
{
    struct proxy *proxy = self;
    struct error unused;
    bool stuck = false;
    if (askpass_refused(proxy->ticket, &stuck, &unused) && stuck) {
        child_release(proxy->child);
        proxy->child = NULL;
    } else {
        timer_set(proxy->timer, WATCH_MS, watch);
    }
}

static void begin(void *self)
{
    struct proxy *proxy = self;
    struct error err;
    int fd = spawn(proxy, &err);
    if (fd >= 0) {
        timer_set(proxy->timer, WATCH_MS, watch);
        proxy->events->ready(proxy->owner, fd);
        return;
    }
    error_wrap(&err, "ProxyCommand");
    proxy->events->failed(proxy->owner,
                          &(struct link_failure){.state = STATE_UNREACHABLE, .cause = err.text});
}

static void node_answered(struct byte_stream *byte_stream)
{
    struct proxy *proxy = (struct proxy *)byte_stream;
    timer_clear(proxy->timer);
    askpass_close(proxy->ticket, VAULT_ACCEPTED);
    proxy->ticket = NULL;
}

/* The command is most often an ssh, whose refused login must not be tried again and again. */
static void amend(struct byte_stream *byte_stream, struct link_failure *failure,
                  struct buffer *cause)
{
    struct proxy *proxy = (struct proxy *)byte_stream;
    char said[STDERR_LIMIT] = "";
    if (!proxy->ticket || pread(proxy->stderr_fd, said, sizeof said - 1, 0) < 0)
        return;
    struct error refusal;
    bool stuck = false;
    bool refused = askpass_refused(proxy->ticket, &stuck, &refusal);
    struct diagnosis *diagnosis = diagnosis_new("");
    diagnosis_read(diagnosis, said, strlen(said));
    if (stuck || diagnosis_is_final(diagnosis)) {
        struct link_failure found =
            diagnosis_failure(diagnosis, refused ? refusal.text : NULL, stuck);
        failure->state = found.state;
        failure->remedy = REMEDY_NONE;
        proxy->verdict = found.state == STATE_DENIED ? VAULT_REJECTED : VAULT_UNTRIED;
        buffer_truncate(cause, 0);
        buffer_format(cause, "ProxyCommand: %s", found.cause);
    } else if (*said) {
        said[QUOTE_LIMIT] = '\0';
        buffer_format(cause, "; ProxyCommand said: %.*s", (int)strcspn(said, "\r\n"), said);
    }
    diagnosis_free(diagnosis);
}

static void close_proxy(struct byte_stream *byte_stream)
{
    struct proxy *proxy = (struct proxy *)byte_stream;
    child_release(proxy->child);
    askpass_close(proxy->ticket, proxy->verdict);
    strlist_free(&proxy->environment);
    if (proxy->stderr_fd >= 0)
        close(proxy->stderr_fd);
    free(proxy->command);
    timer_free_then(proxy->timer, free);
}

struct byte_stream *byte_stream_command(uv_loop_t *loop, const struct ssh_host *host,
                                        struct askpass *askpass,
                                        const struct byte_stream_events *events, void *owner)
{
    struct proxy *proxy = alloc_zeroed(1, sizeof *proxy);
    *proxy = (struct proxy){.byte_stream = {close_proxy, node_answered, amend},
                            .command = alloc_format("exec %s", host->proxy_command),
                            .surroundings = host->surroundings,
                            .askpass = askpass,
                            .verdict = VAULT_UNTRIED,
                            .loop = loop,
                            .stderr_fd = -1,
                            .timer = timer_new(loop, proxy),
                            .events = events,
                            .owner = owner};
    timer_set(proxy->timer, 0, begin);
    return &proxy->byte_stream;
}

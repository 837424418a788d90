#include "clusrun/transport/kept/keeper.h"

#include "clusrun/transport/kept/caller.h"
#include "clusrun/transport/native/library.h"
#include "common/alloc.h"
#include "common/timer.h"
#include "common/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SPARE_DESCRIPTORS = 256, /* for the calls, their files and their agents */
    ACCEPT_PAUSE_MS = 100
};

struct keeper {
    uv_loop_t loop;
    struct keeper_services services;
    int listener; /* -1 once it has retired */
    uv_poll_t poll;
    struct timer *pause;
    size_t calls;
};

/* The socket's file stays. A call that finds nobody listening there starts another keeper. */
static void retire(void *self)
{
    struct keeper *keeper = self;
    if (keeper->listener < 0)
        return;
    uv_close((uv_handle_t *)&keeper->poll, NULL);
    timer_free(keeper->pause);
    close(keeper->listener);
    keeper->listener = -1;
    kept_store_retire(keeper->services.store);
}

static void retire_if_idle(void *self)
{
    struct keeper *keeper = self;
    if (!keeper->calls && kept_store_is_empty(keeper->services.store))
        retire(keeper);
}

static void on_call_ended(void *self)
{
    struct keeper *keeper = self;
    keeper->calls--;
    retire_if_idle(keeper);
}

static void listen_for_calls(void *self);

static void on_call(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct keeper *keeper = poll->data;
    int fd = accept4(keeper->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0) { /* as when descriptors are short; trying again at once would spin */
        MUST(uv_poll_stop(poll));
        timer_set(keeper->pause, ACCEPT_PAUSE_MS, listen_for_calls);
    } else if (trust_peer_is_us(fd)) {
        keeper->calls++;
        caller_serve(&keeper->services, fd);
    } else {
        close(fd);
    }
}

static void listen_for_calls(void *self)
{
    struct keeper *keeper = self;
    MUST(uv_poll_start(&keeper->poll, UV_READABLE, on_call));
}

static size_t claim_connections(void)
{
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit));
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return limit.rlim_cur < SPARE_DESCRIPTORS
               ? 0
               : (limit.rlim_cur - SPARE_DESCRIPTORS) / auto_transport.descriptors;
}

static bool serve(int listener, struct error *err)
{
    struct keeper keeper = {.listener = listener};
    int status = uv_loop_init(&keeper.loop);
    if (status != 0)
        return error_system(err, -status, "cannot start the keeper's loop");
    char *identity = keeper_identity();
    keeper.services = (struct keeper_services){
        .loop = &keeper.loop,
        .store = kept_store_new(&keeper.loop, claim_connections(), retire_if_idle, &keeper),
        .identity = identity,
        .retire = retire,
        .call_ended = on_call_ended,
        .keeper = &keeper};
    keeper.pause = timer_new(&keeper.loop, &keeper);
    MUST(uv_poll_init(&keeper.loop, &keeper.poll, listener));
    keeper.poll.data = &keeper;
    listen_for_calls(&keeper);

    native_library_start();
    MUST(uv_run(&keeper.loop, UV_RUN_DEFAULT));
    native_library_stop();
    MUST(uv_loop_close(&keeper.loop));
    kept_store_free(keeper.services.store);
    free(identity);
    return true;
}

bool keeper_run(struct error *err)
{
    int is_listening = 0;
    socklen_t size = sizeof is_listening;
    if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size) != 0 ||
        !is_listening)
        return error_set(err, KEEPER_FLAG " is for clusrun's own use; --keep starts the keeper");
    /* Stdin becomes /dev/null, as stdout is, so that closing the listener leaves no gap there. */
    int listener = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    pid_t child = listener >= 0 && dup2(STDOUT_FILENO, STDIN_FILENO) >= 0 ? fork() : -1;
    if (child < 0)
        return error_system(err, errno, "cannot start the keeper");
    if (child > 0)
        return true;
    (void)prctl(PR_SET_NAME, "clusrun-keeper");
    return serve(listener, err);
}

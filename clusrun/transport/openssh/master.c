#include "clusrun/transport/openssh/master.h"

#include "clusrun/transport/child.h"
#include "clusrun/transport/openssh/arguments.h"
#include "clusrun/transport/openssh/diagnosis.h"
#include "common/alloc.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SOCKET_NAME "clusrun-mux"

enum {
    /* A socket's path has 107 bytes, of which we take 27 and ssh 17 for its temporary name. */
    TEMPORARY_PATH_LIMIT = 63,
    LOG_READ_SIZE = 16384,
    LOG_READS_AT_EXIT = 16 /* more than a pipe holds; a ProxyCommand may go on writing */
};

struct master {
    const struct master_events *events;
    void *owner;
    struct child *child;
    struct diagnosis *diagnosis;
    struct login_trace *trace;
    int log_fd;
    uv_poll_t log_poll;
    bool connected;

    /* Only until it has logged in. */
    const struct surroundings *surroundings;
    struct askpass_ticket *ticket;
    struct strlist environment;
    struct strlist old_arguments; /* for a second start */
    char *directory;
    char *socket_path;
    int log_writer;
    int stream_fd;
};

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* ssh must have logged in or been ended: closing the ticket would let a stuck one go on. */
static void end_login(struct master *master, enum vault_verdict verdict)
{
    askpass_close(master->ticket, verdict);
    master->ticket = NULL;
    strlist_free(&master->environment);
    strlist_free(&master->old_arguments);
    close_fd(&master->log_writer);
    close_fd(&master->stream_fd);
    if (master->directory) {
        (void)unlink(master->socket_path);
        (void)rmdir(master->directory);
    }
    alloc_replace(&master->directory, NULL);
    alloc_replace(&master->socket_path, NULL);
}

static void stop(struct master *master, enum vault_verdict verdict)
{
    child_release(master->child);
    master->child = NULL;
    end_login(master, verdict);
}

static void give_up(struct master *master, const struct link_failure *failure)
{
    /* A password that was sent and not answered may have counted against the account. */
    bool was_tried = master->trace->risks_password ||
                     (failure->state == STATE_DENIED && failure->remedy != REMEDY_RETRY);
    stop(master, was_tried ? VAULT_REJECTED : VAULT_UNTRIED);
    MUST(uv_poll_stop(&master->log_poll));
    master->events->failed(master->owner, failure);
}

static void fail(struct master *master)
{
    struct error refusal;
    bool stuck = false;
    bool refused = askpass_refused(master->ticket, &stuck, &refusal);
    struct link_failure failure =
        diagnosis_failure(master->diagnosis, refused ? refusal.text : NULL, stuck);
    give_up(master, &failure);
}

/* Returns whether there may be more. */
static bool read_log(struct master *master)
{
    char data[LOG_READ_SIZE];
    ssize_t size = read(master->log_fd, data, sizeof data);
    if (size > 0)
        diagnosis_read(master->diagnosis, data, (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        MUST(uv_poll_stop(&master->log_poll));
    if (!master->connected)
        *master->trace = diagnosis_trace(master->diagnosis);
    return size > 0;
}

static void read_rest_of_log(struct master *master)
{
    for (int i = 0; i < LOG_READS_AT_EXIT && read_log(master); i++)
        continue;
}

static void offer_socket(struct master *master)
{
    struct error err;
    if (master->events->listening(master->owner, master->socket_path, &err)) {
        master->connected = true;
        end_login(master, VAULT_ACCEPTED);
    } else if (err.code != ENOENT) { /* with no socket yet, a banner has imitated ssh's log */
        give_up(master, &(struct link_failure){.state = STATE_UNREACHABLE, .cause = err.text});
    }
}

static void on_log(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct master *master = poll->data;
    if (!read_log(master) || master->connected)
        return;
    struct error refusal;
    bool stuck = false;
    if (askpass_refused(master->ticket, &stuck, &refusal) && stuck) {
        read_rest_of_log(master);
        fail(master);
    } else if (diagnosis_logged_in(master->diagnosis)) {
        offer_socket(master);
    }
}

static void on_exited(void *owner, int status, int signal);

static bool run_ssh(struct master *master, const struct strlist *arguments, struct error *err)
{
    struct spawn_request request = {
        .kind = SPAWN_HELPER,
        .arguments = (const char *const *)arguments->items,
        .surroundings = master->surroundings,
        .environment = &master->environment,
        .fds = {master->stream_fd, master->stream_fd, master->log_writer},
    };
    master->child = child_start(master->log_poll.loop, &request, on_exited, master, err);
    if (!master->child && err->code == ENOENT)
        return error_set(err, "there is no ssh in PATH; install OpenSSH's client");
    return master->child != NULL;
}

/* An ssh that refused its command line has not touched the stream, so the next can use it. */
static bool start_again_as_old(struct master *master)
{
    if (!diagnosis_ssh_is_old(master->diagnosis) || !master->old_arguments.count)
        return false;
    struct error err;
    child_release(master->child);
    bool started = run_ssh(master, &master->old_arguments, &err);
    strlist_free(&master->old_arguments);
    return started;
}

static void on_exited(void *owner, int status, int signal)
{
    (void)status;
    (void)signal;
    struct master *master = owner;
    read_rest_of_log(master);
    if (master->connected)
        master->events->lost(master->owner, diagnosis_loss(master->diagnosis));
    else if (!start_again_as_old(master))
        fail(master);
}

static bool make_directory(struct master *master, struct error *err)
{
    /* ssh expands `%`, `$` and `~` in the path. */
    char *parent = surroundings_temporary_directory(master->surroundings);
    if (parent[0] != '/' || strlen(parent) > TEMPORARY_PATH_LIMIT || strpbrk(parent, "%$"))
        alloc_replace(&parent, alloc_text("/tmp"));
    char *directory = file_make_temporary_directory(parent, err);
    free(parent);
    if (!directory)
        return false;
    master->directory = directory;
    master->socket_path = alloc_format("%s/" SOCKET_NAME, directory);
    return true;
}

static bool begin_login(struct master *master, const struct login *login, struct error *err)
{
    struct strlist arguments = {0};
    master->ticket = askpass_open(login->askpass, &master->environment, err);
    if (master->ticket && login->host->batch_mode)
        askpass_forbid_passphrases(master->ticket);
    bool started =
        master->ticket && make_directory(master, err) &&
        master_arguments(login, master->socket_path, false, &arguments, err) &&
        master_arguments(login, master->socket_path, true, &master->old_arguments, err) &&
        run_ssh(master, &arguments, err);
    strlist_free(&arguments);
    return started;
}

struct master *master_start(const struct login *login, const struct master_events *events,
                            void *owner, struct error *err)
{
    int log[2];
    if (pipe2(log, O_CLOEXEC) != 0) {
        error_system(err, errno, "cannot open a pipe for ssh");
        close_fd(&(int){login->fd});
        return NULL;
    }
    struct master *master = alloc_zeroed(1, sizeof *master);
    *master = (struct master){
        .events = events,
        .owner = owner,
        .diagnosis = diagnosis_new(login->host->hostname),
        .trace = login->trace,
        .surroundings = login->host->surroundings,
        .log_fd = log[0],
        .log_writer = log[1],
        .stream_fd = login->fd,
    };
    MUST(uv_poll_init(login->loop, &master->log_poll, master->log_fd));
    master->log_poll.data = master;
    MUST(uv_poll_start(&master->log_poll, UV_READABLE, on_log));
    if (begin_login(master, login, err))
        return master;
    master_close(master);
    return NULL;
}

static void free_master(uv_handle_t *handle)
{
    struct master *master = handle->data;
    diagnosis_free(master->diagnosis);
    free(master);
}

void master_close(struct master *master)
{
    if (!master)
        return;
    stop(master, VAULT_UNTRIED);
    uv_close((uv_handle_t *)&master->log_poll, free_master);
    close(master->log_fd);
}

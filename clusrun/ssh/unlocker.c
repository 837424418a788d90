#include "clusrun/ssh/unlocker.h"

#include "clusrun/ssh/program.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/table.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * ssh-agent runs this once it listens. Its input is a socket that only we hold, so the end of
 * input is our own end. PR_SET_PDEATHSIG would not do: a set-group-id ssh-agent loses it.
 */
#define WATCHER "echo; read -r line; kill \"$SSH_AGENT_PID\"; rm -f \"$1/agent\"; rmdir \"$1\""

struct outcome {
    bool is_open;
    struct error why;
};

struct unlocker {
    struct askpass *askpass;
    int stop_fd;
    pthread_mutex_t lock;
    struct table *outcomes; /* by path */
    struct program watcher;
    char *socket_path;
    struct agent *agent; /* NULL until it runs */
};

struct unlocker *unlocker_new(struct askpass *askpass, int stop_fd)
{
    struct unlocker *unlocker = alloc_zeroed(1, sizeof *unlocker);
    unlocker->askpass = askpass;
    unlocker->watcher.surroundings = askpass_surroundings(askpass);
    unlocker->stop_fd = stop_fd;
    unlocker->outcomes = table_new();
    MUST(pthread_mutex_init(&unlocker->lock, NULL));
    return unlocker;
}

void unlocker_free(struct unlocker *unlocker)
{
    if (!unlocker)
        return;
    if (unlocker->agent)
        (void)program_finish(&unlocker->watcher, -1, NULL);
    agent_free(unlocker->agent);
    free(unlocker->socket_path);
    table_free(unlocker->outcomes, free);
    MUST(pthread_mutex_destroy(&unlocker->lock));
    free(unlocker);
}

/* The watcher's first output is an empty line. Anything else is ssh-agent's complaint. */
static bool await_watcher(struct program *watcher, struct error *err)
{
    char first = '\0';
    while (read(watcher->fd, &first, 1) < 0 && errno == EINTR)
        continue;
    if (first == '\n')
        return true;
    struct buffer output = {0};
    buffer_add_byte(&output, first);
    (void)program_finish(watcher, -1, &output);
    error_set(err, "ssh-agent did not start: %s", buffer_text(&output));
    buffer_free(&output);
    return false;
}

static bool start_agent(struct unlocker *unlocker, struct error *err)
{
    char *parent = surroundings_temporary_directory(unlocker->watcher.surroundings);
    char *directory = file_make_temporary_directory(parent, err);
    free(parent);
    if (!directory)
        return false;
    char *path = alloc_format("%s/agent", directory);
    const char *arguments[] = {"ssh-agent", "-a",    path, "--",      "/bin/sh",
                               "-c",        WATCHER, "sh", directory, NULL};
    bool ok = program_start(&unlocker->watcher, arguments, NULL, err) &&
              await_watcher(&unlocker->watcher, err);
    if (ok) {
        unlocker->socket_path = path;
        unlocker->agent = agent_new(path, unlocker->stop_fd);
    } else {
        (void)rmdir(directory);
        free(path);
    }
    free(directory);
    return ok;
}

static bool add_key(struct unlocker *unlocker, const char *path, struct error *err)
{
    struct strlist settings = {0};
    strlist_adopt(&settings, alloc_format("SSH_AUTH_SOCK=%s", unlocker->socket_path));
    struct askpass_ticket *ticket = askpass_open(unlocker->askpass, &settings, err);
    const char *arguments[] = {"ssh-add", "-k", "--", path, NULL};
    struct program adder = {.surroundings = askpass_surroundings(unlocker->askpass)};
    struct buffer output = {0};
    bool started = ticket && program_start(&adder, arguments, &settings, err);
    bool ok = started && program_finish(&adder, unlocker->stop_fd, &output);
    bool stuck = false;
    if (started && !ok && !askpass_refused(ticket, &stuck, err))
        error_set(err, "ssh-add failed: %s", buffer_text(&output));
    enum vault_verdict verdict = ok ? VAULT_ACCEPTED : VAULT_REJECTED;
    askpass_close(ticket, started ? verdict : VAULT_UNTRIED);
    buffer_free(&output);
    strlist_free(&settings);
    return ok;
}

struct agent *unlocker_open(struct unlocker *unlocker, const char *path, struct error *err)
{
    MUST(pthread_mutex_lock(&unlocker->lock));
    struct outcome *outcome = table_get(unlocker->outcomes, path, strlen(path));
    if (!outcome) {
        outcome = alloc_zeroed(1, sizeof *outcome);
        *table_slot(unlocker->outcomes, path, strlen(path)) = outcome;
        outcome->is_open = (unlocker->agent || start_agent(unlocker, &outcome->why)) &&
                           add_key(unlocker, path, &outcome->why);
    }
    struct agent *agent = outcome->is_open ? unlocker->agent : NULL;
    MUST(pthread_mutex_unlock(&unlocker->lock));
    if (!agent)
        error_set(err, "cannot unlock %s: %s", path, outcome->why.text);
    return agent;
}

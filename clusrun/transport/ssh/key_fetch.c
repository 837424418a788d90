#include "clusrun/transport/ssh/key_fetch.h"

#include "clusrun/ssh/program.h"
#include "clusrun/ssh/public_key.h"
#include "clusrun/transport/openssh/arguments.h"
#include "clusrun/transport/openssh/diagnosis.h"
#include "common/alloc.h"
#include "common/file.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROBE                                                                                      \
    "ssh -N -T -a -x -S none -oBatchMode=yes -oPreferredAuthentications=none -oCheckHostIP=no "    \
    "-oUpdateHostKeys=no -oClearAllForwardings=yes -oPermitLocalCommand=no -oTunnel=no "           \
    "-oLogLevel=ERROR "

enum {
    RETRY_PAUSE_MS = 300,
    LOG_LIMIT = 8192
};

/* What became of an ssh that offers no key or password. */
enum probe_outcome {
    OUTCOME_FAILED,
    OUTCOME_DROPPED, /* as by MaxStartups */
    OUTCOME_UNTRUSTED,
    OUTCOME_TRUSTED,
};

/*
 * Adds the option that asks for these key types. Names with `@` are left out: certificates are
 * not enrolled, and an older ssh would refuse the others.
 */
static void ask_for_types(struct strlist *arguments, const char *types)
{
    struct strlist all = {0};
    struct buffer option = {0};
    strlist_split(&all, types, ",");
    for (size_t i = 0; i < all.count; i++) {
        if (!strchr(all.items[i], '@'))
            buffer_format(&option, "%s%s",
                          option.size ? "," : "-oHostKeyAlgorithms=", all.items[i]);
    }
    if (option.size)
        strlist_adopt(arguments, buffer_take(&option));
    strlist_free(&all);
}

static bool take_key(const char *path, struct buffer *key, char **name)
{
    struct buffer line = {0};
    struct error unused;
    (void)file_read(path, (size_t)PUBLIC_KEY_LIMIT * 2, &line, &unused);
    size_t size = strcspn(buffer_text(&line), " ");
    if (public_key_read(buffer_text(&line) + size, key))
        *name = alloc_bytes(line.data, size);
    buffer_free(&line);
    return *name;
}

/* These lines of ssh's quote the server, which could fake a verdict before its key is checked. */
static bool quotes_server(const char *log)
{
    return strstr(log, "Received disconnect from ") || strstr(log, "Unable to negotiate with ");
}

/* `output` is all that was printed, and `own` is this ssh's log, without a jump host's. */
static enum probe_outcome read_outcome(const struct login *login, const char *output,
                                       const char *own, const char *refusal, struct error *why)
{
    struct diagnosis *diagnosis = diagnosis_new(login->host->hostname);
    diagnosis_read(diagnosis, output, strlen(output));
    diagnosis_read(diagnosis, "\n", 1);
    struct link_failure failure = diagnosis_failure(diagnosis, NULL, false);
    error_set(why, "ssh got no host key: %s",
              refusal   ? refusal
              : *output ? failure.cause
                        : "timed out");
    diagnosis_free(diagnosis);

    if (strstr(own, "Permission denied (") && !quotes_server(own))
        return OUTCOME_TRUSTED;
    if (strstr(own, "Host key verification failed.")) {
        error_set(why, "ssh refuses the host key%s",
                  strstr(output, "revoked") ? ": it is revoked" : "");
        return OUTCOME_UNTRUSTED;
    }
    return failure.remedy == REMEDY_RETRY ? OUTCOME_DROPPED : OUTCOME_FAILED;
}

/* Askpass is needed only by a jump host on the way. */
static enum probe_outcome probe_once(const struct login *login, const struct strlist *arguments,
                                     int log_fd, int stop_fd, struct error *why)
{
    struct strlist environment = {0};
    struct askpass_ticket *ticket = askpass_open(login->askpass, &environment, why);
    struct program ssh = {0};
    enum probe_outcome outcome = OUTCOME_FAILED;
    if (ticket && program_start(&ssh, (const char *const *)arguments->items, &environment, why)) {
        struct buffer output = {0};
        struct error refusal;
        bool stuck = false;
        (void)program_finish(&ssh, stop_fd, &output);
        bool refused = askpass_refused(ticket, &stuck, &refusal);
        char own[LOG_LIMIT] = "";
        if (pread(log_fd, own, sizeof own - 1, 0) > 0 && ftruncate(log_fd, 0) == 0)
            buffer_format(&output, "\n%s", own);
        outcome =
            read_outcome(login, buffer_text(&output), own, refused ? refusal.text : NULL, why);
        /* At this log level, ssh says nothing of a connection that ends after the greeting. */
        if (!refused && !output.size &&
            poll(&(struct pollfd){.fd = stop_fd, .events = POLLIN}, 1, 0) == 0)
            error_set(why, "ssh got no host key: the server closed the connection");
        buffer_free(&output);
    }
    askpass_close(ticket, outcome >= OUTCOME_UNTRUSTED ? VAULT_ACCEPTED : VAULT_UNTRIED);
    strlist_free(&environment);
    return outcome;
}

/* Completes the arguments, and frees them. */
static enum probe_outcome probe(const struct login *login, struct strlist *arguments, int stop_fd,
                                struct error *why)
{
    enum probe_outcome outcome = OUTCOME_FAILED;
    int log_fd = file_temporary(why);
    strlist_adopt(arguments, alloc_format("-E/proc/%ld/fd/%d", (long)getpid(), log_fd));
    if (log_fd >= 0 && destination_arguments(login, arguments, why)) {
        struct pollfd stop = {.fd = stop_fd, .events = POLLIN};
        do
            outcome = probe_once(login, arguments, log_fd, stop_fd, why);
        while (outcome == OUTCOME_DROPPED && poll(&stop, 1, RETRY_PAUSE_MS) == 0);
    }
    if (log_fd >= 0)
        close(log_fd);
    strlist_free(arguments);
    return outcome;
}

bool key_fetch(const struct login *login, int stop_fd, struct buffer *key, char **name,
               struct error *err)
{
    *name = NULL;
    int fd = file_temporary(err);
    if (fd < 0)
        return false;
    char *path = alloc_format("/proc/%ld/fd/%d", (long)getpid(), fd);
    struct strlist arguments = {0};
    strlist_split(&arguments,
                  PROBE "-oStrictHostKeyChecking=accept-new -oGlobalKnownHostsFile=/dev/null "
                        "-oHashKnownHosts=no -oVerifyHostKeyDNS=no",
                  " ");
    strlist_adopt(&arguments, alloc_format("-oUserKnownHostsFile=%s", path));
    ask_for_types(&arguments, login->host_key_types);
    enum probe_outcome outcome = probe(login, &arguments, stop_fd, err);
    bool ok = take_key(path, key, name) || outcome == OUTCOME_TRUSTED;
    free(path);
    close(fd);
    return ok;
}

bool key_verify(const struct login *login, int stop_fd, bool *is_trusted, struct error *err)
{
    struct strlist arguments = {0};
    strlist_split(&arguments, PROBE "-oStrictHostKeyChecking=yes", " ");
    enum probe_outcome outcome = probe(login, &arguments, stop_fd, err);
    *is_trusted = outcome == OUTCOME_TRUSTED;
    return outcome >= OUTCOME_UNTRUSTED;
}

#include "clusrun/transport/openssh/diagnosis.h"

#include "clusrun/transport/openssh/arguments.h"
#include "common/alloc.h"
#include "common/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define DEBUG_PREFIX "debug1: "
#define DROPPED "the server closed the connection"

enum {
    LINE_LIMIT = 1024,
    TRIED_LIMIT = 16
};

enum ssh_progress {
    PROGRESS_NONE,
    PROGRESS_GREETED,
    PROGRESS_LOGGING_IN,
    PROGRESS_LOGGED_IN
};

enum ssh_finding {
    FOUND_NOTHING,
    FOUND_UNREACHABLE,
    FOUND_DROPPED,
    FOUND_SILENT,
    FOUND_UNTRUSTED,
    FOUND_CHANGED,
    FOUND_REVOKED,
    FOUND_DENIED
};

/* A line of ssh's, and its meaning. The cause is `text`, then what follows `detail` in the line. */
struct log_rule {
    const char *pattern;
    enum ssh_finding finding;
    const char *text;
    const char *detail;
};

static const struct log_rule rules[] = {
    {"ssh: connect to host * port *: *", FOUND_UNREACHABLE, "cannot connect: ", ": "},
    {"ssh: Could not resolve hostname *: *", FOUND_UNREACHABLE, "cannot resolve the name: ", ": "},
    {"Connection timed out during banner exchange", FOUND_UNREACHABLE, "the server did not speak",
     NULL},
    {"*banner exchange: *invalid format", FOUND_UNREACHABLE, "not an SSH server", NULL},
    {"channel *: open failed: *", FOUND_UNREACHABLE, "the jump host cannot connect: ", ": "},
    {"Unable to negotiate with * no matching *", FOUND_UNREACHABLE, "no matching ", "no matching "},
    {"Connection to * timed out", FOUND_SILENT, "the node stopped answering", NULL},
    {"Timeout, server * not responding.", FOUND_SILENT, "the node stopped answering", NULL},
    {"*_exchange_identification: Connection closed *", FOUND_DROPPED, DROPPED, NULL},
    {"*_exchange_identification: read: *", FOUND_DROPPED, DROPPED, NULL},
    {"*banner exchange: *Broken pipe", FOUND_DROPPED, DROPPED, NULL},
    {"Connection closed by *", FOUND_DROPPED, DROPPED, NULL},
    {"Connection reset by *", FOUND_DROPPED, DROPPED, NULL},
    {"Connection to * closed by remote host.", FOUND_DROPPED, DROPPED, NULL},
    {"Read from remote host *", FOUND_DROPPED, DROPPED, NULL},
    {"*: Broken pipe", FOUND_DROPPED, DROPPED, NULL},
    {"Received disconnect from *: Too many authentication failures*", FOUND_DENIED,
     "too many keys were offered (see IdentitiesOnly)", NULL},
    {"Received disconnect from *: *", FOUND_UNREACHABLE, "the server disconnected: ", ": "},
    {"Offending * key in *:*", FOUND_CHANGED, "", " key in "},
    {"* host key for * was revoked *", FOUND_REVOKED, "", NULL},
    {"Host key * revoked by file *", FOUND_REVOKED, "", NULL},
    {"Certificate invalid: *", FOUND_UNTRUSTED, "the host certificate is invalid: ", ": "},
    {"Host key verification failed.", FOUND_UNTRUSTED,
     "the host key is not known; enrol it with clusrun keyscan", NULL},
    {"*Permission denied (*).", FOUND_DENIED, "the server takes ", "denied ("},
};

struct diagnosis {
    char *hostname;
    struct buffer line;
    enum ssh_progress progress;
    struct login_trace trace;
    bool awaits_verdict; /* on a key that the server knows, or on a password */
    bool is_old;
    enum ssh_finding finding;
    char *found;        /* the finding's text */
    char *unknown_line; /* the last line that no rule knows */
    char *host_key;
    struct strlist tried;
    struct buffer cause;
};

struct diagnosis *diagnosis_new(const char *hostname)
{
    struct diagnosis *diagnosis = alloc_zeroed(1, sizeof *diagnosis);
    diagnosis->hostname = alloc_text(hostname);
    return diagnosis;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    free(diagnosis->hostname);
    free(diagnosis->found);
    free(diagnosis->unknown_line);
    free(diagnosis->host_key);
    strlist_free(&diagnosis->tried);
    buffer_free(&diagnosis->line);
    buffer_free(&diagnosis->cause);
    free(diagnosis);
}

static const char *after_last(const char *text, const char *mark)
{
    const char *rest = text;
    for (const char *next = text; (next = strstr(next, mark)); next++)
        rest = next + strlen(mark);
    return rest;
}

/* What was said at an earlier stage, such as a banner or a warning, is no cause of a later end. */
static void reach(struct diagnosis *diagnosis, enum ssh_progress progress)
{
    if (progress > diagnosis->progress)
        diagnosis->progress = progress;
    diagnosis->awaits_verdict = false;
    diagnosis->finding = FOUND_NOTHING;
    alloc_replace(&diagnosis->unknown_line, NULL);
}

static void note_tried(struct diagnosis *diagnosis, char *what)
{
    if (diagnosis->tried.count < TRIED_LIMIT)
        strlist_add_once(&diagnosis->tried, what);
    free(what);
    diagnosis->trace.stage = STAGE_OFFERED;
}

/* "NAME TYPE SHA256:... [explicit] [agent]" gives NAME, which may have spaces. */
static char *key_name(const char *offer)
{
    const char *end = strstr(offer, " SHA256:");
    const char *type = end ? memrchr(offer, ' ', (size_t)(end - offer)) : NULL;
    return type && type != offer ? alloc_bytes(offer, (size_t)(type - offer)) : alloc_text(offer);
}

static void read_debug(struct diagnosis *diagnosis, const char *line)
{
    const char *host_key = text_after(line, "Server host key: ");
    const char *offer = text_after(line, "Offering public key: ");
    const char *method = text_after(line, "Next authentication method: ");
    if (host_key)
        alloc_replace(&diagnosis->host_key, alloc_text(host_key));
    else if (offer)
        note_tried(diagnosis, key_name(offer));
    else if (method && strcmp(method, "publickey") != 0)
        note_tried(diagnosis, alloc_text(method));
    else if (text_after(line, "Remote protocol version "))
        reach(diagnosis, PROGRESS_GREETED);
    else if (text_after(line, "Authentications that can continue: "))
        reach(diagnosis, PROGRESS_LOGGING_IN);
    else if (text_after(line, "Entering interactive session"))
        reach(diagnosis, PROGRESS_LOGGED_IN);

    if (text_after(line, "Remote protocol version "))
        diagnosis->trace =
            (struct login_trace){.stage = STAGE_GREETED,
                                 .server_penalises = penalties_are_given_by(line),
                                 .server_is_dropbear = strstr(line, "dropbear") != NULL};
    if (method && (strcmp(method, "password") == 0 || strcmp(method, "keyboard-interactive") == 0))
        diagnosis->trace.risks_password = true;
    if (diagnosis->progress == PROGRESS_LOGGED_IN)
        diagnosis->trace.risks_password = false;
    if (method || offer || text_after(line, "Server accepts key: ")) {
        diagnosis->awaits_verdict = method ? strcmp(method, "publickey") != 0 : !offer;
        alloc_replace(&diagnosis->unknown_line, NULL);
    }
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '-' || character == '_';
}

static char *without_name(const char *line, const char *name)
{
    struct buffer text = {0};
    size_t length = strlen(name);
    for (const char *next = line; *next;) {
        if (length && strncasecmp(next, name, length) == 0 && !is_name_character(next[length]) &&
            (next == line || !is_name_character(next[-1]))) {
            buffer_add_text(&text, "HOST");
            next += length;
        } else {
            buffer_add_byte(&text, *next++);
        }
    }
    return buffer_take(&text);
}

static void apply(struct diagnosis *diagnosis, const struct log_rule *rule, const char *line)
{
    /*
     * ssh logs the cause first and its effects after, so the first finding stays. A final one
     * replaces it, since the earlier line may have been part of a banner.
     */
    bool is_final = rule->finding == FOUND_DENIED || rule->finding == FOUND_REVOKED ||
                    rule->finding == FOUND_CHANGED;
    if (diagnosis->finding != FOUND_NOTHING && !is_final)
        return;
    const char *detail = "";
    if (rule->detail && strcmp(rule->detail, ": ") == 0)
        detail = after_last(line, rule->detail);
    else if (rule->detail)
        detail = strstr(line, rule->detail) + strlen(rule->detail);
    int length = (int)(rule->finding == FOUND_DENIED ? strcspn(detail, ")") : strlen(detail));
    diagnosis->finding = rule->finding;
    alloc_replace(&diagnosis->found, alloc_format("%s%.*s", rule->text, length, detail));
}

static void read_line(struct diagnosis *diagnosis, const char *line)
{
    /* Not always at the start: a banner may lack its last newline. */
    const char *debug = strstr(line, DEBUG_PREFIX);
    if (debug) {
        read_debug(diagnosis, debug + strlen(DEBUG_PREFIX));
        return;
    }
    if (text_after(line, "Authenticated ") || text_after(line, "Connection reset by "))
        diagnosis->awaits_verdict = false;
    if (diagnosis->progress == PROGRESS_NONE && strstr(line, OLD_SSH_OPTION))
        diagnosis->is_old = true;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (fnmatch(rules[i].pattern, line, 0) == 0) {
            apply(diagnosis, &rules[i], line);
            return;
        }
    }
    bool is_error_count = strstr(line, "bad configuration options") != NULL;
    if (*line && !is_error_count && diagnosis->finding == FOUND_NOTHING)
        alloc_replace(&diagnosis->unknown_line, without_name(line, diagnosis->hostname));
}

void diagnosis_read(struct diagnosis *diagnosis, const char *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n') {
            read_line(diagnosis, buffer_text(&diagnosis->line));
            buffer_truncate(&diagnosis->line, 0);
        } else if (data[i] != '\r' && diagnosis->line.size < LINE_LIMIT) {
            buffer_add_byte(&diagnosis->line, data[i]);
        }
    }
}

struct login_trace diagnosis_trace(const struct diagnosis *diagnosis)
{
    return diagnosis->trace;
}

bool diagnosis_logged_in(const struct diagnosis *diagnosis)
{
    return diagnosis->progress == PROGRESS_LOGGED_IN;
}

bool diagnosis_ssh_is_old(const struct diagnosis *diagnosis)
{
    return diagnosis->is_old;
}

/*
 * sshd closes the connection in answer to a good key or password when PAM bars the account, as
 * pam_slurm_adopt and pam_nologin do. Without a message from PAM, it looks like a broken
 * connection.
 */
static bool closed_instead_of_verdict(const struct diagnosis *diagnosis)
{
    return diagnosis->awaits_verdict && diagnosis->finding == FOUND_DROPPED;
}

bool diagnosis_is_final(const struct diagnosis *diagnosis)
{
    return diagnosis->finding != FOUND_NOTHING && diagnosis->finding != FOUND_DROPPED;
}

static void explain_denial(struct diagnosis *diagnosis, const char *refusal)
{
    struct buffer *cause = &diagnosis->cause;
    char *tried = strlist_join(&diagnosis->tried, ", ");
    if (*tried)
        buffer_format(cause, "login refused; tried %s", tried);
    else if (diagnosis->progress == PROGRESS_NONE)
        buffer_add_text(cause, "login refused");
    else
        buffer_add_text(cause, "login refused; there was no key to try");
    if (diagnosis->finding == FOUND_DENIED || closed_instead_of_verdict(diagnosis))
        buffer_format(cause, "; %s", diagnosis->found);
    if (closed_instead_of_verdict(diagnosis) && diagnosis->unknown_line)
        buffer_format(cause, " (%s)", diagnosis->unknown_line);
    if (refusal)
        buffer_format(cause, "; %s", refusal);
    free(tried);
}

static void explain_distrust(struct diagnosis *diagnosis)
{
    struct buffer *cause = &diagnosis->cause;
    const char *key = diagnosis->host_key ? diagnosis->host_key : "another key";
    if (diagnosis->finding == FOUND_CHANGED)
        buffer_format(cause, "the host key has changed to %s; the known one is at %s", key,
                      diagnosis->found);
    else if (diagnosis->finding == FOUND_REVOKED)
        buffer_format(cause, "the host key is revoked: %s", key);
    else
        buffer_add_text(cause, diagnosis->found);
}

static enum remedy explain_unreachable(struct diagnosis *diagnosis)
{
    struct buffer *cause = &diagnosis->cause;
    enum ssh_finding finding = diagnosis->finding;
    if (finding == FOUND_NOTHING) {
        buffer_format(cause, "ssh: %s",
                      diagnosis->unknown_line ? diagnosis->unknown_line : "ended in silence");
        return REMEDY_NONE;
    }
    buffer_add_text(cause, diagnosis->found);
    if (finding != FOUND_DROPPED)
        return REMEDY_NONE;
    buffer_add_text(cause,
                    diagnosis->progress < PROGRESS_LOGGING_IN ? " before login" : " during login");
    if (diagnosis->unknown_line && diagnosis->progress == PROGRESS_NONE)
        buffer_format(cause, " (%s)", diagnosis->unknown_line); /* a ProxyCommand's */
    return REMEDY_RETRY;
}

struct link_failure diagnosis_failure(struct diagnosis *diagnosis, const char *refusal, bool stuck)
{
    struct link_failure failure = {.state = STATE_UNREACHABLE};
    enum ssh_finding finding = diagnosis->finding;
    buffer_truncate(&diagnosis->cause, 0);
    bool is_denied = stuck || finding == FOUND_DENIED || closed_instead_of_verdict(diagnosis);
    bool is_untrusted =
        finding == FOUND_UNTRUSTED || finding == FOUND_CHANGED || finding == FOUND_REVOKED;
    /* A verdict before the node has spoken comes from the ssh that logs in to a jump host. */
    if ((is_denied || is_untrusted) && diagnosis->progress == PROGRESS_NONE)
        buffer_add_text(&diagnosis->cause, "jump host: ");
    if (is_denied) {
        failure.state = STATE_DENIED;
        if (closed_instead_of_verdict(diagnosis) && !diagnosis->unknown_line && !refusal)
            failure.remedy = REMEDY_RETRY;
        explain_denial(diagnosis, refusal);
    } else if (is_untrusted) {
        failure.state = STATE_UNTRUSTED;
        explain_distrust(diagnosis);
    } else {
        failure.remedy = explain_unreachable(diagnosis);
    }
    failure.cause = buffer_text(&diagnosis->cause);
    return failure;
}

const char *diagnosis_loss(const struct diagnosis *diagnosis)
{
    enum ssh_finding finding = diagnosis->finding;
    bool is_known =
        finding == FOUND_DROPPED || finding == FOUND_SILENT || finding == FOUND_UNREACHABLE;
    return is_known ? diagnosis->found : "ssh ended";
}

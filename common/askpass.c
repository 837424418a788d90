/* The half of askpass that answers. */
#include "common/askpass.h"

#include "common/alloc.h"
#include "common/askpass_protocol.h"
#include "common/askpass_question.h"
#include "common/buffer.h"
#include "common/trust.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    TOKEN_BYTES = 16,
    OWN_DESCRIPTORS = 2 /* watched before the callers: the wake-up and the listener */
};

struct loan {
    char *name;
    char *account;
    long asker;
    bool settled; /* the vault has its verdict */
};

struct askpass_ticket {
    struct askpass *askpass;
    char *token;
    struct loan *loans; /* in the order lent */
    size_t loan_count;
    char *refusal;
    bool stuck;
    bool forbids_passphrases;
    LIST_ENTRY(askpass_ticket) entry;
};

/* A helper that is connected. */
struct caller {
    int fd;
    char *token; /* NULL until its packet has come */
    long asker;
    const char *prompt; /* in the same allocation */
    bool stuck;
};

struct askpass {
    const struct surroundings *surroundings;
    struct vault *vault;
    pthread_mutex_t lock;
    LIST_HEAD(, askpass_ticket) tickets;
    bool stopping;
    char *socket_name; /* NULL until the thread runs */
    pthread_t thread;
    int listener;
    int wake_fd;

    /* The thread's own. */
    struct caller *callers;
    size_t caller_count;
    size_t caller_capacity;
};

struct askpass *askpass_new(struct vault *vault, const struct surroundings *surroundings)
{
    struct askpass *askpass = alloc_zeroed(1, sizeof *askpass);
    askpass->vault = vault;
    askpass->surroundings = surroundings;
    MUST(pthread_mutex_init(&askpass->lock, NULL));
    return askpass;
}

const struct surroundings *askpass_surroundings(const struct askpass *askpass)
{
    return askpass->surroundings;
}

static struct askpass_ticket *find_ticket(const struct askpass *askpass, const char *token)
{
    struct askpass_ticket *ticket = LIST_FIRST(&askpass->tickets);
    while (ticket && strcmp(ticket->token, token) != 0)
        ticket = LIST_NEXT(ticket, entry);
    return ticket;
}

static void send_reply(const struct caller *caller, enum askpass_reply reply, const char *secret)
{
    char kind = (char)reply;
    struct iovec parts[] = {{&kind, 1}, {(void *)secret, strlen(secret)}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    (void)sendmsg(caller->fd, &packet, MSG_NOSIGNAL);
}

static void settle(const struct askpass_ticket *ticket, struct loan *loan,
                   enum vault_verdict verdict)
{
    if (!loan->settled)
        vault_return(ticket->askpass->vault, loan->name, verdict);
    loan->settled = true;
}

/* Before OpenSSH 8.5 not every prompt names its account, but each hop has an ssh of its own. */
static bool is_same_account(const struct loan *loan, const struct question *question, long asker)
{
    if (!*loan->account || !question->account_size)
        return !question->from_server || loan->asker == asker;
    return strlen(loan->account) == question->account_size &&
           memcmp(loan->account, question->account, question->account_size) == 0;
}

/*
 * Asking again means that the secret was wrong. But when ssh goes through a jump host by itself,
 * a question for the next account means that the one before has let it in.
 */
static enum vault_answer borrow_once(struct askpass_ticket *ticket, const struct question *question,
                                     long asker, const char **secret, struct error *err)
{
    for (size_t i = 0; i < ticket->loan_count; i++) {
        struct loan *loan = &ticket->loans[i];
        if (strcmp(loan->name, question->secret) != 0)
            continue;
        bool is_repeat = is_same_account(loan, question, asker);
        settle(ticket, loan, is_repeat ? VAULT_REJECTED : VAULT_ACCEPTED);
        if (is_repeat) {
            error_set(err, "the %s was rejected", loan->name);
            return VAULT_REFUSED;
        }
    }
    enum vault_answer answer = vault_borrow(ticket->askpass->vault, question->secret, secret, err);
    if (answer == VAULT_LENT) {
        ticket->loans = alloc_resize(ticket->loans, ticket->loan_count + 1, sizeof *ticket->loans);
        ticket->loans[ticket->loan_count++] =
            (struct loan){.name = alloc_text(question->secret),
                          .asker = asker,
                          .account = alloc_bytes(question->account, question->account_size)};
    }
    return answer;
}

/* Returns whether the caller stays connected. */
static bool answer_caller(struct askpass_ticket *ticket, struct caller *caller)
{
    struct question question = question_of(caller->prompt);
    const char *secret = "";
    struct error err;
    enum vault_answer answer = VAULT_REFUSED;
    if (question.secret && !question.from_server && ticket->forbids_passphrases)
        error_set(&err, "BatchMode forbids asking for the %s", question.secret);
    else if (question.secret)
        answer = borrow_once(ticket, &question, caller->asker, &secret, &err);
    else
        error_set(&err, "cannot answer \"%.80s\"", question.text);

    if (answer == VAULT_LENT)
        send_reply(caller, ASKPASS_SECRET, secret);
    if (answer == VAULT_REFUSED) {
        alloc_replace(&ticket->refusal, alloc_text(err.text));
        ticket->stuck = caller->stuck = question.from_server;
        send_reply(caller, caller->stuck ? ASKPASS_STUCK : ASKPASS_NOTHING, "");
    }
    free(question.secret);
    return answer == VAULT_WAIT || caller->stuck;
}

/* A helper sends one packet, so anything after it means that it has gone. */
static bool read_question(struct caller *caller)
{
    char packet[ASKPASS_PACKET_LIMIT];
    ssize_t size = recv(caller->fd, packet, sizeof packet, 0);
    if (size <= 0 || caller->token)
        return false;
    caller->token = alloc_bytes(packet, (size_t)size);
    char *space = strchr(caller->token, ' ');
    if (!space)
        return false;
    *space = '\0';
    caller->asker = strtol(space + 1, &space, 10);
    caller->prompt = space + (*space == ' ');
    return true;
}

/* Returns whether the caller stays connected. */
static bool serve_caller(const struct askpass *askpass, struct caller *caller, bool readable)
{
    if (readable && !read_question(caller))
        return false;
    if (!caller->token)
        return true;
    struct askpass_ticket *ticket = find_ticket(askpass, caller->token);
    return ticket && (caller->stuck || answer_caller(ticket, caller));
}

static void serve_callers(struct askpass *askpass, const struct pollfd *watched)
{
    size_t kept = 0;
    for (size_t i = 0; i < askpass->caller_count; i++) {
        struct caller caller = askpass->callers[i];
        if (!askpass->stopping && serve_caller(askpass, &caller, watched[i].revents != 0)) {
            askpass->callers[kept++] = caller;
        } else {
            close(caller.fd);
            free(caller.token);
        }
    }
    askpass->caller_count = kept;
}

/* Returns false when descriptors are short, and the caller is left waiting. */
static bool accept_caller(struct askpass *askpass)
{
    int fd = accept4(askpass->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return false;
    if (trust_peer_is_us(fd)) {
        APPEND(askpass->callers, askpass->caller_count, askpass->caller_capacity,
               (struct caller){.fd = fd});
    } else {
        close(fd);
    }
    return true;
}

static void *serve(void *argument)
{
    struct askpass *askpass = argument;
    for (bool listening = true, stopping = false; !stopping;) {
        size_t count = askpass->caller_count;
        struct pollfd *watched = alloc_zeroed(OWN_DESCRIPTORS + count, sizeof *watched);
        watched[0] = (struct pollfd){.fd = askpass->wake_fd, .events = POLLIN};
        watched[1] = (struct pollfd){.fd = listening ? askpass->listener : -1, .events = POLLIN};
        for (size_t i = 0; i < count; i++)
            watched[OWN_DESCRIPTORS + i] =
                (struct pollfd){.fd = askpass->callers[i].fd, .events = POLLIN};
        (void)poll(watched, OWN_DESCRIPTORS + count, count || !listening ? VAULT_POLL_MS : -1);

        MUST(pthread_mutex_lock(&askpass->lock));
        stopping = askpass->stopping;
        serve_callers(askpass, watched + OWN_DESCRIPTORS);
        MUST(pthread_mutex_unlock(&askpass->lock));
        listening = stopping || !watched[1].revents || accept_caller(askpass);
        free(watched);
    }
    return NULL;
}

static char *random_token(void)
{
    unsigned char bytes[TOKEN_BYTES];
    MUST(getentropy(bytes, sizeof bytes));
    struct buffer token = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        buffer_format(&token, "%02x", bytes[i]);
    return buffer_take(&token);
}

static bool start_serving(struct askpass *askpass, struct error *err)
{
    char *name = random_token();
    struct sockaddr_un address;
    socklen_t length = askpass_address(name, &address);
    askpass->wake_fd = eventfd(0, EFD_CLOEXEC);
    askpass->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening = askpass->wake_fd >= 0 && askpass->listener >= 0 &&
                     bind(askpass->listener, (struct sockaddr *)&address, length) == 0 &&
                     listen(askpass->listener, SOMAXCONN) == 0;
    int refusal = listening ? pthread_create(&askpass->thread, NULL, serve, askpass) : errno;
    if (listening && !refusal) {
        askpass->socket_name = name;
        return true;
    }
    if (askpass->wake_fd >= 0)
        close(askpass->wake_fd);
    if (askpass->listener >= 0)
        close(askpass->listener);
    free(name);
    return error_system(err, refusal, "cannot listen for ssh's password prompts%s",
                        listening ? " without a thread (see ulimit -u and -v)" : "");
}

void askpass_free(struct askpass *askpass)
{
    if (!askpass)
        return;
    if (askpass->socket_name) {
        MUST(pthread_mutex_lock(&askpass->lock));
        askpass->stopping = true;
        MUST(pthread_mutex_unlock(&askpass->lock));
        MUST(eventfd_write(askpass->wake_fd, 1));
        MUST(pthread_join(askpass->thread, NULL));
        close(askpass->wake_fd);
        close(askpass->listener);
    }
    MUST(pthread_mutex_destroy(&askpass->lock));
    free(askpass->socket_name);
    free(askpass->callers);
    free(askpass);
}

static void describe(const struct askpass_ticket *ticket, struct strlist *environment)
{
    /* This path holds even if the program is upgraded or removed during the run. */
    strlist_adopt(environment, alloc_format("SSH_ASKPASS=/proc/%ld/exe", (long)getpid()));
    strlist_add(environment, "SSH_ASKPASS_REQUIRE=force");
    /* Before OpenSSH 8.4, it takes a display and no terminal for SSH_ASKPASS to be used. */
    if (!surroundings_variable(ticket->askpass->surroundings, "DISPLAY"))
        strlist_add(environment, "DISPLAY=none");
    strlist_adopt(environment,
                  alloc_format(ASKPASS_SOCKET_VARIABLE "=%s", ticket->askpass->socket_name));
    strlist_adopt(environment, alloc_format(ASKPASS_TOKEN_VARIABLE "=%s", ticket->token));
}

struct askpass_ticket *askpass_open(struct askpass *askpass, struct strlist *environment,
                                    struct error *err)
{
    struct askpass_ticket *ticket = NULL;
    MUST(pthread_mutex_lock(&askpass->lock));
    if (askpass->socket_name || start_serving(askpass, err)) {
        ticket = alloc_zeroed(1, sizeof *ticket);
        ticket->askpass = askpass;
        ticket->token = random_token();
        LIST_INSERT_HEAD(&askpass->tickets, ticket, entry);
        describe(ticket, environment);
    }
    MUST(pthread_mutex_unlock(&askpass->lock));
    return ticket;
}

void askpass_forbid_passphrases(struct askpass_ticket *ticket)
{
    MUST(pthread_mutex_lock(&ticket->askpass->lock));
    ticket->forbids_passphrases = true;
    MUST(pthread_mutex_unlock(&ticket->askpass->lock));
}

bool askpass_refused(struct askpass_ticket *ticket, bool *stuck, struct error *why)
{
    MUST(pthread_mutex_lock(&ticket->askpass->lock));
    bool refused = ticket->refusal != NULL;
    if (refused)
        error_set(why, "%s", ticket->refusal);
    *stuck = ticket->stuck;
    MUST(pthread_mutex_unlock(&ticket->askpass->lock));
    return refused;
}

void askpass_close(struct askpass_ticket *ticket, enum vault_verdict verdict)
{
    if (!ticket)
        return;
    struct askpass *askpass = ticket->askpass;
    MUST(pthread_mutex_lock(&askpass->lock));
    LIST_REMOVE(ticket, entry);
    MUST(pthread_mutex_unlock(&askpass->lock));

    for (size_t i = 0; i < ticket->loan_count; i++) {
        struct loan *loan = &ticket->loans[i];
        bool is_spared = verdict == VAULT_REJECTED && i + 1 < ticket->loan_count;
        settle(ticket, loan, is_spared ? VAULT_UNTRIED : verdict);
        free(loan->name);
        free(loan->account);
    }
    free(ticket->loans);
    free(ticket->refusal);
    free(ticket->token);
    free(ticket);
}

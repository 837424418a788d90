#include "clusrun/transport/native/auth.h"

#include "clusrun/transport/native/algorithms.h"
#include "clusrun/transport/native/keys.h"
#include "clusrun/transport/native/library.h"
#include "clusrun/transport/ssh/server_version.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_SUCCESS = 84 /* bytes that the message which ends a login can take on the wire */
};

enum auth_method {
    METHOD_NONE,
    METHOD_LIST,
    METHOD_KEY,
    METHOD_INTERACTIVE,
    METHOD_PASSWORD
};

struct auth {
    const struct login *login;
    struct session *session;
    struct timer *timer;
    void (*wake)(void *owner);
    void *owner;

    enum auth_method method; /* the one under way */
    char *offered;           /* the server's methods, once it has told them */
    size_t next_key;
    struct key_offer *offer;
    struct key_offer *early; /* of the first key, from when it is sent until its turn */
    bool wasted_try;         /* that went to a server that took no keys */
    bool tried_interactive;
    bool passwords_done;
    const char *password; /* while it is borrowed */
    bool password_sent;

    struct strlist tried;
    struct strlist problems;
    bool ssh_may_do_better;
    struct buffer cause;
};

static bool offers(const struct auth *auth, const char *method)
{
    return algorithms_have(auth->offered, wire_of(method, strlen(method)));
}

static void return_password(struct auth *auth, enum vault_verdict verdict)
{
    if (auth->password)
        vault_return(auth->login->vault, VAULT_LOGIN,
                     auth->password_sent ? verdict : VAULT_UNTRIED);
    auth->password = NULL;
    auth->password_sent = false;
}

static bool take_early_offer(struct auth *auth)
{
    auth->offer = auth->early;
    auth->early = NULL;
    return auth->offer != NULL;
}

static bool begin_key(struct auth *auth)
{
    const struct identities *identities = auth->login->identities;
    while (auth->next_key < identities_count(identities)) {
        struct identity *identity = identities_at(identities, auth->next_key++);
        enum key_use use = key_use(identity, auth->login->host, auth->session);
        if (use == KEY_USE_ONLY_SSH) {
            auth->ssh_may_do_better = true;
            strlist_adopt(&auth->problems,
                          alloc_format("this libssh2 cannot offer %s", identity_label(identity)));
        }
        if (use != KEY_USE_OFFER)
            continue;
        auth->login->trace->stage = STAGE_OFFERED;
        strlist_add_once(&auth->tried, identity_label(identity));
        if (!take_early_offer(auth))
            auth->offer =
                key_offer_new(auth->login, auth->session, identity, auth->wake, auth->owner);
        return true;
    }
    auth->ssh_may_do_better |= identities_need_ssh(identities);
    return false;
}

/* Whether the method of this name has anything left to try; else METHOD_NONE. */
static enum auth_method consider(struct auth *auth, const char *name)
{
    bool is_interactive = strcmp(name, "keyboard-interactive") == 0;
    if (!offers(auth, name))
        return METHOD_NONE;
    if (strcmp(name, "publickey") == 0)
        return begin_key(auth) ? METHOD_KEY : METHOD_NONE;
    if (!is_interactive && strcmp(name, "password") != 0)
        return METHOD_NONE;
    /* Nobody is asked for a password while ssh might get in without one. */
    if (auth->passwords_done || (auth->ssh_may_do_better && auth->login->may_fall_back))
        return METHOD_NONE;
    if (!is_interactive)
        return METHOD_PASSWORD;
    return auth->tried_interactive ? METHOD_NONE : METHOD_INTERACTIVE;
}

/*
 * We send the same requests as ssh would, so that they use up no more of MaxAuthTries. Only an
 * early offer may be one too many, and then its refusal has to be read first.
 */
static enum auth_method choose(struct auth *auth)
{
    if (auth->offered && !offers(auth, "publickey") && take_early_offer(auth)) {
        auth->wasted_try = true;
        return METHOD_KEY;
    }
    const struct strlist *names = &auth->login->host->login_methods;
    enum auth_method method = auth->offered ? METHOD_NONE : METHOD_LIST;
    for (size_t i = 0; method == METHOD_NONE && i < names->count; i++)
        method = consider(auth, names->items[i]);
    return method;
}

/* Returns whether the server has refused the last request. */
static bool take_refusal(struct auth *auth)
{
    bool is_partial = false;
    char *methods = session_take_refusal(auth->session, &is_partial);
    if (!methods)
        return false;
    alloc_replace(&auth->offered, methods);
    if (is_partial && !offers(auth, "publickey"))
        auth->next_key = 0;
    return_password(auth, is_partial ? VAULT_ACCEPTED : VAULT_REJECTED);
    return true;
}

static int advance_list(struct auth *auth)
{
    LIBSSH2_SESSION *raw = session_raw(auth->session);
    const char *user = auth->login->host->user;
    const char *methods = libssh2_userauth_list(raw, user, (unsigned)strlen(user));
    if (!methods)
        return libssh2_userauth_authenticated(raw) ? 0 : libssh2_session_last_errno(raw);
    auth->offered = alloc_text(methods);
    return LIBSSH2_ERROR_AUTHENTICATION_FAILED;
}

static int advance_key(struct auth *auth)
{
    int status = key_offer_advance(auth->offer);
    if (status == LIBSSH2_ERROR_EAGAIN)
        return status;
    bool was_not_signed = key_offer_problem(auth->offer) != NULL;
    strlist_add_once(&auth->problems, key_offer_problem(auth->offer));
    key_offer_free(auth->offer);
    auth->offer = NULL;
    return was_not_signed ? LIBSSH2_ERROR_AUTHENTICATION_FAILED : status;
}

/* The password is given only to a single prompt for it, never for a code or a new password. */
static LIBSSH2_USERAUTH_KBDINT_RESPONSE_FUNC(on_prompts)
{
    (void)name, (void)name_len, (void)instruction, (void)instruction_len;
    struct auth *auth = session_login(abstract);
    if (num_prompts < 1)
        return;
    char *prompt = alloc_bytes(prompts[0].text, prompts[0].length);
    if (num_prompts == 1 && !auth->password_sent && askpass_wants_password(prompt)) {
        responses[0].text = alloc_text(auth->password);
        responses[0].length = (unsigned)strlen(auth->password);
        auth->password_sent = true;
    } else {
        strlist_adopt(&auth->problems, alloc_format("the node asked '%.80s'", prompt));
    }
    free(prompt);
}

static void on_vault_poll(void *self)
{
    struct auth *auth = self;
    auth->wake(auth->owner);
}

static int borrow_password(struct auth *auth)
{
    struct error err;
    const char *password = NULL;
    switch (vault_borrow(auth->login->vault, VAULT_LOGIN, &password, &err)) {
    case VAULT_LENT:
        auth->password = password;
        session_wipe_freed(auth->session, true);
        return 0;
    case VAULT_WAIT:
        timer_set(auth->timer, VAULT_POLL_MS, on_vault_poll);
        return LIBSSH2_ERROR_EAGAIN;
    case VAULT_REFUSED:
        break;
    }
    strlist_add_once(&auth->problems, err.text);
    auth->passwords_done = true;
    return LIBSSH2_ERROR_AUTHENTICATION_FAILED;
}

static int advance_password(struct auth *auth)
{
    int status = auth->password ? 0 : borrow_password(auth);
    if (status != 0 || !auth->password)
        return status;
    LIBSSH2_SESSION *raw = session_raw(auth->session);
    const char *user = auth->login->host->user;
    if (auth->method == METHOD_INTERACTIVE) {
        auth->tried_interactive = true;
        status =
            libssh2_userauth_keyboard_interactive_ex(raw, user, (unsigned)strlen(user), on_prompts);
    } else {
        auth->password_sent = true;
        status = libssh2_userauth_password_ex(raw, user, (unsigned)strlen(user), auth->password,
                                              (unsigned)strlen(auth->password), NULL);
    }
    auth->login->trace->stage = STAGE_OFFERED;
    if (auth->password_sent) {
        strlist_add_once(&auth->tried, "the password");
        auth->passwords_done = true;
        auth->login->trace->risks_password = true;
    }
    if (status != LIBSSH2_ERROR_PASSWORD_EXPIRED)
        return status;
    strlist_add_once(&auth->problems, "the password has expired");
    return_password(auth, VAULT_REJECTED);
    return LIBSSH2_ERROR_AUTHENTICATION_FAILED;
}

/* Each gives 0 when logged in, and AUTHENTICATION_FAILED to go on to the next. */
static int (*const handlers[])(struct auth *auth) = {
    [METHOD_LIST] = advance_list,
    [METHOD_KEY] = advance_key,
    [METHOD_INTERACTIVE] = advance_password,
    [METHOD_PASSWORD] = advance_password,
};

static enum auth_progress refuse(struct auth *auth, struct link_failure *failure)
{
    return_password(auth, VAULT_REJECTED);
    strlist_add_once(&auth->problems, identities_problems(auth->login->identities));
    strlist_add_once(&auth->problems, session_end(auth->session));
    char *tried = strlist_join(&auth->tried, ", ");
    buffer_format(&auth->cause, "login as %s refused; tried %s", auth->login->host->user,
                  *tried ? tried : "nothing, as no key was found");
    free(tried);
    if (auth->offered)
        buffer_format(&auth->cause, "; the node takes %.200s", auth->offered);
    for (size_t i = 0; i < auth->problems.count; i++)
        buffer_format(&auth->cause, "; %s", auth->problems.items[i]);
    auth->ssh_may_do_better |= auth->wasted_try && session_was_disconnected(auth->session);
    bool sent_password = strlist_has(&auth->tried, "the password");
    *failure = (struct link_failure){
        STATE_DENIED, auth->ssh_may_do_better && !sent_password ? REMEDY_OPENSSH : REMEDY_NONE,
        auth->cause.data};
    return PROGRESS_FAILED;
}

/*
 * When PAM bars an account, sshd closes the connection in answer to a good key or password. If a
 * message from PAM came first, that is certain. If nothing came, it looks just like a broken
 * connection.
 */
static enum auth_progress explain_end(struct auth *auth, struct link_failure *failure)
{
    struct session *session = auth->session;
    if (session_was_disconnected(session))
        return refuse(auth, failure);
    bool awaits_verdict = auth->password_sent || (auth->offer && key_offer_was_signed(auth->offer));
    size_t heard = session_heard_since_sending(session);
    if (awaits_verdict && !session_has_failed(session) &&
        !buffered_socket_was_reset(session_socket(session)) &&
        (!heard || heard > LONGEST_SUCCESS)) {
        refuse(auth, failure);
        failure->remedy = heard ? REMEDY_NONE : REMEDY_RETRY;
        return PROGRESS_FAILED;
    }
    /* libssh2 fails on what ssh takes, such as a banner of more than 40,000 bytes. */
    enum remedy remedy = session_has_failed(session) ? REMEDY_OPENSSH : REMEDY_RETRY;
    buffer_format(&auth->cause, "%s during the login", session_end(session));
    *failure = (struct link_failure){STATE_UNREACHABLE, remedy, auth->cause.data};
    return PROGRESS_FAILED;
}

enum auth_progress auth_advance(struct auth *auth, struct link_failure *failure)
{
    for (;;) {
        if (auth->method == METHOD_NONE)
            auth->method = choose(auth);
        if (auth->method == METHOD_NONE)
            return refuse(auth, failure);
        int status = handlers[auth->method](auth);
        if (libssh2_userauth_authenticated(session_raw(auth->session))) {
            return_password(auth, VAULT_ACCEPTED);
            return PROGRESS_DONE;
        }
        if (status != LIBSSH2_ERROR_EAGAIN && !take_refusal(auth) &&
            status != LIBSSH2_ERROR_AUTHENTICATION_FAILED)
            session_fail(auth->session, status);
        if (status == LIBSSH2_ERROR_EAGAIN || session_has_failed(auth->session) ||
            session_was_disconnected(auth->session))
            return session_end(auth->session) ? explain_end(auth, failure) : PROGRESS_WAITING;
        auth->method = METHOD_NONE;
    }
}

static bool tries_keys_first(const struct ssh_host *host)
{
    for (size_t i = 0; i < host->login_methods.count; i++) {
        const char *name = host->login_methods.items[i];
        if (strcmp(name, "publickey") == 0)
            return true;
        if (strcmp(name, "password") == 0 || strcmp(name, "keyboard-interactive") == 0)
            break;
    }
    return false;
}

/*
 * Other servers than OpenSSH may hang up at an offer that follows a login without any. If the offer
 * wastes the last of MaxAuthTries, ssh takes over, but not once a password has been sent. So a run
 * that was given a password takes no such risk. A libssh2 that chooses among signatures must
 * have heard the server's.
 */
bool auth_can_start_early(const struct login *login, const struct session *session)
{
    return login->may_fall_back && !vault_has_password(login->vault) &&
           server_is_openssh_from(session_server_version(session), 7, 2) &&
           (session_signatures(session) || !native_has_rsa_sha2()) &&
           tries_keys_first(login->host) && identities_count(login->identities) &&
           key_use(identities_at(login->identities, 0), login->host, session) == KEY_USE_OFFER;
}

/* Both calls only send, as no answer can have come. auth_advance reads the answers in order. */
void auth_start_early(struct auth *auth)
{
    const struct login *login = auth->login;
    (void)advance_list(auth);
    auth->early = key_offer_new(login, auth->session, identities_at(login->identities, 0),
                                auth->wake, auth->owner);
    (void)key_offer_advance(auth->early);
}

struct auth *auth_new(const struct login *login, struct session *session, enum trust trust,
                      void (*wake)(void *owner), void *owner)
{
    struct auth *auth = alloc_zeroed(1, sizeof *auth);
    *auth = (struct auth){.login = login,
                          .session = session,
                          .timer = timer_new(login->loop, auth),
                          .wake = wake,
                          .owner = owner,
                          .passwords_done = trust != TRUST_FULL};
    session_set_login(session, auth);
    return auth;
}

void auth_free(struct auth *auth)
{
    if (!auth)
        return;
    /* A password that was sent and not answered may have counted against the account. */
    return_password(auth, VAULT_REJECTED);
    key_offer_free(auth->offer);
    key_offer_free(auth->early);
    timer_free(auth->timer);
    strlist_free(&auth->tried);
    strlist_free(&auth->problems);
    buffer_free(&auth->cause);
    free(auth->offered);
    free(auth);
}

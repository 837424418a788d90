#include "clusrun/transport/native/session.h"

#include "common/alloc.h"
#include "common/wire.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum {
    MESSAGE_EXT_INFO = 7,
    MESSAGE_NEWKEYS = 21,
    MESSAGE_USERAUTH_FAILURE = 51,
    MESSAGE_CHANNEL_REQUEST = 98,
    MOST_STATUSES = 64
};

struct session {
    LIBSSH2_SESSION *raw;
    struct buffered_socket *socket;
    int fd;
    bool sent_new_keys;
    bool has_keys;
    bool shook_hands;
    bool closing;
    bool wipes;
    char *failure;
    char *disconnect_message; /* the text of the server's disconnect message */
    char *signatures;
    char *refusal;
    bool refusal_is_partial;
    size_t heard_since_sending;
    uint32_t statuses[MOST_STATUSES];
    size_t status_count;
    void *host_key; /* libssh2's allocation; NULL once libssh2 has freed it */
    void *login;
};

static LIBSSH2_RECV_FUNC(on_receive)
{
    (void)socket, (void)flags;
    struct session *session = *abstract;
    if (session->closing)
        return -ECONNRESET;
    struct buffer *inbox = buffered_socket_inbox(session->socket);
    size_t size = inbox->size < length ? inbox->size : length;
    if (!size)
        return -EAGAIN;
    memcpy(buffer, inbox->data, size);
    buffer_consume(inbox, size);
    session->heard_since_sending += size;
    if (!inbox->size)
        buffer_free(inbox);
    return (ssize_t)size;
}

/* libssh2 leaks its copy of the host key at each later key exchange. */
static void free_lost_host_key(struct session *session)
{
    void *key = (void *)libssh2_session_hostkey(session->raw, NULL, NULL);
    if (key && key != session->host_key) {
        free(session->host_key);
        session->host_key = key;
    }
}

/*
 * libssh2 sends NEWKEYS, its last packet in the clear, once it has verified the server's signature.
 * The first encrypted one asks for a login. A packet's type follows its two lengths (RFC 4253, 6).
 */
static void look_for_keys(struct session *session, const unsigned char *packet, size_t size)
{
    struct wire bytes = wire_of(packet, size);
    uint32_t length = wire_u32(&bytes);
    bool is_clear = length == bytes.size; /* else a MAC follows */
    session->has_keys = session->sent_new_keys && !is_clear;
    session->sent_new_keys |= size > 5 && packet[5] == MESSAGE_NEWKEYS;
}

static LIBSSH2_SEND_FUNC(on_send)
{
    (void)socket, (void)flags;
    struct session *session = *abstract;
    if (!session->closing) {
        free_lost_host_key(session);
        look_for_keys(session, buffer, length);
        buffered_socket_queue(session->socket, buffer, length);
        session->heard_since_sending = 0;
    }
    return (ssize_t)length;
}

static LIBSSH2_DISCONNECT_FUNC(on_disconnect)
{
    (void)session, (void)reason, (void)language, (void)language_len;
    struct session *self = *abstract;
    if (!self->disconnect_message)
        self->disconnect_message =
            alloc_format("the node disconnected: %.*s", message_len < 200 ? message_len : 200,
                         message ? message : "");
}

/*
 * libssh2 reports 0 both for `exit 0` and for a channel that closed with no status at all, and
 * up to 1.11.1 has no call that tells them apart. But it frees each message that it has handled
 * through us. Should that ever change, commands read as lost, never as successful.
 */
static void look_for_status(struct session *session, unsigned char *memory, size_t size)
{
    struct wire message = wire_of(memory, size);
    if (wire_byte(&message) != MESSAGE_CHANNEL_REQUEST)
        return;
    uint32_t number = wire_u32(&message);
    if (!wire_is(wire_string(&message), "exit-status"))
        return;
    memory[0] = 0; /* so that it is not seen again when this memory is next freed */
    if (session->status_count < MOST_STATUSES)
        session->statuses[session->status_count++] = number;
}

/*
 * libssh2 does not tell the server's signature algorithms, and fails every later key once an RSA
 * key has matched none of them.
 */
static void look_for_signatures(struct session *session, const unsigned char *memory, size_t size)
{
    struct wire message = wire_of(memory, size);
    if (wire_byte(&message) != MESSAGE_EXT_INFO)
        return;
    for (uint32_t count = wire_u32(&message); count && !message.failed; count--) {
        struct wire name = wire_string(&message);
        struct wire value = wire_string(&message);
        if (wire_is(name, "server-sig-algs") && !message.failed && !session->signatures)
            session->signatures = alloc_bytes(value.data, value.size);
    }
}

/*
 * A refusal lists the methods that are left. libssh2 would have us ask for them again, which counts
 * against MaxAuthTries.
 */
static void look_for_refusal(struct session *session, unsigned char *memory, size_t size)
{
    struct wire message = wire_of(memory, size);
    if (wire_byte(&message) != MESSAGE_USERAUTH_FAILURE)
        return;
    struct wire methods = wire_string(&message);
    bool is_partial = wire_byte(&message) != 0;
    if (message.failed || memchr(methods.data, '\0', methods.size))
        return;
    memory[0] = 0;
    alloc_replace(&session->refusal, alloc_bytes(methods.data, methods.size));
    session->refusal_is_partial = is_partial;
}

static void look_at_freed(struct session *session, unsigned char *memory, size_t size)
{
    if (!session->shook_hands)
        look_for_signatures(session, memory, size);
    else if (!libssh2_userauth_authenticated(session->raw))
        look_for_refusal(session, memory, size);
    else
        look_for_status(session, memory, size);
}

static LIBSSH2_FREE_FUNC(on_free)
{
    struct session *session = *abstract;
    if (ptr == session->host_key)
        session->host_key = NULL;
    if (ptr && !session->closing)
        look_at_freed(session, ptr, malloc_usable_size(ptr));
    if (ptr && session->wipes)
        explicit_bzero(ptr, malloc_usable_size(ptr));
    free(ptr);
}

/* libssh2 takes its callbacks as data pointers, and 1.11.1 deprecates the call that 1.10 needs. */
static void set_callback(LIBSSH2_SESSION *raw, int type, void (*callback)(void))
{
#if LIBSSH2_VERSION_NUM >= 0x010b01
    (void)libssh2_session_callback_set2(raw, type, callback);
#else
    (void)libssh2_session_callback_set(raw, type, (void *)callback);
#endif
}

struct session *session_new(uv_loop_t *loop, int fd, void (*activity)(void *owner), void *owner)
{
    struct session *session = alloc_zeroed(1, sizeof *session);
    session->fd = fd;
    session->socket = buffered_socket_new(loop, fd, activity, owner);
    session->raw = libssh2_session_init_ex(NULL, on_free, NULL, session);
    MUST(session->raw == NULL);
    libssh2_session_set_blocking(session->raw, 0);
    set_callback(session->raw, LIBSSH2_CALLBACK_RECV, (void (*)(void))on_receive);
    set_callback(session->raw, LIBSSH2_CALLBACK_SEND, (void (*)(void))on_send);
    set_callback(session->raw, LIBSSH2_CALLBACK_DISCONNECT, (void (*)(void))on_disconnect);
    return session;
}

void session_free(struct session *session)
{
    if (session->shook_hands && !session_end(session)) {
        (void)libssh2_session_disconnect(session->raw, "done");
        buffered_socket_flush(session->socket);
    }
    /* Reads now fail, so nothing below waits, and an unfinished handshake frees what it holds. */
    session->closing = true;
    if (!session->shook_hands && !session->failure)
        (void)libssh2_session_handshake(session->raw, session->fd);
    (void)libssh2_session_free(session->raw);
    buffered_socket_close(session->socket);
    free(session->failure);
    free(session->disconnect_message);
    free(session->signatures);
    free(session->refusal);
    free(session);
}

LIBSSH2_SESSION *session_raw(const struct session *session)
{
    return session->raw;
}

struct buffered_socket *session_socket(const struct session *session)
{
    return session->socket;
}

int session_handshake(struct session *session)
{
    int status = libssh2_session_handshake(session->raw, session->fd);
    session->shook_hands = status == 0;
    return status;
}

bool session_has_keys(const struct session *session)
{
    return session->has_keys;
}

const char *session_server_version(const struct session *session)
{
    return libssh2_session_banner_get(session->raw);
}

const char *session_signatures(const struct session *session)
{
    return session->signatures;
}

char *session_take_refusal(struct session *session, bool *is_partial)
{
    char *methods = session->refusal;
    session->refusal = NULL;
    *is_partial = session->refusal_is_partial;
    return methods;
}

size_t session_heard_since_sending(const struct session *session)
{
    return session->heard_since_sending;
}

const char *session_end(const struct session *session)
{
    if (session->disconnect_message)
        return session->disconnect_message;
    if (session->failure)
        return session->failure;
    return buffered_socket_inbox(session->socket)->size ? NULL
                                                        : buffered_socket_end(session->socket);
}

void session_fail(struct session *session, int code)
{
    char *message = NULL;
    (void)libssh2_session_last_error(session->raw, &message, NULL, 0);
    if (!session->failure)
        session->failure = alloc_format("SSH error %d: %s", code, message ? message : "");
}

void session_abandon(struct session *session, const char *cause)
{
    if (!session->failure)
        session->failure = alloc_text(cause);
}

bool session_has_failed(const struct session *session)
{
    return session->failure != NULL;
}

bool session_was_disconnected(const struct session *session)
{
    return session->disconnect_message != NULL;
}

bool session_saw_status(const struct session *session, uint32_t number)
{
    for (size_t i = 0; i < session->status_count; i++)
        if (session->statuses[i] == number)
            return true;
    return false;
}

void session_forget_status(struct session *session, uint32_t number)
{
    for (size_t i = session->status_count; i-- > 0;)
        if (session->statuses[i] == number)
            session->statuses[i] = session->statuses[--session->status_count];
}

void session_wipe_freed(struct session *session, bool wipe)
{
    session->wipes = wipe;
}

void session_set_login(struct session *session, void *login)
{
    session->login = login;
}

void *session_login(void **abstract)
{
    const struct session *session = *abstract;
    return session->login;
}

#include "clusrun/ssh/agent.h"

#include "common/alloc.h"
#include "common/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* From the SSH agent protocol. */
enum {
    REQUEST_IDENTITIES = 11,
    IDENTITIES_ANSWER = 12,
    SIGN_REQUEST = 13,
    SIGN_RESPONSE = 14,
    FLAG_RSA_SHA2_256 = 2,
    FLAG_RSA_SHA2_512 = 4,
};

enum {
    BUSY_PAUSE_MS = 5
};

struct agent {
    char *path;
    int stop_fd;
    atomic_bool has_stalled;
    atomic_bool has_refused;
};

/* One request and its reply. The functions on it return 0 or an errno. */
struct call {
    struct agent *agent;
    int fd;
    uint64_t deadline;
};

struct agent *agent_new(const char *path, int stop_fd)
{
    struct agent *agent = alloc_zeroed(1, sizeof *agent);
    agent->path = alloc_text(path);
    agent->stop_fd = stop_fd;
    return agent;
}

void agent_free(struct agent *agent)
{
    if (!agent)
        return;
    free(agent->path);
    free(agent);
}

/* With no `events`, it only pauses. */
static int wait_for(const struct call *call, short events)
{
    uint64_t now = clock_steady_ms();
    if (now >= call->deadline)
        return ETIMEDOUT;
    struct pollfd waits[] = {{.fd = events ? call->fd : -1, .events = events},
                             {.fd = call->agent->stop_fd, .events = POLLIN}};
    (void)poll(waits, COUNT_OF(waits), events ? (int)(call->deadline - now) : BUSY_PAUSE_MS);
    return waits[1].revents ? ECANCELED : 0;
}

static int dial(struct call *call)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(call->agent->path);
    if (length >= sizeof address.sun_path)
        return ENAMETOOLONG;
    memcpy(address.sun_path, call->agent->path, length);
    call->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (call->fd < 0)
        return errno;
    int code = 0;
    while (!code && connect(call->fd, (const struct sockaddr *)&address, sizeof address) != 0)
        code = errno == EAGAIN ? wait_for(call, 0) : errno;
    return code;
}

static int send_all(const struct call *call, struct buffer *message)
{
    int code = 0;
    while (!code && message->size) {
        ssize_t sent = send(call->fd, message->data, message->size, MSG_NOSIGNAL);
        if (sent >= 0)
            buffer_consume(message, (size_t)sent);
        else
            code = errno == EAGAIN ? wait_for(call, POLLOUT) : errno;
    }
    return code;
}

static int receive(const struct call *call, struct buffer *reply, size_t size)
{
    int code = 0;
    while (!code && reply->size < size) {
        size_t missing = size - reply->size;
        ssize_t got = recv(call->fd, buffer_reserve(reply, missing), missing, 0);
        if (got > 0)
            buffer_commit(reply, (size_t)got);
        else if (got == 0)
            code = ECONNRESET;
        else
            code = errno == EAGAIN ? wait_for(call, POLLIN) : errno;
    }
    return code;
}

static int receive_reply(const struct call *call, struct buffer *reply)
{
    int code = receive(call, reply, sizeof(uint32_t));
    if (code)
        return code;
    struct wire head = wire_of(reply->data, reply->size);
    uint32_t size = wire_u32(&head);
    buffer_truncate(reply, 0);
    return size > AGENT_REPLY_LIMIT ? EMSGSIZE : receive(call, reply, size);
}

static bool ask(struct agent *agent, struct wire request, int limit_ms, struct buffer *reply,
                struct error *err)
{
    struct call call = {agent, -1, clock_steady_ms() + (uint64_t)limit_ms};
    struct buffer message = {0};
    wire_add_string(&message, request.data, request.size);
    int code = agent->has_stalled ? ETIMEDOUT : dial(&call);
    if (!code)
        code = send_all(&call, &message);
    if (!code)
        code = receive_reply(&call, reply);
    buffer_free(&message);
    if (call.fd >= 0)
        close(call.fd);
    if (code == ETIMEDOUT)
        agent->has_stalled = true;
    return !code || error_system(err, code, "the agent at %s", agent->path);
}

bool agent_parse_keys(struct agent_keys *keys, struct error *err)
{
    struct wire reply = wire_of(buffer_text(&keys->reply), keys->reply.size);
    if (wire_byte(&reply) != IDENTITIES_ANSWER)
        return error_set(err, "the agent would not list its keys");
    uint32_t count = wire_u32(&reply);
    if (count > AGENT_KEY_LIMIT)
        return error_set(err, "the agent lists more than %d keys", AGENT_KEY_LIMIT);
    keys->items = alloc_zeroed((size_t)count + 1, sizeof *keys->items);
    for (size_t i = 0; i < count; i++) {
        keys->items[i].blob = wire_string(&reply);
        keys->items[i].comment = wire_string(&reply);
    }
    if (reply.failed)
        return error_set(err, "the agent's list of keys is cut short");
    keys->count = count;
    return true;
}

bool agent_list(struct agent *agent, int limit_ms, struct agent_keys *keys, struct error *err)
{
    const unsigned char request[] = {REQUEST_IDENTITIES};
    return ask(agent, wire_of(request, sizeof request), limit_ms, &keys->reply, err) &&
           agent_parse_keys(keys, err);
}

void agent_keys_free(struct agent_keys *keys)
{
    buffer_free(&keys->reply);
    free(keys->items);
    *keys = (struct agent_keys){0};
}

bool agent_parse_signature(struct wire reply, const char *algorithm, struct buffer *signature,
                           struct error *err)
{
    if (wire_byte(&reply) != SIGN_RESPONSE)
        return error_set(err, "the agent refused to sign");
    struct wire whole = wire_string(&reply);
    struct wire name = wire_string(&whole);
    struct wire proper = wire_string(&whole);
    if (!proper.size || whole.size)
        return error_set(err, "the agent's signature is malformed");
    if (!wire_is(name, algorithm))
        return error_set(err, "the agent did not sign with %s", algorithm);
    buffer_add(signature, proper.data, proper.size);
    return true;
}

bool agent_sign(struct agent *agent, struct wire blob, const char *algorithm, struct wire data,
                struct buffer *signature, struct error *err)
{
    uint32_t flags = strcmp(algorithm, "rsa-sha2-512") == 0 ? FLAG_RSA_SHA2_512 : 0;
    flags |= strcmp(algorithm, "rsa-sha2-256") == 0 ? FLAG_RSA_SHA2_256 : 0;
    struct buffer request = {0};
    buffer_add_byte(&request, SIGN_REQUEST);
    wire_add_string(&request, blob.data, blob.size);
    wire_add_string(&request, data.data, data.size);
    wire_add_u32(&request, flags);

    struct buffer reply = {0};
    bool ok = ask(agent, wire_of(request.data, request.size), AGENT_SIGN_MS, &reply, err);
    if (ok) {
        ok = agent_parse_signature(wire_of(buffer_text(&reply), reply.size), algorithm, signature,
                                   err);
        if (!ok)
            agent->has_refused = true;
    }
    buffer_free(&request);
    buffer_free(&reply);
    return ok;
}

bool agent_has_refused(const struct agent *agent)
{
    return agent->has_refused;
}

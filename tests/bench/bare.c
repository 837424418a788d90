/*
 * bare KEY USER FANOUT COUNT COMMAND PORT...: runs COMMAND COUNT times, on the loopback ports in
 * turn, with libssh2 and as little else as works. It is the floor of the native transport: the same
 * algorithms, on one thread, with no ssh_config, known_hosts, record or prefix. Output goes to
 * stdout. Any failure aborts.
 */
#include "clusrun/ssh/key_file.h"
#include "common/alloc.h"

#include <libssh2.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    FIXED_ARGUMENTS = 6,
    MOST_EVENTS = 256,
    WAIT_MS = 120000
};

struct bare_plan {
    struct key_file *key;
    const char *user;
    const char *command;
    int epoll;
};

struct bare_node {
    const struct bare_plan *plan;
    int fd;
    size_t step;
    LIBSSH2_SESSION *session;
    LIBSSH2_CHANNEL *channel;
};

static LIBSSH2_USERAUTH_PUBLICKEY_SIGN_FUNC(sign)
{
    (void)session;
    const struct key_file *key = *abstract;
    struct buffer signature = {0};
    struct error err;
    MUST(!private_key_sign(key->key, "ssh-ed25519", wire_of(data, data_len), &signature, &err));
    *sig_len = signature.size;
    *sig = (unsigned char *)buffer_take(&signature);
    return 0;
}

static int shake_hands(struct bare_node *node)
{
    return libssh2_session_handshake(node->session, node->fd);
}

static int log_in(struct bare_node *node)
{
    const struct buffer *blob = &node->plan->key->blob;
    void *key = node->plan->key;
    return libssh2_userauth_publickey(node->session, node->plan->user,
                                      (const unsigned char *)blob->data, blob->size, sign, &key);
}

static int open_channel(struct bare_node *node)
{
    node->channel = libssh2_channel_open_session(node->session);
    return node->channel ? 0 : libssh2_session_last_errno(node->session);
}

static int send_command(struct bare_node *node)
{
    return libssh2_channel_exec(node->channel, node->plan->command);
}

static int pass_output(struct bare_node *node)
{
    char data[64 * 1024];
    ssize_t got = 0;
    while ((got = libssh2_channel_read(node->channel, data, sizeof data)) > 0)
        MUST(write(STDOUT_FILENO, data, (size_t)got) != got);
    return got || libssh2_channel_eof(node->channel) ? (int)got : LIBSSH2_ERROR_EAGAIN;
}

static int close_channel(struct bare_node *node)
{
    return libssh2_channel_close(node->channel);
}

static int disconnect(struct bare_node *node)
{
    return libssh2_session_disconnect(node->session, "done");
}

/* Returns whether the node has ended. */
static bool advance(struct bare_node *node)
{
    static int (*const steps[])(struct bare_node *) = {
        shake_hands, log_in, open_channel, send_command, pass_output, close_channel, disconnect};
    for (; node->step < COUNT_OF(steps); node->step++) {
        int status = steps[node->step](node);
        if (status == LIBSSH2_ERROR_EAGAIN)
            return false;
        MUST(status);
    }
    MUST(libssh2_channel_get_exit_status(node->channel));
    MUST(libssh2_session_free(node->session));
    close(node->fd);
    free(node);
    return true;
}

static void start(const struct bare_plan *plan, const char *port)
{
    static const char *const methods[] = {
        [LIBSSH2_METHOD_KEX] = "curve25519-sha256", [LIBSSH2_METHOD_HOSTKEY] = "ssh-ed25519",
        [LIBSSH2_METHOD_CRYPT_CS] = "aes128-ctr",   [LIBSSH2_METHOD_CRYPT_SC] = "aes128-ctr",
        [LIBSSH2_METHOD_MAC_CS] = "hmac-sha2-256",  [LIBSSH2_METHOD_MAC_SC] = "hmac-sha2-256"};
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct bare_node *node = alloc_zeroed(1, sizeof *node);
    *node = (struct bare_node){
        .plan = plan, .fd = socket(AF_INET, SOCK_STREAM, 0), .session = libssh2_session_init()};
    MUST(node->fd < 0 || !node->session);
    MUST(connect(node->fd, (struct sockaddr *)&address, sizeof address));
    MUST(setsockopt(node->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    libssh2_session_set_blocking(node->session, 0);
    for (size_t method = 0; method < COUNT_OF(methods); method++)
        MUST(libssh2_session_method_pref(node->session, (int)method, methods[method]));
    /* The server's greeting is the first event. */
    MUST(epoll_ctl(plan->epoll, EPOLL_CTL_ADD, node->fd, &(struct epoll_event){EPOLLIN, {node}}));
}

int main(int argc, char **argv)
{
    MUST(argc <= FIXED_ARGUMENTS || libssh2_init(0));
    struct bare_plan plan = {key_file_read(argv[1]), argv[2], argv[5], epoll_create1(0)};
    size_t fanout = strtoul(argv[3], NULL, 10);
    size_t count = strtoul(argv[4], NULL, 10);
    size_t ports = (size_t)argc - FIXED_ARGUMENTS;
    MUST(!plan.key->key);
    for (size_t started = 0, ended = 0; ended < count;) {
        for (; started < count && started - ended < fanout; started++)
            start(&plan, argv[FIXED_ARGUMENTS + started % ports]);
        struct epoll_event events[MOST_EVENTS];
        int ready = epoll_wait(plan.epoll, events, MOST_EVENTS, WAIT_MS);
        MUST(ready <= 0);
        for (int i = 0; i < ready; i++)
            ended += advance(events[i].data.ptr);
    }
    key_file_free(plan.key);
    return 0;
}

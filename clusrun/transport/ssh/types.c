/* The three transports that speak SSH. They differ only in who logs in. */
#include "clusrun/transport/native/library.h"
#include "clusrun/transport/ssh/connect.h"
#include "clusrun/transport/ssh/jump.h"
#include "clusrun/transport/ssh/lookup.h"
#include "clusrun/transport/ssh/shared.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

static bool start(struct transport *transport, struct error *err)
{
    const struct access *access = transport->access;
    struct ssh_config *config =
        ssh_config_load(access->surroundings, access->ssh_config, &access->ssh_options,
                        &access->identities, access->jump, err);
    if (!config)
        return false;
    /* Starting the library is not thread-safe, so the keeper does it once for all its calls. */
    if (!access->surroundings)
        native_library_start();
    enum ssh_client client = (enum ssh_client)transport->type->variant;
    struct askpass *askpass = askpass_new(transport->vault, access->surroundings);
    struct ssh_shared *shared = transport->state = alloc_zeroed(1, sizeof *shared);
    *shared = (struct ssh_shared){
        .transport = transport,
        .client = client == CLIENT_AUTO && !native_is_usable() ? CLIENT_OPENSSH : client,
        .login = {.access = access,
                  .known_hosts = known_hosts_new(),
                  .vault = transport->vault,
                  .askpass = askpass,
                  .fd = -1},
        .config = config,
        .keyring = keyring_new(askpass),
        .kerberos = kerberos_new(access->surroundings),
        .penalties = penalties_new(),
        .lookups = lookups_new(),
    };
    return true;
}

static void stop(void *state)
{
    const struct ssh_shared *shared = state;
    keyring_stop(shared->keyring);
}

static void free_shared(void *state)
{
    struct ssh_shared *shared = state;
    lookups_release(shared->lookups);
    penalties_free(shared->penalties);
    kerberos_free(shared->kerberos);
    keyring_free(shared->keyring);
    askpass_free(shared->login.askpass);
    known_hosts_free(shared->login.known_hosts);
    if (!shared->login.access->surroundings)
        native_library_stop();
    ssh_config_free(shared->config);
    free(shared);
}

static char *describe(const struct transport *transport, const struct node *node, struct error *err)
{
    const struct ssh_shared *shared = transport->state;
    struct ssh_request request = shared_request(shared, node);
    struct ssh_host *host = shared_resolve(shared, &request, err);
    if (!host)
        return NULL;

    struct buffer text = {0};
    char *login = ssh_host_login(host);
    buffer_add_text(&text, login);
    free(login);
    if (host->proxy_jump || host->proxy_command)
        buffer_format(&text, " through %s", host->proxy_jump ? host->proxy_jump : "ProxyCommand");
    if (shared->client == CLIENT_OPENSSH)
        buffer_add_text(&text, " (openssh)");
    else if (!host->needs_ssh)
        buffer_add_text(&text, " (native)");
    else
        buffer_format(&text, " (%s %s)",
                      shared->client == CLIENT_AUTO ? "openssh, for" : "native cannot honour",
                      host->needs_ssh);
    ssh_host_free(host);
    return buffer_take(&text);
}

#define SSH_FUNCTIONS                                                                              \
    .describe = describe, .open = connect_to_node, .start = start, .stop = stop,                   \
    .free = free_shared, .close_dialer = jumps_close, .traits.can_be_kept = true

/* The descriptors: the socket, and a ProxyCommand's process, stderr and askpass connection. */
const struct transport_type native_transport = {
    .name = "native", .descriptors = 4, .variant = CLIENT_NATIVE, SSH_FUNCTIONS};

/* The descriptors: those for ssh while it logs in, and our end of a tunnel. */
const struct transport_type openssh_transport = {
    .name = "openssh", .descriptors = 6, .variant = CLIENT_OPENSSH, SSH_FUNCTIONS};

const struct transport_type auto_transport = {.name = "auto",
                                              .descriptors = 6,
                                              .variant = CLIENT_AUTO,
                                              .open_faster = connect_faster,
                                              SSH_FUNCTIONS};

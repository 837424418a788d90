#include "clusrun/transport/transport.h"

#include "clusrun/transport/lookup.h"
#include "clusrun/transport/native/library.h"
#include "clusrun/transport/route.h"
#include "clusrun/transport/slurm/slurm.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

struct transport {
    enum transport_kind kind;
    const struct access *access;
    const struct targets *targets;
    const bool *wanted;
    struct vault *vault;
    struct ssh_config *config;
    struct known_hosts *known_hosts;
    struct askpass *askpass;
    struct keyring *keyring;
    struct kerberos *kerberos;
    struct penalties *penalties;
    struct lookups *lookups;
};

static const char *const kind_names[] = {
    [TRANSPORT_AUTO] = "auto",   [TRANSPORT_NATIVE] = "native", [TRANSPORT_OPENSSH] = "openssh",
    [TRANSPORT_LOCAL] = "local", [TRANSPORT_SLURM] = "slurm",
};

static bool parse_kind(const char *name, enum transport_kind *kind, struct error *err)
{
    for (*kind = 0; *kind < COUNT_OF(kind_names); (*kind)++)
        if (!name || strcmp(name, kind_names[*kind]) == 0)
            return true;
    return error_set(err, "unknown transport '%s'; use auto, native, openssh, local or slurm",
                     name);
}

static bool load_ssh(struct transport *transport, struct error *err)
{
    const struct access *access = transport->access;
    transport->config = ssh_config_load(access->ssh_config, &access->ssh_options,
                                        &access->identities, access->jump, err);
    if (!transport->config)
        return false;
    native_library_start();
    if (transport->kind == TRANSPORT_AUTO && !native_is_usable())
        transport->kind = TRANSPORT_OPENSSH;
    transport->known_hosts = known_hosts_new();
    transport->askpass = askpass_new(transport->vault);
    transport->keyring = keyring_new(transport->askpass);
    transport->kerberos = kerberos_new();
    transport->penalties = penalties_new();
    transport->lookups = lookups_new();
    return true;
}

struct transport *transport_new(const struct access *access, struct vault *vault, struct error *err)
{
    struct transport *transport = alloc_zeroed(1, sizeof *transport);
    transport->access = access;
    transport->vault = vault;
    if (parse_kind(access->transport, &transport->kind, err) &&
        (transport->kind == TRANSPORT_LOCAL || transport->kind == TRANSPORT_SLURM ||
         load_ssh(transport, err)))
        return transport;
    transport_free(transport);
    return NULL;
}

void transport_free(struct transport *transport)
{
    if (!transport)
        return;
    lookups_release(transport->lookups);
    penalties_free(transport->penalties);
    kerberos_free(transport->kerberos);
    keyring_free(transport->keyring);
    askpass_free(transport->askpass);
    known_hosts_free(transport->known_hosts);
    if (transport->config)
        native_library_stop();
    ssh_config_free(transport->config);
    free(transport);
}

bool transport_admit(struct transport *transport, const struct targets *targets, const bool *wanted,
                     struct error *err)
{
    transport->targets = targets;
    transport->wanted = wanted;
    return transport->kind != TRANSPORT_SLURM || slurm_check(targets, err);
}

const struct targets *transport_targets(const struct transport *transport)
{
    return transport->targets;
}

const bool *transport_wanted(const struct transport *transport)
{
    return transport->wanted;
}

void transport_stop(struct transport *transport)
{
    vault_stop_asking(transport->vault);
    if (transport->keyring)
        keyring_stop(transport->keyring);
}

unsigned transport_descriptors(const struct transport *transport)
{
    static const unsigned most[] = {
        [TRANSPORT_AUTO] = 6,
        [TRANSPORT_NATIVE] = 4,  /* the socket, and a ProxyCommand's process, stderr and question */
        [TRANSPORT_OPENSSH] = 6, /* ssh while it logs in, and our end of a tunnel */
        [TRANSPORT_LOCAL] = 12,  /* a command, its guard and a probe */
        [TRANSPORT_SLURM] = 1,   /* hundreds share the four of one srun */
    };
    return most[transport->kind];
}

/* One loop owns an srun, and with it hundreds of nodes. */
unsigned transport_threads(const struct transport *transport, unsigned wanted)
{
    return transport->kind == TRANSPORT_SLURM ? 1 : wanted;
}

char *transport_describe(struct transport *transport, const struct node *node, struct error *err)
{
    if (transport->kind == TRANSPORT_LOCAL)
        return alloc_text("this machine (local)");
    if (transport->kind == TRANSPORT_SLURM)
        return slurm_describe();
    struct ssh_request request = transport_request(transport, node);
    struct ssh_host *host = transport_resolve(transport, &request, err);
    if (!host)
        return NULL;

    struct buffer text = {0};
    bool is_ipv6 = strchr(host->hostname, ':') != NULL;
    buffer_format(&text, is_ipv6 ? "%s@[%s]:%u" : "%s@%s:%u", host->user, host->hostname,
                  host->port);
    if (host->proxy_jump || host->proxy_command)
        buffer_format(&text, " through %s", host->proxy_jump ? host->proxy_jump : "ProxyCommand");
    if (transport->kind == TRANSPORT_OPENSSH)
        buffer_add_text(&text, " (openssh)");
    else if (!host->needs_ssh)
        buffer_add_text(&text, " (native)");
    else
        buffer_format(&text, " (%s %s)",
                      transport->kind == TRANSPORT_AUTO ? "openssh, for" : "native cannot honour",
                      host->needs_ssh);
    ssh_host_free(host);
    return buffer_take(&text);
}

char *transport_versions(void)
{
    return native_library_versions();
}

enum transport_kind transport_kind(const struct transport *transport)
{
    return transport->kind;
}

struct login transport_login(const struct transport *transport)
{
    return (struct login){.access = transport->access,
                          .known_hosts = transport->known_hosts,
                          .vault = transport->vault,
                          .askpass = transport->askpass,
                          .fd = -1};
}

struct keyring *transport_keyring(const struct transport *transport)
{
    return transport->keyring;
}

struct kerberos *transport_kerberos(const struct transport *transport)
{
    return transport->kerberos;
}

struct penalties *transport_penalties(const struct transport *transport)
{
    return transport->penalties;
}

struct lookups *transport_lookups(const struct transport *transport)
{
    return transport->lookups;
}

struct ssh_request transport_request(const struct transport *transport, const struct node *node)
{
    bool name_has_user = strchr(node->name, '@') != NULL;
    const char *given_user = transport->access->user;
    return (struct ssh_request){.host = node->host,
                                .address = node->address,
                                .user = given_user && !name_has_user ? given_user : node->user,
                                .port = node->port};
}

struct ssh_host *transport_resolve(const struct transport *transport,
                                   const struct ssh_request *request, struct error *err)
{
    struct ssh_request full = *request;
    full.has_password = vault_has_password(transport->vault);
    return ssh_config_resolve(transport->config, &full, err);
}

bool transport_load_host_keys(const struct transport *transport, const struct ssh_request *request,
                              struct ssh_host *host, struct error *err)
{
    if (!known_hosts_load(transport->known_hosts, host, err))
        return false;
    if (!request->address)
        return true;

    struct ssh_request by_name = *request;
    by_name.address = NULL;
    struct ssh_host *named = transport_resolve(transport, &by_name, err);
    if (!named)
        return false;
    if (strcmp(host->known_as, named->known_as) != 0)
        host->also_known_as = alloc_text(named->known_as);
    ssh_host_free(named);
    return true;
}

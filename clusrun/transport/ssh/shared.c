#include "clusrun/transport/ssh/shared.h"

#include "common/alloc.h"

#include <string.h>

struct ssh_request shared_request(const struct ssh_shared *shared, const struct node *node)
{
    bool name_has_user = strchr(node->name, '@') != NULL;
    const char *given_user = shared->login.access->user;
    return (struct ssh_request){.host = node->host,
                                .address = node->address,
                                .user = given_user && !name_has_user ? given_user : node->user,
                                .port = node->port};
}

struct ssh_host *shared_resolve(const struct ssh_shared *shared, const struct ssh_request *request,
                                struct error *err)
{
    struct ssh_request full = *request;
    full.has_password = vault_has_password(shared->login.vault);
    return ssh_config_resolve(shared->config, &full, err);
}

bool shared_load_host_keys(const struct ssh_shared *shared, const struct ssh_request *request,
                           struct ssh_host *host, struct error *err)
{
    if (!known_hosts_load(shared->login.known_hosts, host, err))
        return false;
    if (!request->address)
        return true;

    struct ssh_request by_name = *request;
    by_name.address = NULL;
    struct ssh_host *named = shared_resolve(shared, &by_name, err);
    if (!named)
        return false;
    if (strcmp(host->known_as, named->known_as) != 0)
        host->also_known_as = alloc_text(named->known_as);
    ssh_host_free(named);
    return true;
}

uint64_t shared_connect_timeout(const struct ssh_shared *shared, const struct ssh_host *host)
{
    if (shared->login.access->connect_timeout)
        return shared->login.access->connect_timeout;
    return host->connect_timeout ? host->connect_timeout * UINT64_C(1000)
                                 : DEFAULT_CONNECT_TIMEOUT_MS;
}

#include "clusrun/transport/ssh/penalties.h"

#include "clusrun/transport/ssh/server_version.h"
#include "common/alloc.h"
#include "common/table.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_AUTH_MS = 1000,
    AUTH_FAILED_MS = 5000,
    LOCK_OUT_MS = 15000,
    SAFE_DEBT_MS = 5000,
};

struct penalties {
    pthread_mutex_t lock;
    struct table *expiries; /* by server: when its penalty has run down */
};

bool penalties_are_given_by(const char *server_version)
{
    return server_is_openssh_from(server_version, 9, 8);
}

struct penalties *penalties_new(void)
{
    struct penalties *penalties = alloc_zeroed(1, sizeof *penalties);
    MUST(pthread_mutex_init(&penalties->lock, NULL));
    penalties->expiries = table_new();
    return penalties;
}

void penalties_free(struct penalties *penalties)
{
    if (!penalties)
        return;
    table_free(penalties->expiries, free);
    MUST(pthread_mutex_destroy(&penalties->lock));
    free(penalties);
}

static char *server_of(const struct ssh_host *host)
{
    const char *route = host->proxy_jump ? host->proxy_jump : host->proxy_command;
    return alloc_format("%s %u %s", host->hostname, host->port, route ? route : "");
}

void penalties_add(struct penalties *penalties, const struct ssh_host *host,
                   struct login_trace trace, uint64_t now)
{
    if (!trace.server_penalises)
        return;
    char *server = server_of(host);
    MUST(pthread_mutex_lock(&penalties->lock));
    uint64_t *expiry = table_ensure(penalties->expiries, server, strlen(server), sizeof *expiry);
    uint64_t owed = *expiry > now ? *expiry - now : 0;
    owed += trace.stage == STAGE_OFFERED ? AUTH_FAILED_MS : NO_AUTH_MS;
    /*
     * Past the lock-out, either the server refuses us by itself or it has no penalties after all.
     */
    *expiry = now + (owed < LOCK_OUT_MS ? owed : LOCK_OUT_MS);
    MUST(pthread_mutex_unlock(&penalties->lock));
    free(server);
}

uint64_t penalties_owed(struct penalties *penalties, const struct ssh_host *host, uint64_t now)
{
    char *server = server_of(host);
    MUST(pthread_mutex_lock(&penalties->lock));
    const uint64_t *expiry = table_get(penalties->expiries, server, strlen(server));
    uint64_t owed = expiry && *expiry > now ? *expiry - now : 0;
    MUST(pthread_mutex_unlock(&penalties->lock));
    free(server);
    return owed;
}

uint64_t penalties_wait(struct penalties *penalties, const struct ssh_host *host, uint64_t now)
{
    uint64_t owed = penalties_owed(penalties, host, now);
    return owed > SAFE_DEBT_MS ? owed - SAFE_DEBT_MS : 0;
}

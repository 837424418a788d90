#include "clusrun/transport/dialer.h"

#include "clusrun/transport/jump.h"
#include "clusrun/transport/route.h"
#include "clusrun/transport/slurm/slurm.h"
#include "common/alloc.h"
#include "common/errand.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>

/* What all paused channels may hold together, and the bounds for one. */
enum {
    ALL_WINDOWS = 16 << 20,
    LEAST_WINDOW = 64 << 10,
    MOST_WINDOW = 2 << 20
};

struct dialer {
    struct transport *transport;
    uv_loop_t *loop;
    uint32_t window;
    struct table *jumps; /* by their list of hops */
    struct slurm *slurm;
};

struct dialer *dialer_new(struct transport *transport, uv_loop_t *loop, size_t fanout)
{
    size_t window = ALL_WINDOWS / fanout;
    window = window < LEAST_WINDOW ? LEAST_WINDOW : window > MOST_WINDOW ? MOST_WINDOW : window;
    struct dialer *dialer = alloc_zeroed(1, sizeof *dialer);
    *dialer = (struct dialer){transport, loop, (uint32_t)window, table_new(), NULL};
    errands_hold(loop);
    return dialer;
}

static void release_jump(void *jump)
{
    jump_release(jump);
}

void dialer_close(struct dialer *dialer)
{
    table_free(dialer->jumps, release_jump);
    slurm_close(dialer->slurm);
    errands_release(dialer->loop);
    free(dialer);
}

struct transport *dialer_transport(const struct dialer *dialer)
{
    return dialer->transport;
}

uv_loop_t *dialer_loop(const struct dialer *dialer)
{
    return dialer->loop;
}

uint32_t dialer_window(const struct dialer *dialer)
{
    return dialer->window;
}

struct slurm *dialer_slurm(struct dialer *dialer)
{
    if (!dialer->slurm)
        dialer->slurm = slurm_new(dialer->loop, transport_targets(dialer->transport),
                                  transport_wanted(dialer->transport), dialer->window);
    return dialer->slurm;
}

struct carrier *dialer_tunnel(struct dialer *dialer, const struct ssh_host *host,
                              const struct carrier_events *events, void *owner)
{
    void **slot = table_slot(dialer->jumps, host->proxy_jump, strlen(host->proxy_jump));
    if (!*slot || jump_is_spent(*slot)) {
        jump_release(*slot);
        *slot = jump_new(dialer, host->proxy_jump);
    }
    return jump_tunnel(*slot, host->hostname, host->port, events, owner);
}

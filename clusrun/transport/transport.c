#include "clusrun/transport/type.h"

#include "clusrun/transport/kept/client.h"
#include "common/alloc.h"
#include "common/errand.h"

#include <stdlib.h>
#include <string.h>

/* What all paused channels may hold together, and the bounds for one. */
enum {
    ALL_WINDOWS = 16 << 20,
    LEAST_WINDOW = 64 << 10,
    MOST_WINDOW = 2 << 20
};

/* The first is the default. */
static const struct transport_type *const types[] = {
    &auto_transport, &native_transport, &openssh_transport, &local_transport, &slurm_transport,
};

static const struct transport_type *find_type(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!name || strcmp(name, types[i]->name) == 0)
            return types[i];
    struct buffer names = {0};
    for (size_t i = 0; i + 1 < COUNT_OF(types); i++)
        buffer_format(&names, "%s%s", i ? ", " : "", types[i]->name);
    error_set(err, "unknown transport '%s'; use %s or %s", name, buffer_text(&names),
              types[COUNT_OF(types) - 1]->name);
    buffer_free(&names);
    return NULL;
}

struct transport_traits transport_traits(const char *name)
{
    struct error unused;
    const struct transport_type *type = find_type(name, &unused);
    return type ? type->traits : (struct transport_traits){0};
}

struct transport *transport_new(const struct access *access, struct vault *vault, struct error *err)
{
    const struct transport_type *type = find_type(access->transport, err);
    struct transport *transport = alloc_zeroed(1, sizeof *transport);
    *transport = (struct transport){.type = type, .access = access, .vault = vault};
    if (type && (!type->start || type->start(transport, err)))
        return transport;
    transport_free(transport);
    return NULL;
}

void transport_free(struct transport *transport)
{
    if (transport && transport->state)
        transport->type->free(transport->state);
    free(transport);
}

bool transport_admit(struct transport *transport, const struct targets *targets, const bool *wanted,
                     struct error *err)
{
    transport->targets = targets;
    transport->wanted = wanted;
    return !transport->type->check || transport->type->check(targets, err);
}

void transport_stop(struct transport *transport)
{
    vault_stop_asking(transport->vault);
    if (transport->state && transport->type->stop)
        transport->type->stop(transport->state);
}

unsigned transport_descriptors(const struct transport *transport)
{
    return transport->type->descriptors;
}

/* A key scan, which has no targets, wants no login. */
static bool uses_keeper(const struct transport *transport)
{
    return transport->access->keep && transport->type->traits.can_be_kept && transport->targets;
}

unsigned transport_threads(const struct transport *transport, unsigned wanted)
{
    return transport->type->needs_one_loop || uses_keeper(transport) ? 1 : wanted;
}

char *transport_describe(struct transport *transport, const struct node *node, struct error *err)
{
    return transport->type->describe(transport, node, err);
}

struct dialer *dialer_new(struct transport *transport, uv_loop_t *loop, size_t fanout)
{
    size_t window = ALL_WINDOWS / fanout;
    window = window < LEAST_WINDOW ? LEAST_WINDOW : window > MOST_WINDOW ? MOST_WINDOW : window;
    struct dialer *dialer = alloc_zeroed(1, sizeof *dialer);
    *dialer = (struct dialer){.transport = transport, .loop = loop, .window = (uint32_t)window};
    dialer->errands = errands_hold(loop);
    if (uses_keeper(transport))
        dialer->keeper = keeper_client_new(dialer, fanout);
    return dialer;
}

void dialer_close(struct dialer *dialer)
{
    keeper_client_close(dialer->keeper);
    if (dialer->state)
        dialer->transport->type->close_dialer(dialer->state);
    errands_release(dialer->loop);
    free(dialer);
}

struct connection *connection_open(struct dialer *dialer, const struct node *node,
                                   const struct link_events *events, void *owner)
{
    if (dialer->keeper)
        return keeper_client_open(dialer->keeper, node, events, owner);
    return dialer->transport->type->open(dialer, node, events, owner);
}

/* With --keep, the user wants no more logins. */
struct connection *connection_open_faster(struct dialer *dialer, const struct node *node,
                                          const struct link *link, const struct link_events *events,
                                          void *owner)
{
    const struct transport_type *type = dialer->transport->type;
    return type->open_faster && !dialer->keeper
               ? type->open_faster(dialer, node, link, events, owner)
               : NULL;
}

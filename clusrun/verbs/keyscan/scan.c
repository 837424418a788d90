#include "clusrun/verbs/keyscan/scan.h"

#include "clusrun/engine/capacity.h"
#include "clusrun/engine/signals.h"
#include "common/alloc.h"

#include <stdatomic.h>
#include <stdlib.h>

struct keyscan {
    const struct node *nodes;
    size_t count;
    struct vault *vault; /* a jump host may want a password or a passphrase */
    struct transport *transport;
    struct key_scan **scans;

    uv_loop_t loop;
    uv_async_t stop;
    struct signals *signals;
    atomic_int signal;
    struct dialer *dialer;
    size_t fanout;
    size_t started;
    size_t running;
};

static void on_stop(uv_async_t *stop)
{
    const struct keyscan *keyscan = stop->data;
    for (size_t rank = 0; rank < keyscan->started; rank++)
        key_scan_cancel(keyscan->scans[rank]);
}

static void on_signal(void *self, int signal)
{
    struct keyscan *keyscan = self;
    keyscan->signal = signal;
    transport_stop(keyscan->transport);
    MUST(uv_async_send(&keyscan->stop));
}

static bool open_loop(struct keyscan *keyscan, struct error *err)
{
    int status = uv_loop_init(&keyscan->loop);
    if (status != 0)
        return error_system(err, -status, "cannot make an event loop");
    MUST(uv_async_init(&keyscan->loop, &keyscan->stop, on_stop));
    uv_unref((uv_handle_t *)&keyscan->stop);
    keyscan->stop.data = keyscan;
    keyscan->signals = signals_catch(on_signal, keyscan, err);
    return keyscan->signals;
}

struct keyscan *keyscan_new(const struct access *access, const struct node *nodes, size_t count,
                            struct error *err)
{
    struct keyscan *keyscan = alloc_zeroed(1, sizeof *keyscan);
    keyscan->nodes = nodes;
    keyscan->count = count;
    keyscan->scans = (struct key_scan **)alloc_zeroed(count + 1, sizeof(void *));
    keyscan->vault = vault_new();
    keyscan->transport = transport_new(access, keyscan->vault, err);
    if (keyscan->transport && open_loop(keyscan, err))
        return keyscan;
    keyscan_free(keyscan);
    return NULL;
}

void keyscan_free(struct keyscan *keyscan)
{
    if (!keyscan)
        return;
    signals_release(keyscan->signals);
    if (keyscan->stop.data) {
        uv_close((uv_handle_t *)&keyscan->stop, NULL);
        MUST(uv_run(&keyscan->loop, UV_RUN_DEFAULT));
        MUST(uv_loop_close(&keyscan->loop));
    }
    for (size_t rank = 0; rank < keyscan->started; rank++)
        key_scan_free(keyscan->scans[rank]);
    transport_free(keyscan->transport);
    vault_free(keyscan->vault);
    free((void *)keyscan->scans);
    free(keyscan);
}

static void on_done(void *self);

static void start_more(struct keyscan *keyscan)
{
    while (!keyscan->signal && keyscan->started < keyscan->count &&
           keyscan->running < keyscan->fanout) {
        size_t rank = keyscan->started++;
        keyscan->running++;
        keyscan->scans[rank] =
            key_scan_start(keyscan->dialer, &keyscan->nodes[rank], on_done, keyscan);
    }
    if (!keyscan->running)
        dialer_close(keyscan->dialer);
}

static void on_done(void *self)
{
    struct keyscan *keyscan = self;
    keyscan->running--;
    start_more(keyscan);
}

int keyscan_run(struct keyscan *keyscan, size_t fanout)
{
    struct capacity wanted = {fanout < keyscan->count ? fanout : keyscan->count, .threads = 1};
    keyscan->fanout = capacity_claim(wanted, transport_descriptors(keyscan->transport)).fanout;
    keyscan->dialer = dialer_new(keyscan->transport, &keyscan->loop, keyscan->fanout);
    start_more(keyscan);
    MUST(uv_run(&keyscan->loop, UV_RUN_DEFAULT));
    /* Ctrl-C at the question that follows just ends the program. */
    signals_release(keyscan->signals);
    keyscan->signals = NULL;
    vault_stop_asking(keyscan->vault);
    if (!keyscan->signal)
        key_scans_compare(keyscan->scans, keyscan->count);
    return keyscan->signal;
}

struct key_report keyscan_report(const struct keyscan *keyscan, size_t rank)
{
    return key_scan_report(keyscan->scans[rank]);
}

bool keyscan_enrol(struct keyscan *keyscan, bool replace, struct error *err)
{
    return key_scans_enrol(keyscan->scans, keyscan->count, replace, err);
}

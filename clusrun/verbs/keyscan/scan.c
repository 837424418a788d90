#include "clusrun/verbs/keyscan/scan.h"

#include "clusrun/engine/capacity.h"
#include "clusrun/engine/signals.h"
#include "common/alloc.h"
#include "common/number.h"

#include <stdatomic.h>

struct keyscan {
    const struct targets *targets;
    struct transport *transport;
    struct key_scan **scans;

    uv_loop_t loop;
    uv_async_t stop;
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

static void on_done(void *self);

static void start_more(struct keyscan *keyscan)
{
    while (!keyscan->signal && keyscan->started < keyscan->targets->count &&
           keyscan->running < keyscan->fanout) {
        size_t rank = keyscan->started++;
        keyscan->running++;
        keyscan->scans[rank] =
            key_scan_start(keyscan->dialer, &keyscan->targets->nodes[rank], on_done, keyscan);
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

bool keyscan_fetch(struct transport *transport, const struct targets *targets, size_t fanout,
                   struct key_scan **scans, int *signal, struct error *err)
{
    struct keyscan keyscan = {.targets = targets, .transport = transport, .scans = scans};
    int status = uv_loop_init(&keyscan.loop);
    if (status != 0)
        return error_system(err, -status, "cannot make an event loop");
    MUST(uv_async_init(&keyscan.loop, &keyscan.stop, on_stop));
    uv_unref((uv_handle_t *)&keyscan.stop);
    keyscan.stop.data = &keyscan;

    struct signals *signals = signals_catch(on_signal, &keyscan, err);
    bool ok = signals != NULL;
    if (ok) {
        struct capacity wanted = {.fanout = least(fanout, targets->count), .threads = 1};
        keyscan.fanout = capacity_claim(wanted, transport_descriptors(transport), 0).fanout;
        keyscan.dialer = dialer_new(transport, &keyscan.loop, keyscan.fanout);
        start_more(&keyscan);
        MUST(uv_run(&keyscan.loop, UV_RUN_DEFAULT));
    }
    signals_release(signals); /* so Ctrl-C at the question that follows just ends the program */
    uv_close((uv_handle_t *)&keyscan.stop, NULL);
    MUST(uv_run(&keyscan.loop, UV_RUN_DEFAULT));
    MUST(uv_loop_close(&keyscan.loop));
    *signal = keyscan.signal;
    return ok;
}

#include "clusrun/transport/kept/caller.h"

#include "clusrun/transport/kept/loan.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>

struct kept_caller {
    const struct keeper_services *services;
    struct frame_stream *frames;
    struct timer *timer; /* polls the vault while logins go on */
    bool polls_vault;

    /* From its HELLO on. Its own threads may wait for its passphrase without holding up others. */
    struct introduction introduction;
    struct loans *loans;
    struct errand_pool *errands;
    struct vault *vault;
    struct targets targets;
    struct errand *start;
    struct transport *transport; /* which `start` makes, on another thread */
    struct error obstacle;
    struct dialer *dialer;
};

static void release(void *self)
{
    struct kept_caller *caller = self;
    transport_free(caller->transport);
    vault_free(caller->vault);
    introduction_free(&caller->introduction);
    free(caller);
}

static void end_call(void *self)
{
    struct kept_caller *caller = self;
    const struct keeper_services *services = caller->services;
    loans_free(caller->loans);
    frames_close(caller->frames);
    errand_abandon(caller->start);
    if (caller->dialer) {
        transport_stop(caller->transport);
        dialer_close(caller->dialer);
    }
    if (caller->errands) {
        timer_free(caller->timer);
        errand_pool_release(caller->errands);
    } else {
        timer_free_then(caller->timer, release);
    }
    services->call_ended(services->keeper);
}

/* A refusal lasts only as long as these logins, as the user may be asked again for later ones. */
static void poll_vault(void *self)
{
    struct kept_caller *caller = self;
    caller->polls_vault = loans_are_logging_in(caller->loans);
    if (!caller->polls_vault) {
        vault_ask_again(caller->vault);
        return;
    }
    bool is_reading = !frames_backlog(caller->frames); /* else the questions would pile up */
    for (char *name; is_reading && (name = vault_take_wanted(caller->vault));) {
        frames_send(caller->frames, MESSAGE_WANT_SECRET, 0, name, strlen(name));
        free(name);
    }
    timer_set(caller->timer, VAULT_POLL_MS, poll_vault);
}

static void on_login_begun(void *self)
{
    struct kept_caller *caller = self;
    if (!caller->polls_vault)
        timer_set(caller->timer, VAULT_POLL_MS, poll_vault);
    caller->polls_vault = true;
}

static void start_transport(void *self)
{
    struct kept_caller *caller = self;
    caller->transport =
        transport_new(&caller->introduction.access, caller->vault, &caller->obstacle);
}

/* As with other groups or another Kerberos token, the keeper might not read what the call read. */
static bool check_config(struct kept_caller *caller)
{
    const struct ssh_shared *shared = caller->transport->state;
    return strcmp(ssh_config_digest(shared->config), caller->introduction.config_digest) == 0 ||
           error_set(&caller->obstacle, "the keeper reads another ssh_config than this call did");
}

static void on_transport_started(void *self, void *unused)
{
    (void)unused;
    struct kept_caller *caller = self;
    caller->start = NULL;
    if (caller->transport && check_config(caller) &&
        transport_admit(caller->transport, &caller->targets, NULL, &caller->obstacle)) {
        caller->dialer =
            dialer_new(caller->transport, caller->services->loop, caller->introduction.fanout);
        caller->dialer->errands = caller->errands;
    }
    loans_begin(caller->loans, caller->dialer, caller->obstacle.text);
}

static bool greet(struct kept_caller *caller, struct wire body)
{
    static const struct errand_type start = {start_transport, on_transport_started, NULL};
    const struct keeper_services *services = caller->services;
    struct introduction *introduction = &caller->introduction;
    if (!introduction_read(body, introduction) ||
        strcmp(introduction->identity, services->identity) != 0) {
        services->retire(services->keeper);
        return false;
    }
    if (!transport_traits(introduction->access.transport).can_be_kept)
        return false;
    frames_send(caller->frames, MESSAGE_WELCOME, 0, NULL, 0);
    caller->loans = loans_new(services->loop, services->store, caller->frames,
                              introduction->access.keep, on_login_begun, caller);
    introduction->access.keep = 0; /* the keeper logs in by itself */
    caller->targets = (struct targets){.count = introduction->node_count};
    caller->vault = vault_new_relayed(introduction->has_password);
    caller->errands = errand_pool_new(services->loop, release, caller);
    caller->start = errand_start_in(caller->errands, &start, caller, caller);
    return true;
}

static bool take_secret(struct kept_caller *caller, struct wire body)
{
    struct strlist texts = {0};
    const char *name = protocol_text(&body, &texts);
    const char *secret = protocol_text(&body, &texts);
    const char *refusal = protocol_text(&body, &texts);
    if (name && caller->polls_vault)
        vault_give(caller->vault, name, secret, refusal);
    strlist_wipe(&texts);
    return !body.failed;
}

static bool take_first(struct kept_caller *caller, struct frame frame)
{
    const struct keeper_services *services = caller->services;
    if (frame.type == MESSAGE_HELLO)
        return greet(caller, frame.body);
    if (frame.type != MESSAGE_LIST && frame.type != MESSAGE_RETIRE)
        return false;
    struct buffer listing = {0};
    kept_store_list(services->store, &listing);
    frames_send_built(caller->frames, MESSAGE_LISTING, 0, &listing);
    if (frame.type == MESSAGE_RETIRE)
        services->retire(services->keeper);
    return true;
}

static void on_frame(void *self, struct frame frame)
{
    struct kept_caller *caller = self;
    bool ok = true;
    if (!caller->loans)
        ok = take_first(caller, frame);
    else if (frame.type == MESSAGE_PROBE)
        frames_send(caller->frames, MESSAGE_PROBE, 0, NULL, 0);
    else if (frame.type == MESSAGE_SECRET)
        ok = take_secret(caller, frame.body);
    else
        ok = loans_take(caller->loans, frame);
    if (!ok)
        end_call(caller);
}

void caller_serve(const struct keeper_services *services, int fd)
{
    static const struct frames_events events = {on_frame, end_call};
    struct kept_caller *caller = alloc_zeroed(1, sizeof *caller);
    caller->services = services;
    caller->frames = frames_new(services->loop, fd, &events, caller);
    caller->timer = timer_new(services->loop, caller);
}

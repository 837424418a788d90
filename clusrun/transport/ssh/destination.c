#include "clusrun/transport/ssh/destination.h"

#include "clusrun/ssh/public_key.h"
#include "clusrun/transport/native/library.h"
#include "clusrun/transport/native/suitability.h"
#include "clusrun/transport/openssh/mux_client.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_JUMPS = 64,
    FEW_NODES = 64
};

struct destination {
    unsigned holders;
    const struct ssh_shared *shared;
    struct ssh_request request;
    struct strlist strings; /* of the request */
    struct ssh_host *host;
    const struct identities *identities;
    char *host_key_types;
    bool types_are_certain;
    char *why_ssh;
    struct fingerprint fingerprint;
    char *why_no_fingerprint;
};

struct destination_work {
    struct destination *destination;
    enum ssh_client client;
    bool takes_fingerprint;
    struct buffer key;
    destination_done *done;
    enum state failed_as; /* STATE_SKIPPED (0) while nothing has failed */
    enum remedy remedy;
    struct error err;
};

/* `Host *` with a ProxyJump catches the jump host too, which would then wait for itself. */
static bool check_jumps_end(const struct ssh_shared *shared, const char *first, struct error *err)
{
    char *hops = alloc_text(first);
    for (int count = 0; hops && count < MOST_JUMPS; count++) {
        struct strlist storage = {0};
        struct ssh_request request;
        struct ssh_host *hop = ssh_jump_request(hops, &request, &storage, err)
                                   ? shared_resolve(shared, &request, err)
                                   : NULL;
        free(hops);
        hops = hop && hop->need != NEED_SETTINGS ? alloc_text(hop->proxy_jump) : NULL;
        ssh_host_free(hop);
        strlist_free(&storage);
    }
    bool ends = !hops;
    free(hops);
    return ends || error_set(err, "its ProxyJump leads round in a circle; give it ProxyJump none");
}

struct destination *destination_new(const struct ssh_shared *shared,
                                    const struct ssh_request *request, struct error *err)
{
    struct ssh_host *host = shared_resolve(shared, request, err);
    if (!host || (request->is_jump_host && host->need != NEED_SETTINGS &&
                  !check_jumps_end(shared, host->proxy_jump, err))) {
        ssh_host_free(host);
        return NULL;
    }
    struct destination *destination = alloc_zeroed(1, sizeof *destination);
    destination->holders = 1;
    destination->shared = shared;
    destination->host = host;
    destination->request = *request;
    destination->request.host = strlist_keep(&destination->strings, request->host);
    destination->request.address = strlist_keep(&destination->strings, request->address);
    destination->request.user = strlist_keep(&destination->strings, request->user);
    destination->request.jump = strlist_keep(&destination->strings, request->jump);
    return destination;
}

void destination_release(struct destination *destination)
{
    if (!destination || --destination->holders)
        return;
    free(destination->why_no_fingerprint);
    free(destination->why_ssh);
    free(destination->host_key_types);
    ssh_host_free(destination->host);
    strlist_free(&destination->strings);
    free(destination);
}

static void find_master(struct destination *destination)
{
    struct ssh_host *host = destination->host;
    struct login login = destination_login(destination);
    alloc_replace(&host->control_path, mux_client_find_path(&login));
    host->master_use = host->control_path ? MASTER_AT_PATH : MASTER_UNUSED;
}

static void check_native(struct destination *destination)
{
    struct login login = destination_login(destination);
    struct error why;
    if (!native_suits(&login, destination->shared->kerberos, &why))
        destination->why_ssh = alloc_text(why.text);
}

static void run_known_hosts_command(struct destination_work *work)
{
    struct destination *destination = work->destination;
    if (known_hosts_run_command(destination->shared->login.known_hosts, destination->host,
                                &work->err))
        return;
    if (work->client == CLIENT_AUTO) {
        destination->why_ssh = alloc_text(work->err.text);
    } else {
        work->failed_as = STATE_UNTRUSTED;
        work->remedy = REMEDY_OPENSSH;
    }
}

static void prepare(void *data)
{
    struct destination_work *work = data;
    struct destination *destination = work->destination;
    struct ssh_host *host = destination->host;
    if (!shared_load_host_keys(destination->shared, &destination->request, host, &work->err)) {
        work->failed_as = STATE_UNTRUSTED;
        return;
    }
    if (work->client != CLIENT_OPENSSH)
        run_known_hosts_command(work);
    /*
     * Guessing the host's key types can cost a connection, but searching all hashed names in
     * known_hosts for each of many nodes costs more.
     */
    const struct targets *targets = destination->shared->transport->targets;
    destination->types_are_certain = targets && targets->count <= FEW_NODES;
    destination->host_key_types = known_hosts_types(destination->shared->login.known_hosts, host,
                                                    destination->types_are_certain);
    destination->identities = keyring_identities(destination->shared->keyring, host);
    if (work->client == CLIENT_OPENSSH && host->master_use == MASTER_ASK_SSH)
        find_master(destination);
    if (work->client == CLIENT_AUTO && !destination->why_ssh)
        check_native(destination);
    struct error why;
    if (work->takes_fingerprint && !fingerprint_take(destination->shared, &destination->request,
                                                     &destination->fingerprint, &why))
        destination->why_no_fingerprint = alloc_text(why.text);
}

static void save_key(void *data)
{
    struct destination_work *work = data;
    if (!known_hosts_add(work->destination->shared->login.known_hosts, work->destination->host,
                         wire_of(work->key.data, work->key.size), &work->err))
        work->failed_as = STATE_UNTRUSTED;
}

static void report(void *owner, void *data)
{
    const struct destination_work *work = data;
    struct link_failure failure = {
        .state = work->failed_as, .remedy = work->remedy, .cause = work->err.text};
    work->done(owner, work->failed_as == STATE_SKIPPED ? NULL : &failure);
}

static void free_work(void *data)
{
    struct destination_work *work = data;
    destination_release(work->destination);
    buffer_free(&work->key);
    free(work);
}

static struct destination_work *new_work(struct destination *destination, destination_done *done)
{
    struct destination_work *work = alloc_zeroed(1, sizeof *work);
    destination->holders++;
    work->destination = destination;
    work->done = done;
    return work;
}

struct errand *destination_prepare(struct destination *destination, struct errand_pool *errands,
                                   enum ssh_client client, bool takes_fingerprint,
                                   destination_done *done, void *owner)
{
    static const struct errand_type type = {prepare, report, free_work};
    struct destination_work *work = new_work(destination, done);
    work->client = client;
    work->takes_fingerprint = takes_fingerprint;
    return errand_start_in(errands, &type, work, owner);
}

struct errand *destination_save_key(struct destination *destination, struct errand_pool *errands,
                                    struct wire key, destination_done *done, void *owner)
{
    static const struct errand_type type = {save_key, report, free_work};
    struct destination_work *work = new_work(destination, done);
    buffer_add(&work->key, key.data, key.size);
    return errand_start_in(errands, &type, work, owner);
}

const char *destination_fingerprint(const struct destination *destination,
                                    struct fingerprint *fingerprint)
{
    *fingerprint = destination->fingerprint;
    return destination->why_no_fingerprint;
}

void destination_settle_name(struct destination *destination)
{
    known_hosts_settle_name(destination->shared->login.known_hosts, destination->host);
}

const struct ssh_host *destination_host(const struct destination *destination)
{
    return destination->host;
}

const char *destination_why_ssh(const struct destination *destination)
{
    return destination->why_ssh;
}

struct login destination_login(const struct destination *destination)
{
    struct login login = destination->shared->login;
    login.request = &destination->request;
    login.host = destination->host;
    login.identities = destination->identities;
    login.host_key_types = destination->host_key_types;
    return login;
}

/* Returns whether the full search changed the order, so that another try may get another key. */
static bool correct_types(struct destination *destination)
{
    if (destination->types_are_certain)
        return false;
    char *types =
        known_hosts_types(destination->shared->login.known_hosts, destination->host, true);
    bool changed = strcmp(types, destination->host_key_types) != 0;
    alloc_replace(&destination->host_key_types, types);
    destination->types_are_certain = true;
    return changed;
}

/* Where libssh2 cannot ask for the known type of key, do not say that the key has changed. */
static void explain_other_type(const struct destination *destination, struct error *why)
{
    const char *known = destination->host_key_types;
    bool is_certificate = false;
    enum key_family family = key_family_of_algorithm(known, strcspn(known, ","), &is_certificate);
    if (family < KEY_FAMILIES && !native_has_host_keys_of(family))
        error_set(why, "%s is known by its %s host key, which this libssh2 cannot ask for",
                  destination->host->known_as, key_family_label(family));
}

void destination_check_key(struct destination *destination, struct wire key,
                           struct key_decision *decision)
{
    const struct ssh_host *host = destination->host;
    *decision = (struct key_decision){.trust = TRUST_NONE};
    enum host_key_verdict verdict =
        known_hosts_check(destination->shared->login.known_hosts, host, key, &decision->why);
    switch (verdict) {
    case HOST_KEY_KNOWN:
        decision->trust = TRUST_FULL;
        break;
    case HOST_KEY_UNKNOWN:
        decision->is_new = host->host_key_policy != HOST_KEYS_STRICT;
        decision->trust = decision->is_new ? TRUST_FULL : TRUST_NONE;
        break;
    case HOST_KEY_OTHER_TYPE:
        /* If the order was right already, libssh2 may lack the known type. */
        decision->remedy = correct_types(destination) ? REMEDY_HOST_KEY : REMEDY_OPENSSH;
        explain_other_type(destination, &decision->why);
        break;
    case HOST_KEY_AUTHORITY:
        decision->remedy = REMEDY_OPENSSH;
        break;
    case HOST_KEY_CHANGED:
        decision->trust = host->host_key_policy == HOST_KEYS_OFF ? TRUST_KEYS_ONLY : TRUST_NONE;
        break;
    case HOST_KEY_REVOKED:
        break;
    }
}

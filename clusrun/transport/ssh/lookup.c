#include "clusrun/transport/ssh/lookup.h"

#include "common/alloc.h"
#include "common/errand.h"
#include "common/thread.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    MANY_THREADS = 256,
    MOST_THREADS = 16384,
    ALLOWANCES = 4,            /* where the limits are wide, look-ups get this many pools' worth */
    DESCRIPTORS_PER_THREAD = 4 /* a socket for each of three name servers, and one left over */
};

struct lookups {
    atomic_size_t holders; /* the creator, and each thread */
};

struct name_lookup {
    struct lookups *lookups;
    uv_async_t wake;
    atomic_int holders; /* the loop, and the thread that looks up */
    void (*done)(void *owner);
    void *owner;
    char *name;
    char port[16];
    int family;
    struct addrinfo *addresses;
    int status;

    pthread_mutex_t lock; /* so that a closed loop is not woken */
    atomic_bool is_closed;
};

struct lookups *lookups_new(void)
{
    struct lookups *lookups = alloc_zeroed(1, sizeof *lookups);
    lookups->holders = 1;
    return lookups;
}

void lookups_release(struct lookups *lookups)
{
    if (lookups && !--lookups->holders)
        free(lookups);
}

/* Unanswered names must not take the descriptors and processes that other nodes need. */
static bool has_room(const struct lookups *lookups)
{
    struct rlimit files;
    MUST(getrlimit(RLIMIT_NOFILE, &files));
    size_t threads = thread_allowance(MOST_THREADS / ALLOWANCES);
    if (threads >= MANY_THREADS)
        threads *= ALLOWANCES;
    size_t wanted = lookups->holders;
    return wanted <= threads && wanted <= files.rlim_cur / DESCRIPTORS_PER_THREAD;
}

static void release(void *self)
{
    struct name_lookup *lookup = self;
    if (--lookup->holders)
        return;
    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    MUST(pthread_mutex_destroy(&lookup->lock));
    free(lookup->name);
    free(lookup);
}

static int find(struct name_lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_family = lookup->family,
                             .ai_socktype = SOCK_STREAM,
                             .ai_flags = AI_NUMERICSERV | flags};
    return getaddrinfo(lookup->name, lookup->port, &hints, &lookup->addresses);
}

static void find_and_wake(void *self)
{
    struct name_lookup *lookup = self;
    if (!lookup->is_closed)
        lookup->status = find(lookup, 0);
    MUST(pthread_mutex_lock(&lookup->lock));
    if (!lookup->is_closed)
        MUST(uv_async_send(&lookup->wake));
    MUST(pthread_mutex_unlock(&lookup->lock));
}

static void *run_thread(void *self)
{
    struct name_lookup *lookup = self;
    find_and_wake(lookup);
    lookups_release(lookup->lookups);
    release(lookup);
    return NULL;
}

static void on_wake(uv_async_t *wake)
{
    struct name_lookup *lookup = wake->data;
    /* Taking the lock makes the other thread's results visible. */
    MUST(pthread_mutex_lock(&lookup->lock));
    MUST(pthread_mutex_unlock(&lookup->lock));
    lookup->done(lookup->owner);
}

/* Where the system refuses a thread, the names take turns on the loop's few threads. */
static void find_elsewhere(struct name_lookup *lookup)
{
    static const struct errand_type in_turn = {find_and_wake, NULL, release};
    pthread_t thread;
    struct error unused;
    lookup->holders++;
    lookup->lookups->holders++;
    if (thread_start(&thread, run_thread, lookup, &unused)) {
        MUST(pthread_detach(thread));
    } else {
        lookup->lookups->holders--;
        (void)errand_start(lookup->wake.loop, &in_turn, lookup, NULL);
    }
}

struct name_lookup *lookup_start(struct lookups *lookups, uv_loop_t *loop,
                                 const struct ssh_host *host, void (*done)(void *owner),
                                 void *owner)
{
    struct name_lookup *lookup = alloc_zeroed(1, sizeof *lookup);
    MUST(pthread_mutex_init(&lookup->lock, NULL));
    lookup->lookups = lookups;
    lookup->holders = 1;
    lookup->done = done;
    lookup->owner = owner;
    lookup->name = alloc_text(host->hostname);
    lookup->family = host->address_family;
    (void)snprintf(lookup->port, sizeof lookup->port, "%u", host->port);
    bool is_address = find(lookup, AI_NUMERICHOST) == 0;
    if (!is_address && !has_room(lookups)) {
        release(lookup);
        return NULL;
    }
    MUST(uv_async_init(loop, &lookup->wake, on_wake));
    lookup->wake.data = lookup;
    if (is_address)
        MUST(uv_async_send(&lookup->wake));
    else
        find_elsewhere(lookup);
    return lookup;
}

const struct addrinfo *lookup_addresses(const struct name_lookup *lookup, struct error *err)
{
    if (lookup->status != 0)
        error_set(err, "cannot look up the name: %s", gai_strerror(lookup->status));
    return lookup->addresses;
}

static void on_closed(uv_handle_t *wake)
{
    release(wake->data);
}

void lookup_close(struct name_lookup *lookup)
{
    if (!lookup)
        return;
    MUST(pthread_mutex_lock(&lookup->lock));
    lookup->is_closed = true;
    MUST(pthread_mutex_unlock(&lookup->lock));
    uv_close((uv_handle_t *)&lookup->wake, on_closed);
}

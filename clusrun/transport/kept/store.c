#include "clusrun/transport/kept/store.h"

#include "clusrun/model/json.h"
#include "common/alloc.h"
#include "common/timer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    BUCKET_DIGITS = 3, /* of a route's digest */
    BUCKETS = 1 << 4 * BUCKET_DIGITS,
    MS_PER_SECOND = 1000
};

struct kept_entry {
    LIST_ENTRY(kept_entry) in_bucket;
    TAILQ_ENTRY(kept_entry) in_order;
    struct kept_store *store;
    struct fingerprint fingerprint;
    struct connection *connection;
    char *node;
    char *login;
    bool is_lent;
    uint64_t idle_since;
    struct timer *expiry;
};

LIST_HEAD(kept_bucket, kept_entry);

struct kept_store {
    uv_loop_t *loop;
    size_t count;
    size_t limit;
    bool is_retired;
    void (*emptied)(void *owner);
    void *owner;
    TAILQ_HEAD(, kept_entry) entries;
    struct kept_bucket buckets[BUCKETS];
};

struct kept_store *kept_store_new(uv_loop_t *loop, size_t limit, void (*emptied)(void *owner),
                                  void *owner)
{
    struct kept_store *store = alloc_zeroed(1, sizeof *store);
    store->loop = loop;
    store->limit = limit;
    store->emptied = emptied;
    store->owner = owner;
    TAILQ_INIT(&store->entries);
    return store;
}

void kept_store_free(struct kept_store *store)
{
    free(store);
}

bool kept_store_is_empty(const struct kept_store *store)
{
    return !store->count;
}

static struct kept_bucket *bucket_of(struct kept_store *store,
                                     const struct fingerprint *fingerprint)
{
    return &store->buckets[strtoul(fingerprint->route.text + DIGEST_LENGTH - BUCKET_DIGITS, NULL,
                                   16)];
}

static void close_entry(struct kept_entry *entry)
{
    LIST_REMOVE(entry, in_bucket);
    TAILQ_REMOVE(&entry->store->entries, entry, in_order);
    entry->store->count--;
    connection_close(entry->connection);
    free(entry->node);
    free(entry->login);
    timer_free_then(entry->expiry, free);
}

static bool is_broken(const struct kept_entry *entry)
{
    const struct link *link = connection_link(entry->connection);
    return !link || !link->type->is_broken || link->type->is_broken(link);
}

static bool is_idle_on(const struct kept_entry *entry, const struct fingerprint *fingerprint)
{
    return !entry->is_lent && strcmp(entry->fingerprint.route.text, fingerprint->route.text) == 0;
}

struct kept_entry *kept_store_lend(struct kept_store *store, const struct fingerprint *fingerprint)
{
    struct kept_entry *next = NULL;
    for (struct kept_entry *entry = LIST_FIRST(bucket_of(store, fingerprint)); entry;
         entry = next) {
        next = LIST_NEXT(entry, in_bucket);
        if (!is_idle_on(entry, fingerprint))
            continue;
        if (is_broken(entry) ||
            strcmp(entry->fingerprint.trust.text, fingerprint->trust.text) != 0) {
            close_entry(entry);
            continue;
        }
        entry->is_lent = true;
        timer_clear(entry->expiry);
        return entry;
    }
    return NULL;
}

void kept_store_close_idle(struct kept_store *store, const struct fingerprint *fingerprint)
{
    struct kept_entry *entry = NULL;
    while ((entry = kept_store_lend(store, fingerprint)))
        close_entry(entry);
}

struct kept_entry *kept_store_add(struct kept_store *store, struct connection *connection,
                                  const struct fingerprint *fingerprint, const char *node,
                                  const char *login)
{
    if (store->count >= store->limit)
        return NULL;
    struct kept_entry *entry = alloc_zeroed(1, sizeof *entry);
    *entry = (struct kept_entry){.store = store,
                                 .fingerprint = *fingerprint,
                                 .connection = connection,
                                 .node = alloc_text(node),
                                 .login = alloc_text(login),
                                 .is_lent = true,
                                 .expiry = timer_new(store->loop, entry)};
    LIST_INSERT_HEAD(bucket_of(store, fingerprint), entry, in_bucket);
    TAILQ_INSERT_TAIL(&store->entries, entry, in_order);
    store->count++;
    return entry;
}

struct connection *kept_entry_connection(const struct kept_entry *entry)
{
    return entry->connection;
}

static void expire(void *self)
{
    struct kept_entry *entry = self;
    const struct kept_store *store = entry->store;
    close_entry(entry);
    if (!store->count)
        store->emptied(store->owner);
}

/*
 * A login that came with a warning is made again, so that each call gets the warning. One that was
 * retried may have gone to another address than its fingerprint has.
 */
void kept_entry_return(struct kept_entry *entry, uint64_t keep)
{
    if (!keep || entry->store->is_retired || is_broken(entry) || entry->connection->warning ||
        entry->connection->was_retried) {
        close_entry(entry);
        return;
    }
    entry->is_lent = false;
    entry->idle_since = uv_now(entry->store->loop);
    timer_set(entry->expiry, keep, expire);
}

void kept_store_retire(struct kept_store *store)
{
    store->is_retired = true;
    struct kept_entry *next = NULL;
    for (struct kept_entry *entry = TAILQ_FIRST(&store->entries); entry; entry = next) {
        next = TAILQ_NEXT(entry, in_order);
        if (!entry->is_lent)
            close_entry(entry);
    }
}

static json_t *seconds_if_idle(const struct kept_entry *entry, uint64_t milliseconds)
{
    return entry->is_lent ? json_null() : json_integer((json_int_t)(milliseconds / MS_PER_SECOND));
}

void kept_store_list(const struct kept_store *store, struct buffer *json)
{
    json_t *list = json_array();
    for (const struct kept_entry *entry = TAILQ_FIRST(&store->entries); entry;
         entry = TAILQ_NEXT(entry, in_order)) {
        if (!entry->is_lent && is_broken(entry))
            continue;
        json_t *object = json_object();
        json_put_text(object, "node", entry->node);
        json_put_text(object, "login", entry->login);
        json_put_text(object, "transport", connection_transport(entry->connection));
        json_put(object, "in_use", json_boolean(entry->is_lent));
        json_put(object, "idle", seconds_if_idle(entry, uv_now(store->loop) - entry->idle_since));
        json_put(object, "closes_in", seconds_if_idle(entry, timer_left(entry->expiry)));
        json_put(object, "keeper", json_integer(getpid()));
        MUST(json_array_append_new(list, object));
    }
    json_write(json, list, 0);
}

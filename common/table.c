#include "common/table.h"

#include "common/alloc.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct table_entry {
    char *key;
    size_t size;
    uint64_t hash;
    void *value;
};

struct table {
    struct table_entry *entries;
    size_t count;
    size_t capacity;
    size_t *buckets; /* an entry's index plus one; 0 is free */
    size_t bucket_count;
};

/* FNV-1a, folded so that the low bits depend on the high ones. */
static uint64_t hash_of(const unsigned char *key, size_t size)
{
    uint64_t hash = 14695981039346656037U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ key[i]) * 1099511628211U;
    return hash ^ (hash >> 32);
}

static size_t *bucket_of(const struct table *table, const void *key, size_t size, uint64_t hash)
{
    size_t mask = table->bucket_count - 1;
    for (size_t at = (size_t)hash & mask;; at = (at + 1) & mask) {
        size_t *bucket = &table->buckets[at];
        if (!*bucket)
            return bucket;
        const struct table_entry *entry = &table->entries[*bucket - 1];
        if (entry->hash == hash && entry->size == size &&
            (!size || memcmp(entry->key, key, size) == 0))
            return bucket;
    }
}

static void rehash(struct table *table, size_t bucket_count)
{
    free(table->buckets);
    table->buckets = alloc_zeroed(bucket_count, sizeof *table->buckets);
    table->bucket_count = bucket_count;
    for (size_t i = 0; i < table->count; i++) {
        const struct table_entry *entry = &table->entries[i];
        *bucket_of(table, entry->key, entry->size, entry->hash) = i + 1;
    }
}

struct table *table_new(void)
{
    struct table *table = alloc_zeroed(1, sizeof *table);
    rehash(table, 8);
    return table;
}

void table_free(struct table *table, void (*free_value)(void *))
{
    if (!table)
        return;
    for (size_t i = 0; i < table->count; i++) {
        free(table->entries[i].key);
        if (free_value)
            free_value(table->entries[i].value);
    }
    free(table->entries);
    free(table->buckets);
    free(table);
}

void *table_get(const struct table *table, const void *key, size_t size)
{
    size_t found = *bucket_of(table, key, size, hash_of(key, size));
    return found ? table->entries[found - 1].value : NULL;
}

void **table_slot(struct table *table, const void *key, size_t size)
{
    if (table->count * 2 >= table->bucket_count)
        rehash(table, table->bucket_count * 2);
    uint64_t hash = hash_of(key, size);
    size_t *bucket = bucket_of(table, key, size, hash);
    if (!*bucket) {
        APPEND(table->entries, table->count, table->capacity,
               (struct table_entry){alloc_bytes(key, size), size, hash, NULL});
        *bucket = table->count;
    }
    return &table->entries[*bucket - 1].value;
}

void *table_ensure(struct table *table, const void *key, size_t size, size_t value_size)
{
    void **slot = table_slot(table, key, size);
    if (!*slot)
        *slot = alloc_zeroed(1, value_size);
    return *slot;
}

bool table_add(struct table *table, const void *key, size_t size)
{
    void **slot = table_slot(table, key, size);
    bool is_new = !*slot;
    if (is_new)
        *slot = table->entries[table->count - 1].key;
    return is_new;
}

const char *table_intern(struct table *table, const char *text)
{
    const char *copy = table_get(table, text, strlen(text));
    if (copy)
        return copy;
    table_add(table, text, strlen(text));
    return table_key_at(table, table->count - 1);
}

const char *table_keep_first(struct table *table, const char *key, const char *text)
{
    void **place = table_slot(table, key, strlen(key));
    if (!*place)
        *place = alloc_text(text);
    return *place;
}

size_t table_count(const struct table *table)
{
    return table->count;
}

const char *table_key_at(const struct table *table, size_t index)
{
    return table->entries[index].key;
}

void *table_value_at(const struct table *table, size_t index)
{
    return table->entries[index].value;
}

/* A hash table from byte strings to pointers. Reading does not change it, so threads may share. */
#ifndef COMMON_TABLE_H
#define COMMON_TABLE_H

#include <stdbool.h>
#include <stddef.h>

struct table;

struct table *table_new(void);

/* Calls free_value, unless NULL, on each value. Accepts a NULL table. */
void table_free(struct table *table, void (*free_value)(void *));

void *table_get(const struct table *table, const void *key, size_t size); /* NULL when absent */

/* The place of key's value, which is NULL for a new key. Valid until a key is added. Copies key. */
void **table_slot(struct table *table, const void *key, size_t size);

/* The value of `key`. A new key gets `value_size` zeroed bytes, to free(). */
void *table_ensure(struct table *table, const void *key, size_t size, size_t value_size);

/* Adds `key`, for a table that is a set. Returns whether it was new. Its value is not to be freed.
 */
bool table_add(struct table *table, const void *key, size_t size);

/* table_add for a string. Returns the table's own copy, which lives as long as the table. */
const char *table_intern(struct table *table, const char *text);

/* Gives `key` a copy of `text`, to free(), unless it has a string already. Returns its string. */
const char *table_keep_first(struct table *table, const char *key, const char *text);

/* Entries are numbered from 0 in the order they were added. A key is followed by a NUL. */
size_t table_count(const struct table *table);
const char *table_key_at(const struct table *table, size_t index);
void *table_value_at(const struct table *table, size_t index);

#endif

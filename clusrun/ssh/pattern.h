/* OpenSSH's name patterns, where `*` and `?` are wild, and an index over many of them. */
#ifndef SSH_PATTERN_H
#define SSH_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

/* `pattern` has `size` bytes and need not end in a NUL. */
bool pattern_matches(const char *pattern, size_t size, const char *text);

/* Patterns joined by commas. One must match, and none of those that start with `!`. */
bool pattern_list_matches(const char *list, const char *text);

/* Numbers of the caller's choosing. A plain value: `{0}` is empty, and `items` is to free(). */
struct numbers {
    size_t *items;
    size_t count;
    size_t capacity;
};

void numbers_add(struct numbers *numbers, size_t number);
void numbers_sort(struct numbers *numbers); /* rising, each once */

/* Finds the few patterns that may match a name, by their fixed start or end. */
struct pattern_index;

struct pattern_index *pattern_index_new(void);
void pattern_index_free(struct pattern_index *index); /* accepts NULL */

/* Negated patterns are passed over, since they make nothing match. */
void pattern_index_add(struct pattern_index *index, const char *pattern, size_t size, size_t id);
void pattern_index_add_list(struct pattern_index *index, const char *list, size_t id);

/* Appends the id of every pattern that matches `text`, and of some that do not. Only reads. */
void pattern_index_find(const struct pattern_index *index, const char *text, struct numbers *ids);

#endif

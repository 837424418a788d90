/* A list of strings that it owns. A plain value: `{0}` is empty. */
#ifndef COMMON_STRLIST_H
#define COMMON_STRLIST_H

#include <stdbool.h>
#include <stddef.h>

struct strlist {
    char **items; /* NULL until something is added, then ended by NULL as argv is */
    size_t count;
    size_t capacity;
};

void strlist_add(struct strlist *list, const char *text); /* adds a copy */
void strlist_adopt(struct strlist *list, char *text);     /* takes over a malloc'd string */
void strlist_add_all(struct strlist *list, const struct strlist *more);
void strlist_add_once(struct strlist *list, const char *text); /* unless NULL or there already */

/* Adds a copy and returns it. NULL gives NULL. */
const char *strlist_keep(struct strlist *list, const char *text);

/* Adds the non-empty pieces of `text` between any of the characters in `separators`. */
void strlist_split(struct strlist *list, const char *text, const char *separators);

/* In a list of NAME=VALUE, the place of the item that has the NAME of `assignment`; or NULL. */
char **strlist_find_variable(const struct strlist *list, const char *assignment);

void strlist_sort(struct strlist *list, int (*compare)(const char *, const char *)); /* as strcmp */

bool strlist_has(const struct strlist *list, const char *text);
char *strlist_join(const struct strlist *list, const char *separator); /* the caller frees it */
void strlist_free(struct strlist *list);                               /* leaves an empty list */
void strlist_wipe(struct strlist *list);                               /* the same, for secrets */
void strlist_free_value(void *list); /* for table_free: frees the struct as well */

#endif

#include "common/strlist.h"

#include "common/alloc.h"
#include "common/buffer.h"

#include <stdlib.h>
#include <string.h>

void strlist_adopt(struct strlist *list, char *text)
{
    list->items = alloc_grow(list->items, &list->capacity, list->count + 2, sizeof *list->items);
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strlist_add(struct strlist *list, const char *text)
{
    strlist_adopt(list, alloc_text(text));
}

void strlist_add_all(struct strlist *list, const struct strlist *more)
{
    for (size_t i = 0; i < more->count; i++)
        strlist_add(list, more->items[i]);
}

void strlist_add_once(struct strlist *list, const char *text)
{
    if (text && !strlist_has(list, text))
        strlist_add(list, text);
}

void strlist_split(struct strlist *list, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        strlist_adopt(list, alloc_bytes(text, length));
        text += length;
    }
}

char **strlist_find_variable(const struct strlist *list, const char *assignment)
{
    size_t length = strcspn(assignment, "=") + 1;
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->items[i], assignment, length) == 0)
            return &list->items[i];
    return NULL;
}

struct text_order {
    int (*compare)(const char *, const char *);
};

static int compare_items(const void *one, const void *other, void *order)
{
    return ((struct text_order *)order)->compare(*(char *const *)one, *(char *const *)other);
}

void strlist_sort(struct strlist *list, int (*compare)(const char *, const char *))
{
    if (list->count)
        qsort_r(list->items, list->count, sizeof *list->items, compare_items,
                &(struct text_order){compare});
}

bool strlist_has(const struct strlist *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < list->count; i++) {
        if (i)
            buffer_add_text(&joined, separator);
        buffer_add_text(&joined, list->items[i]);
    }
    return buffer_take(&joined);
}

void strlist_free(struct strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strlist){0};
}

void strlist_wipe(struct strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        explicit_bzero(list->items[i], strlen(list->items[i]));
    strlist_free(list);
}

void strlist_free_value(void *list)
{
    strlist_free(list);
    free(list);
}

const char *strlist_keep(struct strlist *list, const char *text)
{
    if (!text)
        return NULL;
    strlist_add(list, text);
    return list->items[list->count - 1];
}

/* Memory. Running out of it aborts with a message, so no caller checks for NULL. */
#ifndef COMMON_ALLOC_H
#define COMMON_ALLOC_H

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* All results are released with free(). */
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns an array with room for at least `count` items, doubling *capacity as needed. */
void *alloc_grow(void *array, size_t *capacity, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Adds an item to an array of `count` items with room for `capacity`, and updates all three. */
/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define APPEND(array, count, capacity, ...)                                                        \
    do {                                                                                           \
        if ((count) == (capacity))                                                                 \
            (array) = alloc_grow(array, &(capacity), (count) + 1, sizeof *(array));                \
        (array)[count] = (__VA_ARGS__);                                                            \
        (count)++;                                                                                 \
    } while (0)
/* NOLINTEND(bugprone-sizeof-expression) */

char *alloc_text(const char *text); /* NULL gives NULL */
char *alloc_bytes(const void *data, size_t size) __attribute__((returns_nonnull)); /* adds a NUL */
char *alloc_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *alloc_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

void alloc_replace(char **place, char *text); /* frees what is there, and takes over `text` */
void alloc_wipe_text(char *secret);           /* wipes and frees it; accepts NULL */

/*
 * Makes the same hold inside libuv, which would abort without a word, and jansson and OpenSSL,
 * which would leave out a field or a digest. Call it before using any of them.
 */
void alloc_cover_libraries(void);

/* For calls that return 0 unless memory is out or the program is wrong (mutexes, libuv timers). */
#define MUST(call) alloc_must((call), #call)
void alloc_must(int status, const char *call);

#endif

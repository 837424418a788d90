#include "common/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        (void)fputs("clusrun: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *alloc_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

void *alloc_grow(void *array, size_t *capacity, size_t count, size_t size)
{
    if (array && count <= *capacity)
        return array;
    size_t doubled = *capacity ? *capacity * 2 : 4;
    *capacity = count > doubled ? count : doubled;
    return alloc_resize(array, *capacity, size);
}

char *alloc_text(const char *text)
{
    return text ? alloc_bytes(text, strlen(text)) : NULL;
}

char *alloc_bytes(const void *data, size_t size)
{
    char *copy = checked(malloc(size + 1));
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *alloc_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *alloc_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = alloc_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void alloc_must(int status, const char *call)
{
    if (status != 0) {
        (void)fprintf(stderr, "clusrun: %s failed with status %d\n", call, status);
        abort();
    }
}

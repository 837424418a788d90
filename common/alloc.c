#include "common/alloc.h"

#include <errno.h>
#include <jansson.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define OUT_OF_MEMORY "out of memory (see ulimit -v)"

static void *checked(void *memory)
{
    if (!memory) {
        (void)fputs("clusrun: " OUT_OF_MEMORY "\n", stderr);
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

void alloc_replace(char **place, char *text)
{
    free(*place);
    *place = text;
}

void alloc_wipe_text(char *secret)
{
    if (secret)
        explicit_bzero(secret, strlen(secret));
    free(secret);
}

static void *library_malloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

static void *library_realloc(void *memory, size_t size)
{
    return alloc_resize(memory, size, 1);
}

static void *openssl_malloc(size_t size, const char *file, int line)
{
    (void)file;
    (void)line;
    return library_malloc(size);
}

static void *openssl_realloc(void *memory, size_t size, const char *file, int line)
{
    (void)file;
    (void)line;
    if (size)
        return library_realloc(memory, size);
    free(memory);
    return NULL;
}

static void openssl_free(void *memory, const char *file, int line)
{
    (void)file;
    (void)line;
    free(memory);
}

void alloc_cover_libraries(void)
{
    json_set_alloc_funcs(library_malloc, free);
    MUST(uv_replace_allocator(library_malloc, library_realloc, alloc_zeroed, free));
    /* Refused where OpenSSL has started by itself, as in FIPS mode. */
    (void)CRYPTO_set_mem_functions(openssl_malloc, openssl_realloc, openssl_free);
}

void alloc_must(int status, const char *call)
{
    if (status != 0) {
        (void)fprintf(stderr, "clusrun: %s failed with status %d%s\n", call, status,
                      errno == ENOMEM ? ": " OUT_OF_MEMORY : "");
        abort();
    }
}

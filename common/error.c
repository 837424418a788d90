#include "common/error.h"

#include "common/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A message that is too long loses its middle, since the cause usually comes last. */
__attribute__((format(printf, 3, 0))) static void compose(struct error *err, const char *cause,
                                                          const char *format, va_list arguments)
{
    char *head = alloc_vformat(format, arguments);
    char *whole = cause ? alloc_format("%s: %s", head, cause) : alloc_text(head);
    size_t length = strlen(whole);
    const size_t half = sizeof err->text / 2 - 4;
    if (length < sizeof err->text)
        memcpy(err->text, whole, length + 1);
    else
        (void)snprintf(err->text, sizeof err->text, "%.*s...%.*s", (int)half, whole, (int)half,
                       whole + length - half);
    free(whole);
    free(head);
}

bool error_set(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, NULL, format, arguments);
    va_end(arguments);
    err->code = 0;
    return false;
}

bool error_system(struct error *err, int code, const char *format, ...)
{
    char scratch[128];
    va_list arguments;
    va_start(arguments, format);
    compose(err, strerror_r(code, scratch, sizeof scratch), format, arguments);
    va_end(arguments);
    err->code = code;
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->text, format, arguments);
    va_end(arguments);
    return false;
}

bool error_dismiss(struct error *err)
{
    err->code = 0;
    *err->text = '\0';
    return true;
}

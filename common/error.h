/*
 * Why something failed, in words that let the user mend it. A plain value, usually on the stack.
 * Every setter returns false, so that `return error_set(...)` ends a function that returns bool.
 * A function that succeeds leaves no text in its caller's error, where a later failure that has
 * none would show it: what may be tried in vain gets an error of its own, or error_dismiss.
 * The text may hold bytes from users and nodes: pass it through common/visible.h to show it.
 */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <stdbool.h>

struct error {
    int code; /* errno where the system refused, else 0 */
    char text[1024];
};

bool error_set(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "TEXT: what errno `code` means". */
bool error_system(struct error *err, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the text that is there. */
bool error_wrap(struct error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3), nonnull));

/* Empties an error that has turned out harmless. Returns true. */
bool error_dismiss(struct error *err);

#endif

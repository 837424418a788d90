/*
 * C23 makes these functions macros that return a pointer to const when they are given one, and
 * glibc has them so from 2.43. `make lint` puts this file before every source, so that with an
 * older C library it still finds a dropped const, or a comma that splits a macro's argument.
 */
#ifndef TESTS_LINT_CONST_STRINGS_H
#define TESTS_LINT_CONST_STRINGS_H

#include <stdlib.h>
#include <string.h>

#ifndef strstr

/* The conditional has the type `void *` with the qualifiers of what `searched` points to. */
#define KEEP_CONST(searched, type, call)                                                           \
    _Generic(1 ? (searched) : (void *)"", const void * : (const type *)(call), default : (call))

#define bsearch(key, items, count, size, compare)                                                  \
    KEEP_CONST(items, void, (bsearch)(key, items, count, size, compare))
#define memchr(data, byte, size) KEEP_CONST(data, void, (memchr)(data, byte, size))
#define strchr(text, byte) KEEP_CONST(text, char, (strchr)(text, byte))
#define strpbrk(text, bytes) KEEP_CONST(text, char, (strpbrk)(text, bytes))
#define strrchr(text, byte) KEEP_CONST(text, char, (strrchr)(text, byte))
#define strstr(text, part) KEEP_CONST(text, char, (strstr)(text, part))

#endif

#endif

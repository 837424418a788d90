/* Suites written in a test. */
#ifndef TESTS_CHECK_SUITES_H
#define TESTS_CHECK_SUITES_H

#include "tests/unit/unit.h"

#include "clusrun/verbs/check/suite.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

/* NULL if it is refused. The file is called `f`. */
static inline struct suite *suite_from(const char *text, struct error *err)
{
    struct yaml_file *file = yaml_file_from("f", text, strlen(text), err);
    struct suite *suite = suite_new();
    if (file && suite_add(suite, "f", file, err))
        return suite;
    suite_free(suite);
    return NULL;
}

/* One check with these keys, on line 2. */
static inline struct suite *suite_with(const char *keys, struct error *err)
{
    char *text = alloc_format("checks:\n- {name: c, run: id, %s}\n", keys);
    struct suite *suite = suite_from(text, err);
    free(text);
    return suite;
}

#endif

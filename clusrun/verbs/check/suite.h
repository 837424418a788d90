/* The checks of one or more files, as clusrun-check(1) describes them. Threads may read it. */
#ifndef VERBS_CHECK_SUITE_H
#define VERBS_CHECK_SUITE_H

#include "clusrun/verbs/check/pattern.h"
#include "common/strlist.h"
#include "common/yaml.h"

#include <stdint.h>

enum {
    SUITE_MOST_BYTES = 1 << 20, /* of one file */
    SUITE_MOST_CHECKS = 1000
};

/* Each is also Nagios's exit status for it. */
enum grade {
    GRADE_OK,
    GRADE_WARNING,
    GRADE_CRITICAL,
    GRADE_UNKNOWN
};

struct bound {
    const char *text; /* as written; NULL when there is none */
    double number;
    bool is_percent;
};

/* The rule `min`, `max` or `outlier`. */
struct thresholds {
    const char *text; /* of the whole rule; NULL when the check has no such rule */
    struct bound bounds[GRADE_UNKNOWN]; /* by the grade of a value that is past it */
};

/* The suite owns all that it points to. */
struct check {
    const char *name;
    const char *run;
    const char *file;              /* as messages name it */
    const struct yaml_item *nodes; /* a node set or a list of them; NULL for every node */
    enum grade severity;
    uint64_t timeout; /* milliseconds */
    bool clock;       /* it prints the time, and its value is how far that is ahead of ours */
    bool is_plugin;   /* of Nagios: its exit status is a grade, and its first line the value */

    const char *equals; /* or NULL */
    const char *match;  /* or NULL */
    struct check_pattern *pattern;
    struct thresholds min;
    struct thresholds max;
    struct thresholds outlier;
    bool same;
};

struct suite;

struct suite *suite_new(void);
void suite_free(struct suite *suite); /* accepts NULL */

/* Takes the file over, also when it fails. An error has the file and line. */
bool suite_add(struct suite *suite, const char *name, struct yaml_file *file, struct error *err);

/* Applies --only and --skip, whose values are names or lists of them. Each name must be known. */
bool suite_narrow(struct suite *suite, const struct strlist *only, const struct strlist *skip,
                  struct error *err);

const char *suite_name(const struct suite *suite); /* the names that were added, with commas */
size_t suite_count(const struct suite *suite);
const struct check *suite_check(const struct suite *suite, size_t index);
bool suite_has_plugin(const struct suite *suite);

const char *grade_name(enum grade grade);
bool grade_is_worse(enum grade one, enum grade other); /* unknown is between warning and critical */

char *check_trim(const char *text); /* without blanks and line ends around it; to free() */

/* A decimal number, or `unlimited`, which is infinity. */
bool check_parse_number(const char *text, double *number);

#endif

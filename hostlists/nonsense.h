/* A command may print a message and exit with 0, and every word of that could be a host's name. */
#ifndef HOSTLISTS_NONSENSE_H
#define HOSTLISTS_NONSENSE_H

#include "common/error.h"

/* What a line should name, and what shows that it is a message instead. */
enum nonsense_place {
    NONSENSE_GROUPS,   /* a word that ends in a colon */
    NONSENSE_NODES,    /* a word such as `error` or jq's `null` */
    NONSENSE_HOST_LIST /* that, or any two words of letters alone */
};

/* Anywhere, two words of letters alone are a message if one is capitalised: `Bad gateway`. */
bool nonsense_check(const char *line, enum nonsense_place place, struct error *err);

#endif

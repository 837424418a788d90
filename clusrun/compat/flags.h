/* Reading a tool's command line. */
#ifndef COMPAT_FLAGS_H
#define COMPAT_FLAGS_H

#include "common/error.h"
#include "common/strlist.h"

#include <getopt.h>

struct flag_reader {
    const char *letters; /* as for getopt; it begins with "-:" */
    const struct option *names;
    /* `value` is NULL, or a part of the words. */
    bool (*take)(void *context, int flag, const char *value, struct error *err);
    void *context;
    const bool *mixes; /* while it points to true, flags may follow operands; may be NULL */
};

/* Passes each flag to `take`, and adds the other words to `operands`. Refuses unlisted flags. */
bool flags_read(char **words, const struct flag_reader *reader, struct strlist *operands,
                struct error *err);

/* Answers --help with `usage`, or --version if that is NULL. */
void flags_describe(const char *tool, const char *usage);

#endif

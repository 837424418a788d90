/* What the command lines of clush and nodeset have in common. */
#ifndef COMPAT_CLUSH_FLAGS_H
#define COMPAT_CLUSH_FLAGS_H

#include "common/error.h"
#include "common/strlist.h"

#include <getopt.h>

enum {
    CLUSH_STATUS_ERROR = 1,
    CLUSH_STATUS_USAGE = 2
};

/* The codes of long flags that have no letter. A tool's own begin at FLAG_OF_TOOL. */
enum {
    FLAG_VERSION = 256,
    FLAG_GROUPS_CONF,
    FLAG_PICK,
    FLAG_OF_TOOL
};

struct flag_reader {
    const char *letters; /* as for getopt; it begins with "-:" */
    const struct option *names;
    bool (*take)(void *context, int flag, const char *value, struct error *err);
    void *context;
    const bool *mixes; /* while it points to true, flags may follow operands; may be NULL */
};

/* Passes each flag to `take`, and adds the other words to `operands`. Refuses unlisted flags. */
bool clush_flags_read(char **words, const struct flag_reader *reader, struct strlist *operands,
                      struct error *err);

/* Answers --help with `usage`, or --version if that is NULL. Returns the exit status. */
int clush_flags_describe(const char *tool, const char *usage);

#endif

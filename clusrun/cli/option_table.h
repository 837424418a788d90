/*
 * The table of options. The parser, --help, the config file and the settings in a run's record all
 * read it. A new option is a row in a file of rows/; cli/verb.h says what a verb's first one needs.
 */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include "common/error.h"

#include <stdint.h>

enum option_id {
#define OPTION(id, ...) id,
#include "clusrun/cli/option_rows.def"
#undef OPTION
    OPTION_COUNT
};

/* A verb takes an option when its `option_sets` and the option's `verbs` have a bit in common. */
enum option_set {
    FOR_USUAL = 1 << 0, /* a recorded run on nodes: select, connect, roll out, show, --sudo, ... */
    FOR_RUN = 1 << 1,
    FOR_RESUME = 1 << 2,
    FOR_COPY = 1 << 3, /* what put and get take beyond the usual */
    FOR_CHECK = 1 << 4,
    FOR_SHELL = 1 << 5,
    FOR_JOB = 1 << 6,
    FOR_USAGE = 1 << 7,
    FOR_TUNE = 1 << 8,
    FOR_NODES = 1 << 9,
    FOR_HISTORY = 1 << 10,
    FOR_REPORT = 1 << 11,
    FOR_KEYSCAN = 1 << 12,
    FOR_ATTACH = 1 << 13,
    FOR_PUT = 1 << 14,
    FOR_GET = 1 << 15,
    FOR_SUITE = 1 << 16, /* those of check's own that its record keeps */
    FOR_CONNECTIONS = 1 << 17,

    /* The options that `resume` and `rerun` can read back from a record, and the config can set. */
    FOR_RECORDED = FOR_USUAL | FOR_RUN | FOR_COPY | FOR_PUT | FOR_GET | FOR_SUITE,
    FOR_EVERY_VERB = 0xffffff
};

/* The headings of --help. */
enum option_section {
    SECTION_SELECT,
    SECTION_CONNECT,
    SECTION_RUN,
    SECTION_ROLL,
    SECTION_SHOW,
    SECTION_OTHER,
    SECTION_COUNT
};

/* No kind accepts an empty value: it is usually a shell variable that was never set. */
enum value_kind {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_PATH,          /* a local file, or `-` */
    VALUE_SOURCE,        /* [FORMAT:]PATH */
    VALUE_CHOICE,        /* one of the words between the bars of `value` */
    VALUE_NUMBER,        /* from `least` to `most` */
    VALUE_DURATION,      /* at least `least` milliseconds */
    VALUE_AMOUNT,        /* N or P%, at least `least` */
    VALUE_VARIABLE,      /* NAME=VALUE; a later one replaces an earlier one of that NAME */
    VALUE_PER_ATTRIBUTE, /* ATTR=N; likewise, and N is from `least` to `most` */
    VALUE_SSH_OPTION,    /* KEY=VALUE */
    VALUE_EXIT_CODES
};

enum option_trait {
    TRAIT_REPEATS = 1 << 0,    /* keeps every value; without it the last one counts */
    TRAIT_ADDS_UP = 1 << 1,    /* the config's values stay when the command line gives others */
    TRAIT_TYPED_ONLY = 1 << 2, /* refused in the config: for what must never be a default */
    TRAIT_UNRECORDED = 1 << 3, /* about this call and not the run, so not kept for `resume` */
    TRAIT_PRIVATE = 1 << 4,    /* see `is_private` in record/manifest.h */
    TRAIT_ONCE = 1 << 5 /* two typed values are refused: the first file would stay unwritten */
};

struct option_spec {
    const char *name;
    char letter; /* or 0 */
    enum option_section section;
    unsigned verbs;
    enum value_kind kind;
    const char *value; /* what --help calls the value */
    const char *help;
    unsigned traits;
    uint64_t least;
    uint64_t most;
};

const struct option_spec *option_spec(enum option_id id);

/* Both give OPTION_COUNT when none of `verbs` takes such an option. Names are never shortened. */
enum option_id option_by_name(const char *name, unsigned verbs);
enum option_id option_by_letter(char letter, unsigned verbs);

/*
 * The option that `name` switches off, as no-sudo does sudo, and prefix does no-prefix; else
 * OPTION_COUNT. Options that limit the nodes or give the command cannot be switched off.
 */
enum option_id option_by_opposite(const char *name, unsigned verbs);

/* The name that `name` was probably meant to be, or NULL. */
const char *option_nearest(const char *name, unsigned verbs);

#endif

/*
 * Every option, declared once. The parser, --help, the config file and the settings in a run's
 * record all read this table, so a new option needs a name here, a row, and a line in the manual.
 */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include "common/error.h"

#include <stdint.h>

/* In the order of --help. Two options may share a name if no verb takes both. */
enum option_id {
    OPTION_ALL,
    OPTION_GROUP,
    OPTION_NODES,
    OPTION_HOSTFILE,
    OPTION_EXCLUDE,
    OPTION_EXCLUDE_GROUP,
    OPTION_STATE,
    OPTION_READY,
    OPTION_WHERE,
    OPTION_PICK,
    OPTION_INVENTORY,
    OPTION_NETWORK,
    OPTION_CLUSTER,
    OPTION_TEMPLATE,
    OPTION_INCLUDE_LOST,

    OPTION_USER,
    OPTION_IDENTITY,
    OPTION_SSH_CONFIG,
    OPTION_SSH_OPTION,
    OPTION_JUMP,
    OPTION_FANOUT,
    OPTION_THREADS,
    OPTION_CONNECT_TIMEOUT,
    OPTION_CONNECT_RETRIES,
    OPTION_TRANSPORT,
    OPTION_ASK_PASS,
    OPTION_PASSWORD_FILE,

    OPTION_TIMEOUT,
    OPTION_ENV,
    OPTION_WORKDIR,
    OPTION_STDIN,
    OPTION_REMOTE_STDIN,
    OPTION_NO_STDIN,
    OPTION_ARGV,
    OPTION_SCRIPT,
    OPTION_CHECKSUM,
    OPTION_SUDO,
    OPTION_PTY,
    OPTION_RAW,
    OPTION_OK_CODES,
    OPTION_KILL_ON_DISCONNECT,
    OPTION_EVERY,
    OPTION_ROUNDS,
    OPTION_SHOW_UNCHANGED,
    OPTION_SWEEP,
    OPTION_PER_NODE,
    OPTION_DRY_RUN,
    OPTION_CONFIRM,

    OPTION_CANARY,
    OPTION_BATCH,
    OPTION_PAUSE,
    OPTION_MAX_FAILURES,
    OPTION_VERIFY,
    OPTION_VERIFY_TIMEOUT,
    OPTION_REBOOT,

    OPTION_FORMAT,
    OPTION_GATHER,
    OPTION_QUIET,
    OPTION_NO_PREFIX,
    OPTION_NO_SUMMARY,
    OPTION_COLOR,
    OPTION_PROGRESS,
    OPTION_OUTPUTDIR,
    OPTION_HIGHEST_STATUS,

    /* Of `nodes` alone. */
    OPTION_NODES_FORMAT,
    OPTION_SLOTS,
    OPTION_GROUPS,

    /* Of `history` and `report` alone. */
    OPTION_HISTORY_FORMAT,
    OPTION_HISTORY_LIMIT,

    /* Of `check` alone. */
    OPTION_CHECK_FORMAT,
    OPTION_OUTPUT,

    /* Of `usage` alone. */
    OPTION_RATES,
    OPTION_DISCOUNT,
    OPTION_BY,
    OPTION_USAGE_FORMAT,

    /* Of `tune` alone. */
    OPTION_HPL,
    OPTION_MPIRUN,
    OPTION_STEPS,
    OPTION_BUDGET,
    OPTION_TUNE_FROM,
    OPTION_PROBLEM_SIZE,
    OPTION_BLOCK_SIZE,
    OPTION_GRID,
    OPTION_MEMORY,
    OPTION_RANKS_PER_NODE,
    OPTION_TOLERANCE,
    OPTION_FLOPS_PER_CYCLE,
    OPTION_GHZ,
    OPTION_TUNE_FORMAT,

    /* Of `keyscan` alone. */
    OPTION_YES,
    OPTION_REPLACE,

    OPTION_VERBOSE,
    OPTION_CONFIG,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
};

/* Which verbs take an option. */
enum verb_bit {
    FOR_RUN = 1 << 0,
    FOR_RESUME = 1 << 1,
    FOR_NODES = 1 << 2,
    FOR_HISTORY = 1 << 3,
    FOR_REPORT = 1 << 4,
    FOR_KEYSCAN = 1 << 5,
    FOR_JOB = 1 << 8,
    FOR_USAGE = 1 << 9,
    FOR_CHECK = 1 << 10,
    FOR_COPY = 1 << 12,
    FOR_SHELL = 1 << 13,
    FOR_TUNE = 1 << 14,
    FOR_RECORDED = FOR_RUN | FOR_COPY, /* the verbs that leave a run, and so `rerun` */
    FOR_EVERY_VERB = 0xffff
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
    VALUE_PATH,       /* a local file, or `-` */
    VALUE_SOURCE,     /* [FORMAT:]PATH */
    VALUE_CHOICE,     /* one of the words between the bars of `value` */
    VALUE_NUMBER,     /* from `least` to `most` */
    VALUE_DURATION,   /* at least `least` milliseconds */
    VALUE_AMOUNT,     /* N or P%, at least `least` */
    VALUE_VARIABLE,   /* NAME=VALUE; a later one replaces an earlier one of that NAME */
    VALUE_SSH_OPTION, /* KEY=VALUE */
    VALUE_EXIT_CODES
};

enum option_trait {
    TRAIT_REPEATS = 1 << 0,    /* keeps every value; without it the last one counts */
    TRAIT_ADDS_UP = 1 << 1,    /* the config's values stay when the command line gives others */
    TRAIT_TYPED_ONLY = 1 << 2, /* refused in the config */
    TRAIT_UNRECORDED = 1 << 3, /* about this call and not the run, so not kept for `resume` */
    TRAIT_PRIVATE = 1 << 4,    /* see `is_private` in record/manifest.h */
    TRAIT_ONCE = 1 << 5        /* two typed values are refused: the first file would go stale */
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
 * OPTION_COUNT. Those that keep a run from the wrong nodes or command cannot be switched off.
 */
enum option_id option_by_opposite(const char *name, unsigned verbs);

/* The name that `name` was probably meant to be, or NULL. */
const char *option_nearest(const char *name, unsigned verbs);

#endif

/* What the program can be asked to do. Each verb has a file of its own, and a row in verb.c. */
#ifndef CLI_VERB_H
#define CLI_VERB_H

#include "clusrun/cli/options.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_NODES_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_NOT_STORED = 3,
    STATUS_SIGNAL_BASE = 128
};

struct config;
struct job;

/* One call of the program, with the config's defaults already in its options. */
struct invocation {
    const struct verb *verb;
    struct options *options;
    struct strlist arguments; /* the words that are not options */
    bool after_dashes;        /* `--` came before them */
    size_t before_dashes;     /* of them, where it came among them */
    bool hpc_pack;            /* a /switch was used */
    char *password;           /* from /password, or NULL */
    struct config *config;    /* NULL for a verb that ignores defaults */
};

struct verb {
    const char *name;
    enum verb_bit bit;
    const char *summary;     /* half a line, for the list of verbs */
    const char *usage;       /* what follows the verb: "[options] [RUN]" */
    const char *description; /* whole lines of at most 80 columns, as are the examples */
    const char *examples;
    size_t most_arguments;
    bool takes_command;    /* options end at the first argument, and /switches are known */
    bool ignores_defaults; /* takes no options from the config */

    /*
     * Returns the exit status. `err` starts empty, and is shown with any status but 0. A failed
     * write through stdio's stdout is found by main, so a verb need not check each one.
     */
    int (*run)(const struct invocation *call, struct error *err);

    /* For a verb with its own way to end on bad options or a bad config. It may be NULL. */
    int (*refuse)(const struct error *err);

    /*
     * For work that is more than one command: sets job->routine and job->plan from the options and
     * job->arguments, whose relative paths start at `cwd` (NULL: here). `launch` calls it for a new
     * run and a resumed one alike, and frees the plan. It may be NULL.
     */
    bool (*plan)(const struct options *options, const char *cwd, struct job *job,
                 struct error *err);
};

extern const struct verb run_verb;
extern const struct verb resume_verb;
extern const struct verb rerun_verb;
extern const struct verb put_verb;
extern const struct verb get_verb;
extern const struct verb check_verb;
extern const struct verb job_verb;
extern const struct verb shell_verb;
extern const struct verb usage_verb;
extern const struct verb tune_verb;
extern const struct verb nodes_verb;
extern const struct verb history_verb;
extern const struct verb report_verb;
extern const struct verb keyscan_verb;

const struct verb *verb_at(size_t index);       /* NULL past the last */
const struct verb *verb_find(const char *name); /* or NULL */

#endif

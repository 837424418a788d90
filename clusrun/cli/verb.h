/*
 * What the program can be asked to do. A new verb is a folder in verbs/ and a row in verbs/table.c.
 * With `.option_sets = FOR_USUAL` it takes the usual options of a recorded run on nodes, and cli/
 * needs no change. For options of its own it also needs a bit in enum option_set, which goes into
 * FOR_RECORDED too if its runs can be resumed, and a row for each in rows/.
 */
#ifndef CLI_VERB_H
#define CLI_VERB_H

#include "clusrun/cli/options.h"

enum exit_status {
    STATUS_OK = 0,
    STATUS_NODES_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_NOT_STORED = 3,
    STATUS_RUNNING = 4,
    STATUS_SIGNAL_BASE = 128
};

struct action_request;
struct attempt_walk;
struct command_outputs;
struct config;
struct manifest;
struct past_run;

/* One call of the program, with the config's defaults already in its options. */
struct invocation {
    const struct verb *const *verbs; /* all of them, as verb_find takes them */
    const struct verb *verb;
    struct options *options;
    struct strlist arguments; /* the words that are not options */
    bool after_dashes;        /* `--` was given */
    size_t before_dashes;     /* how many of the arguments came before it */
    bool hpc_pack;            /* a /switch was used */
    char *password;           /* from /password, or NULL */
    struct config *config;    /* from config_apply, whose caller frees it; else NULL */

    struct command_outputs *outputs; /* of the inventory's commands, which run once; or NULL */
};

struct verb {
    const char *name;
    unsigned option_sets;    /* which options it takes: bits of enum option_set */
    const char *summary;     /* half a line, for the list of verbs */
    const char *usage;       /* what follows the verb: "[options] [RUN]" */
    const char *description; /* whole lines of at most 80 columns, as are the examples */
    const char *examples;
    size_t most_arguments; /* unless it takes a command */
    bool takes_command;    /* options end at the first argument, and /switches are known */
    bool drops_values;     /* --no-NAME also drops the value of an option that has one */
    bool ignores_defaults; /* takes no options from the config */

    /*
     * Returns the exit status. `err` starts empty, and is shown with any status but 0. A failed
     * write through stdio's stdout is found by main, so a verb need not check each one.
     */
    int (*run)(const struct invocation *call, struct error *err);

    /*
     * May be NULL. Adds defaults that beat the config, but not the command line or, when `resume`
     * and `rerun` call it, the record.
     */
    bool (*add_defaults)(const struct invocation *call, struct error *err);

    /* Gives the exit status for bad options or a bad config. With NULL, it is STATUS_BAD_INPUT. */
    int (*refuse)(const struct error *err);

    /*
     * Makes the action of a recorded run (see run/plan.h), for a new one and for `resume` and
     * `rerun` alike. Without it, the verb's runs cannot be resumed.
     */
    bool (*plan)(struct action_request *request, struct error *err);

    /* Lets a verb with no `plan` be rerun. `request` is for run_new. Returns the exit status. */
    int (*rerun)(const struct invocation *call, const struct manifest *request, struct error *err);

    /* Each may be NULL. They replace what `report`, `resume` and `usage` do with the verb's runs.
     */
    int (*report_html)(const struct past_run *run, struct error *err); /* returns the exit status */
    void (*refuse_resume)(const char *run_id, struct error *err);
    bool (*visit_attempts)(const struct past_run *run, struct attempt_walk *walk,
                           struct error *err);
};

/* `verbs` ends with NULL. NULL as the name gives the first, which is the default. */
const struct verb *verb_find(const struct verb *const *verbs, const char *name); /* or NULL */

#endif

/*
 * What one run is asked to do. The command line fills it in and owns it; after that it is only
 * read, so threads share it. Durations are milliseconds, and 0 or NULL means "not given".
 */
#ifndef MODEL_JOB_H
#define MODEL_JOB_H

#include "clusrun/model/allocation.h"
#include "clusrun/model/sweep.h"
#include "common/strlist.h"
#include "hostlists/node.h"

#include <stdbool.h>
#include <stdint.h>

/* How nodes are reached. */
struct access {
    const char *transport; /* auto (also when NULL), native, openssh, local or slurm */
    const char *user;      /* beats the `user` attribute, but not a user in the node's name */
    const char *ssh_config;
    const char *jump;
    struct strlist identities;
    struct strlist ssh_options; /* each KEY=VALUE */
    uint64_t connect_timeout;   /* else ssh_config's ConnectTimeout, else 15 s */
    unsigned connect_retries;
    bool is_bulk; /* so much is sent that ssh, with its faster ciphers, is the better transport */
};

/* What runs on each node. */
struct command {
    const char *text;           /* for the login shell */
    struct strlist environment; /* each NAME=VALUE */
    const char *workdir;
    const char *input;        /* a local file, or "-", sent to every node's stdin */
    const char *remote_input; /* a file on the node to use as stdin */
    uint64_t timeout;
    bool ok_codes[256];
    bool is_argv; /* the text is a program and its arguments, each quoted */
    bool sudo;
    bool pty;
    bool raw;
    bool kill_on_disconnect;
};

/* A number of nodes, given outright or as a percentage of those to run. */
struct amount {
    bool given;
    bool percent;
    size_t value;
};

/* How many nodes run at once, and when the run stops early. */
struct rollout {
    size_t fanout;
    size_t canary;
    struct amount batch;
    uint64_t pause;
    struct amount max_failures; /* this many are borne; one more stops the run */
    const char *verify;
    bool reboot;
    uint64_t verify_timeout; /* for a node to come back and pass; else 10 minutes */
};

enum color {
    COLOR_AUTO,
    COLOR_ALWAYS,
    COLOR_NEVER
};

enum progress_choice {
    PROGRESS_AUTO,
    PROGRESS_ALWAYS,
    PROGRESS_NEVER
};

/* What the user is shown. */
struct view {
    const char *format; /* prefix when NULL */
    bool no_prefix;
    bool no_summary;
    enum color color;
    enum progress_choice progress;
    bool verbose;
};

/* An option as given, kept in the record so that the run can be resumed. */
struct setting {
    const char *name;  /* the long name, without dashes */
    const char *value; /* NULL for a flag */
    bool is_private;   /* NAME=VALUE whose VALUE stays out of the output directory */
};

struct meter;
struct result;
struct routine;

struct job {
    const char *run_id;
    const char *nodes_from;   /* the run whose results chose the nodes, through @last; or NULL */
    const char *verb;         /* that made the job; NULL for `run` */
    struct strlist arguments; /* the verb's own, where command.text does not say it all */
    const struct routine *routine; /* what a task does; NULL sends command.text */
    void *plan;                    /* the routine's */
    char source_digest[65];        /* of the script or files that it sends; else empty */
    const struct node *nodes;      /* a node's index here is its rank */
    size_t node_count;
    const bool *wanted;           /* by rank: which nodes a resumed run uses; NULL means all */
    const struct result *earlier; /* by rank: the results that a resumed run found; else NULL */
    struct sweep sweep;
    struct access access;
    struct allocation held;
    struct command command;
    struct rollout rollout;
    struct view view;
    struct meter *meter;   /* where a job that moves files counts its bytes; may be NULL */
    const char *outputdir; /* as given, with {run} and {date} still in it */
    unsigned threads;
    uint64_t every; /* from the start of one round to the start of the next */
    const struct setting *settings;
    size_t setting_count;
};

#endif

/* The script that runs one trial from a node: input files, host file, mpirun and HPL. */
#ifndef VERBS_TUNE_LAUNCHER_H
#define VERBS_TUNE_LAUNCHER_H

#include "clusrun/verbs/tune/tuning.h"
#include "common/strlist.h"

struct launcher {
    const char *program; /* hpcc or an xhpl: a name or a path on the nodes */
    const char *mpirun;  /* shell text */
    const char *mark;    /* NAME=VALUE for every rank's environment, by which strays are found */
    const struct strlist *environment; /* NAME=VALUE; set on the node, and passed on to the ranks */
    bool names_network;                /* the nodes' addresses lie on one that the user chose */
};

/*
 * Makes a script end with a line of its exit status and of HPL's result, since a forced command can
 * hide the status and other processes can print into the result. Every script below must go through
 * this. To free().
 */
char *launcher_confirmed(const char *script);

/* From that line: the result, for hpl_read_output and to free(). NULL if the line has not come. */
char *launcher_read_end(const char *output, int *status);

/* Scripts for /bin/sh, to free(). The first ends with status 127 if a program is missing. */
char *launcher_survey(const struct launcher *launcher);
char *launcher_on_each(const struct launcher *launcher, const struct tuning *tuning,
                       struct problem problem);

/* For the first node that takes part. */
char *launcher_on_all(const struct launcher *launcher, const struct tuning *tuning,
                      struct problem problem);

#endif

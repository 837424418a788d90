/* What a JSDL file or a #PBS script asks for, in one form for both. See clusrun-job(1). */
#ifndef VERBS_JOB_JOBFILE_H
#define VERBS_JOB_JOBFILE_H

#include "common/error.h"
#include "common/strlist.h"

#include <stdint.h>

enum {
    JOBFILE_LIMIT = 4 << 20 /* bytes */
};

/* A request for `count` equal pieces, each of which must fit on one node. */
struct demand {
    uint64_t count;
    uint64_t most; /* more than `count` only in a job's sole demand: as many as fit */
    uint64_t slots;
    uint64_t processes;
    uint64_t threads; /* of a process; 0 where the file's dialect has no rule for them */
    uint64_t gpus;
    char *host;                /* or NULL */
    struct strlist properties; /* groups, or types of CPU or GPU */
};

enum creation {
    CREATION_OVERWRITE,
    CREATION_APPEND,
    CREATION_KEEP
};

struct staging {
    char *name;   /* on the first node */
    char *source; /* on this machine, or NULL */
    char *target; /* on this machine, or NULL */
    enum creation creation;
    bool is_temporary; /* DeleteOnTermination */
};

/* A plain value that owns all it points to. What the file does not give is NULL or 0. */
struct jobfile {
    char *path;
    char *name;
    char *project;
    char *queue;

    struct demand *demands;
    size_t demand_count;
    size_t demand_capacity;
    bool may_pack;             /* several pieces may lie on one node */
    struct strlist candidates; /* no other hosts may be used */
    uint64_t wall_seconds;

    char *script;           /* the whole of a #PBS script, with LF */
    struct strlist command; /* its interpreter, if it has one; or JSDL's program and arguments */
    uint64_t mpi_processes; /* to start through mpiexec, or JOBFILE_ALL_PROCESSES */
    struct strlist environment; /* each NAME=VALUE, or a NAME that gets the value it has for us */
    char *workdir;
    char *input;
    char *output;
    char *error;
    bool error_joins_output;
    bool output_joins_error;

    struct staging *stagings;
    size_t staging_count;

    struct strlist notices; /* one for each thing that is not acted on */
};

#define JOBFILE_ALL_PROCESSES UINT64_MAX /* as many as the host file has lines */

/* It reads `data`, not `path`. Call jobfile_release whatever the answer. */
bool jobfile_parse(struct jobfile *file, const char *path, const char *data, size_t size,
                   struct error *err);
void jobfile_release(struct jobfile *file); /* leaves `{0}` */

/* The fewest and the most slots that would do. */
uint64_t jobfile_least_slots(const struct jobfile *file);
uint64_t jobfile_most_slots(const struct jobfile *file);

#endif

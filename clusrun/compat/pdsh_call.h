/* The flags and variables of one call of pdsh, pdcp or rpdcp. */
#ifndef COMPAT_PDSH_CALL_H
#define COMPAT_PDSH_CALL_H

#include "common/account.h"
#include "common/error.h"
#include "common/strlist.h"

#include <stdint.h>

#define PDSH_MODULES "genders,dshgroup,slurm"

enum {
    PDSH_STATUS_ERROR = 1
};

/* What -g and -X name. pdsh takes them from the first of these modules that it loads. */
enum pdsh_groups {
    PDSH_GROUPS_UNSAID,
    PDSH_GROUPS_GENDERS,
    PDSH_GROUPS_DSH
};

/* What the genders flags ask for. */
struct pdsh_genders_flags {
    const char *file;        /* -F, or NULL */
    struct strlist wanted;   /* the queries of -g */
    struct strlist unwanted; /* those of -X */
    bool has_wanted;         /* -g was given, if only as an empty word */
    bool wants_all;
    bool swaps_names;  /* -i */
    bool skips_marked; /* -a leaves out the nodes with pdsh_all_skip */
};

/* It borrows strings from the words and the environment. */
struct pdsh_call {
    const char *tool;
    bool is_copy;
    struct account account;
    struct strlist operands; /* the command, or the paths */

    struct strlist included; /* the values of -w */
    struct strlist excluded; /* those of -x */
    struct pdsh_genders_flags genders;
    enum pdsh_groups groups;
    struct strlist jobs;       /* the values of -j */
    struct strlist partitions; /* those of -P */
    bool names_slurm;          /* among the modules of -M */

    char *rcmd;       /* "ssh" or "exec" */
    const char *user; /* from -l, else the local one */
    uint64_t fanout;
    uint64_t connect_seconds;
    bool has_connect_seconds;
    uint64_t command_seconds;
    char *path_setting; /* shell for DSHPATH, or NULL */

    char query; /* the flag that asks for text in place of a run: h, V, L, q or Q; else 0 */
    bool has_labels;
    bool keeps_domain;
    bool returns_status;
    bool fails_fast;
    bool is_batch;
    bool is_debugging;
    bool is_recursive;
    bool preserves;
};

/* Release the call even if this fails. */
bool pdsh_call_read(struct pdsh_call *call, const char *tool, char **words, struct error *err);
void pdsh_call_release(struct pdsh_call *call);

bool pdsh_check_rcmd(const char *name, struct error *err);

/* Adds the pieces between the commas that are outside brackets, without empty ones. */
void pdsh_split_list(struct strlist *pieces, const char *text);

#endif

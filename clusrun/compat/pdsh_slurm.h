/* The hosts of pdsh's -j and -P, from `squeue` and `sinfo`. */
#ifndef COMPAT_PDSH_SLURM_H
#define COMPAT_PDSH_SLURM_H

#include "common/strlist.h"
#include "hostlists/nodeset.h"

/*
 * Each value is a list with commas. A job or partition that is unknown or has no nodes is an error.
 * The job `all` stands for those that are running. With no values, Slurm is not asked.
 */
bool pdsh_slurm_add_jobs(struct nodeset *hosts, const struct strlist *values, struct error *err);
bool pdsh_slurm_add_partitions(struct nodeset *hosts, const struct strlist *values,
                               struct error *err);

#endif

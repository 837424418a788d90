/* What slurm.conf and sinfo spell alike. */
#ifndef HOSTLISTS_READERS_SLURM_H
#define HOSTLISTS_READERS_SLURM_H

#include "hostlists/inventory_build.h"

bool read_sinfo(struct inventory *inventory, struct error *err);

/* Gives the attribute `cores` Slurm's CPUs, and `physical_cores` too where those are threads. */
bool slurm_add_cpus(struct inventory *inventory, const struct nodeset *nodes, uint64_t cpus,
                    uint64_t physical_cores, uint64_t threads_a_core, struct error *err);

/* `gpu:v100:2(S:0-1),mps:100` gives the attributes `gpus` and `gpu`. */
bool slurm_add_gres(struct inventory *inventory, const struct nodeset *nodes, const char *gres,
                    struct error *err);

#endif

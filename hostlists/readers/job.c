/* The allocation of the Slurm, PBS or HPC Pack job that this process runs in. */
#include "common/number.h"
#include "common/text.h"
#include "hostlists/readers/reader.h"
#include "hostlists/readers/slots.h"

#include <stdlib.h>

/* `counts` reads like `8(x2),4`, in the order of the nodes. */
static bool add_slurm_slots(struct table *slots, const struct nodeset *nodes, const char *counts,
                            struct error *err)
{
    struct strlist runs = {0};
    strlist_split(&runs, counts, ",");
    size_t next = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < runs.count; i++) {
        struct strlist parts = {0};
        strlist_split(&parts, runs.items[i], "(x)");
        uint64_t repeats = 1;
        ok = parts.count == 1 ||
             (parts.count == 2 && number_parse(parts.items[1], 1, NODESET_LIMIT, &repeats, err));
        for (char name[NODE_NAME_SIZE]; ok && repeats; repeats--)
            ok = next < nodeset_count(nodes) &&
                 slots_add(slots, nodeset_name(nodes, next++, name), parts.items[0], err);
        strlist_free(&parts);
    }
    strlist_free(&runs);
    return (ok && next == nodeset_count(nodes)) ||
           error_set(err, "$SLURM_JOB_CPUS_PER_NODE, '%s', does not fit these nodes", counts);
}

static bool read_slurm_job(struct inventory *inventory, struct table *slots, const char *list,
                           struct error *err)
{
    const char *counts = text_from_environment("SLURM_JOB_CPUS_PER_NODE", NULL);
    struct nodeset *nodes = nodeset_parse(list, NULL, err);
    bool ok = nodes && inventory_add(inventory, NULL, nodes, err) &&
              (!counts || add_slurm_slots(slots, nodes, counts, err));
    nodeset_free(nodes);
    return ok || error_wrap(err, "$SLURM_JOB_NODELIST");
}

static bool read_hpc_pack_job(struct table *slots, const char *list, struct error *err)
{
    struct strlist words = {0};
    strlist_split(&words, list, " \t\r\n");
    uint64_t count = 0;
    bool ok = (words.count && number_parse(words.items[0], 0, NODESET_LIMIT, &count, err) &&
               words.count == 1 + 2 * count) ||
              error_set(err, "expected a count, then that many pairs of name and cores");
    for (size_t i = 1; ok && i < words.count; i += 2)
        ok = slots_add(slots, words.items[i], words.items[i + 1], err);
    strlist_free(&words);
    return ok || error_wrap(err, "$CCP_NODES");
}

bool read_job(struct inventory *inventory, struct error *err)
{
    const char *slurm = text_from_environment("SLURM_JOB_NODELIST", NULL);
    const char *pbs = text_from_environment("PBS_NODEFILE", NULL);
    const char *hpc_pack = text_from_environment("CCP_NODES", NULL);
    if (!slurm && pbs)
        return read_mpi(inventory, pbs, err) || error_wrap(err, "$PBS_NODEFILE");
    if (!slurm && !hpc_pack)
        return error_set(err, "@job works only inside a job: none of $SLURM_JOB_NODELIST, "
                              "$PBS_NODEFILE and $CCP_NODES is set");
    struct table *slots = table_new();
    bool ok = (slurm ? read_slurm_job(inventory, slots, slurm, err)
                     : read_hpc_pack_job(slots, hpc_pack, err)) &&
              slots_finish(inventory, slots, err);
    table_free(slots, free);
    return ok;
}

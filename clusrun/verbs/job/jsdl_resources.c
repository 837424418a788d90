/* From JSDL's counts of CPUs, hosts and processes to demands. */
#include "clusrun/verbs/job/jsdl.h"

#include "clusrun/model/allocation.h"
#include "common/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A bound that the file does not give is 0. */
struct range {
    const struct element *element; /* NULL when there is none */
    uint64_t least;
    uint64_t most;
};

struct size {
    struct range cpus;
    struct range hosts;
    struct range cpus_a_host;
};

static bool read_bound(const struct element *parent, const char *name, bool is_lower,
                       uint64_t *bound, struct error *err)
{
    struct element *element = xml_next(parent, NULL, name);
    if (!element)
        return true;
    if (!jsdl_count(element, UINT32_MAX, bound, err))
        return false;
    if (jsdl_is_true(xml_attribute(element, "exclusiveBound")))
        *bound = is_lower ? *bound + 1 : *bound - (*bound > 0);
    if (*bound <= ALLOCATION_LIMIT && (*bound || is_lower)) {
        *bound += !*bound;
        return true;
    }
    if (*bound && !is_lower) { /* some tools write "any number" as the largest integer */
        *bound = ALLOCATION_LIMIT;
        return true;
    }
    error_set(err, "it must allow a count from 1 to %d", ALLOCATION_LIMIT);
    return xml_blame(element, err);
}

static bool read_exact(struct element *element, struct range *range, struct error *err)
{
    if (!jsdl_count(element, ALLOCATION_LIMIT, &range->least, err))
        return false;
    range->most = range->least;
    if (!range->least)
        error_set(err, "it must be 1 at least");
    return range->least || xml_blame(element, err);
}

/* Of several alternatives one is taken, and the others get notices as unused elements. */
static bool read_range(const struct element *resources, const char *name, struct range *range,
                       struct error *err)
{
    struct element *element = NULL;
    if (!xml_only(resources, name, &element, err))
        return false;
    if (!element)
        return true;
    range->element = element;
    struct element *exact = element->first_child ? xml_next(element, NULL, "Exact") : element;
    if (exact)
        return read_exact(exact, range, err);

    const struct element *span = xml_next(element, NULL, "Range");
    const struct element *parent = span ? span : element;
    if (!read_bound(parent, span ? "LowerBound" : "LowerBoundedRange", true, &range->least, err) ||
        !read_bound(parent, span ? "UpperBound" : "UpperBoundedRange", false, &range->most, err))
        return false;
    if (range->most ? range->least <= range->most : range->least > 0)
        return true;
    error_set(err, range->most ? "its lower bound is above its upper bound"
                               : "it needs Exact, Range, LowerBoundedRange or UpperBoundedRange");
    return xml_blame(element, err);
}

static uint64_t usual(const struct range *range)
{
    return range->least ? range->least : range->most;
}

static bool allows(const struct range *range, uint64_t count)
{
    return count >= range->least && (!range->most || count <= range->most);
}

static void add_flexible(struct jobfile *file, const struct range *range, uint64_t slots)
{
    struct demand *demand = jobfile_demand(file, range->least ? range->least : 1, slots);
    uint64_t most = range->most < ALLOCATION_LIMIT / slots ? range->most : ALLOCATION_LIMIT / slots;
    if (most > demand->count)
        demand->most = most;
}

static void add_fixed(struct jobfile *file, uint64_t count, uint64_t slots)
{
    if (count && slots)
        (void)jobfile_demand(file, count, slots);
}

/* The fewest hosts, and then the fewest CPUs, that all three ranges allow; spread evenly. */
static bool spread(struct jobfile *file, const struct size *size, struct error *err)
{
    const struct range *each = &size->cpus_a_host;
    uint64_t least_each = each->least ? each->least : 1;
    uint64_t cpus = usual(&size->cpus);
    uint64_t hosts = size->hosts.least ? size->hosts.least : 1;
    if (each->most && hosts * each->most < cpus)
        hosts = (cpus + each->most - 1) / each->most;
    if (cpus < hosts * least_each)
        cpus = hosts * least_each;
    if (!allows(&size->hosts, hosts) || !allows(&size->cpus, cpus)) {
        error_set(err, "it does not agree with the number of hosts and the CPUs of each");
        return xml_blame(size->cpus.element, err);
    }
    add_fixed(file, cpus % hosts, cpus / hosts + 1);
    add_fixed(file, hosts - cpus % hosts, cpus / hosts);
    return true;
}

static bool make_demands(struct jobfile *file, const struct size *size, struct error *err)
{
    uint64_t each = usual(&size->cpus_a_host);
    if (!size->cpus.element) {
        add_flexible(file, &size->hosts, each ? each : 1);
    } else if (size->hosts.element) {
        return spread(file, size, err);
    } else if (each) {
        add_fixed(file, usual(&size->cpus) / each, each);
        add_fixed(file, 1, usual(&size->cpus) % each);
    } else {
        add_flexible(file, &size->cpus, 1);
        file->may_pack = true;
    }
    return true;
}

/* An empty one, with `actual...="true"`, stands for what Resources says. */
static bool read_spmd_count(const struct element *program, const char *name, const char *attribute,
                            struct range *range, struct error *err)
{
    struct element *element = NULL;
    if (!xml_only(program, name, &element, err))
        return false;
    if (!element)
        return true;
    (void)xml_attribute(element, "nil");
    if (jsdl_is_true(xml_attribute(element, attribute)) || !*xml_word(element))
        return true;
    range->element = element;
    return read_exact(element, range, err);
}

static bool check_variation(const struct element *program, struct error *err)
{
    struct element *variation = xml_next(program, NULL, "SPMDVariation");
    if (!variation || strcasestr(xml_word(variation), "MPI"))
        return true;
    error_set(err, "only kinds of MPI can be started, not %.200s", xml_word(variation));
    return xml_blame(variation, err);
}

/* The processes take the place of a looser count in Resources. A larger one is held as asked. */
static bool read_spmd(struct jobfile *file, const struct element *program, struct size *size,
                      struct error *err)
{
    struct range all = {0};
    struct range each = {0};
    if (!check_variation(program, err) ||
        !read_spmd_count(program, "NumberOfProcesses", "actualtotalcpucount", &all, err) ||
        !read_spmd_count(program, "ProcessesPerHost", "actualindividualcpucount", &each, err))
        return false;
    if (size->cpus.most && all.least > size->cpus.most) {
        error_set(err, "TotalCPUCount allows only %" PRIu64, size->cpus.most);
        return xml_blame(all.element, err);
    }
    if (each.element && size->cpus_a_host.element && !allows(&size->cpus_a_host, each.least))
        jobfile_pass_over(file, program->path, size->cpus_a_host.element->line,
                          "IndividualCPUCount, as ProcessesPerHost comes first");
    if (each.element)
        size->cpus_a_host = each;
    if (all.element && all.least >= size->cpus.least)
        size->cpus = all;
    const char *name = basename(file->command.items[0]);
    if (strncmp(name, "mpirun", strlen("mpirun")) != 0 &&
        strncmp(name, "mpiexec", strlen("mpiexec")) != 0)
        file->mpi_processes = all.element ? all.least : JOBFILE_ALL_PROCESSES;
    else if (all.element && all.least < size->cpus.least)
        jobfile_pass_over(file, program->path, all.element->line,
                          "NumberOfProcesses, as %s is started as it stands", name);
    return true;
}

static bool read_candidates(struct jobfile *file, const struct element *resources,
                            struct error *err)
{
    struct element *hosts = NULL;
    if (!xml_only(resources, "CandidateHosts", &hosts, err))
        return false;
    for (struct element *at = NULL; (at = xml_next(hosts, at, "HostName"));)
        if (*xml_word(at))
            strlist_add(&file->candidates, xml_word(at));
    if (!hosts || file->candidates.count)
        return true;
    error_set(err, "it has no HostName; give one, or leave it out");
    return xml_blame(hosts, err);
}

bool jsdl_read_resources(struct jobfile *file, const struct element *resources,
                         const struct element *application, struct error *err)
{
    struct size size = {0};
    bool is_spmd = strcasecmp(application->name, "SPMDApplication") == 0;
    return read_candidates(file, resources, err) &&
           read_range(resources, "TotalCPUCount", &size.cpus, err) &&
           read_range(resources, "TotalResourceCount", &size.hosts, err) &&
           read_range(resources, "IndividualCPUCount", &size.cpus_a_host, err) &&
           (!is_spmd || read_spmd(file, application, &size, err)) && make_demands(file, &size, err);
}

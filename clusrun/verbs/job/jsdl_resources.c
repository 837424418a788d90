/* From JSDL's counts of CPUs, hosts and processes to demands. */
#include "clusrun/verbs/job/jsdl.h"

#include "clusrun/model/allocation.h"
#include "clusrun/verbs/job/reader.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* A bound that the file does not give is 0. */
struct count_range {
    const struct element *element; /* NULL when there is none */
    uint64_t least;
    uint64_t most;
};

struct job_size {
    struct count_range cpus;
    struct count_range hosts;
    struct count_range cpus_a_host;
};

static uint64_t read_bound(struct element *element, bool is_lower)
{
    if (!element)
        return 0;
    uint64_t bound = xml_count(element, UINT32_MAX);
    if (xml_is_true(xml_attribute(element, "exclusiveBound")))
        bound = is_lower ? bound + 1 : bound - (bound > 0);
    if (is_lower ? bound > ALLOCATION_LIMIT : !bound)
        xml_refuse(element, "it must allow a count from 1 to %d", ALLOCATION_LIMIT);
    /* Some tools write "any number" as the largest integer. */
    return bound > ALLOCATION_LIMIT ? ALLOCATION_LIMIT : bound + !bound;
}

static struct count_range read_exact(const struct element *element, struct element *number)
{
    uint64_t count = xml_count(number, ALLOCATION_LIMIT);
    if (!count)
        xml_refuse(number, "it must be 1 at least");
    return (struct count_range){element, count, count};
}

/* Of several alternatives one is taken, and the others get notices as unused elements. */
static struct count_range read_range(struct element *element)
{
    struct count_range range = {.element = element};
    if (!element)
        return range;
    struct element *exact = element->first_child ? xml_next(element, NULL, "Exact") : element;
    if (exact)
        return read_exact(element, exact);

    const struct element *span = xml_next(element, NULL, "Range");
    const struct element *parent = span ? span : element;
    range.least =
        read_bound(xml_next(parent, NULL, span ? "LowerBound" : "LowerBoundedRange"), true);
    range.most =
        read_bound(xml_next(parent, NULL, span ? "UpperBound" : "UpperBoundedRange"), false);
    if (range.most && range.least > range.most)
        xml_refuse(element, "its lower bound is above its upper bound");
    if (!range.most && !range.least)
        xml_refuse(element, "it needs Exact, Range, LowerBoundedRange or UpperBoundedRange");
    return range;
}

static uint64_t usual(const struct count_range *range)
{
    return range->least ? range->least : range->most;
}

static bool allows(const struct count_range *range, uint64_t count)
{
    return count >= range->least && (!range->most || count <= range->most);
}

static void add_flexible(struct jobfile *file, const struct count_range *range, uint64_t slots)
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
static void spread(struct jobfile *file, const struct job_size *size)
{
    const struct count_range *each = &size->cpus_a_host;
    uint64_t least_each = each->least ? each->least : 1;
    uint64_t cpus = usual(&size->cpus);
    uint64_t hosts = size->hosts.least ? size->hosts.least : 1;
    uint64_t needed = each->most ? (cpus + each->most - 1) / each->most : 1;
    hosts = needed > hosts ? needed : hosts;
    uint64_t share = cpus / hosts;
    uint64_t extra = share < least_each ? 0 : cpus - share * hosts;
    share = share < least_each ? least_each : share;
    if (!allows(&size->hosts, hosts) || !allows(&size->cpus, share * hosts + extra))
        xml_refuse(size->cpus.element,
                   "it does not agree with the number of hosts and the CPUs of each");
    add_fixed(file, extra, share + 1);
    add_fixed(file, hosts - extra, share);
}

static void make_demands(struct jobfile *file, const struct job_size *size)
{
    uint64_t each = usual(&size->cpus_a_host);
    if (!size->cpus.element) {
        add_flexible(file, &size->hosts, each ? each : 1);
    } else if (size->hosts.element) {
        spread(file, size);
    } else if (each) {
        add_fixed(file, usual(&size->cpus) / each, each);
        add_fixed(file, 1, usual(&size->cpus) % each);
    } else {
        add_flexible(file, &size->cpus, 1);
        file->may_pack = true;
    }
}

/* An empty element, or one with `actual...="true"`, leaves the count to Resources. */
static struct count_range read_spmd_count(struct element *element, const char *attribute)
{
    if (!element)
        return (struct count_range){0};
    (void)xml_attribute(element, "nil");
    bool is_left_open = xml_is_true(xml_attribute(element, attribute)) || !*xml_word(element);
    return is_left_open ? (struct count_range){0} : read_exact(element, element);
}

/* The number of processes replaces the count of CPUs in Resources, unless that asks for more. */
static void read_spmd(struct jobfile *file, const struct element *program, struct job_size *size)
{
    struct element *variation = xml_next(program, NULL, "SPMDVariation");
    if (variation && !strcasestr(xml_word(variation), "MPI"))
        xml_refuse(variation, "only kinds of MPI can be started, not %.200s", xml_word(variation));
    struct count_range all =
        read_spmd_count(xml_only(program, "NumberOfProcesses"), "actualtotalcpucount");
    struct count_range each =
        read_spmd_count(xml_only(program, "ProcessesPerHost"), "actualindividualcpucount");
    if (size->cpus.most && all.least > size->cpus.most)
        xml_refuse(all.element, "TotalCPUCount allows only %" PRIu64, size->cpus.most);
    if (each.element && size->cpus_a_host.element && !allows(&size->cpus_a_host, each.least))
        jobfile_ignore(file, size->cpus_a_host.element->line,
                       "IndividualCPUCount, as ProcessesPerHost comes first");
    if (each.element)
        size->cpus_a_host = each;
    if (all.element && all.least >= size->cpus.least)
        size->cpus = all;
    const char *name = basename(file->command.items[0]);
    if (!text_starts_with(name, "mpirun") && !text_starts_with(name, "mpiexec"))
        file->mpi_processes = all.element ? all.least : JOBFILE_ALL_PROCESSES;
    else if (all.element && all.least < size->cpus.least)
        jobfile_ignore(file, all.element->line, "NumberOfProcesses, as %s is started as it stands",
                       name);
}

void jsdl_read_resources(struct jobfile *file, const struct element *resources,
                         const struct element *program)
{
    const struct element *hosts = xml_only(resources, "CandidateHosts");
    for (struct element *at = NULL; (at = xml_next(hosts, at, "HostName"));)
        if (*xml_word(at))
            strlist_add(&file->candidates, xml_word(at));
    if (hosts && !file->candidates.count)
        xml_refuse(hosts, "it has no HostName; give one, or leave it out");

    struct job_size size;
    size.cpus = read_range(xml_only(resources, "TotalCPUCount"));
    size.hosts = read_range(xml_only(resources, "TotalResourceCount"));
    size.cpus_a_host = read_range(xml_only(resources, "IndividualCPUCount"));
    if (strcasecmp(program->name, "SPMDApplication") == 0)
        read_spmd(file, program, &size);
    make_demands(file, &size);
}

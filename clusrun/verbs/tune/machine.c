#include "clusrun/verbs/tune/machine.h"

#include "common/number.h"
#include "common/strlist.h"

#include <stdlib.h>
#include <string.h>

#define MARK "clusrun-machine " /* as in machine.awk */

enum {
    MOST_CORES = 1000000
};

enum machine_fact {
    FACT_KIB,
    FACT_CORES,
    FACT_MHZ,
    FACT_FLOPS,
    FACT_THREADS,
    FACT_COUNT
};

bool machine_parse_factor(const char *text, double *value, struct error *err)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return (!text[strspn(text, "0123456789.")] && !*end && *value >= 0.01 && *value <= 512) ||
           error_set(err, "'%s' is not a number from 0.01 to 512", text);
}

static bool take_factor(const struct node *node, const char *name, double *value, struct error *err)
{
    const char *text = node_attribute(node, name);
    return *value > 0 || !text || machine_parse_factor(text, value, err) ||
           error_wrap(err, "%s: attribute %s", node->name, name);
}

static bool take_count(const struct node *node, const char *name, unsigned *count,
                       struct error *err)
{
    const char *text = node_attribute(node, name);
    uint64_t value = *count;
    if (!value && text && !number_parse(text, 1, MOST_CORES, &value, err))
        return error_wrap(err, "%s: attribute %s", node->name, name);
    *count = (unsigned)value;
    return true;
}

bool machine_describe(struct machine *machine, const struct node *node, struct error *err)
{
    unsigned physical = 0;
    if (!take_count(node, "cores", &machine->cores, err) ||
        !take_count(node, "physical_cores", &physical, err) ||
        !take_count(node, "slots", &machine->ranks, err))
        return false;
    if (physical && (!machine->cores || physical < machine->cores))
        machine->cores = physical;
    machine->may_count_threads = !physical;
    machine->ranks_follow_cores = !machine->ranks;
    machine->ranks = machine->ranks ? machine->ranks : machine->cores;
    return take_factor(node, "ghz", &machine->ghz, err) &&
           take_factor(node, "flops_per_cycle", &machine->flops_per_cycle, err);
}

static bool read_facts(const char *output, uint64_t facts[FACT_COUNT], struct error *err)
{
    static const uint64_t most[FACT_COUNT] = {UINT64_C(1) << 40, MOST_CORES, 512000, 512,
                                              MOST_CORES};
    const char *line = strstr(output, MARK);
    struct strlist words = {0};
    if (line)
        strlist_split(&words, line + strlen(MARK), " \r\n");
    bool ok = words.count >= FACT_COUNT;
    for (size_t i = 0; ok && i < FACT_COUNT; i++)
        ok = number_parse(words.items[i], 0, most[i], &facts[i], err);
    strlist_free(&words);
    return ok || error_set(err, "its answer about cores and memory cannot be read");
}

bool machine_survey(struct machine *machine, const char *output, struct error *err)
{
    uint64_t facts[FACT_COUNT] = {0};
    if (!read_facts(output, facts, err))
        return false;
    machine->memory = facts[FACT_KIB] * 1024;
    if (!machine->cores || (machine->may_count_threads && machine->cores == facts[FACT_THREADS]))
        machine->cores = (unsigned)facts[FACT_CORES];
    if (!machine->ranks || machine->ranks_follow_cores)
        machine->ranks = machine->cores;
    machine->is_guessed = machine->ghz <= 0 || machine->flops_per_cycle <= 0;
    if (machine->ghz <= 0)
        machine->ghz = (double)facts[FACT_MHZ] / 1000;
    if (machine->flops_per_cycle <= 0)
        machine->flops_per_cycle = (double)facts[FACT_FLOPS];
    if (!machine->cores)
        return error_set(err, "its cores cannot be counted; give it the attribute cores=N");
    return machine->memory || error_set(err, "its /proc/meminfo shows no MemAvailable");
}

double machine_peak(const struct machine *machine)
{
    return machine->flops_per_cycle * machine->cores * machine->ghz;
}

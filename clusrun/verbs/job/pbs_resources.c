/* The lists that follow `#PBS -l`, in the spellings of Torque and of PBS Professional. */
#include "clusrun/verbs/job/pbs.h"

#include "clusrun/model/allocation.h"
#include "clusrun/verbs/job/reader.h"
#include "common/alloc.h"
#include "common/number.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is(const char *word, const char *name)
{
    return strcasecmp(word, name) == 0;
}

static bool read_count(const char *text, uint64_t least, uint64_t *count, struct error *err)
{
    return number_parse(text, least, ALLOCATION_LIMIT, count, err);
}

static void ignore(const struct pbs_resources *resources, const char *name, const char *value)
{
    jobfile_ignore(resources->file, resources->line, "-l %s%s%s", name, value ? "=" : "",
                   value ? value : "");
}

static bool read_wall_time(struct pbs_resources *resources, char *value, struct error *err)
{
    uint64_t seconds = 0;
    for (size_t fields = 1; value; fields++) {
        uint64_t number = 0;
        if (fields > 4 || !number_parse(strsep(&value, ":"), 0, LONGEST_WALL_TIME, &number, err))
            return error_set(err, "write [[[DAYS:]HOURS:]MINUTES:]SECONDS");
        bool is_hours = fields == 2 && value && strchr(value, ':');
        seconds = seconds * (is_hours ? 24 : 60) + number;
    }
    resources->file->wall_seconds = seconds;
    return (seconds && seconds <= LONGEST_WALL_TIME) ||
           error_set(err, "it must be from a second to ten years");
}

static bool read_node_field(const struct pbs_resources *resources, struct demand *demand,
                            char *field, struct error *err)
{
    static const char *const modes[] = {"shared",  "exclusive_thread", "exclusive_process",
                                        "default", "reseterr",         NULL};
    char *value = text_cut(field, '=');
    if (value && is(field, "ppn")) {
        bool ok = read_count(value, 1, &demand->slots, err);
        demand->processes = demand->slots;
        return ok;
    }
    if (value && is(field, "gpus"))
        return read_count(value, 0, &demand->gpus, err);
    if (!*field)
        return error_set(err, "something is missing after a colon");
    if (value || text_is_one_of(field, modes))
        ignore(resources, field, value);
    else
        strlist_add(&demand->properties, field);
    return true;
}

/* COUNT|HOST[:PROPERTY][:ppn=N][:gpus=N] */
static bool read_node_part(const struct pbs_resources *resources, char *part, struct error *err)
{
    struct demand *demand = jobfile_demand(resources->file, 1, 1);
    char *first = strsep(&part, ":");
    if (!*first || strchr(first, '='))
        return error_set(err, "each part must start with a count or a host, as in nodes=2:ppn=8");
    if (!text_is_digits(first))
        demand->host = alloc_text(first);
    else if (!read_count(first, 1, &demand->count, err))
        return false;
    demand->most = demand->count;
    while (part)
        if (!read_node_field(resources, demand, strsep(&part, ":"), err))
            return false;
    return true;
}

/* [COUNT:]NAME=VALUE[:NAME=VALUE]. As in PBS Professional, a chunk is by default one process. */
static bool read_chunk(const struct pbs_resources *resources, char *chunk, struct error *err)
{
    struct demand *demand = jobfile_demand(resources->file, 1, 1);
    bool ok = true;
    for (bool is_first = true; ok && chunk; is_first = false) {
        char *field = strsep(&chunk, ":");
        char *value = text_cut(field, '=');
        if (!value && is_first)
            ok = read_count(field, 1, &demand->count, err);
        else if (!value || !*value)
            ok = error_set(err, "write NAME=VALUE after a colon, as in select=2:ncpus=8");
        else if (is(field, "ncpus"))
            ok = read_count(value, 1, &demand->slots, err);
        else if (is(field, "mpiprocs"))
            ok = read_count(value, 1, &demand->processes, err);
        else if (is(field, "ompthreads"))
            ok = read_count(value, 1, &demand->threads, err);
        else if (is(field, "ngpus"))
            ok = read_count(value, 0, &demand->gpus, err);
        else if ((is(field, "host") || is(field, "vnode")) && !demand->host)
            demand->host = alloc_text(value);
        else
            ignore(resources, field, value);
    }
    demand->most = demand->count;
    if (!demand->threads)
        demand->threads = demand->slots;
    return ok;
}

/* As with qsub, a later value replaces an earlier one. */
static bool begin_size(struct pbs_resources *resources, const char *keyword, struct error *err)
{
    if (resources->size_keyword && !is(resources->size_keyword, keyword))
        return error_set(err, "line %u has given the size already, with %s; keep one of the two",
                         resources->size_line, resources->size_keyword);
    if (resources->size_keyword)
        jobfile_ignore(resources->file, resources->size_line, "-l %s, which line %u replaces",
                       keyword, resources->line);
    resources->size_keyword = keyword;
    resources->size_line = resources->line;
    jobfile_drop_demands(resources->file);
    return true;
}

static bool read_size(struct pbs_resources *resources, const char *keyword, char *value,
                      struct error *err)
{
    if (!begin_size(resources, keyword, err))
        return false;
    uint64_t count = 0;
    if (is(keyword, "procs"))
        return read_count(value, 1, &count, err) && jobfile_demand(resources->file, count, 1);
    if (is(keyword, "ncpus")) { /* the same as select=1:ncpus=N */
        struct demand *demand = jobfile_demand(resources->file, 1, 1);
        bool ok = read_count(value, 1, &demand->slots, err);
        demand->threads = demand->slots;
        return ok;
    }
    char *modifier = strchr(value, '#');
    if (modifier) {
        ignore(resources, modifier, NULL);
        *modifier = '\0';
    }
    bool ok = true;
    for (char *part; ok && (part = strsep(&value, "+"));)
        ok = (is(keyword, "nodes") ? read_node_part : read_chunk)(resources, part, err);
    return ok;
}

static bool read_place(struct pbs_resources *resources, char *value)
{
    while (value) {
        const char *word = strsep(&value, ":");
        if (is(word, "scatter") || is(word, "vscatter") || is(word, "free"))
            resources->scatters = !is(word, "free");
        else
            ignore(resources, "place", word);
    }
    return true;
}

static bool read_hosts(struct jobfile *file, const char *value, struct error *err)
{
    if (file->candidates.count)
        return error_set(err, "the hosts are given already; join them with +");
    strlist_split(&file->candidates, value ? value : "", "+");
    return file->candidates.count || error_set(err, "it needs = and a value, with no blanks");
}

static bool read_resource(struct pbs_resources *resources, char *name, struct error *err)
{
    static const char *const sizes[] = {"nodes", "select", "procs", "ncpus"};
    char *value = text_cut(name, '=');
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (is(name, sizes[i]))
            return value ? read_size(resources, sizes[i], value, err)
                         : error_set(err, "it needs = and a value, with no blanks");
    if (is(name, "walltime"))
        return read_wall_time(resources, value, err);
    if (is(name, "host") || is(name, "vnode") || is(name, "hostlist"))
        return read_hosts(resources->file, value, err);
    if (is(name, "place") && value)
        return read_place(resources, value);
    if (is(name, "ppn"))
        return error_set(err, "join it to nodes with a colon, as in nodes=2:ppn=8");
    ignore(resources, name, value);
    return true;
}

bool pbs_resources_read(struct pbs_resources *resources, const char *list, struct error *err)
{
    struct strlist items = {0};
    strlist_split(&items, list, ",");
    bool ok = true;
    for (size_t i = 0; ok && i < items.count; i++) {
        char *copy = alloc_text(items.items[i]);
        ok = read_resource(resources, text_trim(copy), err) ||
             error_wrap(err, "-l %.100s", items.items[i]);
        free(copy);
    }
    strlist_free(&items);
    const char *keyword = resources->size_keyword;
    resources->file->may_pack =
        keyword && (is(keyword, "procs") || (is(keyword, "select") && !resources->scatters));
    return ok;
}

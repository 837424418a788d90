#include "clusrun/compat/pdsh_slurm.h"

#include "clusrun/compat/pdsh_call.h"
#include "clusrun/compat/pdsh_hostlist.h"
#include "common/lines.h"
#include "common/table.h"
#include "common/text.h"
#include "hostlists/command.h"

#include <stdlib.h>

#define ALL_JOBS "all"

/* A program that prints lines of NAME|STATE|NODES. */
struct slurm_listing {
    const char *noun;
    struct spawn_request request;
    bool has_all; /* ALL_JOBS has its meaning */
};

/* `wanted` has a bool for each name: whether it has given nodes. */
static bool read_line(const struct slurm_listing *listing, char *line, struct table *wanted,
                      struct nodeset *found, struct error *err)
{
    const char *name = strsep(&line, "|");
    const char *state = strsep(&line, "|");
    if (!line)
        return error_set(err, "expected a %s, its state and its nodes", listing->noun);
    bool *has_nodes = table_get(wanted, name, strlen(name));
    bool is_in_all = listing->has_all && strcmp(state, "RUNNING") == 0 &&
                     table_get(wanted, ALL_JOBS, strlen(ALL_JOBS));
    if (has_nodes && *line)
        *has_nodes = true;
    return !(has_nodes || is_in_all) || pdsh_hostlist_add(found, line, err);
}

static bool read_listing(const struct slurm_listing *listing, struct table *wanted,
                         struct nodeset *found, struct error *err)
{
    const char *program = listing->request.arguments[0];
    struct command_outputs *outputs = command_outputs_new();
    const struct buffer *output = command_output(outputs, program, listing->request, err);
    struct lines *lines =
        output ? lines_from(program, buffer_text(output), output->size, err) : NULL;
    bool ok = lines != NULL;
    for (char *line; ok && (line = lines_next(lines));)
        ok = read_line(listing, line, wanted, found, err) || lines_blame(lines, err);
    lines_free(lines);
    command_outputs_release(outputs);
    return ok;
}

static bool add_listed(const struct slurm_listing *listing, struct nodeset *hosts,
                       const struct strlist *values, struct error *err)
{
    struct strlist names = {0};
    struct table *wanted = table_new();
    struct nodeset *found = nodeset_new();
    for (size_t i = 0; i < values->count; i++)
        pdsh_split_list(&names, values->items[i]);
    for (size_t i = 0; i < names.count; i++)
        *(bool *)table_ensure(wanted, names.items[i], strlen(names.items[i]), sizeof(bool)) =
            listing->has_all && strcmp(names.items[i], ALL_JOBS) == 0;
    bool ok = !names.count || read_listing(listing, wanted, found, err);
    for (size_t i = 0; ok && i < table_count(wanted); i++)
        ok = *(bool *)table_value_at(wanted, i) ||
             error_set(err, "Slurm has no nodes for the %s '%s'", listing->noun,
                       table_key_at(wanted, i));
    pdsh_hostlist_sort(&found);
    nodeset_unite(hosts, found);
    nodeset_free(found);
    table_free(wanted, free);
    strlist_free(&names);
    return ok;
}

bool pdsh_slurm_add_jobs(struct nodeset *hosts, const struct strlist *values, struct error *err)
{
    /* Without a job that has ended, whose nodes may be another's by now. */
    static const char *const words[] = {"squeue",
                                        "--noheader",
                                        "--all",
                                        "--states=RUNNING,SUSPENDED,STOPPED,CONFIGURING,COMPLETING",
                                        "--format=%A|%T|%N",
                                        NULL};
    static const struct slurm_listing jobs = {
        .noun = "job", .request = {.arguments = words, .withheld = "SQUEUE_"}, .has_all = true};
    return add_listed(&jobs, hosts, values, err);
}

bool pdsh_slurm_add_partitions(struct nodeset *hosts, const struct strlist *values,
                               struct error *err)
{
    static const char *const words[] = {"sinfo", "--noheader", "--all", "--format=%R|%a|%N", NULL};
    static const struct slurm_listing partitions = {
        .noun = "partition", .request = {.arguments = words, .withheld = "SINFO_"}};
    return add_listed(&partitions, hosts, values, err);
}

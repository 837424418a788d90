#include "clusrun/run/select.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "hostlists/listing.h"
#include "hostlists/machinefile.h"

#include <stdlib.h>
#include <string.h>

/* Their groups are not listed, as that would take a command for every job in the queue. */
static void announce_command_sources(const struct inventory *inventory)
{
    struct strlist names = {0};
    inventory_list_command_sources(inventory, &names);
    char *joined = strlist_join(&names, ", ");
    if (names.count)
        notice("commands give further groups, as @SOURCE:NAME; the sources are %s", joined);
    free(joined);
    strlist_free(&names);
}

static bool list_every_group(const struct selection_request *request, const char *format,
                             struct error *err)
{
    struct inventory *inventory =
        inventory_load_sharing(&request->inventories, request->outputs, err);
    if (!inventory)
        return false;
    if (request->verbose)
        inventory_announce(inventory);
    announce_command_sources(inventory);
    bool ok = inventory_sources(inventory)->count ||
              error_set(err, "there are no groups, as no inventory was found; name one with -I");
    ok = ok && inventory_check_whole(inventory, err);
    inventory_announce_shadowed(inventory);
    ok = ok && listing_groups(stdout, inventory, NULL, format, err);
    inventory_free(inventory);
    return ok;
}

/* Whether a selector was typed. One from the config does not count, as it would hide groups. */
static bool narrows(const struct options *options)
{
    static const enum option_id narrowing[] = {
        OPTION_ALL,     OPTION_GROUP,         OPTION_NODES,   OPTION_HOSTFILE,
        OPTION_EXCLUDE, OPTION_EXCLUDE_GROUP, OPTION_STATE,   OPTION_READY,
        OPTION_WHERE,   OPTION_PICK,          OPTION_TEMPLATE};
    for (size_t i = 0; i < COUNT_OF(narrowing); i++)
        if (options_has(options, narrowing[i]) && !options_origin(options, narrowing[i]))
            return true;
    return false;
}

static bool list_selection(const struct invocation *call, const char *format, struct error *err)
{
    struct selection *selection = select_nodes(call, UNSELECTED_MEANS_ALL, err);
    if (!selection)
        return false;
    bool ok = true;
    if (options_has(call->options, OPTION_GROUPS)) {
        ok = listing_groups(stdout, selection_inventory(selection), selection_names(selection),
                            format, err);
    } else if (!selection_count(selection)) {
        (void)fputs(strcmp(format, "count") == 0 ? "0\n" : "", stdout);
    } else if (machinefile_is_format(format)) {
        struct machinefile file = {format, options_number(call->options, OPTION_SLOTS, 0),
                                   options_has(call->options, OPTION_NETWORK)};
        ok = machinefile_write(stdout, &file, selection_nodes(selection),
                               selection_count(selection), err);
    } else {
        listing_nodes(stdout, selection, format);
    }
    selection_free(selection);
    return ok;
}

static bool list(const struct invocation *call, struct error *err)
{
    const struct options *options = call->options;
    const char *format = options_text(options, OPTION_NODES_FORMAT);
    if (!format)
        format = "fold";
    bool wants_groups = options_has(options, OPTION_GROUPS);
    if (options_has(options, OPTION_SLOTS) && !machinefile_is_format(format))
        return error_set(err,
                         "--slots cuts a host file; add --format openmpi, mpich, msmpi or pbs");
    if (wants_groups && machinefile_is_format(format))
        return error_set(err, "--groups takes --format fold, list, count, json or table");
    if (!wants_groups || narrows(options))
        return list_selection(call, format, err);

    struct selection_request request;
    bool ok = select_request(call, &request, err) && list_every_group(&request, format, err);
    selection_request_free(&request);
    return ok;
}

static int run(const struct invocation *call, struct error *err)
{
    return list(call, err) ? STATUS_OK : STATUS_BAD_INPUT;
}

const struct verb nodes_verb = {
    .name = "nodes",
    .option_sets = FOR_NODES,
    .summary = "print a selection, the groups or an MPI host file",
    .usage = "[options]",
    .description = "Prints the nodes that the same selectors would run on, and connects to none.\n"
                   "With no selector and no default nodes it prints all.\n",
    .examples = "  clusrun nodes -w '@GPU!gpu07'\n"
                "  clusrun nodes --groups\n"
                "  clusrun nodes -I slurm: --state idle --format table\n"
                "  clusrun nodes -g CPU --format openmpi --slots 10 > hostfile\n",
    .run = run,
};

#include "clusrun/record/location.h"
#include "clusrun/record/names.h"
#include "clusrun/record/run_id.h"
#include "clusrun/run/copy.h"
#include "clusrun/run/plan.h"
#include "clusrun/verbs/get/get.h"
#include "common/alloc.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const struct verb get_verb;

/* The directory is made later, so this asks the nearest one that exists. */
static bool check_writable(const char *directory, struct error *err)
{
    char *path = alloc_format("%s%s/", *directory == '/' ? "" : "./", directory);
    int failed = 0;
    while ((failed = faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS)) && errno == ENOENT) {
        path[strlen(path) - 1] = '\0';
        char *slash = strrchr(path, '/');
        if (!slash)
            break;
        slash[1] = '\0';
    }
    bool ok = !failed || error_system(err, errno, "cannot write in %s", directory);
    free(path);
    return ok;
}

static bool check_keepable(const char *source, struct error *err)
{
    struct strlist parts = {0};
    strlist_split(&parts, source, "/");
    bool ok = !strlist_has(&parts, "..") ||
              error_set(err, "--parents cannot keep %s: write the path without ..", source);
    strlist_free(&parts);
    return ok;
}

/* From the run's start, so that a node which is late or resumed misses nothing. */
static int64_t earliest_time(const struct action_request *request)
{
    int64_t within = (int64_t)options_number(request->options, OPTION_NEWER, 0);
    int64_t start = run_id_time(request->manifest->run_id);
    return !within ? 0 : start > within ? start - within : 1;
}

/* After a file's name, a node's is left as it is, since scripts for rpdcp look for it so. */
static struct strlist spell_nodes(const struct manifest *manifest, bool appends_node)
{
    if (!appends_node)
        return names_of_nodes(manifest->nodes, manifest->node_count);
    struct strlist names = {0};
    for (size_t rank = 0; rank < manifest->node_count; rank++)
        strlist_add(&names, manifest->nodes[rank].name);
    return names;
}

static bool plan_get(struct action_request *request, struct error *err)
{
    const struct strlist *paths = &request->manifest->arguments;
    if (!copy_check_paths(paths, &get_verb, err))
        return false;
    bool parents = options_has(request->options, OPTION_PARENTS);
    for (size_t i = 0; i + 1 < paths->count; i++)
        if (!copy_check_remote_path(paths->items[i], err) ||
            (parents && !check_keepable(paths->items[i], err)))
            return false;
    struct get_plan *plan = alloc_zeroed(1, sizeof *plan);
    request->action.type = &get_action;
    request->action.plan = plan;
    plan->meter = request->meter;
    for (size_t i = 0; i + 1 < paths->count; i++)
        strlist_add(&plan->sources, paths->items[i]);
    char *directory = location_fill(paths->items[paths->count - 1], request->manifest->run_id);
    plan->appends_node = text_ends_with(directory, GET_APPENDING_NODE);
    if (plan->appends_node)
        strrchr(directory, '/')[1] = '\0';
    plan->directory = copy_local_path(request->cwd, directory);
    free(directory);
    plan->node_folders = spell_nodes(request->manifest, plan->appends_node);
    plan->checksum = options_has(request->options, OPTION_CHECKSUM);
    plan->parents = parents;
    plan->newer_than = earliest_time(request);
    /*
     * The size is not known here. With ssh chosen already, this only picks its faster cipher, which
     * is not worth a login beside one that is kept.
     */
    const char *transport = options_text(request->options, OPTION_TRANSPORT);
    request->is_bulk = transport && strcmp(transport, "openssh") == 0 &&
                       !options_number(request->options, OPTION_KEEP, 0);
    return check_writable(plan->directory, err);
}

const struct verb get_verb = {
    .name = "get",
    .option_sets = FOR_USUAL | FOR_COPY | FOR_GET,
    .summary = "copy files and trees from nodes, into DIR/NODE/",
    .usage = "[options] REMOTE... DIR",
    .description =
        "Copies files and directories, with their modes and times, from each node into\n"
        "DIR/NODE/. REMOTE may be a quoted pattern. A file appears under its name only\n"
        "when it is whole. {run} and {date} in DIR are filled in. The nodes need sh and\n"
        "tar.\n",
    .examples = "  clusrun get -a /etc/os-release /proc/cpuinfo facts\n"
                "  clusrun get -w @last:failed --sudo '/var/log/slurm*' logs\n"
                "  clusrun get -a --sudo --newer 2h --parents /var/log /var/crash incident\n",
    .most_arguments = SIZE_MAX,
    .run = copy_run,
    .plan = plan_get,
};

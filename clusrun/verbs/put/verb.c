/* The verbs `put` and `get`. */
#include "clusrun/model/meter.h"
#include "clusrun/record/location.h"
#include "clusrun/record/names.h"
#include "clusrun/run/plan.h"
#include "clusrun/run/run.h"
#include "clusrun/verbs/get/action.h"
#include "clusrun/verbs/get/get.h"
#include "clusrun/verbs/put/action.h"
#include "clusrun/verbs/put/put.h"
#include "common/alloc.h"
#include "common/quote.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* From here on, ssh's faster cipher has paid for its slower start: see tests/bench/README.md.
     */
    BULK_BYTES = 32 << 20
};

extern const struct verb put_verb, get_verb;

static char *local_path(const char *cwd, const char *path)
{
    return cwd && *path != '/' ? alloc_format("%s/%s", cwd, path) : alloc_text(path);
}

static bool check_paths(const struct strlist *paths, const struct verb *verb, struct error *err)
{
    if (paths->count < 2)
        return error_set(err, "%s needs a source and a target; usage: clusrun %s %s", verb->name,
                         verb->name, verb->usage);
    return !strlist_has(paths, "") ||
           error_set(err, "one of the paths is empty; is a shell variable not set?");
}

static bool check_remote_path(const char *path, struct error *err)
{
    return path[0] != '~' || !path[1] || path[1] == '/' ||
           error_set(err,
                     "%s: write another user's home directory in full, or put ./ before a "
                     "name that begins with ~",
                     path);
}

static bool has_ssh(void)
{
    struct strlist folders = {0};
    const char *search_path = getenv("PATH");
    bool found = false;
    strlist_split(&folders, search_path ? search_path : "", ":");
    for (size_t i = 0; !found && i < folders.count; i++) {
        char *program = alloc_format("%s/ssh", folders.items[i]);
        found = access(program, X_OK) == 0;
        free(program);
    }
    strlist_free(&folders);
    return found;
}

static bool plan_put(struct action_request *request, struct error *err)
{
    const struct strlist *paths = &request->manifest->arguments;
    if (!check_paths(paths, &put_verb, err) ||
        !check_remote_path(paths->items[paths->count - 1], err))
        return false;
    struct put_plan *plan = alloc_zeroed(1, sizeof *plan);
    request->action.type = &put_action;
    request->action.plan = plan;
    plan->meter = request->meter;
    plan->target = alloc_text(paths->items[paths->count - 1]);
    plan->has_one_source = paths->count == 2;
    plan->checksum = options_has(request->options, OPTION_CHECKSUM);
    atomic_init(&plan->may_be_made, request->is_resumed);

    struct strlist sources = {0};
    for (size_t i = 0; i + 1 < paths->count; i++)
        strlist_adopt(&sources, local_path(request->cwd, paths->items[i]));
    bool ok = tree_list(&plan->tree, &sources, plan->checksum, err);
    strlist_free(&sources);
    if (!ok)
        return false;

    struct digest digest;
    tree_fingerprint(&plan->tree, &digest);
    request->is_bulk = plan->tree.bytes >= BULK_BYTES && has_ssh();
    meter_expect(request->meter, plan->tree.bytes * request->node_count);
    return action_request_set_source(request, &digest) ||
           error_set(err, "the source has changed since the run began, so these nodes would get "
                          "other files than the rest; put it on all again, with --checksum to "
                          "send only what differs");
}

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

static bool plan_get(struct action_request *request, struct error *err)
{
    const struct strlist *paths = &request->manifest->arguments;
    if (!check_paths(paths, &get_verb, err))
        return false;
    for (size_t i = 0; i + 1 < paths->count; i++)
        if (!check_remote_path(paths->items[i], err))
            return false;
    struct get_plan *plan = alloc_zeroed(1, sizeof *plan);
    request->action.type = &get_action;
    request->action.plan = plan;
    plan->meter = request->meter;
    for (size_t i = 0; i + 1 < paths->count; i++)
        strlist_add(&plan->sources, paths->items[i]);
    char *directory = location_fill(paths->items[paths->count - 1], request->manifest->run_id);
    plan->directory = local_path(request->cwd, directory);
    free(directory);
    plan->node_folders = names_of_nodes(request->manifest->nodes, request->manifest->node_count);
    plan->checksum = options_has(request->options, OPTION_CHECKSUM);
    return check_writable(plan->directory, err);
}

/* Where files n1 and n2 exist, the shell makes `-w n1 n2 FILE` of `-w n[1-2] FILE`. */
static bool check_first_path(const struct invocation *call, const struct selection *selection,
                             struct error *err)
{
    const char *first = call->arguments.items[0];
    return call->after_dashes || call->arguments.count == 2 || !selection_knows(selection, first) ||
           error_set(err,
                     "the first path, '%s', is a node's name; join nodes with commas and quote the "
                     "set ('n[1-2]'), or put -- before the paths if it is right",
                     first);
}

static char *title_of(const struct invocation *call)
{
    struct buffer text = {0};
    buffer_format(&text, "clusrun %s", call->verb->name);
    for (size_t i = 0; i < call->arguments.count; i++) {
        buffer_add_byte(&text, ' ');
        quote_word(&text, call->arguments.items[i]);
        if (text.size > 1000 && i + 2 < call->arguments.count) {
            buffer_add_text(&text, " ...");
            i = call->arguments.count - 2;
        }
    }
    return buffer_take(&text);
}

static int copy(const struct invocation *call, struct error *err)
{
    struct selection *selection =
        check_paths(&call->arguments, call->verb, err) ? run_select(call, err) : NULL;
    int status = STATUS_BAD_INPUT;
    if (selection && check_first_path(call, selection, err)) {
        char *title = title_of(call);
        struct manifest request = {.verb = call->verb->name,
                                   .title = title,
                                   .arguments = call->arguments,
                                   .nodes = selection_nodes(selection),
                                   .node_count = selection_count(selection)};
        status = run_perform(run_new(call, &request, err), err);
        free(title);
    }
    selection_free(selection);
    return status;
}

const struct verb put_verb = {
    .name = "put",
    .bit = FOR_COPY,
    .summary = "copy files and trees to nodes",
    .usage = "[options] LOCAL... REMOTE",
    .description =
        "Copies files and directories, with their modes and times, into the directory\n"
        "REMOTE, or one of them to the name REMOTE, as cp -r does. Nothing is changed\n"
        "until all has arrived, and a file that exists keeps its owner and ACL. The nodes\n"
        "need sh and tar.\n",
    .examples = "  clusrun put -g GPU driver.run /tmp\n"
                "  clusrun put -a --sudo --canary 1 chrony.conf /etc/chrony/\n"
                "  clusrun put -w 'n[01-16]' --checksum dataset /scratch\n",
    .most_arguments = SIZE_MAX,
    .run = copy,
    .plan = plan_put,
};

const struct verb get_verb = {
    .name = "get",
    .bit = FOR_COPY,
    .summary = "copy files and trees from nodes, into DIR/NODE/",
    .usage = "[options] REMOTE... DIR",
    .description =
        "Copies files and directories, with their modes and times, from each node into\n"
        "DIR/NODE/. REMOTE may be a quoted pattern. A file appears under its name only\n"
        "when it is whole. {run} and {date} in DIR are filled in. The nodes need sh and\n"
        "tar.\n",
    .examples = "  clusrun get -a /etc/os-release /proc/cpuinfo facts\n"
                "  clusrun get -w @last:failed --sudo '/var/log/slurm*' logs\n",
    .most_arguments = SIZE_MAX,
    .run = copy,
    .plan = plan_get,
};

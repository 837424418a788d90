#include "clusrun/run/copy.h"
#include "clusrun/run/plan.h"
#include "clusrun/verbs/put/put.h"
#include "common/alloc.h"
#include "common/spawn.h"

enum {
    BULK_BYTES = 32 << 20 /* ssh's faster cipher then repays its slower start: see tests/bench */
};

extern const struct verb put_verb;

static bool plan_put(struct action_request *request, struct error *err)
{
    const struct strlist *paths = &request->manifest->arguments;
    if (!copy_check_paths(paths, &put_verb, err) ||
        !copy_check_remote_path(paths->items[paths->count - 1], err))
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
        strlist_adopt(&sources, copy_local_path(request->cwd, paths->items[i]));
    bool ok = tree_list(&plan->tree, &sources, plan->checksum, err);
    strlist_free(&sources);
    if (!ok)
        return false;

    struct digest digest;
    tree_fingerprint(&plan->tree, &digest);
    request->is_bulk = plan->tree.bytes >= BULK_BYTES && spawn_is_in_path("ssh", "");
    meter_expect(request->meter, plan->tree.bytes * request->node_count);
    return action_request_set_source(request, &digest) ||
           error_set(err, "the source has changed since the run began, so these nodes would get "
                          "other files than the rest; put it on all again, with --checksum to "
                          "send only what differs");
}

const struct verb put_verb = {
    .name = "put",
    .option_sets = FOR_USUAL | FOR_COPY | FOR_PUT,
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
    .run = copy_run,
    .plan = plan_put,
};

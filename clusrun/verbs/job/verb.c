#include "clusrun/cli/conflicts.h"
#include "clusrun/config/config.h"
#include "clusrun/run/copy.h"
#include "clusrun/run/from_options.h"
#include "clusrun/run/preview.h"
#include "clusrun/run/run.h"
#include "clusrun/verbs/job/nodes.h"
#include "clusrun/verbs/job/plan.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_TEMPLATE "default"

/* The file is read again for the plan and by `resume`, so it cannot be a pipe. */
static bool read_file(const char *path, struct jobfile *file, struct digest *digest,
                      struct error *err)
{
    struct stat status;
    struct buffer text = {0};
    bool ok = (stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
               error_set(err, "%s is not a regular file; save the job in one", path)) &&
              file_read(path, JOBFILE_LIMIT, &text, err) &&
              jobfile_parse(file, path, buffer_text(&text), text.size, err);
    digest_bytes(buffer_text(&text), text.size, digest);
    buffer_free(&text);
    return ok;
}

static bool plan(struct action_request *request, struct error *err)
{
    const struct manifest *manifest = request->manifest;
    const char *cwd = request->cwd;
    /* `rerun` comes here too, and may have been given other arguments or nodes. */
    if (manifest->arguments.count != 1 || manifest->node_count != 1 || !manifest->held.count ||
        strcmp(manifest->nodes[0].name, manifest->held.shares[0].node.name) != 0)
        return error_set(err, "a job file chooses its own nodes; start it anew with 'clusrun job'");
    char *origin = cwd ? alloc_text(cwd) : get_current_dir_name();
    if (!origin)
        return error_system(err, errno, "cannot name the current directory");
    char *path = copy_local_path(cwd, manifest->arguments.items[0]);
    struct jobfile file = {0};
    struct digest digest;
    bool ok = read_file(path, &file, &digest, err);
    if (ok && strcmp(digest.text, request->source.text) != 0)
        ok = error_set(err, "%s has changed since its nodes were chosen; start it anew", path);
    if (ok && file.input && request->action.command.input)
        ok = error_set(err, "--stdin cannot be used, as %s gives the job an Input", path);
    ok = ok && job_plan(&file, origin, request, err);
    jobfile_release(&file);
    free(path);
    free(origin);
    return ok;
}

/* The file's value counts as typed, so it beats the config, and a template's limit refuses it. */
static bool adopt(struct options *options, enum option_id id, const char *value, const char *what,
                  struct error *err)
{
    if (value && options_has(options, id))
        notice("not acted on: the job's %s, as --%s is given", what, option_spec(id)->name);
    else if (value)
        return options_set(options, id, value, NULL, err);
    return true;
}

static bool adopt_options(struct options *options, const struct jobfile *file, struct error *err)
{
    char *wall_time = file->wall_seconds ? alloc_format("%" PRIu64 "s", file->wall_seconds) : NULL;
    bool ok = adopt(options, OPTION_TIMEOUT, wall_time, "wall time", err) &&
              adopt(options, OPTION_WORKDIR, file->workdir, "working directory", err);
    free(wall_time);
    return ok;
}

/* The job's queue is the template of that name. If there is none, `group` is set to the queue. */
static bool choose_template(struct options *options, const struct jobfile *file, const char **group,
                            struct error *err)
{
    const char *typed = options_text(options, OPTION_TEMPLATE);
    if (typed && file->queue && strcasecmp(typed, file->queue) != 0)
        notice("not acted on: the queue %s, as --template is given", file->queue);
    if (typed)
        return true;
    struct config *config = config_load(options, err);
    if (!config)
        return false;
    const char *name = file->queue ? file->queue : DEFAULT_TEMPLATE;
    bool is_template = config_has_template(config, name);
    config_free(config);
    *group = is_template ? NULL : file->queue;
    return !is_template || options_set(options, OPTION_TEMPLATE, name, "the job's queue", err);
}

static int start(const struct invocation *call, const struct allocation *held,
                 const struct digest *digest, struct error *err)
{
    struct buffer title = {0};
    buffer_add_text(&title, "job ");
    quote_word(&title, call->arguments.items[0]);
    struct manifest request = {.verb = call->verb->name,
                               .title = title.data,
                               .arguments = call->arguments,
                               .source = *digest,
                               .nodes = &held->shares[0].node,
                               .node_count = 1,
                               .held = *held};
    struct run *run = run_new(call, &request, err);
    const struct options *options = call->options;
    if (!run) {
        bool is_too_long = text_starts_with(err->text, "--timeout");
        error_wrap(err, "%s", is_too_long ? "the job's wall time" : "the job is refused");
    } else if (!view_from_options(options).no_summary && !options_has(options, OPTION_DRY_RUN) &&
               !options_has(options, OPTION_CONFIRM)) {
        char *nodes = preview_held(held);
        notice("the job gets %s", nodes);
        free(nodes);
    }
    int status = run_perform(run, err);
    buffer_free(&title);
    return status;
}

static int run(const struct invocation *typed, struct error *err)
{
    if (!typed->arguments.count || !*typed->arguments.items[0]) {
        error_set(err, "no job file was given; usage: clusrun job %s", typed->verb->usage);
        return STATUS_BAD_INPUT;
    }
    struct invocation call = *typed;
    struct jobfile file = {0};
    struct digest digest;
    struct job_nodes pool = {0};
    struct allocation held = {0};
    const char *group = NULL;
    bool ok = read_file(call.arguments.items[0], &file, &digest, err);
    for (size_t i = 0; ok && i < file.notices.count; i++)
        notice("%s", file.notices.items[i]);
    ok = ok && adopt_options(call.options, &file, err) &&
         choose_template(call.options, &file, &group, err) && config_apply(&call, err) &&
         conflicts_check(call.options, err) && job_nodes_find(&pool, &call, &file, group, err);
    int status = STATUS_BAD_INPUT;
    if (ok && !selection_count(pool.selection))
        status = STATUS_OK;
    else if (ok && placement_find(&file, &pool.offer, &held, err))
        status = start(&call, &held, &digest, err);
    free(held.shares);
    job_nodes_release(&pool);
    config_free(call.config);
    jobfile_release(&file);
    return status;
}

const struct verb job_verb = {
    .name = "job",
    .option_sets = FOR_JOB,
    .summary = "run a JSDL file or a #PBS script now",
    .usage = "[options] FILE",
    .description = "Takes exactly the slots that a JSDL file or a #PBS script asks for from the\n"
                   "selected nodes, and runs it on the first of them with $PBS_NODEFILE. A queue\n"
                   "is the template or the group of that name. Nothing waits and nothing is\n"
                   "reserved. What is not acted on is named in a notice. See clusrun-job(1).\n",
    .examples = "  clusrun job -g CPU --dry-run linpack.pbs\n"
                "  clusrun job -w 'n[01-16]' -d /shared/logs render.jsdl\n",
    .most_arguments = 1,
    .ignores_defaults = true, /* until the file has named its queue */
    .run = run,
    .plan = plan,
};

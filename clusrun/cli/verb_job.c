#include "clusrun/cli/config.h"
#include "clusrun/cli/conflicts.h"
#include "clusrun/cli/job_nodes.h"
#include "clusrun/cli/job_steps.h"
#include "clusrun/cli/launch.h"
#include "clusrun/cli/preview.h"
#include "clusrun/cli/source.h"
#include "clusrun/cli/template.h"
#include "clusrun/record/run_id.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/notice.h"
#include "common/quote.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_TEMPLATE "default"

/* It is read again for the plan and for `resume`, which a pipe would not allow. */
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

/* Other verbs reach the plan too, with options and nodes of their own. */
static bool check_job(const struct options *options, const struct job *job, struct error *err)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = option_spec(id);
        if (options_is_typed(options, id) && spec->verbs & FOR_RUN && !(spec->verbs & FOR_JOB))
            return error_set(err, "--%s is not an option of 'job'", spec->name);
    }
    return (job->arguments.count == 1 && job->node_count == 1 && job->held.count &&
            strcmp(job->nodes[0].name, job->held.shares[0].node.name) == 0) ||
           error_set(err, "a job file chooses its own nodes; start it anew with 'clusrun job'");
}

static bool plan(const struct options *options, const char *cwd, struct job *job, struct error *err)
{
    if (!check_job(options, job, err))
        return false;
    char *origin = cwd ? alloc_text(cwd) : get_current_dir_name();
    if (!origin)
        return error_system(err, errno, "cannot name the current directory");
    const char *given = job->arguments.items[0];
    char *path = cwd && *given != '/' ? alloc_format("%s/%s", cwd, given) : alloc_text(given);
    struct jobfile file = {0};
    struct digest digest;
    bool ok = read_file(path, &file, &digest, err);
    if (ok && strcmp(digest.text, job->source_digest) != 0)
        ok = error_set(err, "%s has changed since its nodes were chosen; start it anew", path);
    if (ok && file.input && job->command.input)
        ok = error_set(err, "--stdin cannot be used, as %s gives the job an Input", path);
    ok = ok && job_steps_plan(&file, origin, options_has(options, OPTION_NETWORK), job, err);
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

/* Sets `group` to a queue that is no template. */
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

static bool enforce_template(const struct invocation *call, const struct allocation *held,
                             struct error *err)
{
    return template_enforce(config_template(call->config), call->options, held->count, err) ||
           error_wrap(err, "%s",
                      strncmp(err->text, "--timeout", strlen("--timeout")) == 0
                          ? "the job's wall time"
                          : "the job is refused");
}

static int start(const struct invocation *call, const struct allocation *held,
                 const struct digest *digest, struct error *err)
{
    struct buffer text = {0};
    buffer_add_text(&text, "job ");
    quote_word(&text, call->arguments.items[0]);
    char *run_id = run_id_new();
    struct job base = {.run_id = run_id,
                       .verb = job_verb.name,
                       .arguments = call->arguments,
                       .nodes = &held->shares[0].node,
                       .node_count = 1,
                       .held = *held,
                       .command.text = text.data};
    (void)source_is_same(&base, digest);
    const struct options *options = call->options;
    if (!options_has(options, OPTION_NO_SUMMARY) && !options_has(options, OPTION_DRY_RUN) &&
        !options_has(options, OPTION_CONFIRM)) {
        char *nodes = preview_held(held);
        notice("the job gets %s", nodes);
        free(nodes);
    }
    int status = launch(call, &base, NULL, err);
    free(run_id);
    buffer_free(&text);
    return status;
}

static int run(const struct invocation *typed, struct error *err)
{
    if (!typed->arguments.count || !*typed->arguments.items[0]) {
        error_set(err, "no job file was given; usage: clusrun job %s", job_verb.usage);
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
         conflicts_check(call.options, err) && job_nodes_find(&pool, &call, &file, group, err) &&
         placement_find(&file, &pool.offer, &held, err) && enforce_template(&call, &held, err);
    int status = ok ? start(&call, &held, &digest, err) : STATUS_BAD_INPUT;
    free(held.shares);
    job_nodes_release(&pool);
    config_free(call.config);
    jobfile_release(&file);
    return status;
}

const struct verb job_verb = {
    .name = "job",
    .bit = FOR_JOB,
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

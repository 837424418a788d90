#include "clusrun/cli/job_steps.h"

#include "clusrun/copy/get.h"
#include "clusrun/copy/put.h"
#include "clusrun/engine/get_routine.h"
#include "clusrun/engine/job_routine.h"
#include "clusrun/engine/put_routine.h"
#include "clusrun/engine/script_routine.h"
#include "clusrun/jobfile/launcher.h"
#include "clusrun/plan/remote.h"
#include "clusrun/plan/script.h"
#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct planner {
    const struct jobfile *file;
    const struct job *job;
    const char *origin;
    struct job_plan *plan;
    struct strlist hidden; /* by staging: a name for its files while they travel */
};

/* To free(). `directory` may be NULL. */
static char *path_from(const char *directory, const char *path)
{
    char *whole = directory && *path != '/' ? alloc_format("%s/%s", directory, path)
                                            : alloc_format("%s%s", *path == '~' ? "./" : "", path);
    for (size_t length = strlen(whole); length > 1 && whole[length - 1] == '/';)
        whole[--length] = '\0';
    return whole;
}

static struct step *add_step(struct planner *planner, enum step_kind kind, char *label)
{
    struct step *step = &planner->plan->steps[planner->plan->count++];
    step->kind = kind;
    step->label = label;
    return step;
}

static bool add_stage_in(struct planner *planner, size_t index, struct error *err)
{
    const struct staging *staging = &planner->file->stagings[index];
    struct step *step =
        add_step(planner, STEP_STAGE_IN, alloc_format("staging in %s", staging->name));
    struct put_plan *plan = alloc_zeroed(1, sizeof *plan);
    step->routine = &put_routine;
    step->plan = plan;
    plan->target = path_from(planner->job->command.workdir, planner->hidden.items[index]);
    plan->has_one_source = true;

    struct strlist sources = {0};
    strlist_adopt(&sources, path_from(planner->origin, staging->source));
    bool ok = tree_list(&plan->tree, &sources, false, err);
    if (ok && staging->creation == CREATION_APPEND && S_ISDIR(plan->tree.entries[0].mode))
        ok = error_set(err, "%s is a directory, and cannot be appended", sources.items[0]);
    strlist_free(&sources);
    return ok || error_wrap(err, "%s", step->label);
}

static bool add_stage_out(struct planner *planner, size_t index, struct error *err)
{
    const struct staging *staging = &planner->file->stagings[index];
    const char *hidden = planner->hidden.items[index];
    struct step *step =
        add_step(planner, STEP_STAGE_OUT, alloc_format("staging out %s", staging->name));
    struct get_plan *plan = alloc_zeroed(1, sizeof *plan);
    step->routine = &get_routine;
    step->plan = plan;
    char *target = path_from(planner->origin, staging->target);
    plan->directory = alloc_bytes(target, (size_t)(basename(target) - target));
    strlist_adopt(&plan->sources, path_from(planner->job->command.workdir, staging->name));
    strlist_add(&plan->node_folders, hidden);

    const char *name = basename(plan->sources.items[0]);
    step->delivery =
        (struct delivery){.folder = alloc_format("%s%s", plan->directory, hidden),
                          .arrival = alloc_format("%s%s/%s", plan->directory, hidden, name),
                          .target = target,
                          .creation = staging->creation};
    bool ok = *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0
                  ? delivery_check(&step->delivery, err)
                  : error_set(err, "give the directory's own name");
    return ok || error_wrap(err, "%s", step->label);
}

static bool add_removal(struct planner *planner, enum step_kind kind, struct error *err)
{
    struct strlist paths = {0};
    for (size_t i = 0; i < planner->file->staging_count; i++) {
        const struct staging *staging = &planner->file->stagings[i];
        if (kind == STEP_RETREAT ? staging->source != NULL : staging->is_temporary)
            strlist_add(&paths, kind == STEP_RETREAT ? planner->hidden.items[i] : staging->name);
    }
    struct command command = {.workdir = planner->job->command.workdir,
                              .sudo = planner->job->command.sudo};
    if (paths.count) {
        struct step *step = add_step(planner, kind, alloc_text("DeleteOnTermination"));
        command.text = step->command = launcher_removal(&paths, kind == STEP_RETREAT);
    }
    strlist_free(&paths);
    return !command.text || remote_check(planner->job, &command, err) ||
           error_set(err, "too many files are staged; stage their directory instead");
}

static bool add_job(struct planner *planner, bool uses_addresses, struct error *err)
{
    const struct launcher launcher = {planner->file, planner->job, planner->origin, uses_addresses,
                                      &planner->hidden};
    struct step *step = add_step(planner, STEP_JOB, alloc_text("the job did not start"));
    struct buffer text = {0};
    step->routine = &script_routine;
    if (launcher_write(&text, &launcher, err))
        step->plan = script_from_text("job", text.data, err);
    buffer_free(&text);
    return step->plan != NULL;
}

bool job_steps_plan(const struct jobfile *file, const char *origin, bool uses_addresses,
                    struct job *job, struct error *err)
{
    struct job_plan *plan = alloc_zeroed(1, sizeof *plan);
    plan->steps = alloc_zeroed(2 * file->staging_count + 3, sizeof *plan->steps);
    job->routine = &job_routine;
    job->plan = plan;

    struct planner planner = {.file = file, .job = job, .origin = origin, .plan = plan};
    bool ok = true;
    for (size_t i = 0; ok && i < file->staging_count; i++) {
        char token[REMOTE_TOKEN_SIZE];
        remote_token(token);
        strlist_adopt(&planner.hidden, alloc_format(".staged-%s", token));
        ok = !file->stagings[i].source || add_stage_in(&planner, i, err);
    }
    ok = ok && add_removal(&planner, STEP_RETREAT, err) && add_job(&planner, uses_addresses, err);
    for (size_t i = 0; ok && i < file->staging_count; i++)
        ok = !file->stagings[i].target || add_stage_out(&planner, i, err);
    ok = ok && add_removal(&planner, STEP_DELETE, err);
    strlist_free(&planner.hidden);
    return ok;
}

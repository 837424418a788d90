#include "clusrun/verbs/job/plan.h"

#include "clusrun/action/guard.h"
#include "clusrun/action/piece.h"
#include "clusrun/action/remote.h"
#include "clusrun/action/script.h"
#include "clusrun/action/script_file.h"
#include "clusrun/transport/transport.h"
#include "clusrun/verbs/get/get.h"
#include "clusrun/verbs/job/action.h"
#include "clusrun/verbs/job/launcher.h"
#include "clusrun/verbs/put/put.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

EMBED_SCRIPT(job_fingerprint_functions);
EMBED_SCRIPT(job_removal_functions);

struct planner {
    const struct jobfile *file;
    struct action_request *request;
    const struct command *command;
    const char *origin;
    struct job_plan *plan;
    struct strlist hidden; /* by staging: a name for its files while they travel */
    struct table *sources; /* both are sets of what real_name gives */
    struct table *targets;
    struct buffer shows; /* calls of `show` in plan.sh */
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

/* One spelling for a path here, whether or not its last part exists. To free(). */
static char *real_name(const char *path)
{
    char *whole = realpath(path, NULL);
    if (whole)
        return whole;
    char *start = alloc_bytes(path, (size_t)(basename(path) - path));
    char *directory = realpath(start, NULL);
    whole = directory ? alloc_format("%s/%s", directory, basename(path)) : alloc_text(path);
    free(directory);
    free(start);
    return whole;
}

/* Returns whether it is new to the set. */
static bool add_name(struct table *set, const char *path)
{
    char *name = real_name(path);
    bool is_new = table_add(set, name, strlen(name));
    free(name);
    return is_new;
}

/* Whether the node's file would be one of the sources here, on a shared file system. */
static bool may_be_source(const struct planner *planner, const char *name)
{
    const char *workdir = planner->command->workdir;
    char *on_node = path_from(workdir, name);
    bool is_at_home = workdir && strncmp(on_node, "~/", 2) == 0;
    char *here = path_from(getenv("HOME"), on_node + (is_at_home ? 2 : 0));
    char *real = real_name(here);
    bool is_source = table_get(planner->sources, real, strlen(real)) != NULL;
    free(real);
    free(here);
    free(on_node);
    return is_source;
}

static struct job_part *add_part(struct planner *planner, enum job_part_kind kind,
                                 const char *label, const char *name)
{
    struct job_part *part = &planner->plan->parts[planner->plan->count++];
    part->kind = kind;
    part->action.command = kind == PART_JOB
                               ? *planner->command
                               : (struct command){.workdir = planner->command->workdir,
                                                  .ok_codes = {true},
                                                  .sudo = planner->command->sudo,
                                                  .sudo_user = planner->command->sudo_user};
    part->label = alloc_format("%s%s", label, name);
    return part;
}

static struct job_part *add_piece(struct planner *planner, enum job_part_kind kind,
                                  const char *label, char *text)
{
    struct job_part *part = add_part(planner, kind, label, "");
    part->action.type = &piece_action;
    part->action.plan = text;
    return part;
}

/* A space, and the node's file as a word for a piece. */
static void add_node_path(struct buffer *out, const struct planner *planner, const char *name)
{
    char *path = path_from(planner->command->workdir, name);
    remote_add_path(out, path);
    free(path);
}

/* Whether the job must have written a file that is staged out. One that was staged in is exempt. */
static bool must_be_written(const struct jobfile *file, const struct staging *staging)
{
    for (size_t i = 0; staging->target && i < file->staging_count; i++)
        if (file->stagings[i].source && strcmp(file->stagings[i].name, staging->name) == 0)
            return false;
    return staging->target != NULL;
}

static bool add_stage_in(struct planner *planner, size_t index, struct error *err)
{
    const struct staging *staging = &planner->file->stagings[index];
    struct job_part *part = add_part(planner, PART_STAGE_IN, "staging in ", staging->name);
    struct put_plan *plan = alloc_zeroed(1, sizeof *plan);
    part->action.type = &put_action;
    part->action.plan = plan;
    plan->target = path_from(planner->command->workdir, planner->hidden.items[index]);
    plan->has_one_source = true;

    struct strlist sources = {0};
    strlist_adopt(&sources, path_from(planner->origin, staging->source));
    (void)add_name(planner->sources, sources.items[0]);
    bool ok = tree_list(&plan->tree, &sources, err);
    if (ok && staging->creation == CREATION_APPEND && S_ISDIR(plan->tree.entries[0].mode))
        ok = error_set(err, "%s is a directory, and cannot be appended", sources.items[0]);
    strlist_free(&sources);
    return ok || error_wrap(err, "%s", part->label);
}

static bool add_stage_out(struct planner *planner, size_t index, struct error *err)
{
    const struct staging *staging = &planner->file->stagings[index];
    const char *hidden = planner->hidden.items[index];
    struct job_part *part = add_part(planner, PART_STAGE_OUT, "staging out ", staging->name);
    if (must_be_written(planner->file, staging)) {
        buffer_format(&planner->shows, "show %zu", planner->plan->count - 1);
        add_node_path(&planner->shows, planner, staging->name);
        buffer_add_byte(&planner->shows, '\n');
    }
    struct get_plan *plan = alloc_zeroed(1, sizeof *plan);
    part->action.type = &get_action;
    part->action.plan = plan;
    char *target = path_from(planner->origin, staging->target);
    plan->directory = alloc_bytes(target, (size_t)(basename(target) - target));
    strlist_adopt(&plan->sources, path_from(planner->command->workdir, staging->name));
    strlist_add(&plan->node_folders, hidden);

    const char *name = basename(plan->sources.items[0]);
    part->delivery =
        (struct delivery){.folder = alloc_format("%s%s", plan->directory, hidden),
                          .arrival = alloc_format("%s%s/%s", plan->directory, hidden, name),
                          .target = target,
                          .creation = staging->creation};
    bool ok = *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0
                  ? delivery_check(&part->delivery, err)
                  : error_set(err, "give the directory's own name");
    if (ok && !add_name(planner->targets, target) && staging->creation != CREATION_APPEND)
        ok = error_set(err, "%s is the Target of an earlier file too, which would be lost", target);
    return ok || error_wrap(err, "%s", part->label);
}

static void add_removal(struct planner *planner, enum job_part_kind kind)
{
    struct buffer calls = {0};
    for (size_t i = 0; i < planner->file->staging_count; i++) {
        const struct staging *staging = &planner->file->stagings[i];
        if (kind == PART_DELETE && staging->is_temporary && may_be_source(planner, staging->name)) {
            notice("not acted on: DeleteOnTermination of %s, which on a shared file system is the "
                   "Source itself",
                   staging->name);
        } else if (kind == PART_UNSTAGE ? staging->source != NULL : staging->is_temporary) {
            buffer_add_text(&calls, kind == PART_UNSTAGE ? "unstage" : "delete");
            add_node_path(&calls, planner,
                          kind == PART_UNSTAGE ? planner->hidden.items[i] : staging->name);
            quote_argument(&calls, staging->name);
            buffer_add_byte(&calls, '\n');
        }
    }
    if (calls.size)
        add_piece(planner, kind, "DeleteOnTermination",
                  alloc_format("%s%sfinish", job_removal_functions, calls.data));
    buffer_free(&calls);
}

/* Stops the job's processes on its other nodes, unless the transport cannot reach those. */
static void add_stop(struct planner *planner)
{
    const char *transport = options_text(planner->request->options, OPTION_TRANSPORT);
    const char *token = planner->plan->token;
    if (planner->request->manifest->held.count == 1 ||
        transport_traits(transport).reaches_only_targets)
        return;
    char *stop = guard_stop_command(token);
    planner->plan->held = planner->request->manifest->held;
    add_piece(planner, PART_STOP, "stopping the job's processes",
              alloc_format("rm -rf " SSH_WRAPPER_DIRECTORY
                           "%s; %s || fail 'some may be left'; finish",
                           token, stop));
    free(stop);
}

static bool add_job(struct planner *planner, struct error *err)
{
    const struct job_launcher launcher = {
        .file = planner->file,
        .run_id = planner->request->manifest->run_id,
        .held = &planner->request->manifest->held,
        .environment = &planner->command->environment,
        .token = planner->plan->token,
        .origin = planner->origin,
        .uses_addresses = options_has(planner->request->options, OPTION_NETWORK),
        .staged = &planner->hidden};
    struct job_part *part = add_part(planner, PART_JOB, "the job did not start", "");
    struct buffer text = {0};
    part->action.type = &script_action;
    if (launcher_write(&text, &launcher, err))
        part->action.plan = script_from_text("job", text.data, err);
    buffer_free(&text);
    if (part->action.plan)
        planner->request->action.command.mentions = script_mentions(part->action.plan);
    return part->action.plan != NULL;
}

bool job_plan(const struct jobfile *file, const char *origin, struct action_request *request,
              struct error *err)
{
    struct job_plan *plan = alloc_zeroed(1, sizeof *plan);
    plan->parts = alloc_zeroed(2 * file->staging_count + 6, sizeof *plan->parts);
    remote_token(plan->token);
    request->action.type = &job_action;
    request->action.plan = plan;

    struct planner planner = {.file = file,
                              .request = request,
                              .command = &request->action.command,
                              .origin = origin,
                              .plan = plan,
                              .sources = table_new(),
                              .targets = table_new()};
    bool compares = false;
    for (size_t i = 0; i < file->staging_count; i++)
        compares |= must_be_written(file, &file->stagings[i]);
    struct job_part *before =
        compares ? add_piece(&planner, PART_BEFORE, "the job did not start", NULL) : NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < file->staging_count; i++) {
        char token[REMOTE_TOKEN_SIZE];
        remote_token(token);
        strlist_adopt(&planner.hidden, alloc_format(".staged-%s", token));
        ok = !file->stagings[i].source || add_stage_in(&planner, i, err);
    }
    if (ok)
        add_removal(&planner, PART_UNSTAGE);
    ok = ok && add_job(&planner, err);
    add_stop(&planner);
    struct job_part *after = compares ? add_piece(&planner, PART_AFTER, "staging out", NULL) : NULL;
    for (size_t i = 0; ok && i < file->staging_count; i++)
        ok = !file->stagings[i].target || add_stage_out(&planner, i, err);
    if (ok)
        add_removal(&planner, PART_DELETE);
    if (ok && compares) {
        before->action.plan = alloc_format("is_after=false; %s%sfinish", job_fingerprint_functions,
                                           planner.shows.data);
        after->action.plan = alloc_format("is_after=true; %s%sfinish", job_fingerprint_functions,
                                          planner.shows.data);
    }
    buffer_free(&planner.shows);
    strlist_free(&planner.hidden);
    table_free(planner.sources, NULL);
    table_free(planner.targets, NULL);
    return ok;
}

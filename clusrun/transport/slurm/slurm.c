/*
 * The slurm transport: nodes are reached through srun's launch tree. It asks Slurm which of the
 * targets can be used, and starts one srun for hundreds of them when the first is connected to.
 * That srun stays until the dialer closes, so later batches and rounds start no other.
 */
#include "clusrun/transport/slurm/step.h"
#include "clusrun/transport/slurm/survey.h"
#include "clusrun/transport/slurm/tool.h"
#include "clusrun/transport/type.h"
#include "common/alloc.h"
#include "common/spawn.h"
#include "common/table.h"
#include "common/text.h"
#include "common/timer.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Each node is sent the orders of all that share its srun, and fails if that srun dies. */
    MOST_STEP_NODES = 512,
};

struct slurm_target {
    struct slurm_node *node;
    struct slurm_step *step;
    bool is_wanted; /* by the first round; others are allocated only if a later one connects */
    bool is_asked_for;
};

struct slurm_dialer {
    const struct targets *targets;
    struct step_settings settings;
    struct slurm_target *by_rank;
    struct slurm_step **steps;
    size_t step_count;
    size_t step_capacity;

    struct slurm_survey *survey;
    struct tool *query;
    bool asks_squeue; /* sinfo is asked first, and squeue then if we are inside a job */
    struct timer *deadline;
};

static const char *current_job(void)
{
    return text_from_environment("SLURM_JOB_ID", NULL);
}

static bool is_own_account(const char *name)
{
    const struct passwd *account = getpwnam(name);
    return account && account->pw_uid == getuid();
}

static bool check_options(const struct targets *targets, struct error *err)
{
    const struct access *access = &targets->access;
    if (access->user && !is_own_account(access->user))
        return error_set(err, "--user %s: Slurm runs commands as you", access->user);
    if (access->jump && strcmp(access->jump, "none") != 0)
        return error_set(err, "--jump: srun reaches only the cluster that this machine is part of");
    if (access->needs_sudo)
        return error_set(err, "--sudo: srun would send the password unencrypted to every node; "
                              "write `sudo -n` in the command");
    if (access->needs_pty)
        return error_set(err, "--pty: srun has a terminal for one task only");
    return !access->reboots ||
           error_set(err, "--reboot: a node that goes down leaves its job; use SSH or "
                          "`scontrol reboot`");
}

static bool check(const struct targets *targets, struct error *err)
{
    if (!check_options(targets, err))
        return error_wrap(err, "not possible with --transport slurm");
    for (size_t rank = 0; rank < targets->count; rank++)
        if (strcmp(targets->nodes[rank].name, targets->nodes[rank].host) != 0)
            return error_set(err, "%s: --transport slurm takes Slurm's names, with no user or port",
                             targets->nodes[rank].name);
    const char *id = current_job();
    if (id && !text_is_digits(id))
        return error_set(err, "$SLURM_JOB_ID is '%s', which is not the number of a job", id);
    return spawn_is_in_path("srun", "/bin:/usr/bin") ||
           error_set(err, "--transport slurm needs srun, which is not in $PATH");
}

static char *describe(const struct transport *transport, const struct node *node, struct error *err)
{
    (void)transport, (void)node, (void)err;
    return current_job() ? alloc_format("a step of job %s (slurm)", current_job())
                         : alloc_text("a new job (slurm)");
}

static void end_query(struct slurm_dialer *slurm)
{
    tool_close(slurm->query, 0);
    slurm->query = NULL;
    timer_clear(slurm->deadline);
}

static void fail_all(struct slurm_dialer *slurm, const char *cause)
{
    for (size_t rank = 0; rank < slurm->targets->count; rank++)
        slurm_node_fail(slurm->by_rank[rank].node, cause);
    end_query(slurm);
}

/* `filling` has, for each class of node, the step that is being filled. */
static struct slurm_step *step_for(struct slurm_dialer *slurm, struct table *filling,
                                   struct node_class node_class, bool is_wanted)
{
    char *kind = alloc_format("%s|%s|%d", node_class.partition, node_class.state, is_wanted);
    void **slot = table_slot(filling, kind, strlen(kind));
    free(kind);
    if (*slot && step_size(*slot) < MOST_STEP_NODES)
        return *slot;
    struct step_settings settings = slurm->settings;
    settings.partition = node_class.partition;
    *slot = step_new(&settings);
    APPEND(slurm->steps, slurm->step_count, slurm->step_capacity, *slot);
    return *slot;
}

static void assign_steps(struct slurm_dialer *slurm)
{
    struct table *filling = table_new();
    for (size_t rank = 0; rank < slurm->targets->count; rank++) {
        struct slurm_target *target = &slurm->by_rank[rank];
        struct node_class node_class;
        struct error why;
        if (survey_classify(slurm->survey, slurm_node_name(target->node), &node_class, &why)) {
            target->step = step_for(slurm, filling, node_class, target->is_wanted);
            step_add(target->step, target->node);
        } else {
            slurm_node_fail(target->node, why.text);
        }
    }
    table_free(filling, NULL);
    for (size_t rank = 0; rank < slurm->targets->count; rank++)
        if (slurm->by_rank[rank].step && slurm->by_rank[rank].is_asked_for)
            step_start(slurm->by_rank[rank].step);
}

static void on_deadline(void *self)
{
    struct slurm_dialer *slurm = self;
    struct error cause;
    error_set(&cause, "timed out after %gs waiting for Slurm's controller",
              (double)slurm->settings.timeout / 1000);
    fail_all(slurm, cause.text);
}

static void on_line(void *self, enum stream stream, char *line)
{
    const struct slurm_dialer *slurm = self;
    if (stream == STREAM_OUT && slurm->asks_squeue)
        survey_read_squeue(slurm->survey, line);
    else if (stream == STREAM_OUT)
        survey_read_sinfo(slurm->survey, line);
}

static void ask(struct slurm_dialer *slurm);

static void on_answered(void *self, const char *failure)
{
    struct slurm_dialer *slurm = self;
    if (failure) {
        struct error cause;
        error_set(&cause, "cannot ask Slurm about %s: %s",
                  slurm->asks_squeue ? "the job in $SLURM_JOB_ID" : "its nodes", failure);
        fail_all(slurm, cause.text);
        return;
    }
    end_query(slurm);
    slurm->asks_squeue = slurm->settings.job && !slurm->asks_squeue;
    if (slurm->asks_squeue)
        ask(slurm);
    else
        assign_steps(slurm);
}

static void ask(struct slurm_dialer *slurm)
{
    static const struct tool_events events = {.line = on_line, .ended = on_answered};
    struct strlist arguments = {0};
    (slurm->asks_squeue ? survey_squeue_arguments : survey_sinfo_arguments)(slurm->survey,
                                                                            &arguments);
    slurm->query = tool_start(slurm->settings.loop, &arguments, &events, slurm);
    timer_set(slurm->deadline, slurm->settings.timeout, on_deadline);
    strlist_free(&arguments);
}

static struct slurm_dialer *new_slurm(const struct dialer *dialer)
{
    const struct targets *targets = dialer->transport->targets;
    uv_loop_t *loop = dialer->loop;
    uint64_t timeout = targets->access.connect_timeout;
    struct slurm_dialer *slurm = alloc_zeroed(1, sizeof *slurm);
    *slurm = (struct slurm_dialer){
        .targets = targets,
        .settings = {loop, current_job(), NULL, timeout ? timeout : DEFAULT_CONNECT_TIMEOUT_MS,
                     dialer->window},
        .by_rank = alloc_zeroed(targets->count, sizeof(struct slurm_target)),
        .survey = survey_new(current_job(), text_from_environment("SLURM_PARTITION", NULL)),
        .deadline = timer_new(loop, slurm),
    };
    for (size_t rank = 0; rank < targets->count; rank++)
        slurm->by_rank[rank] =
            (struct slurm_target){.node = slurm_node_new(loop, targets->nodes[rank].name),
                                  .is_wanted = dialer->transport->wanted[rank]};
    ask(slurm);
    return slurm;
}

static struct connection *open_connection(struct dialer *dialer, const struct node *node,
                                          const struct link_events *events, void *owner)
{
    if (!dialer->state)
        dialer->state = new_slurm(dialer);
    struct slurm_dialer *slurm = dialer->state;
    struct slurm_target *target = &slurm->by_rank[node - slurm->targets->nodes];
    target->is_asked_for = true;
    if (target->step)
        step_start(target->step);
    return connection_of_link(slurm_node_link(target->node, events, owner));
}

/* Ending each srun gives its nodes back. */
static void close_dialer(void *state)
{
    struct slurm_dialer *slurm = state;
    end_query(slurm);
    for (size_t i = 0; i < slurm->step_count; i++)
        step_close(slurm->steps[i]);
    for (size_t rank = 0; rank < slurm->targets->count; rank++)
        slurm_node_free(slurm->by_rank[rank].node);
    timer_free(slurm->deadline);
    survey_free(slurm->survey);
    free((void *)slurm->steps);
    free(slurm->by_rank);
    free(slurm);
}

const struct transport_type slurm_transport = {
    .name = "slurm",
    .descriptors = 1,       /* hundreds of nodes share the four of one srun */
    .needs_one_loop = true, /* the loop that owns an srun owns all its nodes */
    .traits = {.reaches_only_targets = true},
    .describe = describe,
    .open = open_connection,
    .check = check,
    .close_dialer = close_dialer,
};

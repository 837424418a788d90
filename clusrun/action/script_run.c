#include "clusrun/action/script_run.h"

#include "clusrun/action/variables.h"
#include "common/alloc.h"

#include <stdlib.h>

enum {
    MOST_SCRIPT_BYTES = 1 << 20, /* beside a longer upload, a round trip counts for little */
    MOST_LOGIN_BYTES = 8192
};

struct script_run {
    struct command command;
    char *text;
    struct execution *execution;

    struct buffer login_output;
    bool has_ended;
    const struct action_events *events; /* NULL until it is started as an action */
    void *owner;
};

/* Before the go-ahead all output comes as stderr. */
static bool on_output(void *self, enum stream stream, const char *data, size_t size)
{
    struct script_run *run = self;
    if (run->events)
        return run->events->output(run->owner, stream, data, size);
    buffer_add(&run->login_output, data, size);
    return run->login_output.size < MOST_LOGIN_BYTES;
}

static void on_ended(void *self, const struct result *result, bool link_broken)
{
    struct script_run *run = self;
    run->has_ended = true;
    if (run->events)
        run->events->ended(run->owner, result, link_broken);
}

/* A guard must come before its command, and sudo is not to be given a password in vain. */
struct script_run *script_run_new(const struct place *place, const struct script *script,
                                  const struct command *command)
{
    static const struct action_events events = {on_output, on_ended};
    if (command->kill_on_disconnect || command->sudo || script_size(script) > MOST_SCRIPT_BYTES)
        return NULL;
    char *text = script_command_by_variable(script, place->task);
    if (!text)
        return NULL;
    struct script_run *run = alloc_zeroed(1, sizeof *run);
    *run = (struct script_run){.command = *command, .text = text};
    run->command.text = run->text;
    run->command.environment = (struct strlist){0};
    strlist_add_all(&run->command.environment, &command->environment);
    strlist_add(&run->command.environment, SCRIPT_DIRECTORY_VARIABLE "=");
    run->execution = execution_start_held(place, &run->command, &events, run);
    return run;
}

void script_run_free(struct script_run *run)
{
    if (!run)
        return;
    execution_close(run->execution);
    strlist_free(&run->command.environment);
    buffer_free(&run->login_output);
    free(run->text);
    free(run);
}

bool script_run_prepare(struct script_run *run, const char *directory, struct buffer *login_output)
{
    struct strlist *variables = &run->command.environment;
    bool were_plain = variables_are_plain(&run->command);
    alloc_replace(&variables->items[variables->count - 1],
                  alloc_format(SCRIPT_DIRECTORY_VARIABLE "=%s", directory));
    if (run->has_ended || variables_are_plain(&run->command) != were_plain)
        return false;
    buffer_add(login_output, run->login_output.data, run->login_output.size);
    return true;
}

static void *start(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner)
{
    struct script_run *run = action->plan;
    (void)place;
    run->events = events;
    run->owner = owner;
    execution_nudge(run->execution);
    execution_release(run->execution);
    return run;
}

static void nudge(void *self)
{
    const struct script_run *run = self;
    execution_nudge(run->execution);
}

static void stop(void *self, enum state state, const char *cause)
{
    const struct script_run *run = self;
    execution_stop(run->execution, state, cause);
}

static void close_run(void *self)
{
    script_run_free(self);
}

const struct action_type script_run_action = {
    .start = start, .nudge = nudge, .stop = stop, .close = close_run};

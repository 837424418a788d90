#include "clusrun/transport/slurm/tool.h"

#include "clusrun/model/command.h"
#include "clusrun/transport/child.h"
#include "clusrun/transport/pipes.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"
#include "common/timer.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_LINE = 4 << 20, /* a job's node list, at worst */
    TERM_TIMEOUT_MS = 2000,
};

struct tool {
    const struct tool_events *events; /* NULL once it has ended or is closed */
    void *owner;
    struct child *child;
    struct pipes *pipes;
    struct timer *timer;
    struct buffer partial[STREAM_COUNT];
    struct error failure;
    bool exited;
    bool succeeded;
    bool output_ended;
    bool closed;
};

/* Each is the start of a variable's name. */
static const char *const withheld[] = {
    "SINFO_",
    "SQUEUE_",
    "SRUN_EXPORT_ENV",
    "SLURM_BCAST",
    "SLURM_CPU_BIND",
    "SLURM_CPUS_PER_",
    "SLURM_DEBUG",
    "SLURMD_DEBUG",
    "SLURM_EXACT",
    "SLURM_EXPORT_ENV",
    "SLURM_DISTRIBUTION",
    "SLURM_GPUS=",
    "SLURM_GPUS_PER_T",
    "SLURM_HOSTFILE",
    "SLURM_NPROCS",
    "SLURM_NTASKS",
    "SLURM_STD",
    "SLURM_TRES_PER_TASK",
    "SLURM_UNBUFFEREDIO",
    "SLURM_SRUN_MULTI",
    "SLURM_SRUN_REDUCE",
    ATTRIBUTE_PREFIX, /* srun would pass ours on, as those of every node */
};

static void add_env_command(struct strlist *words)
{
    strlist_add(words, "env");
    for (char **setting = environ; *setting; setting++)
        for (size_t i = 0; i < COUNT_OF(withheld); i++)
            if (text_starts_with(*setting, withheld[i]))
                strlist_adopt(words,
                              alloc_format("--unset=%.*s", (int)strcspn(*setting, "="), *setting));
}

static void release(void *self)
{
    struct tool *tool = self;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&tool->partial[stream]);
    free(tool);
}

static void dispose(void *self)
{
    struct tool *tool = self;
    child_release(tool->child);
    pipes_close(tool->pipes);
    timer_free_then(tool->timer, release);
}

static void announce_end(void *self)
{
    struct tool *tool = self;
    const struct tool_events *events = tool->events;
    tool->events = NULL;
    events->ended(tool->owner, tool->succeeded ? NULL : tool->failure.text);
}

static void settle(struct tool *tool)
{
    if (tool->closed && tool->exited)
        timer_set(tool->timer, 0, dispose);
    else if (tool->events && tool->exited)
        /* srun's own child may hold the pipes for as long as Slurm does not answer it. */
        timer_set(tool->timer, tool->output_ended ? 0 : TERM_TIMEOUT_MS, announce_end);
}

static void on_exited(void *self, int status, int signal)
{
    struct tool *tool = self;
    tool->exited = true;
    tool->succeeded = !status && !signal;
    settle(tool);
}

static void on_finished(void *self)
{
    struct tool *tool = self;
    tool->output_ended = true;
    settle(tool);
}

/* The first error is the cause, and later ones follow from it. */
static void note_failure(struct tool *tool, const char *line)
{
    static const char label[] = ": error: ";
    const char *error = strstr(line, label);
    if (*line && !tool->failure.code) {
        error_set(&tool->failure, "%s", error ? error + strlen(label) : line);
        tool->failure.code = error != NULL;
    }
}

static void on_data(void *self, enum stream stream, const char *data, size_t size)
{
    struct tool *tool = self;
    struct buffer *partial = &tool->partial[stream];
    if (!tool->events)
        return;
    buffer_add(partial, data, size);
    for (char *end; tool->events && (end = memchr(partial->data, '\n', partial->size));) {
        *end = '\0';
        if (stream == STREAM_ERR)
            note_failure(tool, partial->data);
        tool->events->line(tool->owner, stream, partial->data);
        buffer_consume(partial, (size_t)(end - partial->data) + 1);
    }
    if (partial->size > LONGEST_LINE)
        buffer_free(partial);
}

static void on_drained(void *self)
{
    struct tool *tool = self;
    if (tool->events && tool->events->drained)
        tool->events->drained(tool->owner);
}

struct tool *tool_start(uv_loop_t *loop, const struct strlist *arguments,
                        const struct tool_events *events, void *owner)
{
    static const struct pipes_events pipes_events = {on_data, on_drained, on_finished};
    struct tool *tool = alloc_zeroed(1, sizeof *tool);
    tool->events = events;
    tool->owner = owner;
    tool->timer = timer_new(loop, tool);
    tool->pipes = pipes_new(loop, &pipes_events, tool);
    error_set(&tool->failure, "no reason was given");

    struct strlist words = {0};
    add_env_command(&words);
    strlist_add_all(&words, arguments);
    struct spawn_request request = {.kind = SPAWN_ISOLATED,
                                    .arguments = (const char *const *)words.items};
    if (pipes_open(tool->pipes, request.fds, &tool->failure)) {
        tool->child = child_start(loop, &request, on_exited, tool, &tool->failure);
        pipes_close_ends(request.fds);
    }
    strlist_free(&words);
    if (tool->child)
        pipes_start(tool->pipes);
    tool->exited = tool->output_ended = !tool->child;
    settle(tool);
    return tool;
}

void tool_write(struct tool *tool, const char *data, size_t size)
{
    pipes_write(tool->pipes, data, size);
}

/* srun waits for a dead node even after SIGTERM. Killed, it leaves a child to give the job back. */
static void kill_outright(void *self)
{
    struct tool *tool = self;
    child_signal(tool->child, SIGKILL);
    dispose(tool);
}

static void terminate(void *self)
{
    struct tool *tool = self;
    child_signal(tool->child, SIGTERM);
    timer_set(tool->timer, TERM_TIMEOUT_MS, kill_outright);
}

void tool_close(struct tool *tool, uint64_t grace)
{
    if (!tool)
        return;
    tool->events = NULL;
    tool->closed = true;
    pipes_end_input(tool->pipes);
    timer_set(tool->timer, grace, terminate);
    settle(tool);
}

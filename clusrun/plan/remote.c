#include "clusrun/plan/remote.h"

#include "common/alloc.h"
#include "common/quote.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* True in csh and fish, where the two kinds of quote treat a backslash alike. */
#define IS_NOT_POSIX "test \"\\\\\" = '\\\\'"
#define IS_POSIX "test \"\\\\\" != '\\\\'"

#define AWAIT_GO "read -r CLUSRUN_GO"

struct preamble {
    const struct command *command;
    const char *token;
    struct strlist variables; /* NAME=VALUE */
};

void remote_token(char token[REMOTE_TOKEN_SIZE])
{
    uint64_t bits = 0;
    MUST(uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL));
    (void)snprintf(token, REMOTE_TOKEN_SIZE, "%016" PRIx64, bits);
}

/* A relative path starts at the home directory, and must not read as an option or use CDPATH. */
static void add_path(struct buffer *out, const char *path)
{
    if (path[0] != '/')
        buffer_add_text(out, "./");
    if (path[0] == '~' && (path[1] == '/' || !path[1]))
        path += path[1] ? 2 : 1;
    quote_word(out, path);
}

static void add_variable(struct buffer *out, const char *setting, char separator)
{
    size_t length = strcspn(setting, "=");
    buffer_add(out, setting, length);
    buffer_add_byte(out, separator);
    quote_word(out, setting + length + 1);
}

static void add_posix_preamble(struct buffer *out, const struct preamble *preamble)
{
    const struct command *command = preamble->command;
    buffer_add_text(out, "export");
    for (size_t i = 0; i < preamble->variables.count; i++) {
        buffer_add_byte(out, ' ');
        add_variable(out, preamble->variables.items[i], '=');
    }
    buffer_add_text(out, " || exit 1; ");
    if (command->workdir) {
        buffer_add_text(out, "cd ");
        add_path(out, command->workdir);
        buffer_format(out, " || { echo %s" REMOTE_WORKDIR_WORD "; exit 1; }; ", preamble->token);
    }
    if (command->remote_input) {
        buffer_add_text(out, "command exec 3<");
        add_path(out, command->remote_input);
        buffer_format(out, " || { echo %s" REMOTE_INPUT_WORD "; exit 1; }; ", preamble->token);
    }
    buffer_format(out, "echo %s $$ && " AWAIT_GO " || exit 1", preamble->token);
    if (command->remote_input)
        buffer_add_text(out, "; exec <&3 3<&-");
}

static void add_csh_preamble(struct buffer *out, const struct preamble *preamble)
{
    for (size_t i = 0; i < preamble->variables.count; i++) {
        buffer_add_text(out, "setenv ");
        add_variable(out, preamble->variables.items[i], ' ');
        buffer_add_text(out, "; "); /* fish's setenv has no status to go by */
    }
    if (preamble->command->workdir) {
        buffer_add_text(out, "cd ");
        add_path(out, preamble->command->workdir);
        buffer_add_text(out, " && ");
    }
    buffer_format(out, "/bin/sh -c 'echo %s $PPID && " AWAIT_GO "'", preamble->token);
}

static void add_as_word(struct buffer *out, const struct preamble *preamble,
                        void (*write)(struct buffer *, const struct preamble *))
{
    struct buffer script = {0};
    write(&script, preamble);
    quote_word(out, script.data);
    buffer_free(&script);
}

/* The login shell itself runs the command, so its start-up files are read once, as with ssh. */
static void add_direct(struct buffer *out, const struct preamble *preamble)
{
    buffer_add_text(out, IS_NOT_POSIX " || eval ");
    add_as_word(out, preamble, add_posix_preamble);
    /* In zsh an error ends the eval before its own `exit`. */
    buffer_add_text(out, " || exit 1; " IS_POSIX " || eval ");
    add_as_word(out, preamble, add_csh_preamble);
    /* After an error, and after `exit` too, csh goes on with the next line. */
    buffer_add_text(out, " || exec /bin/sh -c '");
    if (preamble->command->workdir)
        buffer_format(out, "echo %s" REMOTE_WORKDIR_WORD "; ", preamble->token);
    buffer_add_text(out, "exit 1'\n");
    buffer_add_text(out, preamble->command->text);
}

/* csh cannot quote a newline, so the script travels as one line. */
static void add_nested_script(struct buffer *out, const struct preamble *preamble)
{
    struct buffer script = {0};
    add_posix_preamble(&script, preamble);
    buffer_add_text(&script, "; exec \"$1\" -c ");
    quote_word(&script, preamble->command->text);
    quote_one_line(out, script.data);
    buffer_free(&script);
}

/* /bin/sh does what not every login shell can, and then starts the login shell anew. */
static void add_nested(struct buffer *out, const struct preamble *preamble)
{
    buffer_add_text(out, "exec ");
    if (preamble->command->sudo)
        buffer_format(out, "sudo -S -p '%s" REMOTE_PASSWORD_WORD "' -- ", preamble->token);
    buffer_add_text(out, "/bin/sh -c ");
    add_as_word(out, preamble, add_nested_script);
    buffer_add_text(out, " clusrun \"$SHELL\"");
}

/* Setting one of these in zsh changes the user that the command runs as. */
static bool is_identity(const char *setting)
{
    static const char *const names[] = {"USERNAME=", "UID=", "EUID=", "GID=", "EGID="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(setting, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static bool needs_nesting(const struct preamble *preamble)
{
    const struct command *command = preamble->command;
    for (size_t i = 0; i < preamble->variables.count; i++)
        if (strchr(preamble->variables.items[i], '\n') || is_identity(preamble->variables.items[i]))
            return true;
    return command->sudo || command->remote_input ||
           (command->workdir && strchr(command->workdir, '\n'));
}

char *remote_command(const struct job *job, const struct task *task, const struct command *command,
                     const char *token)
{
    if (command->raw)
        return alloc_text(command->text);
    struct preamble preamble = {.command = command, .token = token};
    struct strlist *variables = &preamble.variables;
    strlist_adopt(variables, alloc_format("CLUSRUN_NODE=%s", task->node->name));
    strlist_adopt(variables, alloc_format("CLUSRUN_RANK=%zu", task->rank));
    strlist_adopt(variables, alloc_format("CLUSRUN_COUNT=%zu", job->node_count));
    strlist_adopt(variables, alloc_format("CLUSRUN_RUN=%s", job->run_id ? job->run_id : ""));
    if (task->is_step)
        strlist_adopt(variables, alloc_format("CLUSRUN_INDEX=%" PRIu64, task->index));
    for (size_t i = 0; i < command->environment.count; i++)
        strlist_add(variables, command->environment.items[i]);
    strlist_adopt(variables, alloc_format(REMOTE_TOKEN_VARIABLE "=%s", token));

    struct buffer text = {0};
    if (needs_nesting(&preamble))
        add_nested(&text, &preamble);
    else
        add_direct(&text, &preamble);
    strlist_free(variables);
    return buffer_take(&text);
}

static bool check_variable(const char *setting, struct error *err)
{
    size_t length = strspn(setting, NAME_START "0123456789");
    return (strspn(setting, NAME_START) && setting[length] == '=') ||
           error_set(err, "--env %.*s: write NAME=VALUE, with only letters, digits and _ in NAME",
                     (int)strcspn(setting, "="), setting);
}

bool remote_check(const struct job *job, const struct command *command, struct error *err)
{
    for (size_t i = 0; i < command->environment.count; i++)
        if (!check_variable(command->environment.items[i], err))
            return false;
    if (!job->node_count)
        return true;

    struct task longest = {.node = job->nodes, .rank = job->node_count};
    for (size_t i = 1; i < job->node_count; i++)
        if (strlen(job->nodes[i].name) > strlen(longest.node->name))
            longest.node = &job->nodes[i];
    char token[REMOTE_TOKEN_SIZE];
    remote_token(token);
    char *text = remote_command(job, &longest, command, token);
    size_t size = strlen(text);
    free(text);
    return size <= REMOTE_MOST_BYTES ||
           error_set(err,
                     "the command and its variables come to %zu bytes, past the limit of %d; "
                     "put it in a file and use --script FILE",
                     size, REMOTE_MOST_BYTES);
}

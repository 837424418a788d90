#include "clusrun/action/remote.h"

#include "clusrun/action/stdin_filter.h"
#include "clusrun/action/variables.h"
#include "common/alloc.h"
#include "common/quote.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

/* True in csh and fish, where the two kinds of quote treat a backslash alike. */
#define IS_NOT_POSIX "test \"\\\\\" = '\\\\'"
#define IS_POSIX "test \"\\\\\" != '\\\\'"

#define SUDO_ASKING "sudo -S -p '%s" REMOTE_PASSWORD_WORD "'"

struct preamble {
    const struct command *command;
    const char *token;
    struct strlist variables; /* ours, each NAME=VALUE */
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
    variables_add_names(out, command);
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
    buffer_format(out, "echo %s $$ && ", preamble->token);
    variables_add_posix_reader(out, command);
    buffer_add_text(out, " || exit 1");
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
    if (!preamble->command->environment.count) {
        buffer_format(out, "/bin/sh -c 'echo %s $PPID && " VARIABLES_AWAIT_GO "'", preamble->token);
        return;
    }
    struct buffer reader = {0};
    variables_add_csh_reader(&reader, preamble->command);
    buffer_format(out, "/bin/sh -c 'echo %s $PPID' && eval ", preamble->token);
    quote_word(out, reader.data);
    buffer_free(&reader);
}

static void add_as_word(struct buffer *out, const struct preamble *preamble,
                        void (*write)(struct buffer *, const struct preamble *))
{
    struct buffer script = {0};
    write(&script, preamble);
    struct buffer line = {0}; /* csh cannot quote a newline */
    quote_one_line(&line, script.data);
    quote_word(out, line.data);
    buffer_free(&line);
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

static bool needs_posix_preamble(const struct command *command)
{
    return !variables_are_plain(command) || command->remote_input ||
           (command->workdir && strchr(command->workdir, '\n'));
}

bool remote_filters_input(const struct command *command)
{
    return command->input && !command->raw;
}

static void add_nested_start(struct buffer *out, const struct preamble *preamble)
{
    if (preamble->command->sudo)
        buffer_format(out, "echo %s" REMOTE_GRANTED_WORD " >&2; ", preamble->token);
    if (remote_filters_input(preamble->command))
        stdin_filter_add_start(out, preamble->token);
}

/*
 * $0 is $SHELL, and the other arguments are the lines of what the login shell is to run. A start-up
 * file may have set $SHELL to another shell; then the login shell's name for itself counts.
 */
static void add_nested_script(struct buffer *out, const struct preamble *preamble)
{
    buffer_add_text(out, "case /$0 in */\"${CLUSRUN_SHELL##*/}\") CLUSRUN_SHELL=;; esac; "
                         "IFS=$(printf \"\\n.\"); set -- \"$*\" \"${CLUSRUN_SHELL:-$0}\"; "
                         "unset IFS CLUSRUN_SHELL; ");
    add_nested_start(out, preamble);
    if (needs_posix_preamble(preamble->command)) {
        /* fish exits 0 after a syntax error, and here the mark would have come by then. */
        buffer_add_text(out, "case $2 in *fish) \"$2\" -n -c \"$1\" </dev/null 2>&1 | "
                             "grep . >&2 && exit 1;; esac; ");
        add_posix_preamble(out, preamble);
        buffer_add_text(out, "; ");
    }
    buffer_add_text(out, "exec \"$2\" -c \"$1\"");
}

/*
 * Gives sudo the program itself where sudoers allows that and no shell. The arguments are the
 * nested script and its own, of which the last is the command. Asking with -l runs nothing, and
 * the later calls need no password, since they have the same parent.
 */
static void add_sudo_choice(struct buffer *out, const struct preamble *preamble)
{
    const char *token = preamble->token;
    buffer_format(
        out,
        "for CLUSRUN_ARGV; do :; done; if " SUDO_ASKING " -l /bin/sh -c : >/dev/null; "
        "then :; elif eval \"sudo -n -l -- $CLUSRUN_ARGV\" >/dev/null 2>&1; then "
        /* The listing may have needed no password though this program does. */
        "sudo -n -l | grep NOPASSWD | grep -qF -e \"${CLUSRUN_ARGV%%%% *}\" || " SUDO_ASKING
        " -v || exit 1; ",
        token, token);
    add_nested_start(out, preamble);
    add_posix_preamble(out, preamble);
    buffer_format(out,
                  "; eval \"sudo -n -- $CLUSRUN_ARGV\"; exit; fi; "
                  "echo %s" REMOTE_AGAIN_WORD " >&2; " VARIABLES_AWAIT_GO " || exit 1; "
                  "CLUSRUN_SCRIPT=$1; shift; "
                  "exec " SUDO_ASKING " -- /bin/sh -c \"$CLUSRUN_SCRIPT\" \"$0\" \"$@\"",
                  token, token);
}

/* Each line is a word, since csh cannot quote a newline. */
static void add_lines(struct buffer *out, const char *text)
{
    for (const char *end = NULL; !end || *end; text = end + 1) {
        end = text + strcspn(text, "\n");
        char *line = alloc_bytes(text, (size_t)(end - text));
        buffer_add_byte(out, ' ');
        quote_word(out, line);
        free(line);
    }
}

/*
 * /bin/sh does what not every login shell can, and then starts the login shell anew. Where it can,
 * that one prints the mark, so that its start-up files do not print into the command's output.
 */
static void add_nested(struct buffer *out, const struct preamble *preamble)
{
    const struct command *command = preamble->command;
    /* sudo would drop the variables of a program that it starts itself. */
    bool may_skip_shell = command->sudo && command->is_argv && !command->environment.count;
    if (!command->sudo)
        buffer_add_text(out, IS_NOT_POSIX " || eval 'export CLUSRUN_SHELL=\"${0#-}\"'; ");
    buffer_add_text(out, "exec ");
    if (command->sudo && !may_skip_shell)
        buffer_format(out, SUDO_ASKING " -- ", preamble->token);
    buffer_add_text(out, "/bin/sh -c ");
    add_as_word(out, preamble, may_skip_shell ? add_sudo_choice : add_nested_script);
    buffer_add_text(out, " \"$SHELL\"");
    if (may_skip_shell) {
        buffer_add_byte(out, ' ');
        add_as_word(out, preamble, add_nested_script);
    }

    struct buffer text = {0};
    if (needs_posix_preamble(command))
        buffer_add_text(&text, command->text);
    else
        add_direct(&text, preamble);
    add_lines(out, buffer_text(&text));
    buffer_free(&text);
}

char *remote_command(const struct place *place, const struct command *command, const char *token)
{
    if (command->raw)
        return alloc_text(command->text);
    const struct task *task = place->task;
    struct preamble preamble = {.command = command, .token = token};
    struct strlist *variables = &preamble.variables;
    strlist_adopt(variables, alloc_format("CLUSRUN_NODE=%s", task->node->name));
    strlist_adopt(variables, alloc_format("CLUSRUN_RANK=%zu", task->rank));
    strlist_adopt(variables, alloc_format("CLUSRUN_COUNT=%zu", place->targets->count));
    strlist_adopt(variables, alloc_format("CLUSRUN_RUN=%s", place->run_id));
    if (task->has_index)
        strlist_adopt(variables, alloc_format("CLUSRUN_INDEX=%" PRIu64, task->index));
    strlist_adopt(variables, alloc_format(REMOTE_TOKEN_VARIABLE "=%s", token));

    struct buffer text = {0};
    if (command->sudo || remote_filters_input(command) || needs_posix_preamble(command))
        add_nested(&text, &preamble);
    else
        add_direct(&text, &preamble);
    strlist_free(variables);
    return buffer_take(&text);
}

bool remote_check(const char *run_id, const struct targets *targets, const struct command *command,
                  struct error *err)
{
    if (!variables_check(command, err))
        return false;
    if (!targets->count)
        return true;

    struct task longest = {.node = targets->nodes, .rank = targets->count};
    for (size_t i = 1; i < targets->count; i++)
        if (strlen(targets->nodes[i].name) > strlen(longest.node->name))
            longest.node = &targets->nodes[i];
    char token[REMOTE_TOKEN_SIZE];
    remote_token(token);
    char *text = remote_command(
        &(struct place){.task = &longest, .run_id = run_id, .targets = targets}, command, token);
    size_t size = strlen(text);
    free(text);
    for (size_t i = 0; i < command->environment.count; i++)
        size += strlen(command->environment.items[i]);
    return size <= REMOTE_MOST_BYTES ||
           error_set(err,
                     "the command and its variables come to %zu bytes, past the limit of %d; "
                     "put it in a file and use --script FILE",
                     size, REMOTE_MOST_BYTES);
}

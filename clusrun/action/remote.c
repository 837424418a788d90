#include "clusrun/action/remote.h"

#include "clusrun/action/attributes.h"
#include "clusrun/action/stdin_filter.h"
#include "clusrun/action/variables.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"
#include "hostlists/target.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

/* True in csh and fish, where the two kinds of quote treat a backslash alike. */
#define IS_NOT_POSIX "test \"\\\\\" = '\\\\'"
#define IS_POSIX "test \"\\\\\" != '\\\\'"

EMBED_SCRIPT(remote_join_lines);
EMBED_SCRIPT(remote_check_fish);
EMBED_SCRIPT(remote_mend_shell);
EMBED_SCRIPT(remote_leave_directory);
EMBED_SCRIPT(remote_sudo_test);
EMBED_SCRIPT(remote_sudo_run);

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

char *remote_path(const char *path)
{
    if (path[0] == '~' && (path[1] == '/' || !path[1]))
        return alloc_format("./%s", path + (path[1] ? 2 : 1));
    return alloc_format("%s%s", path[0] == '/' ? "" : "./", path);
}

void remote_add_path(struct buffer *out, const char *path)
{
    char *whole = remote_path(path);
    quote_argument(out, whole);
    free(whole);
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
        buffer_add_text(out, "cd");
        remote_add_path(out, command->workdir);
        buffer_format(out, " || { echo %s" REMOTE_WORKDIR_WORD "; exit 1; }; ", preamble->token);
    }
    if (command->remote_input) {
        buffer_add_text(out, "command exec 3<");
        remote_add_path(out, command->remote_input);
        buffer_format(out, " || { echo %s" REMOTE_INPUT_WORD "; exit 1; }; ", preamble->token);
    }
    buffer_format(out, "echo %s $$ && ", preamble->token);
    variables_add_posix_reader(out, command);
    if (command->remote_input && !command->launcher)
        buffer_add_text(out, "exec <&3 3<&-; ");
}

static void add_csh_preamble(struct buffer *out, const struct preamble *preamble)
{
    for (size_t i = 0; i < preamble->variables.count; i++) {
        buffer_add_text(out, "setenv ");
        add_variable(out, preamble->variables.items[i], ' ');
        buffer_add_text(out, "; "); /* not &&: fish's setenv gives no useful status */
    }
    if (preamble->command->workdir) {
        buffer_add_text(out, "cd");
        remote_add_path(out, preamble->command->workdir);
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

/* Appends a space, and the script as one word. */
static void add_script(struct buffer *out, const char *script)
{
    struct buffer line = {0}; /* csh cannot quote a newline */
    quote_one_line(&line, script);
    quote_argument(out, line.data);
    buffer_free(&line);
}

/* The same for what `write` writes. */
static void add_as_word(struct buffer *out, const struct preamble *preamble,
                        void (*write)(struct buffer *, const struct preamble *))
{
    struct buffer script = {0};
    write(&script, preamble);
    add_script(out, script.data);
    buffer_free(&script);
}

void remote_add_either(struct buffer *out, const char *posix, const char *other)
{
    buffer_add_text(out, IS_NOT_POSIX " || eval");
    add_script(out, posix);
    /* In zsh an error ends the eval before its own `exit`. */
    buffer_add_text(out, " || exit 1; " IS_POSIX " || eval");
    add_script(out, other);
}

/* The login shell itself runs the command, so its start-up files are read once, as with ssh. */
static void add_direct(struct buffer *out, const struct preamble *preamble)
{
    struct buffer posix = {0};
    struct buffer other = {0};
    add_posix_preamble(&posix, preamble);
    add_csh_preamble(&other, preamble);
    remote_add_either(out, posix.data, other.data);
    buffer_free(&posix);
    buffer_free(&other);
    /* After an error, and after `exit` too, csh goes on with the next line. */
    buffer_add_text(out, " || exec /bin/sh -c '");
    if (preamble->command->workdir)
        buffer_format(out, "echo %s" REMOTE_WORKDIR_WORD "; ", preamble->token);
    buffer_add_text(out, "exit 1'\n");
    buffer_add_text(out, preamble->command->text);
}

/* Whether it needs something that csh and fish cannot do. */
static bool needs_posix_preamble(const struct command *command)
{
    return !variables_are_plain(command) || command->remote_input || command->launcher ||
           (command->workdir && strchr(command->workdir, '\n'));
}

bool remote_filters_input(const struct command *command)
{
    return command->input && !command->raw && !command->pty; /* a terminal would change frames */
}

static void add_nested_start(struct buffer *out, const struct preamble *preamble)
{
    if (preamble->command->sudo)
        buffer_format(out, "echo %s" REMOTE_GRANTED_WORD " >&2; ", preamble->token);
    if (remote_filters_input(preamble->command))
        stdin_filter_add_start(out, preamble->token);
}

/* A relative path must fail where it cannot be reached, and never come to mean another file. */
static bool may_leave_directory(const struct command *command)
{
    return !command->keeps_directory && !command->workdir &&
           (!command->remote_input || *command->remote_input == '/');
}

/* For /bin/sh, with the lines of what the login shell is to run as its arguments. */
static void add_nested_script(struct buffer *out, const struct preamble *preamble)
{
    buffer_add_text(out, remote_join_lines);
    if (preamble->command->sudo_user)
        buffer_add_text(out, remote_mend_shell);
    if (preamble->command->sudo_user && may_leave_directory(preamble->command))
        buffer_add_text(out, remote_leave_directory);
    add_nested_start(out, preamble);
    if (needs_posix_preamble(preamble->command)) {
        buffer_add_text(out, remote_check_fish);
        add_posix_preamble(out, preamble);
    }
    const char *launcher = preamble->command->launcher;
    buffer_add_text(out, launcher ? launcher : "exec \"$2\" -c \"$1\"");
}

/* For /bin/sh, with the nested script and its arguments as arguments. See remote.sh. */
static void add_sudo_choice(struct buffer *out, const struct preamble *preamble)
{
    const char *user = preamble->command->sudo_user;
    buffer_add_text(out, "CLUSRUN_AS=");
    quote_word(out, user ? user : "");
    buffer_format(out,
                  " CLUSRUN_ASK='%s" REMOTE_PASSWORD_WORD "' CLUSRUN_AGAIN='%s" REMOTE_AGAIN_WORD
                  "'; %s",
                  preamble->token, preamble->token, remote_sudo_test);
    add_nested_start(out, preamble);
    add_posix_preamble(out, preamble);
    buffer_add_text(out, remote_sudo_run);
}

static void add_sudo(struct buffer *out, const struct preamble *preamble)
{
    buffer_format(out, "sudo -S -p '%s" REMOTE_PASSWORD_WORD "'", preamble->token);
    if (preamble->command->sudo_user) {
        buffer_add_text(out, " -u");
        quote_argument(out, preamble->command->sudo_user);
    }
    buffer_add_text(out, " -- ");
}

/* Each line is a word, since csh cannot quote a newline. */
static void add_lines(struct buffer *out, const char *text)
{
    for (const char *end = NULL; !end || *end; text = end + 1) {
        end = text + strcspn(text, "\n");
        char *line = alloc_bytes(text, (size_t)(end - text));
        quote_argument(out, line);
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
    bool may_skip_shell =
        command->sudo && command->is_argv && !command->environment.count && !command->launcher;
    if (!command->sudo)
        buffer_add_text(out, IS_NOT_POSIX " || eval 'export CLUSRUN_SHELL=\"${0#-}\"'; ");
    buffer_add_text(out, "exec ");
    if (command->sudo && !may_skip_shell)
        add_sudo(out, preamble);
    buffer_add_text(out, "/bin/sh -c");
    add_as_word(out, preamble, may_skip_shell ? add_sudo_choice : add_nested_script);
    buffer_add_text(out, " \"$SHELL\"");
    if (may_skip_shell)
        add_as_word(out, preamble, add_nested_script);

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

/* The size of the text to send, if the command has these variables too. */
static size_t measure(const struct place *place, const struct command *command,
                      const struct strlist *more)
{
    struct command whole = *command;
    whole.environment = (struct strlist){0};
    strlist_add_all(&whole.environment, more);
    strlist_add_all(&whole.environment, &command->environment);
    char token[REMOTE_TOKEN_SIZE];
    remote_token(token);
    char *text = remote_command(place, &whole, token);
    size_t size = strlen(text);
    free(text);
    strlist_free(&whole.environment);
    return size;
}

/* Long values are read in another way than short ones, and either way may take more text. */
static size_t measure_with_attributes(const struct place *place, const struct command *command)
{
    struct strlist attributes = {0};
    attributes_add_longest(&attributes, command, place->targets);
    size_t with_long = measure(place, command, &attributes);
    for (size_t i = 0; i < attributes.count; i++)
        attributes.items[i][strcspn(attributes.items[i], "=") + 1] = '\0';
    size_t with_short = attributes.count ? measure(place, command, &attributes) : 0;
    strlist_free(&attributes);
    return with_long > with_short ? with_long : with_short;
}

/* A name as for a login, which cannot begin with a dash, or sudo's #UID. */
static bool check_sudo_user(const struct command *command, struct error *err)
{
    const char *user = command->sudo_user;
    if (!user)
        return true;
    if (command->raw)
        return error_set(err, "--sudo-user cannot be used with --raw: it needs a line of shell "
                              "before the command, which --raw leaves out");
    bool is_id = user[0] == '#' && user[1] && !user[1 + strspn(user + 1, "0123456789")];
    return is_id || target_check_user(user, err) || error_wrap(err, "--sudo-user");
}

bool remote_check(const char *run_id, const struct targets *targets, const struct command *command,
                  struct error *err)
{
    if (!variables_check(command, err) || !check_sudo_user(command, err))
        return false;
    if (!targets->count)
        return true;

    struct task longest = {.node = targets->nodes, .rank = targets->count};
    for (size_t i = 1; i < targets->count; i++)
        if (strlen(targets->nodes[i].name) > strlen(longest.node->name))
            longest.node = &targets->nodes[i];
    size_t size = measure_with_attributes(
        &(struct place){.task = &longest, .run_id = run_id, .targets = targets}, command);
    for (size_t i = 0; i < command->environment.count; i++)
        size += strlen(command->environment.items[i]);
    return size <= REMOTE_MOST_BYTES ||
           error_set(err,
                     "the command and its variables come to %zu bytes, past the limit of %d; "
                     "put it in a file and use --script FILE",
                     size, REMOTE_MOST_BYTES);
}

#include "clusrun/action/variables.h"

#include "clusrun/action/remote.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"
#include "common/text.h"
#include "common/utf8.h"

#include <string.h>

#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Of csh and fish, only csh runs what is between backquotes. */
#define IS_CSH "test \"`echo x`\" = x"
#define IS_FISH "test \"`echo x`\" != x"

#define PRINT_LINE "/bin/sh -c 'IFS= read -r CLUSRUN_GO; printf %s \"$CLUSRUN_GO\"'"

EMBED_SCRIPT(variables_read_encoded);

enum {
    LONGEST_TERMINAL_LINE = 250, /* POSIX promises 255 bytes */
    LONGEST_CSH_LINE = 4000
};

static int name_length(const char *setting)
{
    return (int)strcspn(setting, "=");
}

static const char *value_of(const char *setting)
{
    return setting + name_length(setting) + 1;
}

bool variables_check(const struct command *command, struct error *err)
{
    for (size_t i = 0; i < command->environment.count; i++) {
        const char *setting = command->environment.items[i];
        size_t length = strspn(setting, NAME_START "0123456789");
        if (!strspn(setting, NAME_START) || setting[length] != '=')
            return error_set(
                err, "--env %.*s: write NAME=VALUE, with only letters, digits and _ in NAME",
                name_length(setting), setting);
    }
    return true;
}

/* Setting one of these in zsh changes the user that the command runs as. */
static bool is_identity(const char *setting)
{
    static const char *const names[] = {"USERNAME=", "UID=", "EUID=", "GID=", "EGID="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(setting, names[i]))
            return true;
    return false;
}

/* A terminal acts on control characters. After broken UTF-8, a shell may swallow the newline. */
static bool is_plain(const char *value, bool has_terminal)
{
    size_t size = strlen(value);
    for (const char *at = value; *at; at++)
        if (*at != '\t' && ((unsigned char)*at < ' ' || *at == '\177'))
            return false;
    return utf8_span(value, size) == size &&
           size <= (has_terminal ? LONGEST_TERMINAL_LINE : LONGEST_CSH_LINE);
}

bool variables_are_plain(const struct command *command)
{
    for (size_t i = 0; i < command->environment.count; i++) {
        const char *setting = command->environment.items[i];
        if (is_identity(setting) || !is_plain(value_of(setting), command->pty))
            return false;
    }
    return true;
}

/* The settings in turn, then NULL. It skips the token's, without which no stop finds a command. */
static const char *next_setting(const struct command *command, size_t *index)
{
    while (*index < command->environment.count) {
        const char *setting = command->environment.items[(*index)++];
        if (!text_starts_with(setting, REMOTE_TOKEN_VARIABLE "="))
            return setting;
    }
    return NULL;
}

void variables_add_names(struct buffer *out, const struct command *command)
{
    size_t index = 0;
    for (const char *name; (name = next_setting(command, &index));)
        buffer_format(out, " %.*s=\"${%.*s-}\"", name_length(name), name, name_length(name), name);
}

void variables_add_posix_reader(struct buffer *out, const struct command *command)
{
    if (!variables_are_plain(command)) {
        buffer_add_text(out, variables_read_encoded);
        return;
    }
    size_t index = 0;
    for (const char *name; (name = next_setting(command, &index));)
        buffer_format(out, "IFS= " VARIABLES_AWAIT_GO " && export %.*s=\"$CLUSRUN_GO\" && ",
                      name_length(name), name);
    buffer_add_text(out, VARIABLES_AWAIT_GO " || exit 1; ");
}

/* csh's own $< loses bytes outside its locale, and fish's `read` shows a prompt on a terminal. */
void variables_add_csh_reader(struct buffer *out, const struct command *command)
{
    struct buffer csh = {0};
    struct buffer fish = {0};
    buffer_add_text(&csh, "alias CLUSRUN_LINE ");
    quote_word(&csh, PRINT_LINE);
    buffer_add_text(&csh, ";");
    buffer_add_text(&fish, "function CLUSRUN_LINE; " PRINT_LINE "; end;");
    size_t index = 0;
    for (const char *name; (name = next_setting(command, &index));) {
        buffer_format(&csh, "setenv %.*s \"`CLUSRUN_LINE`\";", name_length(name), name);
        buffer_format(&fish, "CLUSRUN_LINE | read -z CLUSRUN_GO; setenv %.*s \"$CLUSRUN_GO\";",
                      name_length(name), name);
    }
    /* csh's part comes last: it may set PATH, and csh has no `test` of its own. */
    buffer_add_text(out, IS_CSH " || eval ");
    quote_word(out, fish.data);
    buffer_add_text(out, "; " IS_FISH " || eval ");
    quote_word(out, csh.data);
    buffer_add_text(out, "; /bin/sh -c \"" VARIABLES_AWAIT_GO "\"");
    buffer_free(&csh);
    buffer_free(&fish);
}

/* As a format for printf, in short lines of visible ASCII. */
static void add_encoded(struct buffer *out, const char *text)
{
    size_t line_start = out->size;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (out->size - line_start >= LONGEST_TERMINAL_LINE) {
            buffer_add_byte(out, '\n');
            line_start = out->size;
        }
        if (*at <= ' ' || *at > '~' || *at == '\\' || *at == '%')
            buffer_format(out, "\\%03o", *at);
        else
            buffer_add_byte(out, (char)*at);
    }
    buffer_add_byte(out, '\n');
}

void variables_add_values(struct buffer *out, const struct command *command)
{
    bool are_plain = variables_are_plain(command);
    struct buffer script = {0};
    size_t index = 0;
    for (const char *setting; (setting = next_setting(command, &index));) {
        if (are_plain) {
            buffer_format(out, "%s\n", value_of(setting));
            continue;
        }
        buffer_format(&script, "%s %.*s=", script.size ? "" : "export", name_length(setting),
                      setting);
        quote_word(&script, value_of(setting));
    }
    if (script.size)
        add_encoded(out, script.data);
    buffer_add_byte(out, '\n');
    buffer_free(&script);
}

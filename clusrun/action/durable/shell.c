#include "clusrun/action/durable/shell.h"

#include "clusrun/action/remote.h"
#include "clusrun/action/variables.h"
#include "common/embed.h"
#include "common/quote.h"
#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SIZE = 512,      /* the unit of `ulimit -f` */
    MOST_NAME_BYTES = 100, /* of the node's name, in that of a directory */
    KEPT_DAYS = 30
};

EMBED_SCRIPT(durable_basics);
EMBED_SCRIPT(durable_store);
EMBED_SCRIPT(durable_orders);
EMBED_SCRIPT(durable_collect);
EMBED_SCRIPT(durable_launch);

/* The dot keeps the spool from a command that cleans up with `rm -rf *`. */
static void add_name(struct buffer *out, const struct place *place, const char *token)
{
    const char *node = place->task->node->name;
    buffer_add_text(out, "spool_prefix=.clusrun-spool.");
    for (size_t i = 0; node[i] && i < MOST_NAME_BYTES; i++)
        buffer_add(out, isalnum((unsigned char)node[i]) || strchr(".-", node[i]) ? &node[i] : "_",
                   1);
    buffer_add_text(out, "+; ");
    quote_assignment(out, "spool_token", token);
    quote_assignment(out, "spool_name", place->run_id);
    buffer_add_text(out, "spool_name=$spool_name.$spool_token; ");
}

/*
 * The launcher starts the login shell anew, whose start-up files may print, change directory and
 * set variables. So a line before the command restores what was asked for, from copies that
 * `launcher` makes, and prints the token where the command's own output begins. To free().
 */
static char *text_after_start_up(const struct command *command, const char *token,
                                 struct buffer *launcher)
{
    struct buffer posix = {0};
    struct buffer other = {0};
    size_t count = variables_are_plain(command) ? command->environment.count : 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = command->environment.items[i];
        int length = (int)strcspn(name, "=");
        if (text_starts_with(name, "CLUSRUN_"))
            continue;
        buffer_format(launcher, "export CLUSRUN_ENV%zu=\"$%.*s\"; ", i, length, name);
        buffer_format(&posix, "export %.*s=\"$CLUSRUN_ENV%zu\" && unset CLUSRUN_ENV%zu && ", length,
                      name, i, i);
        buffer_format(&other, "setenv %.*s \"$CLUSRUN_ENV%zu\"; ", length, name, i);
    }
    const char *change = command->workdir ? "cd \"$CLUSRUN_WORKDIR\" && " : "";
    buffer_add_text(launcher, command->workdir ? "export CLUSRUN_WORKDIR=\"$PWD\"; " : "");
    buffer_format(&posix, "%secho %s", change, token);
    buffer_format(&other, "%s/bin/sh -c 'echo %s'", change, token);

    struct buffer text = {0};
    remote_add_either(&text, posix.data, other.data);
    buffer_format(&text, " || exec /bin/sh -c 'exit 1'\n%s", command->text);
    buffer_free(&posix);
    buffer_free(&other);
    return buffer_take(&text);
}

static void add_launch(struct buffer *out, const struct command *command, const char *script)
{
    uint64_t seconds = (command->timeout + 999) / 1000;
    quote_assignment(out, "spool_script", script ? script : "");
    buffer_format(out, "spool_days=%d spool_input=%s spool_timeouts=", KEPT_DAYS - 1,
                  command->input ? "stored" : "");
    if (command->timeout)
        buffer_format(out, "'%" PRIu64 ".%03u %" PRIu64 " %" PRIu64 "'", command->timeout / 1000,
                      (unsigned)(command->timeout % 1000), seconds, seconds);
    buffer_format(out, "; exec 6<%s; %s%s", command->remote_input ? "&3" : "/dev/null",
                  durable_orders, durable_launch);
}

struct command durable_shell_command(enum spool_visit visit, const struct place *place,
                                     const struct command *command, struct spool_address address,
                                     struct strlist *texts)
{
    const struct durability *durability = &place->targets->durability;
    struct command sent = *command;
    struct buffer text = {0};
    if (visit == SPOOL_LAUNCH) {
        char *whole = text_after_start_up(command, address.token, &text);
        strlist_adopt(texts, whole);
        sent.text = whole;
    }
    add_name(&text, place, address.token);
    quote_assignment(&text, "spool_mark", address.mark);
    quote_assignment(&text, "spool_base", durability->directory ? durability->directory : "");
    buffer_format(&text, "spool_blocks=%" PRIu64 "; %s", durability->limit / BLOCK_SIZE,
                  durable_basics);

    if (visit == SPOOL_LAUNCH) {
        add_launch(&text, command, address.script);
    } else {
        /* The variables stay, as HOME may be among them. */
        sent = (struct command){.text = ":",
                                .environment = command->environment,
                                .timeout = visit == SPOOL_STORE ? command->timeout : 0,
                                .ok_codes = {true},
                                .sudo = command->sudo,
                                .sudo_user = command->sudo_user};
        quote_assignment(&text, "spool_reboots", address.reboots ? "y" : "");
        buffer_add_text(&text, visit == SPOOL_STORE ? durable_store : durable_orders);
        buffer_add_text(&text, visit == SPOOL_STORE ? "" : durable_collect);
    }
    sent.input = visit == SPOOL_STORE ? command->input : NULL;
    sent.launcher = strlist_keep(texts, text.data);
    buffer_free(&text);
    return sent;
}

#include "clusrun/action/durable/shell.h"

#include "common/embed.h"
#include "common/quote.h"

#include <ctype.h>
#include <inttypes.h>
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
                                     const struct command *command, struct spool_address address)
{
    const struct durability *durability = &place->targets->durability;
    struct buffer text = {0};
    add_name(&text, place, address.token);
    quote_assignment(&text, "spool_mark", address.mark);
    quote_assignment(&text, "spool_base", durability->directory ? durability->directory : "");
    buffer_format(&text, "spool_blocks=%" PRIu64 "; %s", durability->limit / BLOCK_SIZE,
                  durable_basics);

    struct command sent = *command;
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
        buffer_add_text(&text, visit == SPOOL_STORE ? durable_store : durable_orders);
        buffer_add_text(&text, visit == SPOOL_STORE ? "" : durable_collect);
    }
    sent.input = visit == SPOOL_STORE ? command->input : NULL;
    sent.launcher = buffer_take(&text);
    return sent;
}

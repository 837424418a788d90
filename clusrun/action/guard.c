#include "clusrun/action/guard.h"

#include "clusrun/action/remote.h"
#include "clusrun/action/stdin_filter.h"
#include "common/alloc.h"
#include "common/embed.h"
#include "common/quote.h"

#include <stdlib.h>

EMBED_SCRIPT(guard_script);
EMBED_SCRIPT(guard_lister);

char *guard_command(void)
{
    struct buffer command = {0};
    buffer_add_text(&command, "exec /bin/sh -c");
    quote_argument(&command, guard_script);
    buffer_add_text(&command, " clusrun-guard");
    quote_argument(&command, guard_lister);
    buffer_add_text(&command,
                    " " REMOTE_TOKEN_VARIABLE " " STDIN_FILTER_VARIABLE " " GUARD_VERDICT);
    return buffer_take(&command);
}

char *guard_stop_command(const char *token)
{
    char *guard = guard_command();
    char *command = alloc_format("echo stop %s 0 0 | (%s)", token, guard);
    free(guard);
    return command;
}

void guard_add_order(struct buffer *out, enum guard_order order, struct guard_target target)
{
    static const char *const words[] = {
        [GUARD_WATCH] = "watch", [GUARD_STOP] = "stop", [GUARD_DISMISS] = "dismiss"};
    buffer_format(out, "%s %s %ld %ld%s\n", words[order], target.token, target.pid,
                  target.is_alive ? target.pid : 0, target.is_on_other_connection ? " check" : "");
}

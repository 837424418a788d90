#include "clusrun/action/stdin_filter.h"

#include "clusrun/action/guard.h"
#include "common/embed.h"
#include "common/quote.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BLOCK_SIZE = 64 * 1024
};

EMBED_SCRIPT(stdin_filter_start);
EMBED_SCRIPT(stdin_filter_script);

void stdin_filter_add_start(struct buffer *script, const char *token)
{
    /* sudo copies this text into the environment, where NAME=TOKEN would mark the command too. */
    buffer_format(script, "filter() { " STDIN_FILTER_VARIABLE "=\"%s\" exec /bin/sh -c", token);
    quote_argument(script, stdin_filter_script);
    buffer_format(script,
                  " clusrun-stdin $$ <&3 3<&- 2>/dev/null; }; CLUSRUN_PIPE=/tmp/.clusrun-%s; %s",
                  token, stdin_filter_start);
}

/* The guard comes on stdin, so that it takes nothing from the limit on a command's size. */
void stdin_filter_add_opening(struct buffer *out)
{
    char *guard = guard_command();
    buffer_format(out, "%s\n", guard);
    free(guard);
}

uint64_t stdin_filter_add_header(struct buffer *out, uint64_t ready)
{
    uint64_t size = ready < BLOCK_SIZE ? ready : BLOCK_SIZE;
    buffer_format(out, "%" PRIu64 " %" PRIu64 "\n", size, ready / size);
    return ready - ready % size;
}

#include "clusrun/action/stdin_filter.h"

#include "clusrun/action/guard.h"
#include "common/quote.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BLOCK_SIZE = 64 * 1024
};

/* $1 is the command's process id. A header is the size of a block and the number of blocks. */
static const char filter[] =
    /* A guard that cannot list the processes signals the whole group, with the filter in it. */
    "trap '' TERM; read -r guard || exit; exec 3>&1 >/dev/null; export LC_ALL=C; "
    /* head -c may read ahead, and a plain dd counts a short read as a whole block. */
    "copy() { dd bs=$1 count=$2 iflag=fullblock; }; "
    "copy 1 1 </dev/null || copy() { dd bs=1 count=$(($1 * $2)); }; "
    "while read -r size count; do [ $size = end ] && exit; "
    /* A broken pipe means that the command reads no more. */
    "said=$(copy $size $count 2>&1 >&3) || case $?$said in 141*|*roken?pipe*) exit;; "
    "*) break;; esac; done; "
    /* The server also closes stdin when the command has ended. What that left is not stopped, */
    /* but must not see an end either. */
    "has_reader() { for fd in /proc/[0-9]*/fd/0; do [ $fd -ef /proc/$$/fd/3 ] && return; done; }; "
    "case $(kill -0 $1 2>&1) in *such*) pause=1; "
    "while has_reader; do sleep $pause; pause=$((pause * 2)); done; exit;; esac; shell=$1; "
    /* A later try goes without the process id, which may be another's by then. */
    "until echo stop $" STDIN_FILTER_VARIABLE " $shell $shell | /bin/sh -c \"$guard\"; "
    "do shell=0; sleep 60; done";

/*
 * The shell must stay the command's top process, so it cannot be the end of a pipeline. It takes
 * the pipe over through /proc. A named pipe is second best: in Linux, opening /dev/stdin would hang
 * once the filter has closed it.
 */
void stdin_filter_add_start(struct buffer *script, const char *token)
{
    /* sudo puts this text in the command's environment. The quotes keep it from being a mark. */
    buffer_format(script, "filter() { " STDIN_FILTER_VARIABLE "=\"%s\" exec /bin/sh -c ", token);
    quote_word(script, filter);
    buffer_format(script,
                  " clusrun-stdin $$ <&3 3<&- 2>/dev/null; }; "
                  "command -v dd >/dev/null || { echo --stdin needs dd >&2; exit 1; }; exec 3<&0; "
                  "if [ -e /proc/$$/fd/0 ]; then "
                  "CLUSRUN_PIPE=$(filter | /bin/sh -c \"echo \\$\\$; exec sleep 600 >&- 2>&-\" &); "
                  "exec </proc/$CLUSRUN_PIPE/fd/0; kill -s KILL $CLUSRUN_PIPE; "
                  "else CLUSRUN_PIPE=/tmp/.clusrun-%s; mkfifo -m 600 $CLUSRUN_PIPE || exit 1; "
                  "(filter >$CLUSRUN_PIPE &); exec <$CLUSRUN_PIPE; rm $CLUSRUN_PIPE; fi; "
                  "exec 3<&-; ",
                  token);
}

/* The guard is too long to share the room of a command. */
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

#include "clusrun/verbs/job/ssh_wrapper.h"

#include "common/quote.h"

/*
 * The guard looks for the end of this name. Its start lets it through ssh without the wrapper where
 * the locale is passed on, as it is by default on Debian.
 */
#define VARIABLE "LC_CLUSRUN_TOKEN"

/* ssh takes options before and after the host. An unknown one, -s or an empty command (which asks
 * for a shell) leaves the call as it is. */
static const char wrapper[] =
    "#!/bin/sh\n"
    "PATH=$PATH:/usr/bin; PATH=${PATH#*\"${0%/*}\":}\n"
    "count_command_words() {\n"
    "  for part in host command; do\n"
    "    OPTIND=1\n"
    "    while getopts :1246AaCfGgKkMNnqTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w: flag\n"
    "    do case $flag in ([?:]) return;; esac; done\n"
    "    shift $((OPTIND - 1))\n"
    "    [ -n \"$*\" ] || return\n"
    "    [ $part = command ] && echo $# && return\n"
    "    grep -qxFe \"${1##*@}\" \"${0%/*}/hosts\" || return\n"
    "    shift\n"
    "  done\n"
    "}\n"
    "clusrun_words=$(count_command_words \"$@\") clusrun_left=$#\n"
    "read -r clusrun_mark <\"${0%/*}/mark\" || exec ssh \"$@\"\n"
    "for clusrun_word do\n"
    "  shift\n"
    "  [ $clusrun_left != \"$clusrun_words\" ] || set -- \"$@\" \"$clusrun_mark\"\n"
    "  set -- \"$@\" \"$clusrun_word\"; clusrun_left=$((clusrun_left - 1))\n"
    "done\n"
    "exec ssh \"$@\"\n";

void ssh_wrapper_add(struct buffer *out, const char *token)
{
    /* The test is true in csh and fish, where both kinds of quote treat a backslash alike. */
    struct buffer mark = {0};
    buffer_format(&mark,
                  "test \"\\\\\" = '\\\\' && setenv " VARIABLE " %s || export " VARIABLE "=%s;",
                  token, token);
    buffer_format(
        out,
        "export " VARIABLE "=%s\n"
        "set -- " SSH_WRAPPER_DIRECTORY "%s\n"
        "{ case $1 in *:*) false;; esac && command -v ssh >/dev/null && mkdir -m 700 \"$1\" && "
        "clusrun_wrapper=$1 &&\n"
        "cp \"${0%%/*}/hosts.pbs\" \"$1/hosts\" && printf '%%s\\n' ",
        token, token);
    quote_word(out, mark.data);
    buffer_add_text(out, " >\"$1/mark\" && printf %s ");
    quote_word(out, wrapper);
    buffer_add_text(out, " >\"$1/ssh\" && chmod 700 \"$1/ssh\" &&\n");
    /* On a noexec home, Open MPI would choose the wrapper by its mode, and fail to start it.
     * Some shells' own `test` goes by the mode too. */
    buffer_add_text(out, "{ env test -x \"$1/ssh\" || rm \"$1/ssh\"; }; } 2>/dev/null\n");
    buffer_free(&mark);
}

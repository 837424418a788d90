# Makes the directory $1, with the mark $2 (a command) and the wrapper $3 in it.
#: ssh_wrapper_install
# shellcheck disable=SC2034 # launcher.sh reads $clusrun_wrapper
{
    case $1 in *:*) false;; esac && command -v ssh >/dev/null &&
        mkdir -m 700 "$1" && clusrun_wrapper=$1 &&
        cp "${0%/*}/hosts.pbs" "$1/hosts" && printf '%s\n' "$2" >"$1/mark" &&
        printf '#!/bin/sh\n%s\n' "$3" >"$1/ssh" && chmod 700 "$1/ssh" &&
        # On a noexec home, Open MPI would choose the wrapper by its mode, and fail to start it.
        # Some shells' own `test` goes by the mode too.
        { env test -x "$1/ssh" || rm "$1/ssh"; }
} 2>/dev/null

# The wrapper: calls the real ssh, with the mark before a command for one of the job's nodes.
#: ssh_wrapper_script
PATH=$PATH:/usr/bin
PATH=${PATH#*"${0%/*}":}
# ssh takes options before and after the host. An unknown one, -s or an empty command (which asks
# for a shell) gives no count, and so leaves the call as it is.
count_command_words() {
    for part in host command; do
        OPTIND=1
        while getopts :1246AaCfGgKkMNnqTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w: flag; do
            case $flag in ([?:]) return;; esac
        done
        shift $((OPTIND - 1))
        [ -n "$*" ] || return
        [ $part = command ] && echo $# && return
        grep -qxFe "${1##*@}" "${0%/*}/hosts" || return
        shift
    done
}
clusrun_words=$(count_command_words "$@") clusrun_left=$#
read -r clusrun_mark <"${0%/*}/mark" || exec ssh "$@"
for clusrun_word; do
    shift
    [ $clusrun_left != "$clusrun_words" ] || set -- "$@" "$clusrun_mark"
    set -- "$@" "$clusrun_word"
    clusrun_left=$((clusrun_left - 1))
done
exec ssh "$@"

# shellcheck disable=SC2034,SC3045 # clusrun_select reads $clusrun_check; all shells have ulimit -S
# The script that script.h describes. script.c sets these first, and defines clusrun_select, which
# sets $clusrun_run to the command of the check numbered $clusrun_check.
: "${clusrun_mark?}" "${clusrun_nl?}" "${clusrun_name?}" "${clusrun_run?}" "${clusrun_framing?}"
: "${clusrun_most_kib?}" "${clusrun_most_stderr?}" "${clusrun_most_frame?}" "${clusrun_most_held?}"
#: check_script
clusrun_send() { printf '%s%s\n%s%s' "$clusrun_mark" ${#1} "$1" "$clusrun_mark"; }
clusrun_hold=$1 clusrun_size=0 clusrun_time=
clusrun_memory=$(ulimit -S -v) clusrun_core=$(ulimit -S -c)
shift
clusrun_clock() { read -r clusrun_time clusrun_rest </proc/uptime; } 2>/dev/null
# Answers wait in a pipe until a `sleep` ends, whose own pipe is descriptor 5. That pipe also
# proves that the process to be killed is still that `sleep`.
clusrun_ours() { [ /proc/"$clusrun_sleep"/fd/1 -ef /proc/self/fd/5 ]; } 2>/dev/null
clusrun_release() { clusrun_ours && kill -s KILL "$clusrun_sleep"; }
clusrun_clock && [ /proc/self/fd/1 -ef /proc/$$/fd/1 ] || clusrun_hold=0

{ sleep "$clusrun_hold" & echo $!; } | {
    read -r clusrun_sleep
    exec 5<&0
    # The end of this pipeline outlives a check's `kill 0`, so that the right check is blamed. It
    # is born ignoring these signals, since the first check may run before it has had a turn.
    trap '' TERM INT HUP
    {
        trap - TERM INT HUP
        echo "$clusrun_time"
        for clusrun_check; do
            clusrun_select
            # No file is used, since a full disk is one of the things to find. Each check has pipes
            # of its own, so what it leaves running cannot write into the next one's value. The
            # shells that read them have a limit on memory, which the check does not: that ends a
            # flood, and costs far less than `head`. At that limit dash crashes, and others exit.
            clusrun_frame=$(
                exec 2>/dev/null 5<&-
                ulimit -S -v "$clusrun_most_kib"
                ulimit -S -c 0
                clusrun_frame=$(
                    exec 3>&1
                    clusrun_rest=$(
                        ulimit -S -v "$clusrun_memory"
                        ulimit -S -c "$clusrun_core"
                        exec /bin/sh -c "$clusrun_run" "$clusrun_name" </dev/null 2>&1 >&3 3>&-
                    )
                    printf '%s%s\n' "$clusrun_mark" $?
                    if [ ${#clusrun_rest} -le "$clusrun_most_stderr" ]; then
                        printf %s "$clusrun_rest"
                    else
                        ulimit -S -v "$clusrun_memory"
                        printf %s "$clusrun_rest" | tail -c "$clusrun_most_stderr"
                        :
                    fi
                ) && [ ${#clusrun_frame} -le "$clusrun_most_frame" ] && printf %s "$clusrun_frame"
            ) || clusrun_frame=$clusrun_mark-$?
            clusrun_clock
            clusrun_frame=$clusrun_time$clusrun_nl$clusrun_frame
            [ $((clusrun_size += ${#clusrun_frame} + clusrun_framing)) -lt "$clusrun_most_held" ] ||
                clusrun_release
            clusrun_send "$clusrun_frame" || break
        done
        clusrun_release
    } | {
        read -r clusrun_started
        read -r clusrun_rest <&5
        clusrun_clock
        clusrun_send "$clusrun_time$clusrun_nl$clusrun_started"
        exec cat
    }
}
exit

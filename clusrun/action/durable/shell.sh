# The node's side of a durable command. shell.c joins these parts, and report.h has the messages.
#
# A spool is a private directory. `out` and `err` hold the output, `in` any input, and `status` one
# fact a line. Whoever creates `claim` decides whether the command starts. Every process of ours
# holds `status` open as descriptor 9, which tells it from a later process with the same id.
#
# The command inherits this shell's environment, so all variables here begin with `spool`.
: "${spool_base?}" "${spool_prefix?}" "${spool_name?}" "${spool_token?}" "${spool_mark?}"
: "${spool_reboots?}"
: "${spool_blocks?}" "${spool_script?}" "${spool_timeouts?}" "${spool_days?}" "${spool_input?}"

#: durable_basics
unset IFS TMOUT
spool_path=$PATH
PATH=$PATH:/usr/bin:/bin
spool_note() { echo "$*" >>"$spool/status"; }
# Sets $spool_value to the rest of the first fact that begins with $1.
spool_has() {
    while read -r spool_word spool_value; do
        [ "$spool_word" = "$1" ] && return
    done <"$spool/status"
    spool_value=
    return 1
}
spool_is_mine() { [ -d "$spool" ] && [ -O "$spool" ] && [ ! -h "$spool" ]; }
# Sets $spool to each place in turn, until the function $1 accepts one. Failing that, it is a path at
# which nothing can be, or be made.
spool_choose() {
    for spool in "${spool_base:-/var/tmp}" "${spool_base:-$HOME}" "${spool_base:-/tmp}"; do
        case $spool in /*) spool=$spool/$spool_prefix$spool_name; "$1" && return;; esac
    done
    spool=/dev/null/none
    return 1
}
spool_read_boot() { spool_boot=; read -r spool_boot </proc/sys/kernel/random/boot_id; }
spool_make() {
    mkdir -m 700 "$spool" || return
    spool_read_boot
    true >"$spool/out" && true >"$spool/err" && true >"$spool/died" &&
        spool_note boot "$spool_boot" && return
    rm -rf "$spool"
    return 1
} 2>/dev/null

# Stores stdin, before the command's own session. The stdin filter stops this if the input is cut.
#: durable_store
spool_choose spool_make || { echo "clusrun: there is nowhere to keep a spool" >&2; exit 1; }
trap 'rm -rf "$spool"; exit 1' HUP PIPE TERM
trap '' XFSZ
ulimit -f "$spool_blocks" 2>/dev/null
cat >"$spool/in" && spool_note stored || { rm -rf "$spool"; exit 1; }

# What every other session has. The channel is descriptors 3 and 4. The command shares our process
# group, and may send a signal to all of it.
#: durable_orders
trap '' HUP INT QUIT PIPE ALRM TERM USR1 USR2
exec 3>&1 4>&2 >/dev/null 2>&1
spool_say() { printf '\001%s %s\n' "$spool_mark" "$*" >&3; }
spool_tell() { while read -r spool_fact; do spool_say "$spool_fact"; done; }
spool_refuse() { spool_say refused "$1"; exit 1; }
spool_claim() { set -C; true >"$spool/claim"; spool_value=$?; set +C; return "$spool_value"; }
spool_holds() {
    if [ -e /proc/self/fd ]; then [ "/proc/$1/fd/9" -ef /proc/self/fd/9 ]; else kill -0 "$1"; fi
}
spool_kill() { for spool_pid; do spool_holds "$spool_pid" && kill -s KILL "$spool_pid"; done; }
spool_is_alive() {
    spool_has keeper && spool_holds "$spool_value" && return
    spool_has runner && spool_holds "$spool_value"
}
# Sets $spool_value to what the command $2 prints for the file $1, which ends in its size. A program
# may fail to start for a moment while packages are replaced.
spool_measure() {
    spool_value=0
    [ -s "$spool/$1" ] || { [ -f "$spool/$1" ]; return; }
    spool_value=$($2 <"$spool/$1" || { sleep 1; $2 <"$spool/$1"; }) || { spool_value=0; return 1; }
}
spool_remove() {
    spool_is_mine || return
    spool_has script
    case $spool_value in /*.kept) rm -rf "$spool_value";; esac
    # `status` goes first, so that a session which comes meanwhile finds the spool missing.
    rm -rf "$spool/status" "$spool"
}

# The keeper is asked about first: once it is gone, the facts that follow are all there will be.
spool_look() {
    spool_read_boot
    if [ ! -f "$spool/status" ]; then
        spool_state=missing
    elif spool_has boot && [ "$spool_value" != "$spool_boot" ]; then
        spool_state=rebooted
    elif spool_has unstarted || { spool_claim && spool_note unstarted; }; then
        spool_state=unstarted
    elif spool_is_alive; then
        spool_state=alive
    else
        spool_state=vanished
    fi
    spool_tell <"$spool/status"
    for spool_file in out err; do
        spool_measure $spool_file 'wc -c' || [ ! -f "$spool/status" ] || spool_say cut
        spool_state="$spool_state $((spool_value + 0))"
    done
    spool_say "$spool_state"
}

# shellcheck disable=SC2034 # `eval` reads it
# $1 and $2 are where the streams go on, counted from 1.
spool_follow() {
    tail -c "+$1" -f "$spool/out" >&3 &
    spool_tails=$!
    tail -c "+$2" -f "$spool/err" >&4 &
    spool_tails="$spool_tails $! $(spool_follow_status)"
}
# Prints the id of its `tail`.
spool_follow_status() {
    exec 5>&1 >/dev/null
    { tail -n +1 -f "$spool/status" 5>&- & echo $! >&5; } | { exec 5>&-; spool_tell; } &
}

# $1 is the state that the command is to end in, and $2 the guard (guard.h). The command looks for
# `stopping` after it has noted its id, so one of the two sees the other.
spool_stop() {
    if spool_has exit || spool_has signal; then spool_note overdue; return; fi
    spool_is_alive || return
    spool_note stopping "$1"
    spool_has pid
    echo stop "$spool_token" "${spool_value:-0}" "${spool_value:-0}" | /bin/sh -c "$2"
    spool_note stopped $?
}

# Carries out orders until the connection ends. An answer that waits for a slow reader holds up none.
spool_serve() {
    spool_tails= spool_looker=
    while read -r spool_order spool_first spool_rest; do
        case $spool_order in
        look) spool_look & spool_looker=$!;;
        follow) [ ! -f "$spool/status" ] || spool_follow "$spool_first" "$spool_rest";;
        stop) spool_stop "$spool_first" "$spool_rest";;
        remove) break;;
        esac
    done
    eval "spool_kill $spool_tails"
    [ "$spool_order" != remove ] || { wait "${spool_looker:-0}"; spool_remove; spool_say removed; }
}
printf '\001%s stderr\n' "$spool_mark" >&4

# A session that collects a command which was started earlier.
#: durable_collect
spool_is_there() { [ -d "$spool" ] && [ ! -h "$spool" ]; }
if spool_choose spool_is_mine; then
    [ ! -f "$spool/status" ] || exec 9<"$spool/status"
elif spool_choose spool_is_there; then
    spool_refuse 'its spool belongs to another account, which --user, --sudo and --sudo-user must name'
elif [ -n "$spool_base" ] && [ -z "$spool_reboots" ] && [ ! -d "$spool_base/." ]; then
    spool_refuse 'its --spool-dir is not there; mount that, or make it anew if it is gone for good'
fi
spool_serve

# The session that starts the command. $1 is the command, $2 the login shell, and descriptor 6 its
# input. This shell stays as the keeper: with no terminal, a server lets it outlive its connection.
#: durable_launch
# Copies stdin to a file of the spool. Past the limit the command goes on, and its output is dropped.
spool_keep() {
    exec 3>&- 4>&- 5>&- >/dev/null
    trap '' XFSZ
    ulimit -f "$spool_blocks"
    [ "$1" = err ] || spool_pass_start_up
    if cat >>"$spool/$1"; then spool_note kept "$1"; else spool_note cut; cat; fi
}
# What the login shell prints before the token counts as stderr.
spool_pass_start_up() {
    while IFS= read -r spool_line; do
        case $spool_line in *"$spool_token") spool_note begun; return;; esac
        printf '%s\n' "$spool_line" >>"$spool/err"
    done
}
spool_note_self() { read -r spool_pid spool_rest </proc/self/stat && spool_note "$1" "$spool_pid"; }
spool_exec() {
    spool_note_self pid
    spool_has stopping && exit 1
    trap - HUP INT QUIT PIPE ALRM TERM USR1 USR2
    exec <&6 >&5 2>&8 5>&- 6<&- 8>&- 9<&-
    # bash reads ~/.bashrc under sshd only if it seems to be the first shell.
    export PATH="$spool_path" CLUSRUN_TOKEN="$spool_token" SHLVL=0
    exec "$2" -c "$1"
}
# A shell gives 137 both for `exit 137` and for SIGKILL, but reports only the signal on its stderr.
spool_run() {
    exec 3>&- 4>&- 8>&1 >/dev/null
    spool_note_self runner
    read -r spool_began spool_rest </proc/uptime
    # shellcheck disable=SC3040 # only for bash, which as `sh` reports nothing
    [ -z "$BASH_VERSION" ] || set +o posix
    exec 2>>"$spool/died"
    (spool_exec "$@")
    spool_status=$?
    exec 2>&-
    read -r spool_ended spool_rest </proc/uptime && spool_note ran "$spool_began" "$spool_ended"
    if [ "$spool_status" -gt 128 ] && [ -s "$spool/died" ]; then
        spool_note signal "$(kill -l "$spool_status")"
    else
        spool_note exit "$spool_status"
    fi
}
# The later times are for a `sleep` that was killed, or knows no fractions.
spool_time() {
    exec 3>&- 4>&-
    spool_sleep=
    trap 'spool_kill $spool_sleep; exit' VTALRM
    for spool_value in $spool_timeouts; do
        sleep "$spool_value" &
        spool_sleep=$!
        wait $! && break
    done
    trap '' VTALRM
    spool_stop timeout "$1"
}
# Only this node's own, since other nodes may share the directory.
spool_remove_old() {
    spool_own=$spool
    for spool in "${spool%/*}/$spool_prefix"*; do
        [ "$spool" != "$spool_own" ] && spool_is_mine &&
            [ -n "$(find "$spool/status" -prune -mtime "+$spool_days")" ] &&
            { spool_is_alive || spool_remove; } 9<"$spool/status"
    done
    spool=$spool_own
}
# The script's own directory goes when the connection does, so it moves into a new one. Others may
# write beside them, so that one must really be new, and what has arrived must be ours.
spool_take_script() {
    mkdir -m 700 "$1" && spool_note script "$1" && mv "$spool_script" "$1/script" &&
        [ -O "$1/script" ] && [ ! -h "$1/script" ]
}

for spool_tool in cat mkdir rm sleep tail wc; do
    command -v "$spool_tool" || spool_refuse "it has no $spool_tool"
done
if [ "$spool_input" = stored ]; then
    { spool_choose spool_is_mine && spool_has stored; } || spool_refuse 'the stored input is gone'
    exec 6<"$spool/in"
else
    spool_choose spool_make || spool_refuse "it cannot write in ${spool_base:-/var/tmp, $HOME or /tmp}"
fi
exec 9<"$spool/status"
spool_note keeper $$
if [ -n "$spool_script" ]; then
    spool_take_script "$spool_script.kept" || { spool_remove; spool_refuse 'it cannot keep the script'; }
fi
spool_say ready
read -r spool_order spool_guard || exit
[ "$spool_order" = go ] || { spool_remove; spool_say removed; exit; }
spool_claim || spool_refuse 'it cannot write in its spool'

exec 7<&0 </dev/null
{ exec <&7 6<&- 7<&-; spool_remove_old; spool_serve; } &
exec 7<&-
[ -z "$spool_timeouts" ] || { spool_time "$spool_guard" & spool_timer=$!; }
{ exec 3>&- 4>&- 5>&1; spool_run "$@" | spool_keep err; } | spool_keep out
[ -z "$spool_timeouts" ] || { spool_holds "$spool_timer" && kill -s VTALRM "$spool_timer"; }
spool_sizes= spool_summer=cksum
command -v cksum || spool_summer='wc -c'
for spool_file in out err; do
    spool_measure $spool_file "$spool_summer" && spool_note sum $spool_file "$spool_value"
    spool_sizes="$spool_sizes ${spool_value##* }"
done
spool_note "closed$spool_sizes"
spool_tell <"$spool/status"
wait

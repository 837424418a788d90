# The guard (guard.h). Its arguments are guard.awk, the names of the variables that mark a command
# and its stdin filter, and GUARD_VERDICT. Times are hundredths of a second since boot.
#: guard_script
trap '' HUP PIPE
exec 3>&1 >/dev/null 2>&1
# $1 is an enum guard_verdict.
finish() { echo "$verdict$1" >&3; exit "$1"; }
export LC_ALL=C
lister=$1 variable=$2 filter=$3 verdict=$4
grace=2 known= token= shell=0 is_here= was_found=
# A file's name must not forge a line. BusyBox has no -q, and always acts so.
plain=-q
ls -dq / || plain=

# Without /proc, grep or awk, all that can be done is to signal the process group.
blind() {
    [ "$leader" -gt 1 ] && kill -s TERM -- "-$leader" && sleep $grace && kill -s KILL -- "-$leader"
    finish 2
}
marked() { grep -las "${variable}[=]$token" /proc/[0-9]*/environ /proc/[0-9]*/cmdline; }
# Sets $known to the command's processes. $1 is the id of its shell, if that is sure.
list() {
    known=$({
        grep -las -e "$variable=" -e "$filter=" /proc/[0-9]*/environ /proc/[0-9]*/cmdline
        echo mine
        marked
        ls -ln $plain /proc/[0-9]*/fd/[12]
        echo spare
        grep -las "${filter}[=]$token" /proc/[0-9]*/environ
        grep -Has '' /proc/[0-9]*/stat
    } | awk -v shell="$1" -v leader="$leader" -v known=" $known" "$lister")
}
send() { for p in $known; do kill -s "$1" "${p%:*}"; done; }
# shellcheck disable=SC2034 # `read` needs a name for the rest
clock() { read -r now rest </proc/uptime; now=${now%.*}${now#*.}; }
any_alive() {
    for p in $known; do
        read -r line <"/proc/${p%:*}/stat" && case ${line##*) } in [ZX]*) ;; *) return 0;; esac
    done
    return 1
}
await() { while clock; [ "$now" -lt "$due" ] && any_alive; do sleep 0.05 || sleep 1; done; }

# An order is `VERB TOKEN LEADER SHELL [check]`. The end of stdin means stop.
while read -r order; do
    # shellcheck disable=SC2086 # split into words
    set -- $order
    [ "$1" = dismiss ] && finish 0
    token=$2 leader=$3
    # Another connection may lead to another machine, where the ids are of other processes.
    is_here=1
    if [ "$5" = check ]; then was_found=${was_found:-$(marked)}; is_here=$was_found; fi
    if [ "$1" = stop ]; then shell=$4; break; fi
    # A watch notes the shell at once, as its id may be reused by the time that it is needed.
    [ -n "$is_here" ] && [ "$4" -gt 1 ] && list "$4"
    echo "${verdict}4" >&3
done
[ -n "$is_here" ] || finish 3
grep -Hasq '' /proc/$$/stat || blind

list "$shell" || blind
send TERM
send CONT
clock
due=$((now + grace * 100))
# What a TERM handler starts is left alone until the grace is over.
while [ -n "$known" ]; do
    await
    [ "$now" -lt "$due" ] || break
    list || finish 2
done
# shellcheck disable=SC2034 # it only counts
for round in 1 2 3; do
    [ -n "$known" ] || finish 0
    send KILL
    clock
    due=$((now + 100))
    await
    list || finish 2
done
[ -z "$known" ]
finish $?

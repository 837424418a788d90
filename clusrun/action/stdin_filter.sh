# Runs in the command's own shell. stdin_filter.c has defined `filter`, and named a pipe.
# The shell must stay the command's top process, so it cannot be the end of a pipeline. It takes
# the pipe over through /proc. A named pipe is second best: in Linux, opening /dev/stdin would hang
# once the filter has closed it.
#: stdin_filter_start
command -v dd >/dev/null || { echo --stdin needs dd >&2; exit 1; }
exec 3<&0
if [ -e /proc/$$/fd/0 ]; then
    CLUSRUN_PIPE=$(filter | /bin/sh -c "echo \$\$; exec sleep 600 >&- 2>&-" &)
    exec </proc/"$CLUSRUN_PIPE"/fd/0
    kill -s KILL "$CLUSRUN_PIPE"
else
    mkfifo -m 600 "$CLUSRUN_PIPE" || exit 1
    (filter >"$CLUSRUN_PIPE" &)
    exec <"$CLUSRUN_PIPE"
    rm "$CLUSRUN_PIPE"
fi
exec 3<&-

# The filter. $1 is the command's process id, and the first line of input is the guard's command.
#: stdin_filter_script
# A guard that cannot list the processes signals the whole group, with the filter in it.
trap '' TERM
read -r guard || exit
exec 3>&1 >/dev/null
export LC_ALL=C
# head -c may read ahead, and a plain dd counts a short read as a whole block.
copy() { dd bs="$1" count="$2" iflag=fullblock; }
copy 1 1 </dev/null || copy() { dd bs=1 count=$(($1 * $2)); }
while read -r size count; do
    [ "$size" = end ] && exit
    # A broken pipe means that the command reads no more.
    said=$(copy "$size" "$count" 2>&1 >&3) ||
        case $?$said in 141*|*roken?pipe*) exit;; *) break;; esac
done

# The input was cut short. The server also closes it when the command has ended: what the command
# left running is then not stopped, but must not see an end of input either.
has_reader() { for fd in /proc/[0-9]*/fd/0; do [ "$fd" -ef /proc/$$/fd/3 ] && return; done; }
case $(kill -0 "$1" 2>&1) in
*such*)
    pause=1
    while has_reader; do sleep $pause; pause=$((pause * 2)); done
    exit;;
esac
shell=$1
until echo stop "$CLUSRUN_STDIN" "$shell" "$shell" | /bin/sh -c "$guard"; do
    # A later try goes without the process id, which may be another's by then.
    shell=0
    sleep 60
done

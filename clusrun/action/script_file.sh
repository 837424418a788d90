# A piece (dialogue_shell.sh). Its arguments are the script's name and size, and -x for a program.
: "${scratch?}" "${stage?}"
#: script_upload_script
make_scratch ${3:+"$3"}
file=$scratch/$1 length=$2
store() { head -c "$length" >"$file" && chmod 700 "$file"; }
ready
try "cannot store the script in ${scratch%/*}" store
took <"$file"
say "at $scratch"

remove() { trap '' USR1; rm -rf "$scratch" || exit 1; scratch=; finish; }
trap remove USR1
# Over a slow link the node sees the script's end a round trip before it is told. It looks for three
# seconds. Unless sshd itself started this shell, the process id $1 may be of another namespace.
await_end() {
    read -r parent <"/proc/$PPID/comm"
    case $parent in sshd*) ;; *) return;; esac
    for pause in 01 01 02 02 03 04 05 07 10 10 15 20 20 25 25 25 25 25 25 25 25; do
        sleep "0.$pause" && [ -d "$scratch" ] || return
        [ ! -d "/proc/$1" ] || continue
        # What the script has left running may still need it. Only `kill` sees other users'.
        case $(kill -s 0 -- "-$1" 2>&1) in *such*) ;; *) return;; esac
        command -v grep && ! grep -qs "=$2" /proc/[0-9]*/environ &&
            [ -d "$scratch" ] && kill -s USR1 $$
        return
    done
}
while read -r word pid token; do
    [ "$word" = "$stage" ] || continue
    (exec >/dev/null 2>&1 7>&- 8>&-; await_end "$pid" "$token") &
done
remove

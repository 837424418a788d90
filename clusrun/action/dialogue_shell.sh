# shellcheck disable=SC2119,SC2120 # pieces call these functions with arguments
# The loop of dialogue_shell.h, and the functions that its pieces may call. $1 is the stage's name,
# and $2 is DIALOGUE_INPUT_DAMAGED. Descriptors 4 to 8 are taken.
#: dialogue_script
stage=$1 damage=$2 scratch= ending= turn=0
export LC_ALL=C
unset TMOUT
# shellcheck disable=SC2034 # for a piece that runs a command of the user's
login_umask=$(umask)
umask 077
exec 7>&1 8>&2

say() { printf '%s:%s\n' "$stage" "$1" >&7; }
# It runs at the exit, and a piece may define it anew.
undo() { :; }
finish() { ending=${1:-0}; exit "$ending"; }
clean_up() {
    trap "" HUP INT PIPE TERM
    undo
    [ -z "$scratch" ] || rm -rf "$scratch"
    say -last 7>&8
    say "-end ${ending:-1}"
}
trap 'exit 1' HUP INT PIPE TERM
trap clean_up EXIT

complain() { say "-fault $1" 7>&1 | head -n 10 >&8; }
fail() { complain "$1"; exit 1; }
try() { what=$1; shift; said=$("$@" 2>&1) || fail "$what: $said"; }
need() {
    for tool; do
        command -v "$tool" >/dev/null || { say "-fault the node has no $tool" 7>&8; exit 1; }
    done
}
# Sets $scratch to a new directory. With an argument, it is one in which programs may be run.
make_scratch() {
    for base in "${TMPDIR:-/tmp}" /var/tmp /dev/shm "$HOME"; do
        case $base in /*) scratch=$base/$stage;; *) continue;; esac
        mkdir "$scratch" 2>/dev/null || continue
        probe=$scratch/$stage
        echo 2>/dev/null >"$probe" && true >"$probe" &&
            { [ $# = 0 ] || { chmod 700 "$probe" && [ -x "$probe" ]; }; } && return
        rm -rf "$scratch"
    done
    scratch=
    fail "cannot make a temporary directory${1:+ in which programs may be run}"
}

bad_input() { fail "$damage"; }
# Skips filler up to the line that comes before a piece or raw input, and sets $size.
await() {
    while read -r word size; do
        case $word in "$stage") turn=$((1 - turn)); return;; ''|"$turn") ;; *) break;; esac
    done
    bad_input
}
# Asks for raw input. A command that is given runs in the background meanwhile.
ready() { say -ready; [ $# = 0 ] || { "$@" & }; await; }
# Some builds of BusyBox have no cksum.
checksum() { if command -v cksum >/dev/null; then cksum; else wc -c; fi; }
took() { say "-took $(checksum)"; }

# tee needs a name for its second output: that of a descriptor, or else a named pipe.
name_branch() {
    need tee
    for branch in /dev/fd/2 /proc/self/fd/2; do
        [ "$({ [ -p $branch ] && echo y >$branch; } 2>&1)" = y ] && return
    done
    [ -n "$scratch" ] || make_scratch
    branch=$scratch/$stage.pipe
    [ -p "$branch" ] || try 'cannot make a named pipe' mkfifo "$branch"
}
copy() { case $branch in *.pipe) cat "$branch" >&4 & ;; esac; tee "$branch" 2>&4; }
noting() { ("$@"); echo "$?" >&6; }
# Runs a pipeline. Sets $sum for the bytes that pass `copy`, and $outcome to what `noting` saw.
summing() {
    name_branch
    # shellcheck disable=SC2046 # split into the status and the sum
    { set -- $({ "$@" 4>&1 >&5 | checksum; } 6>&1); } 5>&1
    outcome=$1
    shift
    sum=$*
}
sending() { noting "$@" | copy; }
receiving() { copy | noting "$@"; }
# These two run a command that writes raw output, or reads raw input, and return its status.
send() { say -data; summing sending "$@"; say "-sent $sum"; return "$outcome"; }
receive() { ready; summing receiving "$@"; return "$outcome"; }

# head may read past a piece, and `read` never does.
newline=${IFS#??}
read_lines() {
    IFS= read -r piece
    while [ ${#piece} -lt "$1" ] && IFS= read -r line; do piece=$piece$newline$line; done
}

need head
while await; do
    case $size in *+) read_lines "${size%+}";; *) piece=$(head -c "$size");; esac
    case $piece in *"#$stage") say -heard;; *) bad_input;; esac
    eval "$piece"
done

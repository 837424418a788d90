# shellcheck disable=SC2034 # orders.sh reads $start
# Functions for the first pieces of a put, on top of those in action/dialogue_shell.sh. put.c sets
# $nl to a newline, and defines `is_copy`.
: "${stage?}" "${nl?}" "${scratch?}"
#: put_functions
enter() {
    cd -P "$1" 2>/dev/null || fail "cannot enter the directory ${1#./}"
    here=${1%/}
    here=${here#./}
}
start=$PWD uid= gid= give=
need_stat() { stat -c %f / >/dev/null 2>&1 || fail "the node has no stat -c, which $1 needs"; }
groups_named() { getent group "$1" 2>/dev/null || cat /etc/group; }
group_id() {
    groups_named "$1" | while IFS=: read -r name _ number _; do
        [ "$name" != "$1" ] || { echo "$number"; break; }
    done
}
# Sets $uid and $gid for --owner, and $give for chown. The user $1 or the group $2 may be empty.
find_owner() {
    uid=$1 gid=$2
    case $1 in *[!0-9]*) uid=$(id -u "$1" 2>/dev/null) || fail "there is no user $1";; esac
    case $2 in *[!0-9]*) gid=$(group_id "$2" 2>/dev/null);; esac
    [ -z "$2" ] || [ -n "$gid" ] || fail "there is no group $2"
    give=$uid${gid:+:$gid}
    say "owner $uid:$gid"
}
has() { for path; do [ -e "$path" ] || [ -h "$path" ] || return; done; }
# Whether this directory has $1 entries, temporary ones apart.
holds() {
    count=0
    for path in ./* ./.[!.]* ./..?*; do
        case $path in ./.clusrun-*|./.nfs*) ;; *) has "$path" && count=$((count + 1));; esac
    done
    [ $count = "$1" ]
}
dated() { [ "$(date -r "$2" +%s 2>/dev/null)" = "$1" ]; }
# Enters the target $1. If that is no directory, enters its parent $2 where one is given.
# Sets $found to the word that it answers with.
find_target() {
    if [ -d "$1" ]; then
        enter "$1"
        if is_copy; then found=copy; else found=directory; fi
    elif [ $# = 2 ] && [ -d "$2" ]; then
        enter "$2"
        found=nothing
    else
        path=${2:-$1}
        fail "there is no directory ${path#./}"
    fi
    say "found $found"
}

# For shortcut.c. $1 is what the program must print for the other arguments.
# shellcheck disable=SC3017 # a test without -k fails, and the survey decides
has_facts() {
    text=$1
    shift
    [ ! -k . ] 2>/dev/null &&
        [ "$(exec stat -c "%f %Y${give:+ ${uid:+%u}:${gid:+%g}}" "$@" 2>/dev/null)$nl" = "$text" ]
}
has_sums() { text=$1; shift; [ "$(exec sha256sum "$@" 2>/dev/null)$nl" = "$text" ]; }

# The survey: survey.c tells what the answers mean. $any is set once something is found to exist.
any= user=
# For --diff, to which all that is in the directory $1 would else seem to be missing.
can_look_in() { [ ! -d "$1" ] || [ -x "$1" ] || fail "cannot enter the directory $here/${1#./}"; }
folder() {
    if [ -d "$2" ]; then any=y; say "has $1"
    elif has "$2"; then fail "$here/${2#./} is in the way of a directory"
    fi
}
files() {
    for path; do
        if [ -f "$path" ]; then any=y
        elif [ -e "$path" ]; then
            fail "$here/${path#./} is a directory or a special file, and is left alone"
        fi
    done
}
# `symlink INDEX PATH [TEXT]`. A file in the place of a link such as /lib would break the node.
symlink() {
    if [ ! -h "$2" ]; then files "$2"
    elif [ $# = 3 ] && [ "$(readlink "$2" && echo .)" = "$3$nl." ]; then
        any=y
        say "has $1"
    fi
}
# Says each line of a command after the word $1, in writes so small that nothing can split one.
tell() {
    word=$1
    shift
    lines=$("$@" 2>/dev/null)
    IFS=$nl batch=
    set -f
    for line in $lines; do
        batch=${batch:+$batch$nl$stage:}$word\ $line
        [ ${#batch} -lt 1000 ] || { say "$batch"; batch=; }
    done
    [ -z "$batch" ] || say "$batch"
    unset IFS
    set +f
}
# shellcheck disable=SC2012 # only ls shows an ACL everywhere
with_acl() { ls -nidq "$@" | sed -n 's/^ *\([0-9]*\) .\{10\}+.*/\1/p'; }
# $1 is a label, or %n for the path. Without `stat`, it tells only which are regular files.
facts() {
    name=$1
    shift
    stat -c "%f %h %u %g %Y %d %i $name" "$@" && return
    stat -c %f / >/dev/null || for path; do
        [ ! -f "$path" ] || [ -h "$path" ] ||
            { [ "$name" = %n ] || path=$name; printf '8000 0 0 0 0 0 0 %s\n' "$path"; }
    done
}
look() {
    [ -n "$any" ] || return 0
    # shellcheck disable=SC2086,SC2116 # echo joins the lines
    [ -n "$user" ] || { user=$(id -u && id -G) 2>/dev/null; say "user $(echo $user)"; }
    label=$1
    shift
    tell acl with_acl "$@"
    tell is facts "$label" "$@"
}
sums() { [ -z "$any" ] || tell sum find "$@" -prune -type f -exec sha256sum {} + & }
sum_is() { [ -f "$2" ] && [ ! -h "$2" ] && [ "$(sha256sum <"$2")" = "$1  -" ]; }
# `look_odd INDEX PATH [SUM]` is for a path that an answer would garble.
look_odd() {
    has "$2" && look "$1" "$2"
    [ $# = 3 ] && sum_is "$3" "$2" && say "has $1"
}
# For --diff: tells what is at the path $1, and sends at most $2 bytes of it. It follows no link.
peek() {
    if [ -h "$1" ]; then text=$(readlink "$1"); say "link ${text%%"$nl"*}"
    elif [ ! -f "$1" ]; then :
    elif [ ! -r "$1" ]; then say unreadable
    else
        say file
        [ "$2" = 0 ] || send head -c "$2" "$1" || fail "cannot read $here/${1#./}"
    fi
    say 'done'
}

# Stages. Each piece from orders.c defines functions such as discard_N, and adds N to a list.
stages= outside=
each() { task=$1; shift; for part; do "${task}_$part"; done; }
# shellcheck disable=SC2086 # a list
undo() { each discard $stages; }
write() { try "cannot write in ${here:-/}" "$@"; }
# A full disk is a failure: files are safe there only while nothing is written in place.
# shellcheck disable=SC2086 # $private is two words, or none
make_stages() {
    # A default ACL overrides the umask. BusyBox's -m would drop an inherited set-group-ID bit.
    private=
    [ -z "$(mkdir --version 2>/dev/null)" ] || private='-m 700'
    mkdir $private "$@" 2>/dev/null && return
    for path; do
        [ -d "$path" ] || said=$(mkdir $private "$path" 2>&1) || case $said in
            *'ermission denied'|*'not permitted'|*'ead-only file system'|*'No such file'*)
                stage_outside "${path##*-}";;
            *) fail "cannot write in ${here:-/}: $said";;
        esac
    done
}
# For a directory that allows no new entry, the stage is made in the scratch directory.
stage_outside() {
    if [ -z "$outside" ]; then
        outside=y
        make_scratch
        case $scratch$PWD in *"$nl"*) fail "cannot write in ${here:-/}: $said";; esac
        say "scratch $scratch"
        say "target ${PWD%/}"
    fi
    write mkdir "$scratch/$stage-$1"
    say "closed $1"
}
# Fails with the node's own reason why nothing can be made in the directory $1.
refuse() { write mkdir "$1/$stage"; rmdir "$1/$stage"; fail "cannot write in ${here:-/}"; }

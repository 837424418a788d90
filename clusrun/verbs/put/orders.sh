# shellcheck disable=SC2317 # the pieces call these functions
# Functions that receive a put's files and give them their places, on top of those in put.sh.
: "${sum?}" "${stage?}" "${nl?}" "${stages?}" "${give?}" "${start?}" "${login_umask?}"
: "${CLUSRUN_RUN?}"
#: put_order_functions
parts= saved= has_mode= validated=
extract() {
    [ -z "$outside" ] || cd / || exit 1
    # GNU tar reads the variable: larger writes, and no complaint about a clock that is behind.
    said=$(TAR_OPTIONS='-b 256 --warning=no-timestamp' tar -xpof - 2>&1) || case $said in
        *'Wrote only'*) fail "cannot write in ${here:-/}: no space is left: $said";;
        *[Cc]hecksum|*'tar magic'|*'next header'*|*'EOF in'*|*'short read'|*'not look like'*)
            bad_input;;
        *) fail "cannot write in ${here:-/}: $said";;
    esac
    cat >/dev/null
}
# $1 is the seal: the archive's last file, which holds the archive's checksum.
take_archive() {
    seal=$1
    receive extract || exit 1
    [ -e "$seal" ] || fail 'the copy was cut short'
    read -r sealed <"$seal"
    [ "$sum" = "$sealed" ] || [ "$sum" = "${sealed#* }" ] || bad_input
}
damaged() { fail "the checksum is wrong after the copy: $1"; }
verify() {
    said=$(printf '%s\n' "$@" | sha256sum -c 2>&1) ||
        damaged "$(printf '%s\n' "$said" | grep -v ': OK$')"
}
verify_odd() { sum_is "$@" || damaged "$2"; }

# For --owner. What is staged gets its owner first, so a user who may not give it changes nothing.
give_away() { try "cannot set the owner $give in ${here:-/}" chown "$@"; }
own_staged() { give_away -hR "$give" "$@"; }
own() { give_away -h "$give" "$@"; }
# `own_old BETWEEN MODE PATH...`. BETWEEN allows only what both the old mode and the new one do.
own_old() {
    between=$1 mode=$2
    shift 2
    set_new chmod "$between" "$@"
    own "$@"
    set_new chmod "$mode" "$@"
}

# `own_like_old OWNER MODE PATH...` shows --validate what a file will be, as far as the user may.
own_like_old() {
    owner=$1 mode=$2
    shift 2
    chown "$owner" "$@" 2>/dev/null
    [ -z "$give" ] || own "$@"
    set_new chmod "$mode" "$@"
}

whole_path() { case $1 in /*) path=$1;; *) path=${PWD%/}/${1#./};; esac; }
# `validate STAGED FINAL`. put.c defines `validator`, which runs the user's command.
validate() {
    say validating
    validated=y
    (
        whole_path "$1"
        export CLUSRUN_FILE="$path"
        whole_path "$2"
        export CLUSRUN_TARGET="$path"
        unset LC_ALL
        umask "$login_umask"
        cd "$start" 2>/dev/null || cd / || exit 1
        validator
    ) </dev/null >&2 7>&- 8>&- || fail "--validate refused $here/${2#./}: exit $?"
}

# `keep_old LESS STAGE DIRECTORY NAME...` is for --backup. LESS tells chmod what a backup loses. One
# that is there holds an older file: from an earlier try, or another node on a shared file system.
copy_backup() {
    cp -a "$old" "$from/$stage.kept" || return
    [ -h "$from/$stage.kept" ] || chmod "$less" "$from/$stage.kept"
}
move_backup() { mv -n "$from/$stage.kept" "$kept" || has "$kept"; }
keep_old() {
    less=$1 from=$2 to=$3
    shift 3
    for name; do
        old=$to/${name#./}
        kept=$old.~$CLUSRUN_RUN~
        if ! has "$old" || has "$kept"; then continue; fi
        [ -h "$old" ] || [ -h "$from/$name" ] || ! cmp -s "$from/$name" "$old" || continue
        try "cannot back up $here/${old#./}" copy_backup
        try "cannot back up $here/${old#./}" move_backup
        rm -f "$from/$stage.kept"
    done
}

# mv is always given the directory to move into, never the new name: that way it cannot put
# something inside a directory that another node has just made. It then fails, and `merge` goes in.
merge() {
    if [ -d "$1" ] && [ ! -h "$1" ] && [ -d "$2/${1##*/}" ]; then
        write find "$1" -maxdepth 1 ! -type d \
            -exec /bin/sh -c 'exec mv -f "$@" "$0"' "$2/${1##*/}/" {} +
        for path in "$1"/*/ "$1"/.[!.]*/ "$1"/..?*/; do merge "${path%/}" "$2/${1##*/}"; done
    elif has "$1"; then
        write mv -f "$1" "$2/"
    fi
}
check_stage() { [ -d "$from" ] || fail "$here/${from#./} was removed during the copy"; }
# `place STAGE NAME...` is for what is new.
place() {
    from=$1
    shift
    for name; do
        old=${from%/*}/${name#./}
        if [ -h "$old" ] && [ ! -h "$from/$name" ] && [ -f "$from/$name" ]; then tell_of unlinked; fi
    done
    (cd "$from" && exec mv -f "$@" ..) 2>/dev/null && return
    check_stage
    for name; do merge "$from/${name#./}" "${from%/*}"; done
}

# Only GNU cp has these, and its first versions emptied the file that was to get them.
carry='--attributes-only --preserve=all --no-preserve=timestamps,links --preserve=xattr'
cp_is_tried=
try_cp() {
    [ -z "$cp_is_tried" ] || return 0
    cp_is_tried=y
    # shellcheck disable=SC2086 # several words
    { true >"$seal.0" && cp $carry "$seal.0" "$seal"; } 2>/dev/null && [ -s "$seal" ] || carry=
}
# Gives staged files the attributes of the old ones. Fails unless all of those are sure to be kept.
# shellcheck disable=SC2086 # $carry is several words
inherit() {
    if [ -n "$carry" ]; then
        said=$(cd "$to" && exec cp $carry "$@" "./${from##*/}/" 2>&1) && [ -z "$said" ]
    else
        (cd "$from" && exec chown "$owner" "$@") 2>/dev/null && [ $way = plain ] &&
            [ ! -e /sys/fs/selinux/enforce ]
    fi
}
# Newer versions of cp leave the ACL that a file got from its directory, if they copy none.
drop_acl() { [ "$way" != bare ] || [ -z "$(with_acl "$@")" ] || setfacl -b "$@"; }
pass_on() { [ "$heir" = same ] || chown "$give" "$@"; }
swap_in() {
    [ "$way" != in_place ] && [ "$way" != apart ] && inherit "$@" &&
        (cd "$from" && drop_acl "$@" && pass_on "$@" && chmod "$mode" "$@" &&
            exec mv -f "$@" ..) 2>/dev/null
}
# No block is given up before all is written, so the old bytes fit again on a full disk.
overwrite() {
    dd if="$1" of="$2" bs=1024k conv=notrunc &&
        dd if=/dev/null of="$2" bs=1 seek=$(($(wc -c <"$1")))
}
restore() { overwrite "$backup" "$saved" && touch -m -r "$backup" "$saved"; }
# shellcheck disable=SC2086 # $stages is a list
undo() {
    if [ -z "$saved" ]; then :
    elif restore 2>/dev/null; then
        [ "$heir" = same ] || chown "$owner" "$saved" 2>/dev/null
        chmod "$old_mode" "$saved" 2>/dev/null
    else complain "$here/${saved#./} is written in part"
    fi
    each discard $stages
}
# While a file holds both old and new bytes, it allows only what both modes do, and no set-ID.
narrow() {
    [ -n "$old_mode" ] && chmod "$(printf %o $((0$old_mode & (0$mode | 0700) & 0777)))" "$old"
}
# What --mode and --owner ask for must be done before the file gets the new bytes.
restrict() {
    if [ -n "$has_mode" ] && [ "$old_mode" != "$mode" ]; then set_new narrow
    else narrow 2>/dev/null
    fi
    [ "$heir" = same ] || give_away "$give" "$old"
}
back_up() { cat "$old" >"$backup" && touch -r "$old" "$backup"; }
open_file() { true >>"$1"; }
can_write() { try "cannot write $here/${1#./}" open_file "$1"; }
tell_of() { set -- "$1" "$here/${old#./}"; say "$1 ${2%%"$nl"*}"; }
rewrite() {
    [ -f "$old" ] && [ ! -h "$old" ] && open_file "$old" 2>/dev/null || return 1
    old_mode=$(stat -c %a "$old" 2>/dev/null)
    if cmp -s "$new" "$old" 2>/dev/null; then
        [ "$heir$has_mode" = same ] || restrict
    else
        backup=$from/$stage.old
        [ ! -r "$old" ] || { write back_up; saved=$old; }
        restrict
        said=$(overwrite "$new" "$old" 2>&1) || fail "cannot write $here/${old#./}: ${said%%"$nl"*}"
        saved=
        tell_of rewritten
    fi
    set_old touch -c -m -r "$new" "$old"
    set_old chmod "$mode" "$old"
}
# `replace WAY MODE OWNER HEIR STAGE DIRECTORY NAME...` is for files that exist. It tries, in turn:
#   swap_in  gives the new file the old one's attributes, and renames it
#   rewrite  writes into the old file, and puts its bytes back if that fails
#   a rename with what attributes it can give, as for a running program, and tells of that
# The WAY `plain` may swap in on any node, and `shared` only where cp can carry an ACL. So may
# `bare`, for a file without an ACL in a directory with one. `in_place` never does, and `apart`
# goes straight to the last. OWNER is the old one, and HEIR is `other` if --owner differs from it.
replace() {
    way=$1 mode=$2 owner=$3 heir=$4 from=$5 to=$6
    shift 6
    try_cp
    swap_in "$@" && return
    check_stage
    for name; do
        new=$from/${name#./} old=$to/${name#./}
        [ -e "$new" ] || continue
        write chmod 600 "$new"
        swap_in "$name" && continue
        [ "$way" != apart ] && rewrite && continue
        inherit "$name"
        has "$old" && tell_of renewed
        write pass_on "$new"
        write chmod "$mode" "$new"
        write mv -f "$new" "$to/"
    done
}

set_new() { try "cannot set the modes and times in ${here:-/}" "$@"; }
# What was there already may be another user's, or on a disk that is read-only.
set_old() { said=$("$@" 2>&1) || say "unset ${said%%"$nl"*}"; }
# The function $1 makes $2 calls of `at SETTER SECONDS STAMP PATH...`. touch takes one time a call,
# so many are left to perl where the node has it.
set_times() {
    if [ "$2" -gt 8 ] && command -v perl >/dev/null; then
        at() { second=$2; shift 3; for path; do printf '%s %s\000' "$second" "$path"; done; }
        $1 | perl -0n -e 'chop; ($time, $path) = split / /, $_, 2;' \
            -e 'utime((stat $path)[8], $time, $path) or exit 1' 2>/dev/null && return
    fi
    at() { setter=$1 stamp=$3; shift 3; $setter touch -c -m -t "$stamp" "$@"; }
    $1
}

# The stages go before times are set, since removing one changes its directory's time.
# shellcheck disable=SC2086 # $parts is a list
conclude() {
    each verify $parts
    each prepare $parts
    each validate $parts
    damaged() { fail "--validate changed or removed a new file: $1"; }
    [ -z "$validated" ] || each verify $parts
    each keep $parts
    say placing
    each place $parts
    undo
    undo() { :; }
    export TZ=UTC0
    each adjust $parts
    finish
}

# shellcheck disable=SC2030,SC2031,SC2317 # `visit` calls functions by name, in a subshell
# The piece that get.h describes. Its arguments are the sources. $parents is empty or not, and $age
# is empty or the seconds of --newer. $large is LARGE_COPY_BYTES, in KiB.
: "${stage?}" "${parents?}" "${age?}" "${large?}"
#: get_script
# GNU tar would take a backslash in a name for an escape.
export TAR_OPTIONS=--no-unquote
status=0 seen=/ skip= stamp=
leave_out() { complain "$1"; status=3; }
# Sets $path, without slashes at its end, and splits it into $beside and $name.
split() {
    path=$1
    while [ "$path" != / ] && [ "$path" != "${path%/}" ]; do path=${path%/}; done
    if [ -n "$parents" ]; then
        case $path in "${scratch:-/$stage}"/*) beside=$scratch;; /*) beside=/;; *) beside=.;; esac
        name=${path#"$beside"}
        name=${name#"${name%%[!/]*}"}
        return
    fi
    name=${path##*/}
    case $name in ''|.|..) beside=$path name=.;; *) beside=${path%/*}/;; esac
}
# Runs $1 beside the source $2. The ./ in $name keep one source's names from matching the end of
# another's in the list to skip, and the last dot follows a link to a directory.
visit() {
    split "$2"
    (
        cd -P "$beside" || exit 1
        follow=
        if [ -d "./$name" ]; then name=./$name/.; else name=././$name follow=h; fi
        "$1"
    )
}
# The kernel's files do not tell their size, and tar would send them empty.
is_kernels() {
    case $1 in /proc|/sys|/proc/*|/sys/*) return 0;; esac
    [ -f "$1" ] && [ ! -s "$1" ] && { read -r line || [ -n "$line" ]; } <"$1"
}
# Whether a source can be sent. If so, $path is what tar is to read.
admit() {
    split "$1"
    shown=${1#./}
    if [ ! -e "$path" ]; then leave_out "cannot find $shown"; return 1; fi
    if [ ! -r "$path" ]; then leave_out "cannot read $shown: Permission denied"; return 1; fi
    [ -f "$path" ] || [ -d "$path" ] ||
        { leave_out "$shown is a device, a pipe or a socket"; return 1; }
    case $seen in */"$name"/*) fail "two of the sources are named $name";; esac
    [ -n "$parents" ] || seen=$seen$name/
    is_kernels "$path" || return 0
    [ -f "$path" ] || fail "$shown is the kernel's: name the files in it that are wanted"
    [ -n "$scratch" ] || make_scratch
    [ -z "$parents" ] || try "cannot copy $shown" mkdir -p "$scratch/./$(dirname "./$name")"
    try "cannot read $shown" cp -pL "$path" "$scratch/$name"
    [ -z "$stamp" ] || try "cannot copy $shown" touch "$scratch/$name"
    path=$scratch/$name
}
dots() {
    count=
    rest=$1/
    while [ -n "$rest" ]; do case $rest in ./*|../*) count=$count.;; esac; rest=${rest#*/}; done
}
# In some shells `.*` matches . and .., which would fetch the directory's parent. Such a match $1
# has more of these than its pattern $2.
is_stray() { dots "$2"; written=$count; dots "$1"; [ "$count" != "$written" ]; }

# sha256sum would escape a name that matches this.
odd=$(printf '*[\\\\\n\r]*')
records() { sed "s/^/$1 /" | tr '\n' '\000'; }
survey() {
    exec 2>/dev/null
    set -- find -H "$name" -type f ${stamp:+-newer "$stamp"}
    "$@" ! -path "$odd" -exec sha256sum {} + | records s
    "$@" ! -path "$odd" -exec stat -L -c '%a %Y %n' {} + | records f
    "$@" -path "$odd" -exec /bin/sh -c \
        'for path; do sum=$(sha256sum <"$path") && printf "s %s%s\\0" "${sum%-}" "$path"; done' \
        sh {} +
}
# After any other complaint tar may have filled a file up with zeros, so nothing is kept.
grown='file changed as we read it|File removed before|Exiting with fail|error exit delayed'
grown="$grown|^find: .*No such file"
closed='Cannot (open|stat|savedir)|can.t open|socket ignored|^find: .*Permission denied'
beyond() { printf '%s\n' "$said" | grep -Ev "$1"; }
archive() {
    set -- tar -c"${follow}"f - ${skip:+-X "$skip"}
    [ -n "$stamp" ] || { "$@" "$name"; return; }
    # find does not pass tar's status on.
    find -H "$name" '(' -type f -o -type l ')' -newer "$stamp" -exec /bin/sh -c \
        '"$@" && exit; code=$?; [ $code -le 2 ] || echo "tar ended with $code" >&2; exit 1' \
        sh "$@" {} +
}
pack() {
    said=$(archive 2>&1 >&3) && exit 0
    [ $? -le 2 ] && [ -n "$said" ] || fail "tar failed on ${path#./}: $said"
    said=$(printf '%s\n' "$said" | sed 's|\(: \)\./\(\./\)*|\1|; s|/\./|/|')
    faults=$(beyond "$grown|$closed") && fail "$faults"
    faults=$(beyond "$grown|socket ignored") && { complain "$faults"; exit 3; }
    printf '%s\n' "$said" | head -n 10 >&2
}
compare() { printf '\0'; }
answer() {
    exec 3>&1
    [ -n "$stamp" ] || printf 'k %s\0' "$kibibytes"
    for source; do split "$source"; printf 'n %s\0' "$name"; done
    compare "$@"
    for source; do
        visit pack "$source"
        case $? in 0) ;; 3) status=3;; *) exit 1;; esac
    done
    exit $status
}

# A file with the time from which on files are wanted.
if [ -n "$age" ]; then
    need find date touch
    now=$(date +%s)
    case $now in ''|*[!0-9]*) fail "the node's date does not know +%s";; esac
    make_scratch
    stamp=$scratch/$stage
    try "the node's touch cannot set a time" touch -d "@$((now - age))" "$stamp"
fi

# Each source gives way to the paths to send. It is a pattern only where nothing has that very name.
for source; do
    shift
    if [ -e "$source" ]; then admit "$source" && set -- "$@" "$path"; continue; fi
    IFS=
    found=
    for match in $source; do
        is_stray "$match" "$source" || { found=y; admit "$match" && set -- "$@" "$path"; }
    done
    [ -n "$found" ] || leave_out "cannot find ${source#./}"
    unset IFS
done
[ $# != 0 ] || exit 1

kibibytes=
[ -n "$stamp" ] || kibibytes=$(du -csHk "$@" 2>/dev/null | tail -n 1)
kibibytes=${kibibytes%%[!0-9]*}
[ "${kibibytes:=0}" -lt "$large" ] || expect_large_copy
# GNU tar then writes 64 KiB at a time, and fills each source's archive up to that.
[ "$kibibytes" -lt $((large * $#)) ] || TAR_OPTIONS="$TAR_OPTIONS -b 128"

# Only with --checksum.
#: get_checksum_script
[ -n "$scratch" ] || make_scratch
list=$scratch/$stage.list
keep_list() { cat >"$list"; }
survey_all() { for source; do visit survey "$source"; done; printf '\0'; }
compare() {
    skip=$list
    tar -cf - -X /dev/null /dev/null >/dev/null 2>&1 || { printf 'a\0'; skip=; }
    ready survey_all "$@"
    try 'cannot keep the list of equal files' keep_list
    wait
    took <"$list"
}

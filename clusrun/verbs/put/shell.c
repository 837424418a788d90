#include "clusrun/verbs/put/shell.h"

static const char finding[] =
    "nl='\n"
    "'\n"
    "enter() { cd -P \"$1\" 2>/dev/null || fail \"cannot enter the directory ${1#./}\"\n"
    "  here=${1%/}; here=${here#./}; }\n"
    "has() { for path; do [ -e \"$path\" ] || [ -h \"$path\" ] || return; done; }\n"
    "holds() { count=0; for path in ./* ./.[!.]* ./..?*; do\n"
    "  case $path in ./.clusrun-*|./.nfs*) ;; *) has \"$path\" && count=$((count + 1));; esac\n"
    "  done; [ $count = $1 ]; }\n"
    "dated() { [ \"$(date -r \"$2\" +%s 2>/dev/null)\" = $1 ]; }\n";

/* put_survey.c tells what the answers mean. */
static const char surveying[] =
    "any= user=\n"
    "folder() { if [ -d \"$2\" ]; then any=y; say \"has $1\"; elif has \"$2\"; then\n"
    "  fail \"$here/${2#./} is in the way of a directory\"; fi; }\n"
    /* A file in the place of a link such as /lib or /dev/stdout would break the node. */
    "symlink() { [ -h \"$1\" ] || files \"$1\"; }\n"
    "files() { for path; do if [ -f \"$path\" ]; then any=y; elif [ -e \"$path\" ]; then\n"
    "  fail \"$here/${path#./} is a directory or a special file, and is left alone\"; fi; done; }\n"
    /* Answers a command's lines in writes so small that no other output can come inside one. */
    "tell() { word=$1; shift; lines=$(\"$@\" 2>/dev/null); IFS=$nl batch=; set -f\n"
    "  for line in $lines; do batch=${batch:+$batch$nl$stage:}$word\\ $line\n"
    "    [ ${#batch} -lt 1000 ] || { say \"$batch\"; batch=; }; done\n"
    "  [ -z \"$batch\" ] || say \"$batch\"; unset IFS; set +f; }\n"
    "with_acl() { ls -lidq \"$@\" | sed -n 's/^ *\\([0-9]*\\) .\\{10\\}+.*/\\1/p'; }\n"
    "facts() { name=$1; shift; stat -c \"%f %h %u %g %Y %d %i $name\" \"$@\" && return\n"
    "  stat -c %f / >/dev/null || for path; do [ ! -f \"$path\" ] || [ -h \"$path\" ] ||\n"
    "    { [ $name = %n ] || path=$name; printf '8000 0 0 0 0 0 0 %s\\n' \"$path\"; }; done; }\n"
    "look() { [ -n \"$any\" ] || return 0\n"
    "  [ -n \"$user\" ] || { user=$(id -u && id -G) 2>/dev/null; say \"user $(echo $user)\"; }\n"
    "  label=$1; shift; tell acl with_acl \"$@\"; tell is facts \"$label\" \"$@\"; }\n"
    "sums() { [ -z \"$any\" ] || tell sum find \"$@\" -prune -type f -exec sha256sum {} + & }\n"
    "sum_is() { [ -f \"$2\" ] && [ ! -h \"$2\" ] && [ \"$(sha256sum <\"$2\")\" = \"$1  -\" ]; }\n";

static const char staging[] =
    "parts= stages= outside= saved=\n"
    "each() { task=$1; shift; for part; do \"${task}_$part\"; done; }\n"
    "undo() { each discard $stages; }\n"
    "write() { try \"cannot write in ${here:-/}\" \"$@\"; }\n"
    /* A default ACL overrides the umask. BusyBox's -m would drop an inherited set-group-ID bit. */
    "private=; [ -z \"$(mkdir --version 2>/dev/null)\" ] || private='-m 700'\n"
    /* On a full disk it fails: files are safe there only while nothing is written in place. */
    "make_stages() { mkdir $private \"$@\" 2>/dev/null && return; for path; do\n"
    "  [ -d \"$path\" ] || said=$(mkdir $private \"$path\" 2>&1) || case $said in\n"
    "    *'ermission denied'|*'not permitted'|*'ead-only file system'|*'No such file'*)\n"
    "      stage_outside \"${path##*-}\";;\n"
    "    *) fail \"cannot write in ${here:-/}: $said\";; esac; done; }\n"
    "refuse() { write mkdir \"$1/$stage\"; rmdir \"$1/$stage\"\n"
    "  fail \"cannot write in ${here:-/}\"; }\n"
    "stage_outside() { if [ -z \"$outside\" ]; then outside=y; make_scratch\n"
    "    case $scratch$PWD in *\"$nl\"*) fail \"cannot write in ${here:-/}: $said\";; esac\n"
    "    say \"scratch $scratch\"; say \"target ${PWD%/}\"; fi\n"
    "  write mkdir \"$scratch/$stage-$1\"; say \"closed $1\"; }\n";

static const char receiving[] =
    /* GNU tar reads the variable: larger writes, and no complaint about a clock that is behind. */
    "extract() { [ -z \"$outside\" ] || cd / || exit 1\n"
    "  said=$(TAR_OPTIONS='-b 256 --warning=no-timestamp' tar -xpof - 2>&1) || case $said in\n"
    "    *'Wrote only'*) fail \"cannot write in ${here:-/}: no space is left: $said\";;\n"
    "    *[Cc]hecksum|*'tar magic'|*'next header'*|*'EOF in'*|*'short read'|*'not look like'*)\n"
    "      bad_input;;\n"
    "    *) fail \"cannot write in ${here:-/}: $said\";; esac; cat >/dev/null; }\n"
    "take_archive() { seal=$1; receive extract || exit 1\n"
    "  [ -e \"$seal\" ] || fail 'the copy was cut short'; read -r sealed <\"$seal\"\n"
    "  [ \"$sum\" = \"$sealed\" ] || [ \"$sum\" = \"${sealed#* }\" ] || bad_input; }\n"
    "damaged() { fail \"the checksum is wrong after the copy: $1\"; }\n"
    "verify() { said=$(printf '%s\\n' \"$@\" | sha256sum -c 2>&1) ||\n"
    "  damaged \"$(printf '%s\\n' \"$said\" | grep -v ': OK$')\"; }\n";

/*
 * mv is always given the directory to move into, never the new name: that way it cannot put
 * something inside a directory that another node has just made. It then fails, and `merge` goes in.
 */
static const char placing[] =
    "merge() {\n"
    "  if [ -d \"$1\" ] && [ ! -h \"$1\" ] && [ -d \"$2/${1##*/}\" ]; then\n"
    "    write find \"$1\" -maxdepth 1 ! -type d \\\n"
    "      -exec /bin/sh -c 'exec mv -f \"$@\" \"$0\"' \"$2/${1##*/}/\" {} +\n"
    "    for path in \"$1\"/*/ \"$1\"/.[!.]*/ \"$1\"/..?*/; do\n"
    "      merge \"${path%/}\" \"$2/${1##*/}\"; done\n"
    "  elif has \"$1\"; then write mv -f \"$1\" \"$2/\"; fi; }\n"
    "check_stage() { [ -d \"$from\" ] || fail \"$here/${from#./} was removed during the copy\"; }\n"
    "place() { from=$1; shift; (cd \"$from\" && exec mv -f \"$@\" ..) 2>/dev/null && return\n"
    "  check_stage; for name; do merge \"$from/${name#./}\" \"${from%/*}\"; done; }\n";

/*
 * `replace WAY MODE OWNER STAGE DIRECTORY NAME...` is for files that exist. It tries, in turn:
 *   swap_in  gives the new file the old one's attributes, and renames it
 *   rewrite  writes into the old file, and puts its bytes back if that fails
 *   a rename with what attributes it can give, as for a running program, and tells of that
 * The WAY `plain` may swap in on any node, and `shared` only where cp can carry an ACL. So may
 * `bare`, for a file without an ACL in a directory with one. `in_place` never does, and `apart`
 * goes straight to the last.
 */
static const char replacing[] =
    /* Only GNU cp has these, and its first versions emptied the file that was to get them. */
    "carry='--attributes-only --preserve=all --no-preserve=timestamps,links --preserve=xattr'\n"
    "cp_is_tried=\n"
    "try_cp() { [ -z \"$cp_is_tried\" ] || return 0; cp_is_tried=y\n"
    "  { true >\"$seal.0\" && cp $carry \"$seal.0\" \"$seal\"; } 2>/dev/null &&\n"
    "    [ -s \"$seal\" ] || carry=; }\n"
    "inherit() { if [ -n \"$carry\" ]; then\n"
    "    said=$(cd \"$to\" && exec cp $carry \"$@\" \"./${from##*/}/\" 2>&1) && [ -z \"$said\" ]\n"
    "  else (cd \"$from\" && exec chown \"$owner\" \"$@\") 2>/dev/null && [ $way = plain ] &&\n"
    "    [ ! -e /sys/fs/selinux/enforce ]; fi; }\n"
    /* Newer versions of cp leave the ACL that a file got from its directory, if they copy none. */
    "drop_acl() { [ $way != bare ] || [ -z \"$(with_acl \"$@\")\" ] || setfacl -b \"$@\"; }\n"
    "swap_in() { [ $way != in_place ] && [ $way != apart ] && inherit \"$@\" &&\n"
    "  (cd \"$from\" && drop_acl \"$@\" && chmod $mode \"$@\" &&\n"
    "    exec mv -f \"$@\" ..) 2>/dev/null; }\n"
    /* No block is given up before all is written, so the old bytes fit again on a full disk. */
    "overwrite() { dd if=\"$1\" of=\"$2\" bs=1024k conv=notrunc &&\n"
    "  dd if=/dev/null of=\"$2\" bs=1 seek=$(($(wc -c <\"$1\"))); }\n"
    "restore() { overwrite \"$backup\" \"$saved\" && touch -m -r \"$backup\" \"$saved\"; }\n"
    "undo() { if [ -z \"$saved\" ]; then :; elif restore 2>/dev/null; then\n"
    "    chmod \"$old_mode\" \"$saved\" 2>/dev/null\n"
    "  else complain \"$here/${saved#./} is written in part\"; fi; each discard $stages; }\n"
    /* While it holds both old and new bytes, it allows only what both modes do, and no set-ID. */
    "narrow() { old_mode=$(stat -c %a \"$old\") &&\n"
    "  chmod \"$(printf %o $((0$old_mode & (0$mode | 0700) & 0777)))\" \"$old\"; }\n"
    "back_up() { cat \"$old\" >\"$backup\" && touch -r \"$old\" \"$backup\"; }\n"
    "open_file() { true >>\"$1\"; }\n"
    "can_write() { try \"cannot write $here/${1#./}\" open_file \"$1\"; }\n"
    "tell_of() { set -- \"$1\" \"$here/${old#./}\"; say \"$1 ${2%%\"$nl\"*}\"; }\n"
    "rewrite() {\n"
    "  [ -f \"$old\" ] && [ ! -h \"$old\" ] && open_file \"$old\" 2>/dev/null || return 1\n"
    "  if ! cmp -s \"$new\" \"$old\" 2>/dev/null; then backup=$from/$stage.old\n"
    "    old_mode=; [ ! -r \"$old\" ] || { write back_up; saved=$old; }; narrow 2>/dev/null\n"
    "    said=$(overwrite \"$new\" \"$old\" 2>&1) ||\n"
    "      fail \"cannot write $here/${old#./}: ${said%%\"$nl\"*}\"\n"
    "    saved=; tell_of rewritten; fi\n"
    "  set_old touch -c -m -r \"$new\" \"$old\"; set_old chmod $mode \"$old\"; }\n"
    "replace() { way=$1 mode=$2 owner=$3 from=$4 to=$5; shift 5\n"
    "  try_cp; swap_in \"$@\" && return; check_stage\n"
    "  for name; do new=$from/${name#./} old=$to/${name#./}\n"
    "    [ -e \"$new\" ] || continue\n"
    "    write chmod 600 \"$new\"; swap_in \"$name\" && continue\n"
    "    [ $way != apart ] && rewrite && continue\n"
    "    inherit \"$name\"; has \"$old\" && tell_of renewed\n"
    "    write chmod $mode \"$new\"; write mv -f \"$new\" \"$to/\"; done; }\n";

static const char adjusting[] =
    "set_new() { try \"cannot set the modes and times in ${here:-/}\" \"$@\"; }\n"
    /* What was there already may be another user's, or on a disk that is read-only. */
    "set_old() { said=$(\"$@\" 2>&1) || say \"unset ${said%%\"$nl\"*}\"; }\n"
    "export TZ=UTC0\n"
    /* touch takes one time a call, so many are left to perl where the node has it. */
    "set_times() { if [ $2 -gt 8 ] && command -v perl >/dev/null; then\n"
    "    at() { second=$2; shift 3; for path; do printf '%s %s\\000' $second \"$path\"; done; }\n"
    "    $1 | perl -0ne 'chop; ($time, $path) = split / /, $_, 2;\n"
    "      utime((stat $path)[8], $time, $path) or exit 1' 2>/dev/null && return; fi\n"
    "  at() { setter=$1 stamp=$3; shift 3; $setter touch -c -m -t $stamp \"$@\"; }; $1; }\n";

void put_shell_add_first(struct buffer *piece)
{
    buffer_format(piece, "%s%s%s", finding, surveying, staging);
}

void put_shell_add_orders(struct buffer *piece)
{
    buffer_format(piece, "%s%s%s%s", receiving, placing, replacing, adjusting);
}

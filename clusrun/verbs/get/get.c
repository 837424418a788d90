#include "clusrun/verbs/get/get.h"

#include "clusrun/run/copy.h"
#include "common/quote.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/*
 * `visit` runs a command beside a source. The ./ in $name keep one source's names from matching
 * the end of another's in the list to skip, and the last dot follows a link to a directory.
 */
static const char helpers[] =
    "unset TAR_OPTIONS; status=0 seen=/ skip=\n"
    "leave_out() { complain \"$1\"; status=3; }\n"
    "split() { path=$1; while [ \"$path\" != / ] && [ \"$path\" != \"${path%/}\" ]; do\n"
    "    path=${path%/}; done; name=${path##*/}\n"
    "  case $name in ''|.|..) beside=$path name=.;; *) beside=${path%/*}/;; esac; }\n"
    "visit() { split \"$2\"; (cd -P \"$beside\" || exit 1; follow=\n"
    "  if [ -d \"./$name\" ]; then name=./$name/.; else name=././$name follow=h; fi; \"$1\"); }\n"
    /* The kernel's files do not tell their size, and tar would send them empty. */
    "is_kernels() { case $1 in /proc|/sys|/proc/*|/sys/*) return 0;; esac\n"
    "  [ -f \"$1\" ] && [ ! -s \"$1\" ] && { read -r line || [ -n \"$line\" ]; } <\"$1\"; }\n"
    "admit() { split \"$1\"; shown=${1#./}\n"
    "  if [ ! -e \"$path\" ]; then leave_out \"cannot find $shown\"; return 1; fi\n"
    "  if [ ! -r \"$path\" ]; then leave_out \"cannot read $shown: Permission denied\"; return 1; "
    "fi\n"
    "  [ -f \"$path\" ] || [ -d \"$path\" ] ||\n"
    "    { leave_out \"$shown is a device, a pipe or a socket\"; return 1; }\n"
    "  case $seen in */\"$name\"/*) fail \"two of the sources are named $name\";; esac\n"
    "  seen=$seen$name/; is_kernels \"$path\" || return 0\n"
    "  [ -f \"$path\" ] || fail \"$shown is the kernel's: name the files in it that are wanted\"\n"
    "  [ -n \"$scratch\" ] || make_scratch\n"
    "  try \"cannot read $shown\" cp -pL \"$path\" \"$scratch/$name\"; path=$scratch/$name; }\n"
    /* In some shells `.*` matches . and .., which would fetch the directory's parent. */
    "dots() { count=; rest=$1/; while [ -n \"$rest\" ]; do\n"
    "  case $rest in ./*|../*) count=$count.;; esac; rest=${rest#*/}; done; }\n"
    "is_stray() { dots \"$2\"; written=$count; dots \"$1\"; [ \"$count\" != \"$written\" ]; }\n"
    "odd=$(printf '*[\\\\\\\\\\n\\r]*')\n"
    "records() { sed \"s/^/$1 /\" | tr '\\n' '\\000'; }\n"
    "survey() { exec 2>/dev/null; set -- find -H \"$name\" -type f\n"
    "  \"$@\" ! -path \"$odd\" -exec sha256sum {} + | records s\n"
    "  \"$@\" ! -path \"$odd\" -exec stat -L -c '%a %Y %n' {} + | records f\n"
    "  \"$@\" -path \"$odd\" -exec /bin/sh -c 'for path; do sum=$(sha256sum <\"$path\") &&\n"
    "    printf \"s %s%s\\\\0\" \"${sum%-}\" \"$path\"; done' sh {} +; }\n"
    /* After any other complaint tar may have filled a file up with zeros, so nothing is kept. */
    "grown='file changed as we read it|File removed before|Exiting with fail|error exit delayed'\n"
    "closed='Cannot (open|stat|savedir)|can.t open|socket ignored'\n"
    "beyond() { printf '%s\\n' \"$said\" | grep -Ev \"$1\"; }\n"
    "pack() { said=$(tar -c${follow}f - ${skip:+-X \"$skip\"} \"$name\" 2>&1 >&3) && exit 0\n"
    "  [ $? -le 2 ] && [ -n \"$said\" ] || fail \"tar failed on ${path#./}: $said\"\n"
    "  said=$(printf '%s\\n' \"$said\" | sed 's|\\(: \\)\\./\\(\\./\\)*|\\1|; s|/\\./|/|')\n"
    "  faults=$(beyond \"$grown|$closed\") && fail \"$faults\"\n"
    "  faults=$(beyond \"$grown|socket ignored\") && { complain \"$faults\"; exit 3; }\n"
    "  printf '%s\\n' \"$said\" | head -n 10 >&2; }\n";

/* A source is a pattern only where nothing has that very name. */
static const char gather[] =
    "; do if [ -e \"$source\" ]; then admit \"$source\" && set -- \"$@\" \"$path\"; continue; fi\n"
    "  IFS=; found=; for match in $source; do\n"
    "    is_stray \"$match\" \"$source\" || { found=y; admit \"$match\" && set -- \"$@\" "
    "\"$path\"; }; done\n"
    "  [ -n \"$found\" ] || leave_out \"cannot find ${source#./}\"\n"
    "  unset IFS; done\n"
    "[ $# != 0 ] || exit 1\n"
    "answer() { exec 3>&1\n"
    "  du -csHk \"$@\" 2>/dev/null | tail -n 1 | { read -r size rest; printf 'k %s\\0' \"$size\"; "
    "}\n"
    "  for source; do split \"$source\"; printf 'n %s\\0' \"$name\"; done\n"
    "  compare \"$@\"; for source; do visit pack \"$source\"\n"
    "    case $? in 0) ;; 3) status=3;; *) exit 1;; esac; done; exit $status; }\n";

static const char without_checksum[] = "compare() { printf '\\0'; }\n";

static const char with_checksum[] =
    "[ -n \"$scratch\" ] || make_scratch; list=$scratch/$stage; keep_list() { cat >\"$list\"; }\n"
    "survey_all() { for source; do visit survey \"$source\"; done; printf '\\0'; }\n"
    "compare() { skip=$list\n"
    "  tar -cf - -X /dev/null /dev/null >/dev/null 2>&1 || { printf 'a\\0'; skip=; }\n"
    "  ready survey_all \"$@\"\n"
    "  try 'cannot keep the list of equal files' keep_list; wait; took <\"$list\"; }\n";

char *get_piece(const struct get_plan *plan)
{
    struct buffer piece = {0};
    buffer_format(&piece, "need tar%s\n%sset --; for source in",
                  plan->checksum ? " sha256sum find" : "", helpers);
    for (size_t i = 0; i < plan->sources.count; i++) {
        char *path = copy_remote_path(plan->sources.items[i]);
        buffer_add_byte(&piece, ' ');
        quote_word(&piece, path);
        free(path);
    }
    buffer_format(&piece, "%s%ssend answer \"$@\"; finish $?", gather,
                  plan->checksum ? with_checksum : without_checksum);
    return buffer_take(&piece);
}

bool get_can_skip(const char *name)
{
    return *name && !strpbrk(name, "\\\r\n*?[") && !isspace((unsigned char)name[strlen(name) - 1]);
}

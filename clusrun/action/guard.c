#include "clusrun/action/guard.h"

#include "clusrun/action/remote.h"
#include "clusrun/action/stdin_filter.h"
#include "common/alloc.h"
#include "common/quote.h"

/*
 * Lists the command's processes as PID:START, so that a reused id is not taken for one of them.
 * The id comes from the file's name, which no process can forge by renaming itself.
 */
static const char *const lister[] = {
    "function depth(p, d) { for (d = 0; (p = up[p]) in hit && d < 99; d++) ; return d }",
    "function is_above(p, q, d) { for (d = 0; (q in up) && d < 999; d++) if ((q = up[q]) == p)",
    "return 1; return 0 }",
    /* Files that have a token: any command's, then this one's, then its stdin filter's. */
    "$0 == \"mine\" || $0 == \"spare\" { part = $0; next }",
    /* From ls -l: the stdout and stderr of every process. */
    "/^l/ { if (match($0, \"/proc/[0-9]+/fd/[12] -> \") &&",
    "substr($0, RSTART + RLENGTH) ~ /^pipe:/) { split(substr($0, RSTART), path, \"/\");",
    "writer[++pipes] = path[3]; pipe[pipes] = $NF } next }",
    "{ split($0, path, \"/\"); p = path[3] }",
    "/^.proc.[0-9]+.(environ|cmdline)$/",
    "{ if (part == \"mine\") { marked[p] = 1; delete other[p] }",
    "else if (part) spared[p] = 1; else other[p] = 1; next }",
    "/^[^(]*\\(dropbear\\) / { dropbear[p] = 1 }",
    "sub(/.*\\) /, \"\") { state[p] = $1; up[p] = $2; sid[p] = $4; born[p] = $20 }",
    "END {",
    /* Its shell, those with the token, those found before, and its session if the leader is gone.
     */
    "for (p in up) if (p == shell || (p in marked) || index(known, \" \" p \":\" born[p] \" \") ||",
    "(leader > 1 && sid[p] == leader && (leader in up) == 0)) hit[p] = 1;",
    /* Dropbear has one session for a whole connection. Its orphans since the shell began count. */
    "if ((shell in up) && ((s = sid[shell]) in dropbear)) for (p in up)",
    "if (sid[p] == s && p != s && sid[up[p]] != s && born[p] >= born[shell] &&",
    "(p in other) == 0) hit[p] = 1;",
    /* Those that share stdout or stderr with them, unless that pipe is older or another's. */
    "if (leader in hit) for (i = 1; i <= pipes; i++) { p = writer[i];",
    "if (p in hit) own[pipe[i]] = 1; if (is_above(p, leader)) above[p] = 1;",
    "if ((p in other) || ((p in up) && sid[p] != sid[leader] &&",
    "((p in above) || born[p] < born[leader]))) foreign[pipe[i]] = 1 }",
    "for (i = 1; i <= pipes; i++) if ((pipe[i] in own) && (pipe[i] in foreign) == 0 &&",
    "((p = writer[i]) in up) && (p in above) == 0) hit[p] = 1;",
    /* Then their children, and the sessions that they lead. */
    "do { more = 0; for (p in up) if ((p in hit) == 0 && ((up[p] in hit) || (sid[p] in hit)))",
    "more = hit[p] = 1 } while (more);",
    /* The stdin filter must outlive the command, which would otherwise see the end of its input. */
    "for (p in up) for (s in spared) if (p == s || is_above(s, p)) delete hit[p];",
    /* Parents first, or a shell would see its child die and go on to the next command. */
    "for (p in hit) if (state[p] ~ /[^ZX]/) row[depth(p)] = row[depth(p)] p \":\" born[p] \" \";",
    "for (d = 0; d < 100; d++) printf \"%s\", row[d] }",
};

/* $1 is the lister. Times are hundredths of a second since boot. */
static const char *const script[] = {
    "trap '' HUP PIPE; exec 3>&1 >/dev/null 2>&1; finish() { echo $verdict$1 >&3; exit $1; };",
    "export LC_ALL=C; lister=$1 known= token= shell=0 is_here= was_found=;",
    /* A file's name must not forge a line. BusyBox has no -q, and always acts so. */
    "plain=-q; ls -dq / || plain=;",
    /* Without /proc, grep or awk, all that can be done is to signal the group and hope. */
    "blind() { [ \"$leader\" -gt 1 ] && kill -s TERM -- \"-$leader\" && sleep $grace &&",
    "kill -s KILL -- \"-$leader\"; finish 2; };",
    "marked() { grep -las \"$variable[=]$token\" /proc/[0-9]*/environ /proc/[0-9]*/cmdline; };",
    "list() { known=$({ grep -las -e \"$variable=\" -e \"$filter=\" /proc/[0-9]*/environ",
    "/proc/[0-9]*/cmdline; echo mine; marked; ls -ln $plain /proc/[0-9]*/fd/[12]; echo spare;",
    "grep -las \"$filter[=]$token\" /proc/[0-9]*/environ; grep -Has '' /proc/[0-9]*/stat; } |",
    "awk -v shell=\"$1\" -v leader=\"$leader\" -v known=\" $known\" \"$lister\"); };",
    "send() { for p in $known; do kill -s \"$1\" \"${p%:*}\"; done; };",
    "clock() { read -r now rest </proc/uptime; now=${now%.*}${now#*.}; };",
    "any_alive() { for p in $known; do read -r line <\"/proc/${p%:*}/stat\" &&",
    "case ${line##*) } in [ZX]*) ;; *) return 0;; esac; done; return 1; };",
    "await() { while clock; [ \"$now\" -lt \"$due\" ] && any_alive; do sleep 0.05 || sleep 1;",
    "done; };",
    /* A watch notes the shell now, as its id may be reused by the time that it is needed. */
    "while read -r order; do set -- $order; [ \"$1\" = dismiss ] && finish 0; token=$2 leader=$3;",
    /* Another connection may lead to another machine, where the ids are of other processes. */
    "is_here=1; if [ \"$5\" = check ]; then was_found=${was_found:-$(marked)};",
    "is_here=$was_found; fi;",
    "if [ \"$1\" = stop ]; then shell=$4; break; fi;",
    "[ -n \"$is_here\" ] && [ \"$4\" -gt 1 ] && list \"$4\"; echo ${verdict}4 >&3; done;",
    "[ -n \"$is_here\" ] || finish 3; grep -Hasq '' /proc/$$/stat || blind;",
    "clock; due=$((now + grace * 100)); list \"$shell\" || blind; send TERM; send CONT;",
    /* What a TERM handler starts is left alone until the grace is over. */
    "while [ -n \"$known\" ]; do await; [ \"$now\" -lt \"$due\" ] || break; list || finish 2;",
    "done;",
    "for round in 1 2 3; do [ -n \"$known\" ] || finish 0;",
    "send KILL; clock; due=$((now + 100)); await; list || finish 2; done;",
    "[ -z \"$known\" ]; finish $?",
};

/* On one line, since csh cannot quote a newline. */
static void add_word(struct buffer *out, const char *first, const char *const *lines, size_t count)
{
    struct buffer text = {0};
    buffer_add_text(&text, first);
    for (size_t i = 0; i < count; i++)
        buffer_format(&text, "%s ", lines[i]);
    quote_word(out, text.data);
    buffer_free(&text);
}

char *guard_command(void)
{
    struct buffer command = {0};
    buffer_add_text(&command, "exec /bin/sh -c ");
    add_word(&command,
             "grace=2 variable=" REMOTE_TOKEN_VARIABLE " filter=" STDIN_FILTER_VARIABLE
             " verdict=" GUARD_VERDICT "; ",
             script, COUNT_OF(script));
    buffer_add_text(&command, " clusrun-guard ");
    add_word(&command, "", lister, COUNT_OF(lister));
    return buffer_take(&command);
}

void guard_add_order(struct buffer *out, enum guard_order order, struct guard_target target)
{
    static const char *const words[] = {
        [GUARD_WATCH] = "watch", [GUARD_STOP] = "stop", [GUARD_DISMISS] = "dismiss"};
    buffer_format(out, "%s %s %ld %ld%s\n", words[order], target.token, target.pid,
                  target.is_alive ? target.pid : 0, target.is_on_other_connection ? " check" : "");
}

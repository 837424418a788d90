#include "clusrun/plan/guard.h"

#include "clusrun/plan/remote.h"
#include "common/quote.h"

#define TEXT_OF(number) #number
#define DIGITS_OF(number) TEXT_OF(number)

/*
 * Lists the command's processes as PID:START, so that a reused id is not taken for one of them.
 * They are: its shell; those found before; those with the token in their environment or arguments;
 * what is left of its session once the leader is gone; and, again and again, the children of any
 * of these and the sessions that they lead. Parents come first, or a shell would see its child die
 * and go on to the next command. The id is taken from the file's name, which no process can forge.
 */
#define LIST_PROGRAM                                                                               \
    "function depth(p, d) { for (d = 0; (p = up[p]) in hit && d < 99; d++) ; return d } "          \
    "{ split($0, path, \"/\"); p = path[3] } "                                                     \
    "/^.proc.[0-9]+.(environ|cmdline)$/ { marked[p] = 1; next } "                                  \
    "sub(/.*\\) /, \"\") { state[p] = $1; up[p] = $2; sid[p] = $4; born[p] = $20 } "               \
    "END { for (p in up) if (p in marked || p == shell || index(known, \" \" p \":\" born[p] \" "  \
    "\") || (leader > 1 && sid[p] == leader && (leader in up) == 0)) hit[p] = 1; "                 \
    "do { more = 0; for (p in up) if ((p in hit) == 0 && (up[p] in hit || sid[p] in hit)) "        \
    "more = hit[p] = 1 } while (more); "                                                           \
    "for (p in hit) if (state[p] ~ /[^ZX]/) row[depth(p)] = row[depth(p)] p \":\" born[p] \" \"; " \
    "for (d = 0; d < 100; d++) printf \"%s\", row[d] }"

/* One line, for csh's sake. Times are hundredths of a second since boot. */
#define SCRIPT                                                                                     \
    "trap '' HUP PIPE; exec >/dev/null 2>&1; LC_ALL=C; export LC_ALL; known=; token=; "            \
    "list() { known=$({ grep -las \"" REMOTE_TOKEN_VARIABLE "[=]$token\" /proc/[0-9]*/environ "    \
    "/proc/[0-9]*/cmdline; grep -Has '' /proc/[0-9]*/stat; } | awk -v shell=\"$1\" "               \
    "-v leader=\"$leader\" -v known=\" $known\" '" LIST_PROGRAM "') || blind; }; "                 \
    "blind() { [ \"$leader\" -gt 1 ] && kill -s TERM -- \"-$leader\" && "                          \
    "sleep " DIGITS_OF(                                                                            \
        GUARD_GRACE_S) " && kill -s KILL -- \"-$leader\"; exit 2; }; "                             \
                       "send() { for p in $known; do kill -s \"$1\" \"${p%:*}\"; done; }; "        \
                       "clock() { read -r now rest </proc/uptime; now=${now%.*}${now#*.}; }; "     \
                       "await() { clock; due=$((now + $1)); while [ -n \"$known\" ] && [ "         \
                       "\"$now\" -lt $due ]; do "                                                  \
                       "[ -z \"$2\" ] || send \"$2\"; sleep 0.05 || sleep 1; list; clock; done; "  \
                       "}; "                                                                       \
                       "while read -r order; do set -- $order; [ \"$1\" = dismiss ] && exit 0; "   \
                       "token=$1; leader=$2; [ -r /proc/$$/stat ] && [ \"$3\" -gt 1 ] && list "    \
                       "\"$3\"; done; "                                                            \
                       "[ -n \"$token\" ] || exit 2; [ -r /proc/$$/stat ] || blind; "              \
                       "list; send TERM; send CONT; await " DIGITS_OF(                             \
                           GUARD_GRACE_S) "00; await 300 KILL; "                                   \
                                          "[ -z \"$known\" ]"

char *guard_command(void)
{
    struct buffer command = {0};
    buffer_add_text(&command, "exec /bin/sh -c ");
    quote_word(&command, SCRIPT);
    return buffer_take(&command);
}

void guard_order_watch(struct buffer *out, const char *token, long pid, bool is_alive)
{
    buffer_format(out, "%s %ld %ld\n", token, pid, is_alive ? pid : 0);
}

void guard_order_dismiss(struct buffer *out)
{
    buffer_add_text(out, "dismiss\n");
}

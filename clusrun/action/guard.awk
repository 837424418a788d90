# Reads what `list` in guard.sh prints, and lists the command's processes as PID:START, so that a
# reused id is not taken for one of them. An id comes from the name of a file in /proc, which no
# process can forge by renaming itself. up[] is the parent, and hit[] is the set to be listed.
#: guard_lister
function depth(p, d) { for (d = 0; (p = up[p]) in hit && d < 99; d++) ; return d }
function is_above(p, q, d) {
    for (d = 0; (q in up) && d < 999; d++) if ((q = up[q]) == p) return 1;
    return 0;
}

$0 == "mine" || $0 == "spare" { part = $0; next }
# From ls -l: the stdout and stderr of every process.
/^l/ {
    if (match($0, "/proc/[0-9]+/fd/[12] -> ") && substr($0, RSTART + RLENGTH) ~ /^pipe:/) {
        split(substr($0, RSTART), path, "/");
        writer[++pipes] = path[3]; pipe[pipes] = $NF;
    }
    next;
}
{ split($0, path, "/"); p = path[3] }
# Files that have a token: first any command's, then this one's, then its stdin filter's.
/^.proc.[0-9]+.(environ|cmdline)$/ {
    if (part == "mine") { marked[p] = 1; delete other[p] }
    else if (part) spared[p] = 1;
    else other[p] = 1;
    next;
}
/^[^(]*\(dropbear\) / { dropbear[p] = 1 }
sub(/.*\) /, "") { state[p] = $1; up[p] = $2; sid[p] = $4; born[p] = $20 }

END {
    # Its shell, those with the token, those found before, and its session if the leader is gone.
    for (p in up) if (p == shell || (p in marked) || index(known, " " p ":" born[p] " ") ||
        (leader > 1 && sid[p] == leader && (leader in up) == 0)) hit[p] = 1;
    # Dropbear has one session for a whole connection, so only orphans newer than the shell count.
    if ((shell in up) && ((s = sid[shell]) in dropbear)) for (p in up) {
        if (sid[p] == s && p != s && sid[up[p]] != s && born[p] >= born[shell] &&
            (p in other) == 0) hit[p] = 1;
    }
    # Those that share stdout or stderr with them, unless that pipe is older or another command's.
    if (leader in hit) for (i = 1; i <= pipes; i++) {
        p = writer[i];
        if (p in hit) own[pipe[i]] = 1;
        if (is_above(p, leader)) above[p] = 1;
        if ((p in other) || ((p in up) && sid[p] != sid[leader] &&
            ((p in above) || born[p] < born[leader]))) foreign[pipe[i]] = 1;
    }
    for (i = 1; i <= pipes; i++) if ((pipe[i] in own) && (pipe[i] in foreign) == 0 &&
        ((p = writer[i]) in up) && (p in above) == 0) hit[p] = 1;
    # Then their children, and the sessions that they lead.
    do {
        more = 0;
        for (p in up) if ((p in hit) == 0 && ((up[p] in hit) || (sid[p] in hit))) more = hit[p] = 1;
    } while (more);
    # The stdin filter must outlive the command, which would otherwise see the end of its input.
    for (p in up) for (s in spared) if (p == s || is_above(s, p)) delete hit[p];
    # Parents first, or a shell would see its child die and go on to the next command.
    for (p in hit) if (state[p] ~ /[^ZX]/) row[depth(p)] = row[depth(p)] p ":" born[p] " ";
    for (d = 0; d < 100; d++) printf "%s", row[d];
}

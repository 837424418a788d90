# Looks at a tool while all its connections are open and its commands are running.

# shellcheck source=../cluster/server.sh
source "$TOP/tests/cluster/server.sh"

# pss PID: the proportional set size of a process and its descendants, in MB.
pss() {
    process_tree "$1" | sed 's|.*|/proc/&/smaps_rollup|' | xargs cat |
        awk '$1 == "Pss:" { total += $2 } END { printf "%.1f\n", total * 1024 / 1e6 }'
}

# hold NAME COUNT LOOK RUNNER...: gives RUNNER a command that waits on the node. Once COUNT of them
# are waiting, calls LOOK with the runner's process id, and lets them end.
hold() {
    local name=$1 count=$2 look=$3 gate runner deadline=$((SECONDS + 600))
    : >arrived
    exec {gate}>gate
    flock "$gate"
    "${@:4}" "echo >>'$PWD/arrived'; exec flock -s '$PWD/gate' echo released" \
        >"$name.out" 2>"$name.err" {gate}>&- &
    runner=$!
    until (($(wc -l <arrived) == count)); do
        if ! process_alive "$runner" || ((SECONDS > deadline)); then
            die "$name did not open $count connections: $(tail -n 20 "$name.err")"
        fi
        sleep 0.2
    done
    "$look" "$runner"
    exec {gate}>&-
    wait "$runner" || die "$name failed: $(tail -n 20 "$name.err")"
    expect "commands that $name saw to their end" "$(grep -c 'released$' "$name.out")" "$count"
}

# What --durable costs: a short command, the lag of live output, and following quiet nodes.

# shellcheck source=wide.sh
source "$TOP/tests/bench/wide.sh"

NODES=${NODES:-256}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-5}
QUIET=${QUIET:-2000} # each takes 15 processes and 4 MB of this machine
WATCHED=60 # seconds

on_nodes() {
    "$CLUSRUN" -F ssh_config -f "$FANOUT" -t 120 "$@"
}

# Prints the longest time from a node's printing of a line to its arrival here.
longest_lag() {
    local sent
    on_nodes -w 'm[1-8]' -N --no-summary "$@" 'for i in $(seq 20); do date +%s.%N; sleep 0.25; done' |
        while read -r sent; do echo "$EPOCHREALTIME $sent"; done >lags
    expect lines "$(wc -l <lags)" 160
    awk '$1 - $2 > most { most = $1 - $2 } END { printf "%.2f\n", most }' lags
}

short_command() {
    local round before durable=(--durable --spool-dir "$PWD/spools")
    for ((round = 0; round < ROUNDS; round++)); do
        before=$(logins)
        measure plain on_nodes -w "m[1-$NODES]" true
        measure durable on_nodes -w "m[1-$NODES]" "${durable[@]}" true
        expect logins $(($(logins) - before)) $((2 * NODES))
        expect 'spools that are left' "$(ls -A spools)" ''
    done
    printf 'durable: "true" on %s nodes, fanout %s, medians of %s rounds\n\n' "$NODES" "$FANOUT" "$ROUNDS"
    table Work 'Wall, s' "Wall / plain" 'Controller CPU, s' 'Longest lag of a line, s'
    row plain "$(median plain.wall)" 1.00 "$(median plain.cpu)" "$(longest_lag)"
    row --durable "$(median durable.wall)" "$(calculate %.2f "$(median durable.wall) / $(median plain.wall)")" \
        "$(median durable.cpu)" "$(longest_lag "${durable[@]}")"
}

# The CPU time of the processes whose ids are on stdin, and of the children that they have waited for.
ticks() {
    { sed 's|.*|/proc/&/stat|' | xargs cat 2>/dev/null || true; } |
        awk '{ sub(/.*\) /, ""); sum += $12 + $13 + $14 + $15 } END { print sum }'
}

# The nodes' processes are those of the namespace, but for the controller.
node_processes() {
    pgrep --ns "${INSIDE[2]}" --nslist net | grep -vx "$1"
}

quiet_nodes() {
    local controller before_here before_nodes hertz
    ((QUIET * 15 + 1000 < $(</proc/sys/kernel/pid_max))) || die 'QUIET is too high for kernel.pid_max'
    start_wide "$QUIET" 0
    hertz=$(getconf CLK_TCK)
    touch quiet.out
    exec 9>lock
    flock 9
    # Out of reach of Ctrl-C: each node's stop would search this machine's many processes.
    setsid "${WIDE_CLUSRUN[@]}" -R native -a -f "$QUIET" -t 900 --durable --spool-dir "$PWD/spools" \
        "echo begun; exec flock -s $PWD/lock true" >quiet.out 2>quiet.err 9>&- &
    controller=$!
    until (($(wc -l <quiet.out) == QUIET)); do
        kill -0 $controller || die "The run has ended: $(tail quiet.err)"
        ! grep 'at a time' quiet.err || die 'Choose a lower QUIET'
        sleep 1
    done
    sleep 30 # the first half minute has more looks at each spool
    before_here=$(ticks <<<"$controller") before_nodes=$(node_processes $controller | ticks)
    sleep $WATCHED
    table 'Quiet nodes' 'Controller, % of a core' 'A node, % of a core'
    row "$QUIET" "$(calculate %.2f "($(ticks <<<"$controller") - $before_here) * 100 / $hertz / $WATCHED")" \
        "$(calculate %.4f "($(node_processes $controller | ticks) - $before_nodes) * 100 / $hertz / $WATCHED / $QUIET")"
    flock -u 9
    wait $controller || die "The run failed: $(tail quiet.err)"
}

bench() {
    mkdir spools
    echo 'KexAlgorithms curve25519-sha256' | cat - "$SSH_CONFIG" >ssh_config
    short_command
    echo
    if can_unshare; then
        quiet_nodes
    else
        echo 'durable: quiet nodes are skipped, because a network namespace needs root'
    fi
}

# One short command on many nodes, beside the tools that clusrun replaces.

NODES=${NODES:-256}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-5}

with_clusrun() {
    "$CLUSRUN" -F ssh_config -f "$FANOUT" -t 120 -w "m[1-$NODES]" "$1"
}

with_pdsh() {
    PDSH_SSH_ARGS_APPEND='-F ssh_config' pdsh -S -R ssh -f "$FANOUT" -w "m[1-$NODES]" "$1"
}

with_clush() {
    clush -S -n -o '-F ssh_config' -f "$FANOUT" -t 120 -w "m[1-$NODES]" "$1"
}

with_pssh() {
    "$(command -v parallel-ssh || echo pssh)" -i -x '-F ssh_config' -p "$FANOUT" -t 0 -h names "$1"
}

with_xargs() {
    xargs -a names -P "$FANOUT" -I {} ssh -F ssh_config {} "$1"
}

bench() {
    local tools=(clusrun pdsh clush pssh xargs) tool round before wall cpu
    echo 'KexAlgorithms curve25519-sha256' | cat - "$SSH_CONFIG" >ssh_config
    seq -f 'm%.0f' "$NODES" >names

    for tool in "${tools[@]}"; do
        measure warm-up "with_$tool" 'echo ran on $TEST_NODE'
        expect "nodes where $tool ran" "$(grep -c 'ran on n[1-8]$' warm-up.out)" "$NODES"
    done
    # The tools take turns, so that a change in the machine's load falls on all of them.
    for ((round = 0; round < ROUNDS; round++)); do
        for tool in "${tools[@]}"; do
            before=$(logins)
            measure "$tool" "with_$tool" true
            expect "logins by $tool" $(($(logins) - before)) "$NODES"
        done
    done

    printf 'peers: %s nodes, fanout %s, "true", medians of %s rounds\n\n' "$NODES" "$FANOUT" "$ROUNDS"
    table Tool 'Wall, s' 'Controller CPU, s' 'CPU a node, ms' "Wall / clusrun's" "CPU / clusrun's"
    for tool in "${tools[@]}"; do
        wall=$(median "$tool.wall")
        cpu=$(median "$tool.cpu")
        row "${tool/xargs/xargs -P ssh}" "$(calculate %.2f "$wall")" "$(calculate %.2f "$cpu")" \
            "$(calculate %.2f "1000 * $cpu / $NODES")" \
            "$(calculate %.2f "$wall / $(median clusrun.wall)")" \
            "$(calculate %.1f "$cpu / $(median clusrun.cpu)")"
    done
}

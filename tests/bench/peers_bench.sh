# One short command on many nodes, beside the tools that clusrun replaces.

# shellcheck source=peers.sh
source "$TOP/tests/bench/peers.sh"

NODES=${NODES:-256}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-5}

bench() {
    local tools=(clusrun pdsh clush pssh xargs bare) tool round before wall cpu best
    local -A labels=([xargs]='xargs -P ssh' [bare]='libssh2 alone, the floor')
    prepare_peers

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
        row "${labels[$tool]-$tool}" "$(calculate %.2f "$wall")" "$(calculate %.2f "$cpu")" \
            "$(calculate %.2f "1000 * $cpu / $NODES")" \
            "$(calculate %.2f "$wall / $(median clusrun.wall)")" \
            "$(calculate %.2f "$cpu / $(median clusrun.cpu)")"
    done
    best=$(for tool in pdsh clush pssh xargs; do median "$tool.cpu"; done | sort -g | sed -n 1p)
    printf '\nThe best peer takes %s times the CPU of clusrun, and %s times that of the floor.\n' \
        "$(calculate %.1f "$best / $(median clusrun.cpu)")" \
        "$(calculate %.1f "$best / $(median bare.cpu)")"
}

# Many short steps on eight nodes, beside GNU parallel, which is timed on fewer of them.

STEPS=${STEPS:-10000}
PEER_STEPS=${PEER_STEPS:-200}
PER_NODE=${PER_NODE:-4}

with_clusrun() {
    /usr/bin/time -f %M -o "peak-$1" \
        "$CLUSRUN" -F ssh_config -w 'n[1-8]' --sweep "$1" --per-node "$PER_NODE" true
}

# with_parallel STEPS SSH_CONFIG
with_parallel() {
    seq "$1" | parallel --will-cite -N0 -j "$PER_NODE" --joblog joblog --ssh "ssh -F $PWD/$2" \
        --sshlogin "$(seq -s, -f 'n%.0f' 8)" true
}

end_masters() {
    local node
    for node in n{1..8}; do
        ssh -F persistent -O exit "$node" 2>/dev/null || true
    done
}

# A short run is taken off a longer one, so that the peer's start-up does not count for each step.
peer_rate() {
    local few=$((8 * PER_NODE))
    measure "$1-few" with_parallel "$few" "$1"
    measure "$1" with_parallel $((few + PEER_STEPS)) "$1"
    expect 'steps by parallel' "$(awk '$7 == 0' joblog | wc -l)" $((few + PEER_STEPS))
    calculate %.1f "$PEER_STEPS / ($(<"$1.wall") - $(<"$1-few.wall"))"
}

bench() {
    local few=$((STEPS / 10)) ours plain warm node
    echo 'KexAlgorithms curve25519-sha256' | cat - "$SSH_CONFIG" >ssh_config
    printf '%s\n' 'ControlMaster auto' "ControlPath $PWD/%n.socket" 'ControlPersist 300' |
        cat - ssh_config >persistent
    trap end_masters EXIT

    measure few with_clusrun "$few"
    measure all with_clusrun "$STEPS"
    expect summary "$(<all.err)" "clusrun: $STEPS steps on 8 nodes: $STEPS ok"
    ours=$(calculate %.1f "$STEPS / $(<all.wall)")
    plain=$(peer_rate ssh_config)
    for node in n{1..8}; do
        ssh -F persistent "$node" true
    done
    warm=$(peer_rate persistent)

    printf 'sweep: "true" on 8 nodes, %s at once on each\n\n' "$PER_NODE"
    table Tool 'Steps timed' 'Steps a second' "clusrun's speed / this"
    row 'clusrun --sweep' "$STEPS" "$ours" 1.0
    row 'parallel --sshlogin' "$PEER_STEPS" "$plain" "$(calculate %.1f "$ours / $plain")"
    row 'the same, warm ControlPersist' "$PEER_STEPS" "$warm" "$(calculate %.1f "$ours / $warm")"
    echo
    table Steps "clusrun's peak memory, MB" 'Controller CPU a step, ms'
    row "$few" "$(calculate %.1f "$(<"peak-$few") / 1024")" "$(calculate %.2f "1000 * $(<few.cpu) / $few")"
    row "$STEPS" "$(calculate %.1f "$(<"peak-$STEPS") / 1024")" "$(calculate %.2f "1000 * $(<all.cpu) / $STEPS")"
}

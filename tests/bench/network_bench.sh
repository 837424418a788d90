# One short command on many nodes over links with delay and loss, beside pdsh and clush.

# shellcheck source=distant.sh
source "$TOP/tests/bench/distant.sh"

NODES=${NODES:-64}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-3}
LINKS=${LINKS:-'20:0 20:1 100:0 100:2'} # the round trip in ms, and the loss each way in percent

with_clusrun() {
    "${NEAR[@]}" "$CLUSRUN" -F ssh_config -f "$FANOUT" -t 120 -w "w[1-$NODES]" "$1"
}

with_pdsh() {
    PDSH_SSH_ARGS_APPEND='-F ssh_config' "${NEAR[@]}" pdsh -S -R ssh -f "$FANOUT" -w "w[1-$NODES]" "$1"
}

with_clush() {
    "${NEAR[@]}" clush -S -n -o '-F ssh_config' -f "$FANOUT" -t 120 -w "w[1-$NODES]" "$1"
}

# time_link LINK: prints the rows for it.
time_link() {
    local tools=(clusrun pdsh clush) tool round lost wall cpu
    lay_link "${1%:*}" "${1#*:}"
    for ((round = 0; round < ROUNDS; round++)); do
        for tool in "${tools[@]}"; do
            measure "$1-$tool" "with_$tool" "$WHERE"
            expect "nodes that $tool missed, or reached at a wrong address" \
                "$(tr -d : <"$1-$tool.out" | sort | comm -3 - <(sort live))" ''
        done
    done
    lost=$(link_loss)
    for tool in "${tools[@]}"; do
        wall=$(median "$1-$tool.wall")
        cpu=$(median "$1-$tool.cpu")
        row "${1%:*}" "$lost" "$tool" "$(calculate %.2f "$wall")" "$(calculate %.2f "$cpu")" \
            "$(calculate %.2f "$wall / $(median "$1-clusrun.wall")")" \
            "$(calculate %.1f "$cpu / $(median "$1-clusrun.cpu")")"
    done
}

bench() {
    local link
    start_distant "$NODES"
    printf 'network: %s nodes, fanout %s, "echo", medians of %s rounds\n\n' "$NODES" "$FANOUT" "$ROUNDS"
    table 'Round trip, ms' 'Packets lost, %' Tool 'Wall, s' 'Controller CPU, s' "Wall / clusrun's" \
        "CPU / clusrun's"
    for link in $LINKS; do
        time_link "$link"
    done
}

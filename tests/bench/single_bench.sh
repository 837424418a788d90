# One node from start to exit, beside ssh.

# shellcheck source=peers.sh
source "$TOP/tests/bench/peers.sh"

ROUNDS=${ROUNDS:-30}
NODES=1
FANOUT=1

with_ssh() {
    ssh -F ssh_config m1 "$1"
}

bench() {
    local round tool
    prepare_peers
    for ((round = 0; round < ROUNDS; round++)); do
        for tool in clusrun ssh; do
            measure "$tool" "with_$tool" 'echo ran on $TEST_NODE'
            expect "output of $tool" "$(sed 's/^m1: //' "$tool.out")" 'ran on n1'
        done
    done

    printf 'single: "echo" on one node, start to exit, medians of %s rounds\n\n' "$ROUNDS"
    table Tool 'Wall, ms' 'Controller CPU, ms' "Wall / ssh's"
    for tool in clusrun ssh; do
        row "$tool" "$(calculate %.0f "1000 * $(median "$tool.wall")")" \
            "$(calculate %.0f "1000 * $(median "$tool.cpu")")" \
            "$(calculate %.2f "$(median "$tool.wall") / $(median ssh.wall)")"
    done
}

# The same call of pdsh, through the real program and through the link of that name.

# shellcheck source=peers.sh
source "$TOP/tests/bench/peers.sh"

NODES=${NODES:-256}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-5}

with_link() {
    PATH=$PWD/links:$PATH with_pdsh "$1"
}

bench() {
    local tool round before wall cpu
    prepare_peers
    mkdir links
    ln -s "$CLUSRUN" links/pdsh

    for tool in pdsh link; do
        measure "first-$tool" "with_$tool" 'echo %h is %n on $TEST_NODE'
    done
    expect "lines from pdsh" "$(wc -l <first-pdsh.out)" "$NODES"
    expect "the link's output" "$(sort first-link.out)" "$(sort first-pdsh.out)"
    for ((round = 0; round < ROUNDS; round++)); do
        for tool in pdsh link; do
            before=$(logins)
            measure "$tool" "with_$tool" true
            expect "logins by $tool" $(($(logins) - before)) "$NODES"
        done
    done

    printf 'pdsh: %s nodes, fanout %s, "true", medians of %s rounds\n\n' "$NODES" "$FANOUT" "$ROUNDS"
    table Program 'Wall, s' 'Controller CPU, s' "Wall / the link's" "CPU / the link's"
    for tool in link pdsh; do
        wall=$(median "$tool.wall")
        cpu=$(median "$tool.cpu")
        row "${tool/link/clusrun as pdsh}" "$(calculate %.2f "$wall")" "$(calculate %.2f "$cpu")" \
            "$(calculate %.2f "$wall / $(median link.wall)")" \
            "$(calculate %.1f "$cpu / $(median link.cpu)")"
    done
}

# Ten times the nodes at one fanout, and thousands of connections open at once.

# shellcheck source=wide.sh
source "$TOP/tests/bench/wide.sh"
# shellcheck source=hold.sh
source "$TOP/tests/bench/hold.sh"

NODES=${NODES:-10000}
FANOUT=${FANOUT:-256}
OPEN=${OPEN:-2000}

# reach COUNT FANOUT: prints a row. Each run knows only its own nodes, as a cluster of that size would.
reach() {
    local name=$1-$2
    mkdir "$name"
    head -n "$1" hostlists/all >"$name/all"
    head -n "$1" known_hosts >"$name.known"
    measure "$name" /usr/bin/time -f %M -o kilobytes "${INSIDE[@]}" "$CLUSRUN" -F ssh_config \
        -o "UserKnownHostsFile=$name.known" -I "$name" -a -f "$2" -t 600 --format json "$WHERE"
    expect_reached "$name.out" "$1"
    row "$1" "$2" "$(calculate %.1f "$(<"$name.wall")")" \
        "$(calculate %.2f "1000 * $(<"$name.cpu") / $1")" \
        "$(calculate %.1f "$(<kilobytes) * 1024 / 1e6")"
}

weigh() {
    local addresses
    addresses=$("${INSIDE[@]}" ss -Htn state established dst 127.1.0.0/16 |
        awk '{ sub(/:.*/, "", $4); print $4 }' | sort -u | wc -l)
    expect 'addresses with an open connection' "$addresses" "$count"
    row "$count" "$(pss "$1")" "$(find "/proc/$1/fd" -mindepth 1 | wc -l)"
}

bench() {
    local few=$((NODES / 10)) count
    if ! can_unshare; then
        echo 'scale: skipped, because a network namespace needs root'
        return
    fi
    start_wide $((NODES > OPEN ? NODES : OPEN)) 0

    printf 'scale: one sshd, with an address and a known_hosts line for each node\n\n'
    table Nodes Fanout 'Wall, s' 'Controller CPU a node, ms' 'Peak resident MB'
    reach "$few" $((FANOUT / 4))
    reach "$few" "$FANOUT"
    reach "$NODES" "$FANOUT"
    printf '\nCPU a node at %s nodes is %s times that at %s.\n\n' "$NODES" \
        "$(calculate %.2f "$(<"$NODES-$FANOUT.cpu") / $NODES / ($(<"$few-$FANOUT.cpu") / $few)")" "$few"

    table 'Connections open at once' 'PSS, MB' Descriptors
    for count in $((OPEN / 10)) "$OPEN"; do
        hold open "$count" weigh "${WIDE_CLUSRUN[@]}" -w "w[1-$count]" -f "$count" -t 600
    done
}

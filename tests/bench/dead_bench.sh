# Live nodes among dead ones, which hold a place in the fanout until their connect timeout.

# shellcheck source=wide.sh
source "$TOP/tests/bench/wide.sh"

NODES=${NODES:-500}
DEAD=${DEAD:-1000}
FANOUT=${FANOUT:-256}
TIMEOUT=${TIMEOUT:-10}

# mixed FILE FILE: the first words of both, each file's spread evenly through the whole.
mixed() {
    local file
    for file; do
        awk -v count="$(wc -l <"$file")" '{ print NR / count, $1 }' "$file"
    done | sort -g | cut -d' ' -f2
}

among_dead() {
    local status=0
    "${WIDE_CLUSRUN[@]}" --hostfile order -f "$FANOUT" -t "$TIMEOUT" --format json "$WHERE" ||
        status=$?
    ((status == 1))
}

# From the first start to the end of the last live node.
live_seconds() {
    jq -s 'def start: .started | (.[:19] + "Z" | fromdate) + (.[19:23] | "0" + . | tonumber);
        map(select(.state == "ok")) | (map(start + .seconds) | max) - (map(start) | min)' "$1"
}

bench() {
    local needed
    if ! can_unshare; then
        echo 'dead: skipped, because a network namespace needs root'
        return
    fi
    start_wide "$NODES" "$DEAD"
    mixed live dead >order

    measure alone "${WIDE_CLUSRUN[@]}" -w "w[1-$NODES]" -f "$FANOUT" -t 600 --format json "$WHERE"
    expect_reached alone.out "$NODES"
    measure among among_dead
    expect_reached among.out "$NODES"
    expect 'dead nodes that timed out' "$(jq -s \
        'map(select(.state == "unreachable" and (.error | test("timed out|within")))) | length' among.out)" \
        "$DEAD"

    needed=$((((DEAD + FANOUT - 1) / FANOUT) * TIMEOUT))
    printf 'dead: %s live nodes among %s that never answer, fanout %s, connect timeout %s s\n\n' \
        "$NODES" "$DEAD" "$FANOUT" "$TIMEOUT"
    table Nodes 'Last live node ends, s' 'Wall, s' 'The timeouts need, s' 'Controller CPU, s'
    row 'Live only' "$(calculate %.1f "$(live_seconds alone.out)")" \
        "$(calculate %.1f "$(<alone.wall)")" 0 "$(calculate %.2f "$(<alone.cpu)")"
    row 'Live and dead' "$(calculate %.1f "$(live_seconds among.out)")" \
        "$(calculate %.1f "$(<among.wall)")" "$needed" "$(calculate %.2f "$(<among.cpu)")"
}

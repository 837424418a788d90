# One more round over open connections, beside clush with warm ControlPersist masters.

# shellcheck source=masters.sh
source "$TOP/tests/bench/masters.sh"

NODES=${NODES:-256}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-5}
REPEATS=${REPEATS:-10}

with_clusrun() {
    "$CLUSRUN" -F ssh_config -f "$FANOUT" -t 120 -w "m[1-$NODES]" --format json \
        --every 1ms --count "$1" true
}

# From the first start in round 2 to the first start in the last round, so the logins are left out.
round_seconds() {
    jq -s --argjson repeats "$REPEATS" '
        def start($round): map(select(.round == $round) | .started
            | (.[:19] + "Z" | fromdate) + (.[19:23] | "0" + . | tonumber)) | min;
        (start($repeats + 2) - start(2)) / $repeats' "$1"
}

bench() {
    local round before masters ours theirs
    warm_clush

    for ((round = 0; round < ROUNDS; round++)); do
        before=$(logins) masters=$(masters_cpu)
        measure clush with_clush
        calculate %.3f "$(tail -n 1 clush.cpu) + $(masters_cpu) - $masters" >>clush.all_cpu
        expect 'logins by clush' $(($(logins) - before)) 0
        measure short with_clusrun 2
        before=$(logins)
        measure long with_clusrun $((REPEATS + 2))
        expect 'logins by clusrun' $(($(logins) - before)) "$NODES"
        expect 'results' "$(grep -c '"state":"ok"' long.out)" $((NODES * (REPEATS + 2)))
        round_seconds long.out >>clusrun.wall
    done

    ours=$(calculate %.4f "($(median long.cpu) - $(median short.cpu)) / $REPEATS")
    theirs=$(median clush.all_cpu)
    printf 'repeat: one more round of "true" on %s nodes, fanout %s, medians of %s runs\n\n' \
        "$NODES" "$FANOUT" "$ROUNDS"
    table Tool 'Wall, s' 'Controller CPU, s' "Wall / clusrun's"
    row 'clusrun --every' "$(calculate %.3f "$(median clusrun.wall)")" "$(calculate %.3f "$ours")" 1.0
    row 'clush, warm ControlPersist' "$(calculate %.3f "$(median clush.wall)")" \
        "$(calculate %.3f "$theirs")" \
        "$(calculate %.1f "$(median clush.wall) / $(median clusrun.wall)")"
}

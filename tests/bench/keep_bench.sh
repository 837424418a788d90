# A later call with --keep, beside clush with warm ControlPersist masters.

# shellcheck source=masters.sh
source "$TOP/tests/bench/masters.sh"
# shellcheck source=hold.sh
source "$TOP/tests/bench/hold.sh"

NODES=${NODES:-256}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-5}

with_clusrun() {
    "$CLUSRUN" -F ssh_config -f "$FANOUT" -t 120 -w "m[1-$NODES]" --keep "$1" true
}

cpu_of() {
    awk -v tick="$(getconf CLK_TCK)" '{ printf "%.3f\n", ($14 + $15) / tick }' "/proc/$1/stat"
}

end_all() {
    end_masters
    "$CLUSRUN" connections --close 2>/dev/null
}

# figures NAME CPU MEGABYTES
figures() {
    calculate %.3f "$(median "$1.wall")"
    calculate %.3f "$2"
    calculate %.1f "$(median "$1.wall") / $(median kept.wall)"
    calculate %.3f "$3 / $NODES"
}

bench() {
    local round before keeper keeper_cpu masters master weight=0 cells
    export XDG_RUNTIME_DIR=$PWD
    warm_clush
    trap end_all EXIT
    measure cold with_clusrun 0
    measure first with_clusrun 5m
    keeper=$("$CLUSRUN" connections --format json | jq -s '.[0].keeper')

    before=$(logins) keeper_cpu=$(cpu_of "$keeper") masters=$(masters_cpu)
    for ((round = 0; round < ROUNDS; round++)); do
        measure kept with_clusrun 5m
        measure clush with_clush
    done
    expect logins $(($(logins) - before)) 0
    expect 'kept connections' "$("$CLUSRUN" connections --format json | wc -l)" "$NODES"
    for master in "${MASTERS[@]}"; do
        weight=$(calculate %.1f "$weight + $(pss "$master")")
    done

    printf 'keep: a later call of "true" on %s nodes, fanout %s, medians of %s runs\n\n' \
        "$NODES" "$FANOUT" "$ROUNDS"
    table Tool 'Wall, s' 'Controller CPU, s' "Wall / clusrun's" 'PSS between calls, MB a node'
    mapfile -t cells < <(figures kept \
        "$(median kept.cpu) + ($(cpu_of "$keeper") - $keeper_cpu) / $ROUNDS" "$(pss "$keeper")")
    row 'clusrun --keep' "${cells[@]}"
    mapfile -t cells < <(figures clush \
        "$(median clush.cpu) + ($(masters_cpu) - $masters) / $ROUNDS" "$weight")
    row 'clush, warm ControlPersist' "${cells[@]}"
    mapfile -t cells < <(figures cold "$(median cold.cpu)" 0)
    row 'clusrun without --keep, once' "${cells[@]}"
    echo
    echo "The first call with --keep took $(<first.wall) s."
}

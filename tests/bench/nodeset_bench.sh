# Large node sets, beside ClusterShell's nodeset. Both must print the same answer, and clusrun
# should take under a tenth of the time.

ROUNDS=${ROUNDS:-5}

# compare TITLE INPUT CLUSRUN_ARGUMENT... -- NODESET_ARGUMENT...
compare() {
    local title=$1 input=$2 ours=() round
    shift 2
    while [[ $1 != -- ]]; do
        ours+=("$1")
        shift
    done
    rm -f ./*.wall
    for ((round = 0; round < ROUNDS; round++)); do
        measure clusrun "$CLUSRUN" nodes "${ours[@]}"
        measure nodeset nodeset "${@:2}" <"$input"
        expect "$title" "$(<clusrun.out)" "$(<nodeset.out)"
    done
    row "$title" "$(median clusrun.wall)" "$(median nodeset.wall)" \
        "$(calculate %.1f "$(median nodeset.wall) / $(median clusrun.wall)")"
}

bench() {
    local half='n[1-1000000]!n[1-500000]' alternate='n[1-1000000]!n[1-1000000/2]'
    printf '%s\n' r{1..300}n{1..300} |
        perl -MList::Util=shuffle -e 'srand 1; print shuffle <STDIN>' >shuffled

    printf 'nodeset: wall time, medians of %s rounds\n\n' "$ROUNDS"
    table Work 'clusrun, s' 'nodeset, s' "nodeset / clusrun"
    compare 'A million nodes minus the first half, folded' /dev/null -w "$half" -- -f "$half"
    compare 'A million nodes minus every other one, counted' /dev/null \
        -w "$alternate" --format count -- -c "$alternate"
    compare '90,000 shuffled names on two axes, folded' shuffled --hostfile shuffled -- -f
}

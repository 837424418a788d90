# Scheduling under --max-per and --batch-by, at three sizes. Ten times the nodes should cost about
# ten times as much. racks.c drives the scheduler alone; the last row is the whole program.

NODES=${NODES:-100000}
ROUNDS=${ROUNDS:-3}

# scheduler COUNT ARGUMENT...: prints CPU seconds. The arguments are those of racks.c.
scheduler() {
    local round seconds started skipped
    rm -f seconds
    for ((round = 0; round < ROUNDS; round++)); do
        read -r seconds started skipped < <("${CLUSRUN%/*}/bench/racks" "$@")
        expect 'nodes that started, or were skipped with a cause' $((started + skipped)) "$1"
        echo "$seconds" >>seconds
    done
    median seconds
}

# dry_run COUNT: prints CPU seconds.
dry_run() {
    local round
    awk -v count="$1" 'BEGIN { for (i = 0; i < count; i++) print "n" i, "rack=r" int(i / 40) }' >racks
    rm -f plan.cpu
    for ((round = 0; round < ROUNDS; round++)); do
        measure plan "$CLUSRUN" -R local -I racks -a --max-per rack=1 --dry-run true
        expect 'nodes in the plan' "$(grep -c '^n[0-9]' plan.out)" "$1"
    done
    median plan.cpu
}

# sizes TITLE FUNCTION ARGUMENT...
sizes() {
    local count seconds=()
    for count in $((NODES / 10)) "$NODES" $((NODES * 10)); do
        seconds+=("$("$2" "$count" "${@:3}")")
    done
    row "$1" "${seconds[@]}" "$(calculate %.1f "${seconds[2]} / ${seconds[1]}")"
}

bench() {
    printf 'racks: CPU seconds to schedule, in racks of 40 at fanout 256; medians of %s rounds\n\n' \
        "$ROUNDS"
    table Limits $((NODES / 10)) "$NODES" $((NODES * 10)) 'Last / the one before'
    sizes 'None' scheduler 40 0 0 -
    sizes 'rack=1' scheduler 40 0 0 - rack=1
    sizes 'rack=1, and 1 node in 100 fails' scheduler 40 100 0 - rack=1
    sizes 'rack=1, with --batch 100' scheduler 40 0 100 - rack=1
    sizes 'rack=2, with --batch-by row' scheduler 40 0 0 row rack=2
    sizes 'rack=4, all in one rack' scheduler 0 0 0 - rack=4
    sizes 'rack=1 and row=5 (25 racks a row)' scheduler 40 0 0 - rack=1 row=5
    sizes 'rack=1 and shelf=2 (a shelf crosses all racks)' scheduler 40 0 0 - rack=1 shelf=2
    sizes 'rack=1: all of --dry-run, with the inventory' dry_run
}

# Much output with a prefix on each line, beside ssh with none; and one thread beside two.

# shellcheck source=peers.sh
source "$TOP/tests/bench/peers.sh"

NODES=${NODES:-16}
MEGABYTES=${MEGABYTES:-32}
ROUNDS=${ROUNDS:-3}
FANOUT=$NODES

# with_option OPTION COMMAND
with_option() {
    "$CLUSRUN" -F ssh_config -t 120 -w "m[1-$NODES]" "$@"
}

# check_lines FILE LINES: the lines are numbered, and every node's must be whole and in order.
check_lines() {
    expect "nodes with all their lines in $1" "$(awk -v lines="$2" '
        NF != 2 || length($2) != 79 || $2 != ++seen[$1] { broken = 1; exit }
        END { for (node in seen) whole += seen[node] == lines; print broken ? "a bad line" : whole }
    ' "$1")" "$NODES"
}

bench() {
    local lines=$((MEGABYTES * 1000000 / 80)) command="cat '$PWD/numbers'" round name prefixes
    local -A labels=([xargs]='xargs -P ssh, no prefix' [default]=clusrun
        [--threads=1]='clusrun --threads 1' [--threads=2]='clusrun --threads 2'
        [-Ropenssh]='clusrun -R openssh')
    local options=(--threads=1 --threads=2 -Ropenssh)
    prepare_peers
    seq -f '%079.0f' "$lines" >numbers
    prefixes=$(($(wc -c <names) + NODES))

    measure warm-up with_clusrun "$command"
    check_lines warm-up.out "$lines"
    rm warm-up.out
    for ((round = 0; round < ROUNDS; round++)); do
        measure xargs with_xargs "$command"
        expect 'bytes from ssh' "$(wc -c <xargs.out)" $((NODES * lines * 80))
        rm xargs.out
        for name in default "${options[@]}"; do
            if [[ $name == default ]]; then
                measure default with_clusrun "$command"
            else
                measure "./$name" with_option "$name" "$command"
            fi
            expect "bytes from ${labels[$name]}" "$(wc -c <"$name.out")" \
                $((lines * (NODES * 80 + prefixes)))
            rm "./$name.out"
        done
    done

    printf 'bulk: %s nodes x %s MB of 80-byte lines into a file, medians of %s rounds\n\n' \
        "$NODES" "$MEGABYTES" "$ROUNDS"
    table Tool 'Wall, s' 'Controller CPU, s' "Wall / ssh's"
    for name in xargs default "${options[@]}"; do
        row "${labels[$name]}" "$(calculate %.2f "$(median "./$name.wall")")" \
            "$(calculate %.2f "$(median "./$name.cpu")")" \
            "$(calculate %.2f "$(median "./$name.wall") / $(median xargs.wall)")"
    done
    printf '\nTwo threads are %s times as fast as one.\n' \
        "$(calculate %.2f "$(median ./--threads=1.wall) / $(median ./--threads=2.wall)")"
}

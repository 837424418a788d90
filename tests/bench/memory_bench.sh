# Peak memory when nodes print far more than the reader can take.

MEGABYTES=${MEGABYTES:-1024}
PARTIAL=(diff stats html none)

# Waits three seconds, then reads at most 50 MB/s. Prints how many tildes came, since those are
# the nodes' own bytes in every format.
slow_reader() {
    perl -e '
        sleep 3;
        while (read STDIN, $_, 1e6) { $count += tr/~//; select undef, undef, undef, 0.02 }
        print $count + 0'
}

# peak FORMAT NODES COMMAND TILDES: prints the largest resident size, in MB. The formats that show
# only a part of the output are held to what they store.
peak() {
    local options=(--format "$1") count
    [[ " ${PARTIAL[*]} " != *" $1 "* ]] || options+=(-d output)
    count=$(/usr/bin/time -f %M -o kilobytes "$CLUSRUN" -F "$SSH_CONFIG" -R native -t 120 \
        "${options[@]}" -w "$2" "$3" 2>errors | slow_reader) || die "$1 failed: $(<errors)"
    [[ ! -d output ]] || count=$(cat output/*.out | tr -cd '~' | wc -c)
    rm -rf output
    expect "bytes through $1" "$count" "$4"
    calculate %.1f "$(<kilobytes) * 1024 / 1e6"
}

bench() {
    local bytes=$((MEGABYTES << 20)) lines line format many one
    lines=$((bytes / 64 / 80))
    line=$(printf '~%.0s' {1..79})

    printf 'memory: peak resident MB while %s MiB go to a slow reader\n\n' "$MEGABYTES"
    table Format '64 nodes, 80-byte lines' 'One node, one line'
    for format in prefix blocks json gather "${PARTIAL[@]}"; do
        # No two nodes print the same, so none of it can be dropped as a copy.
        many=$(peak "$format" 'm[1-64]' "yes '$line' | head -n $lines; echo \$CLUSRUN_RANK" \
            $((64 * lines * 79)))
        one=$(peak "$format" m1 "head -c $bytes /dev/zero | tr '\\0' '~'" $bytes)
        [[ " ${PARTIAL[*]} " != *" $format "* ]] || format+=', with an output directory'
        row "$format" "$many" "$one"
    done
}

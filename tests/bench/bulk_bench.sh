# Much output with a prefix on each line, beside ssh with none; and one thread beside two.

# shellcheck source=peers.sh
source "$TOP/tests/bench/peers.sh"

NODES=${NODES:-16}
MEGABYTES=${MEGABYTES:-32}
ROUNDS=${ROUNDS:-3}
FANOUT=$NODES

# with_options OPTION... COMMAND
with_options() {
    "$CLUSRUN" -F ssh_config -t 120 -w "m[1-$NODES]" "$@"
}

with_sed() {
    xargs -a names -P "$FANOUT" -I {} sh -c 'ssh -F ssh_config "$1" "$2" | sed "s/^/$1: /"' sh {} "$1"
}

# check_lines FILE LINES: the lines are numbered, and every node's must be whole and in order.
check_lines() {
    expect "nodes with all their lines in $1" "$(awk -v lines="$2" '
        NF != 2 || length($2) != 79 || $2 != ++seen[$1] { broken = 1; exit }
        END { for (node in seen) whole += seen[node] == lines; print broken ? "a bad line" : whole }
    ' "$1")" "$NODES"
}

# add_way NAME LABEL BYTES WORDS: the words, with the command after them, must print these bytes.
add_way() {
    ways+=("$1")
    labels[$1]=$2
    sizes[$1]=$3
    calls[$1]=$4
}

bench() {
    local lines=$((MEGABYTES * 1000000 / 80)) command="cat '$PWD/numbers'" ways=() words
    local round way plain prefixed cipher
    local -A labels sizes calls
    prepare_peers
    seq -f '%079.0f' "$lines" >numbers
    plain=$((NODES * lines * 80))
    prefixed=$((plain + lines * ($(wc -c <names) + NODES)))

    add_way xargs 'xargs -P ssh, no prefix' "$plain" with_xargs
    add_way default clusrun "$prefixed" with_clusrun
    add_way one 'clusrun --threads 1' "$prefixed" 'with_options --threads=1'
    add_way two 'clusrun --threads 2' "$prefixed" 'with_options --threads=2'
    add_way openssh 'clusrun -R openssh' "$prefixed" 'with_options -R openssh'
    for cipher in aes128-gcm chacha20-poly1305; do
        if with_options -R native -o "Ciphers=$cipher@openssh.com" true &>/dev/null; then
            add_way "$cipher" "clusrun -R native, $cipher" "$prefixed" \
                "with_options -R native -o Ciphers=$cipher@openssh.com"
        fi
    done
    add_way bare 'libssh2 alone: one thread, no prefix' "$plain" with_bare
    add_way sed 'xargs -P ssh, prefixed by sed' "$prefixed" with_sed

    for way in native openssh; do
        measure warm-up with_options -R "$way" "$command"
        check_lines warm-up.out "$lines"
        rm warm-up.out
    done
    for ((round = 0; round < ROUNDS; round++)); do
        for way in "${ways[@]}"; do
            read -ra words <<<"${calls[$way]}"
            measure "$way" "${words[@]}" "$command"
            expect "bytes from ${labels[$way]}" "$(wc -c <"$way.out")" "${sizes[$way]}"
            rm "$way.out"
        done
    done

    printf 'bulk: %s nodes x %s MB of 80-byte lines into a file, medians of %s rounds\n\n' \
        "$NODES" "$MEGABYTES" "$ROUNDS"
    table Tool 'Wall, s' 'Controller CPU, s' "Wall / ssh's"
    for way in "${ways[@]}"; do
        row "${labels[$way]}" "$(calculate %.2f "$(median "$way.wall")")" \
            "$(calculate %.2f "$(median "$way.cpu")")" \
            "$(calculate %.2f "$(median "$way.wall") / $(median xargs.wall)")"
    done
    printf '\nTwo threads are %s times as fast as one.\n' \
        "$(calculate %.2f "$(median one.wall) / $(median two.wall)")"
}

# Many small files to many nodes, beside `clush --copy` and parallel-scp; and `put --checksum` of
# files that are there already.

NODES=${NODES:-16}
FILES=${FILES:-2000}
EQUAL_FILES=${EQUAL_FILES:-5000}
ROUNDS=${ROUNDS:-3}

# shellcheck source=homes.sh
source "$TOP/tests/bench/homes.sh"

with_auto() {
    "$CLUSRUN" put -F ssh_config -t 120 -w "c[1-$NODES]" "$1" .
}

with_clush() {
    clush -S -o '-F ssh_config' -t 120 -w "c[1-$NODES]" -p --copy "$1" --dest .
}

with_pscp() {
    "$(command -v parallel-scp || echo pscp.pssh)" -r -x '-p -F ssh_config' -p "$NODES" -t 0 \
        -h names "$1" .
}

make_sources() {
    local folder
    for ((folder = 0; folder < FILES / 50; folder++)); do
        mkdir -p "small/$folder"
        head -c $((50 * 2048)) /dev/urandom | split -b 2048 - "small/$folder/"
    done
}

compare() {
    local source=$1 tools=(auto clush pscp) tool round node wall cpu
    local -A labels=([auto]='clusrun put' [clush]='clush --copy' [pscp]=parallel-scp)
    # Not in turns: a virtual machine gives idle memory back during the slowest tool's round, and
    # the tool after it would pay for that every time.
    for tool in "${tools[@]}"; do
        for ((round = 0; round < ROUNDS; round++)); do
            measure "$source-$tool" "with_$tool" "$source"
            for node in $(<names); do
                diff -rq "$source" "$node/home/$source" || die "$tool's copy on $node is wrong"
                rm -r "${node:?}/home/$source"
            done
        done
    done

    printf 'small_files: %s to %s nodes, medians of %s rounds\n\n' "$2" "$NODES" "$ROUNDS"
    table Tool 'Wall, s' 'Controller CPU, s' "Wall / clusrun's" "CPU / clusrun's"
    for tool in "${tools[@]}"; do
        wall=$(median "$source-$tool.wall")
        cpu=$(median "$source-$tool.cpu")
        row "${labels[$tool]}" "$(calculate %.2f "$wall")" "$(calculate %.2f "$cpu")" \
            "$(calculate %.2f "$wall / $(median "$source-auto.wall")")" \
            "$(calculate %.2f "$cpu / $(median "$source-auto.cpu")")"
    done
}

put_equal() {
    "$CLUSRUN" put -F ssh_config -t 120 -w c1 "$@" equal .
}

# Each file has a time of its own, which the node's copy has or lacks.
compare_checksum() {
    local round way wall
    local -A labels=([new]='put, to an empty target' [again]='put, over the same files'
        [same]='put --checksum, same times' [other]='put --checksum, other times')
    mkdir equal
    head -c $((EQUAL_FILES * 2048)) /dev/urandom | split -a 4 -b 2048 - equal/
    perl -e '$time = 1e9; utime $time, $time++, $_ for <equal/*>'
    for ((round = 0; round < ROUNDS; round++)); do
        rm -rf c1/home/equal
        measure equal-new put_equal
        measure equal-again put_equal
        measure equal-same put_equal --checksum
        find c1/home/equal -type f -exec touch {} +
        measure equal-other put_equal --checksum
        diff <(cd equal && stat -c '%n %Y' ./*) <(cd c1/home/equal && stat -c '%n %Y' ./*) ||
            die "the times on the node are wrong"
    done

    printf 'small_files: %s files of 2 KiB with distinct times to one node, medians of %s rounds\n\n' \
        "$EQUAL_FILES" "$ROUNDS"
    table Command 'Wall, s' "Wall / the first's"
    for way in new again same other; do
        wall=$(median "equal-$way.wall")
        row "${labels[$way]}" "$(calculate %.2f "$wall")" \
            "$(calculate %.2f "$wall / $(median equal-new.wall)")"
    done
}

bench() {
    start_nodes
    make_sources
    compare small "$(find small -type f | wc -l) files of 2 KiB, 50 a directory,"
    echo
    compare_checksum
}

# A gigabyte of output passes through every format in under 100 MB, and none of it is lost.
APT_PACKAGES="time"
DNF_PACKAGES="time"
TRANSPORTS="native openssh"
TIME_LIMIT=900

# assert_peak WORDS...: runs clusrun, and leaves in `count` how many of the letter Q it showed.
assert_peak() {
    # The reader stalls at first, so the nodes are far ahead of it.
    command time -o peak -f '%x %M' clusrun "$@" | { sleep 3 && tr -dc Q | wc -c; } >count
    assert awk '{ print; exit !($1 == 0 && $2 < 100000) }' peak
}

# assert_bounded NODES COMMAND: the command prints 1,024,000,000 of the letter Q in all.
assert_bounded() {
    local format
    [[ -z ${SANITIZER-} ]] || skip "a sanitizer's own memory hides the program's"
    for format in prefix blocks json; do
        assert_peak -w "$1" --format "$format" -d out "$2"
        assert_file count 1024000000
        assert_equal "$(cat out/*.out | tr -dc Q | wc -c)" 1024000000
        rm -r out
    done
}

test_64_nodes_and_a_slow_reader() {
    assert_bounded 'm[1-64]' "yes $(printf 'Q%.0s' {1..80}) | head -n 200000"
}

test_one_line() {
    assert_bounded n1 "head -c 1024000000 /dev/zero | tr '\\0' Q"
}

test_256_unfinished_lines() {
    assert_bounded 'm[1-256]' "head -c 4000000 /dev/zero | tr '\\0' Q"
}

# assert_compared NODES COMMAND QS_IN_DIFF: as above, and no two outputs are equal.
assert_compared() {
    [[ -z ${SANITIZER-} ]] || skip "a sanitizer's own memory hides the program's"
    [[ $TRANSPORT == native ]] || skip "these formats are the same under any transport"
    assert_peak -R local -w "$1" --format gather -d out "$2"
    assert_file count 1024000000
    assert_peak report --format diff out
    assert_file count "$3"
    assert_peak report --format stats out
    assert_peak report --format html out
    assert test "$(<count)" -gt 100000
}

test_comparing_two_lines_of_half_a_gigabyte() {
    assert_compared 'n[1-2]' "head -c 512000000 /dev/zero | tr '\\0' Q; echo \$CLUSRUN_RANK" 1024000000
}

test_comparing_2000_outputs() {
    assert_compared 'n[1-2000]' "yes $(printf 'Q%.0s' {1..80}) | head -n 6400; echo \$CLUSRUN_RANK" \
        $((1999 * 3 * 80))
}

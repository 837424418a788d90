# A gigabyte of output passes through every format in under 100 MB, and none of it is lost.
export APT_PACKAGES="time"
export DNF_PACKAGES="time"
export TRANSPORTS="native openssh"
# The wait for the disk counts too.
export TIME_LIMIT=1800

# shellcheck source=../storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

# assert_bounded NODES COMMAND: the command prints 1,024,000,000 of the letter Q in all.
assert_bounded() {
    local format
    [[ -z ${SANITIZER-} ]] || skip "a sanitizer's own memory hides the program's"
    claim_the_disk
    for format in prefix blocks json; do
        # The reader stalls at first, so the nodes are far ahead of it.
        command time -o peak -f '%x %M' clusrun -w "$1" --format "$format" -d out "$2" |
            { sleep 3 && tr -dc Q | wc -c; } >count
        assert_file count 1024000000
        assert awk '{ print; exit !($1 == 0 && $2 < 100000) }' peak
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

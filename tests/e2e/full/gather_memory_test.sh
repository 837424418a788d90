# The formats that compare nodes take a gigabyte in under 100 MB, though no two outputs are equal.
export APT_PACKAGES="time"
export DNF_PACKAGES="time"
# The wait for the disk counts too.
export TIME_LIMIT=1800

# shellcheck source=../storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

# assert_peak WORDS...: runs clusrun, and leaves in `count` how many of the letter Q it showed.
assert_peak() {
    command time -o peak -f '%x %M %U %S' clusrun "$@" | tr -dc Q | wc -c >count
    assert awk '{ print; exit !($1 == 0 && $2 < 100000) }' peak
}

# assert_bounded NODES COMMAND IN_DIFF: the command prints 1,024,000,000 of the letter Q in all.
assert_bounded() {
    [[ -z ${SANITIZER-} ]] || skip "a sanitizer's own memory hides the program's"
    claim_the_disk
    assert_peak -w "$1" -f 64 --format gather -d out "$2; echo \$CLUSRUN_RANK"
    assert_file count 1024000000
    assert_peak report --format diff out
    assert_file count "$3"
    assert_peak report --format stats out
    assert_peak report --format html out
    assert test "$(<count)" -gt 100000
}

test_two_lines_of_half_a_gigabyte() {
    assert_bounded 'n[1-2]' "head -c 512000000 /dev/zero | tr '\\0' Q" 1024000000
}

test_250_outputs() {
    assert_bounded 'm[1-250]' "yes $(printf 'Q%.0s' {1..80}) | head -n 51200" $((249 * 3 * 80))
}

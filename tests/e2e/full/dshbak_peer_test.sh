# The link named dshbak beside the real dshbak.
export APT_PACKAGES=pdsh DNF_PACKAGES=pdsh

# shellcheck source=tests/e2e/compat/helpers.sh
source "$TOP/tests/e2e/compat/helpers.sh"

# dshbak leaves the order to chance where two names end in the same number, or where the names of
# one heading differ after their numbers. No input here has either.
test_blocks_and_headings() {
    make_links
    printf '%s\n' 'n10: a' 'n9: a' '  n3 : a' 'n4:a' 'n5:  indented: text' 'n6:' 'n7: ' 'gpu2: a' \
        'r1n098: a' 'r1n099: a' 'r1n100: a' 'r2n101: a' '10.0.0.21: b' '10.0.0.22: b' 'login: c' \
        'no name' '' $'n8: crlf\r' 'n30: x' 'n31: y' 'n30: y' 'n31: x' 'n40:22: port' \
        'ops@n41: '$'\xff\t' >mixed
    printf '%s: same\n' n1-ib n2-ib n4-ib m3-ib >suffixes
    printf '%s: same\n' n01 n1 n02 n2 n003 n0 n00 >padding
    printf '%s: %s\n' web a n1 b >plain
    INPUT=mixed assert_like_peer dshbak
    assert_like_peer dshbak
    assert_like_peer dshbak -h
    for input in mixed suffixes plain; do
        INPUT=$input assert_like_peer dshbak -c
    done
    INPUT=padding NORMALIZE=sorted_ranges assert_like_peer dshbak -c
    INPUT=plain assert_like_peer dshbak -c -- plain - plain
}

sorted_ranges() { tr '[],' '\n' | sort; }

test_many_nodes() {
    make_links
    awk 'BEGIN { srand(1); for (i = 3000; i; i--) if (rand() < .9)
        printf "%s%04d: %d\n", i % 700 < 350 ? "cn" : "gpu", i, rand() < .9 ? 0 : rand() * 5 }' >in
    INPUT=in assert_like_peer dshbak -c
    INPUT=in assert_like_peer dshbak
}

test_files() {
    make_links
    printf '%s\n' 'n1: a' 'n2: b' 'n1: c' >in
    mkdir theirs ours
    echo 'an earlier, longer text' | tee theirs/n1 >ours/n1
    dshbak -d theirs <in
    "$LINKS/dshbak" -d ours <in
    dshbak -fd theirs/a/b <in
    "$LINKS/dshbak" -fd ours/a/b <in
    assert diff -r theirs ours
    INPUT=in assert_like_peer dshbak -d missing
    INPUT=in assert_like_peer dshbak -c -d ours
    INPUT=in assert_like_peer dshbak -f
    assert_status 1
}

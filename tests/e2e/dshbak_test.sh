# The program under the name dshbak. full/dshbak_peer_test.sh compares it with the real one.

# shellcheck source=tests/e2e/compat/helpers.sh
source "$TOP/tests/e2e/compat/helpers.sh"

RULE=----------------

test_blocks_are_sorted_and_gathered() {
    make_links
    printf '%s\n' 'n10: a' 'n9: a' 'n2: b' 'n09-ib: a' 'n10-ib: a' 'login: a' 'n12: a' 'n2:  c' >in
    run "$LINKS/dshbak" -c in
    assert_status 0
    assert_stdout $RULE 'n[9-10,12],n[09-10]-ib,login' $RULE a $RULE n2 $RULE b ' c'
    run "$LINKS/dshbak" <<<$'n10: a\nn9: a'
    assert_stdout $RULE n9 $RULE a $RULE n10 $RULE a
}

test_no_line_is_lost() {
    make_links
    printf '\357\273\277n1: a\0b\r\n\nno name here\nn1: last' >in
    run "$LINKS/dshbak" <in
    assert_status 0
    assert cmp "$OUT" <(printf '%s\nn1\n%s\na\0b\r\nlast\n' $RULE $RULE)
    assert_stderr 'no name here'
    run "$LINKS/dshbak" missing in
    assert_status 1
    assert_has "$OUT" last
    assert_has "$ERR" 'cannot read missing'
}

test_files_stay_in_their_directory() {
    make_links
    run "$LINKS/dshbak" -f -d new/out <<<$'../a: x\nn1: y\nn1: z'
    assert_status 1
    assert_has "$ERR" "'../a' is no name for a file in new/out"
    assert_file new/out/n1 y z
    assert_equal "$(ls new)" out
}

test_failed_writes_and_bad_flags_are_errors() {
    make_links
    mkdir out
    ln -s /dev/full out/n1
    run "$LINKS/dshbak" -d out <<<'n1: a'
    assert_status 1
    assert_has "$ERR" 'No space left'
    run bash -c '"$LINKS/dshbak" >/dev/full' <<<'n1: a'
    assert_status 1
    run "$LINKS/dshbak" -z <<<'n1: a'
    assert_status 1
    assert_stdout
    assert_has "$ERR" '-z is not supported'
}

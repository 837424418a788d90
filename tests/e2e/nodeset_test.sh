# The link named nodeset. full/nodeset_peer_test.sh compares it with the real one.
# shellcheck source=tests/e2e/compat/clush.sh
source "$TOP/tests/e2e/compat/clush.sh"

test_answers() {
    set_up_clustershell
    local call wanted words
    while IFS='|' read -r call wanted; do
        read -ra words <<<"$call"
        run "$LINKS/nodeset" "${words[@]}" <<<$'n1 n2 # n9\r\nn4'
        assert_status 0
        assert_equal "$(paste -sd';' "$OUT")" "$wanted"
    done <<'END'
-f n3 n10 n1 n2 a|a,n[1-3,10]
-e -S , n[9-10] a|a,n9,n10
-c n[1-9] -x n2 -i n[1-5] -X n7|5
-f --split 2 n[1-5]|n[1-3];n[4-5]
-f -O %s-ib -I 1-2 n[1-5]|n[2-3]-ib
-f r2n[1-2] r1n1|r[1-2]n1,r2n2
-e r[9-10]n[1-2]!r9n2|r10n1 r10n2 r9n1
-f --split 2 r[1-3]n[1-3]!r2n2|r1n[1-3],r3n1;r2n[1,3],r3n[2-3]
-f -x n2|n[1,4]
-f n[1-5] -x -|n[3,5]
-f @both @Web @unknown|n[1-4,8]
-f @roles:web|n[6-7]
-f -a -x *8|n[1-6]
-l|@Web;@both;@none;@rack2;@rack10;@web
-lll n[2-3]|@both n[2-3] 2/4;@rack2 n3 1/2;@web n2 1/2
-r n[1-7]|@both,@rack10,n7
-r -s back n[1-3]|@back:odd,n2
END
}

test_refusals() {
    set_up_clustershell
    printf '%s\n' 'loop: n1,@round' 'round: @loop' 'junk: No such group!' >>etc/site
    local call status message words
    while IFS='|' read -r call status message; do
        read -ra words <<<"$call"
        run "$LINKS/nodeset" "${words[@]}" </dev/null
        assert_status "$status"
        assert_stdout
        assert_has "$ERR" "$message"
    done <<'END'
-f --autostep=2 n1|2|--autostep=2 is not supported
-fR 1-3|2|-R is not supported
-f -e n1|2|only one of
-f n1 -x|1|-x needs a node set
-e -O %d n1|1|-O '%d'
-f @loop|1|@site:loop contains itself
-f @junk|1|@site:junk
-f n1 @broken:a|1|@broken:a
-f @nowhere:a|1|unknown source of groups 'nowhere'
-f @a;id|1|is not passed to a command
-f --groupsconf missing n1|1|cannot read missing
END
}

test_a_source_is_asked_once_and_only_when_needed() {
    set_up_clustershell
    run "$LINKS/nodeset" -f n1
    assert not test -e asked
    run "$LINKS/nodeset" -f @web @both -x @web
    assert_stdout 'n[3-4]'
    assert_file asked web both rack2
}

test_output_that_cannot_be_written_is_a_failure() {
    make_links
    run bash -c '"$LINKS/nodeset" -f n1 >/dev/full'
    assert not test "$STATUS" = 0
}

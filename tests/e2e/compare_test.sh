# Comparing with something else than the majority: --against and `report --since`.
# shellcheck disable=SC2016 # the nodes expand these

export TRANSPORTS=local

KERNELS='case $CLUSRUN_NODE in n1) echo new;; n5) echo new; exit 3;; *) echo old;; esac'

test_against_a_file_shows_the_majority_as_wrong() {
    echo new >wanted
    TRANSPORT=$NATIVE run clusrun -w 'n[1-5],dead' -d out --against wanted "$KERNELS"
    assert_status 1
    assert_stdout '--- wanted' '+++ n[2-4] (3)' '@@ -1 +1 @@' -new +old \
        '--- wanted' '+++ n5 (1): failed, exit 3' '=== dead (1): unreachable'
    assert_has "$ERR" 'stdout equals wanted on n1 (1)'
    cp "$OUT" live
    run clusrun report out --format diff --against wanted
    assert cmp live "$OUT"

    run clusrun -w 'n[1-2]' --every 0.1 --count 2 --against <(echo same) echo same
    assert_status 0
    assert_stdout
    run clusrun -w n1 --against <(printf 'same\r\n') echo same
    assert_has "$ERR" 'has CRLF line ends'
    run clusrun -w n1 --sweep 1-2 --against <(echo 1) --no-summary 'echo *'
    assert_has "$OUT" '+++ step2 (1)'
    assert_lacks "$OUT" step1

    clusrun -w n1 -q true
    run clusrun report --against /dev/null
    assert_has "$OUT" '=== n1 (1): output: not stored'
    assert_lacks "$ERR" equals
}

test_against_a_node_takes_no_other_in_its_place() {
    run clusrun -w 'n[1-4]' --against n1 "$KERNELS"
    assert_status 0
    assert_stdout '--- n1 (1)' '+++ n[2-4] (3)' '@@ -1 +1 @@' -new +old
    run clusrun /nodes:n1,n2 --against n1 "$KERNELS"
    assert_stdout '--- n1 (1)' '+++ n2 (1)' '@@ -1 +1 @@' -new +old
    run clusrun -w 'n[1-3]' --against n1 'echo same; test $CLUSRUN_NODE != n1 || kill $$'
    assert_has "$OUT" 'n[2-3] (2)'
    assert_lacks "$OUT" +++
    assert_has "$ERR" 'nothing was compared, as there is no whole output of n1'
}

test_bad_reference_runs_nothing() {
    local words text
    touch n2
    while IFS='|' read -r words text; do
        # shellcheck disable=SC2086 # several words
        run clusrun -w 'n[1-2]' $words "touch $SCRATCH/ran" </dev/null
        assert_status 2
        assert_has "$ERR" "$text"
    done <<'END'
--against n3|neither a file nor one of the run's nodes
--against n2|both a node and a file
--against .|Is a directory
--against /dev/zero|--against:
--against n1 -b|is for --format diff, not gather
--against n1 --sweep 1-2|takes a file in a sweep
--against n1 --failures-only|would hide the nodes that differ
--against ./n2 --failures-only|would hide the nodes that differ
END
    assert not test -e ran
}

# Sets $OLD and $NEW. n1 is unchanged, n8 has left and n9 has come.
two_nights() {
    local command='. '$SCRATCH/night
    echo 'echo a; echo b; test $CLUSRUN_NODE != n4' >night
    run clusrun -w 'n[1-8]' --name night --format json "$command"
    OLD=$(jq -rs '.[0].run' "$OUT")
    echo 'echo a; case $CLUSRUN_NODE in n[23]) echo c;; n5) echo b; exit 7;;
        n6) echo b; echo oops >&2;; *) echo b;; esac' >night
    run clusrun -w 'n9,n[1-7]' --name night --format json "$command"
    NEW=$(jq -rs '.[0].run' "$OUT")
}

test_since_shows_only_what_differs_in_every_format() {
    two_nights
    run clusrun report night --since night --format diff
    assert_status 1
    assert_stdout "--- n5 (1) in $OLD: ok" "+++ n5 (1) in $NEW: failed, exit 7" \
        "--- n4 (1) in $OLD: failed, exit 1" "+++ n4 (1) in $NEW: ok" \
        "--- n[2-3] (2) in $OLD: ok" "+++ n[2-3] (2) in $NEW: ok" '@@ -1,2 +1,2 @@' ' a' -b +c \
        "--- n6 (1) in $OLD: stderr" "+++ n6 (1) in $NEW: stderr" '@@ -0,0 +1 @@' +oops \
        "=== n9 (1) only in $NEW: ok" "=== n8 (1) only in $OLD: ok"
    tail -n 6 "$ERR" >summary
    assert_file summary "clusrun: since run $OLD: 5 of 7 nodes differ in outcome or output" \
        '  newly failing n5' '  mended        n4' '  changed       n[2-3,6]' '  only now      n9' \
        '  only before   n8'

    run clusrun report --since "$OLD" --format json
    assert_json "$OUT" '"\(.node) \(.since.state) \(.state) \(.differs)"' 'n2 ok ok ["stdout"]' \
        'n3 ok ok ["stdout"]' 'n4 failed ok ["outcome"]' 'n5 ok failed ["outcome"]' \
        'n6 ok ok ["stderr"]' 'n9 null ok []' 'n8 ok null []'
    assert_equal "$(jq -c keys "$OUT" | uniq | wc -l)" 1
    run clusrun report --since "$OLD" --format json --failures-only
    assert_json "$OUT" .node n5
    run clusrun report --since night --format lines
    assert_stdout 'n[2-6,9]: a' 'n[4-6,9]: b' 'n[2-3]: c'
    run clusrun report --since night --failures-only
    assert_stdout 'n5: a' 'n5: b'
    run clusrun report "$OLD" --since night -q
    assert_has "$ERR" 'is the later of the two'
}

test_since_follows_a_directory_and_never_calls_lost_output_equal() {
    clusrun -w 'n[1-2]' -q -d out echo same
    clusrun -w 'n[1-2]' -q -d out echo same
    run clusrun report out --since out --format diff
    assert_status 0
    assert_stdout
    assert_has "$ERR" '0 of 2 nodes differ in outcome or output'
    rm out/previous/*/n2.out
    run clusrun report out --since out -q
    assert_status 3
    assert_has "$ERR" 'not compared  n2: the output is not whole'

    clusrun -w 'n[1-2]' -q echo other
    run clusrun report --since out --no-summary -q
    assert_has "$ERR" 'only outcomes are compared'
}

test_since_refuses_what_it_cannot_compare() {
    local words text
    clusrun -w n1 -q --name sweep --sweep 1-2 true
    clusrun -w n1 -q --name first true
    clusrun -w n1 -q --name second true
    while IFS='|' read -r words text; do
        # shellcheck disable=SC2086 # several words
        run clusrun report $words </dev/null
        assert_status 2
        assert_stdout
        assert_has "$ERR" "$text"
    done <<'END'
--since second|the history has no run named second before
--since last|is the run that is reported
--since nothing|--since:
--since sweep|is a sweep
sweep --since first|is a sweep
--since first --format stats|cannot show --since
--since first --against n1|--against cannot be used with --since
END
}

# A recorded check: --name and -d, --since, and what the other verbs do with one.

# values N1 N2 N3: what each node's check will see.
values() {
    echo "checks: [{name: disk, run: cat $SCRATCH/\$CLUSRUN_NODE, max: {warning: 80, critical: 90}}]" >site.yaml
    echo "$1" >n1
    echo "$2" >n2
    echo "$3" >n3
}

test_other_verbs_take_a_named_check() {
    values 50 85 95
    run clusrun check -w 'n[1-3],gone' --name health --format json site.yaml
    assert_status 2
    local id
    id=$(jq -r '.nodes[0].run' "$OUT")
    run clusrun history --format json
    assert_json "$OUT" '"\(.run) \(.name) \(.command) \(.states.ok)"' "$id health clusrun check site.yaml 2"
    run clusrun nodes -w @run:health:failed
    assert_stdout gone,n3
    run clusrun report health
    assert_status 1
    assert_has "$OUT" 'warning: disk: 85 is above 80'
    run clusrun report --format json health
    assert_json "$OUT" 'select(.node == "n3") | "\(.state) \(.error)"' 'failed disk: 95 is above 90'
    run clusrun resume health
    assert_status 2
    assert_has "$ERR" "is a check, which cannot be resumed; \`clusrun rerun $id\`"
}

test_rerun_checks_again_from_anywhere_with_the_recorded_options() {
    values 50 85 95
    echo 'checks: [{name: bad, run: "false"}, {name: some, run: id, nodes: "@GPU"}]' >more.yaml
    run clusrun check -R local -w 'n[1-3]' --name health --skip bad --on-fail 'echo $CLUSRUN_NODE >>acted' \
        site.yaml more.yaml
    values 95 50 50
    mkdir elsewhere
    run env -C elsewhere clusrun rerun --format json health
    assert_status 2
    assert_json "$OUT" '.nodes[] | "\(.node) \(.status) \(.checks | length)"' 'n1 critical 2' 'n2 ok 2' 'n3 ok 2'
    run clusrun rerun --no-on-fail health
    assert_status 2
    assert_file acted n3 n1
}

test_rerun_on_fewer_nodes_does_not_act_on_the_mended_one() {
    values 2 2 1
    echo 1 | tee n4 n5 >n6
    echo 2 >n7
    echo "checks: [{name: kernel, run: cat $SCRATCH/\$CLUSRUN_NODE, same: true}]" >site.yaml
    run clusrun check -R local -w 'n[1-7]' --name health --on-fail 'touch $CLUSRUN_NODE.drained' site.yaml
    rm n[127].drained
    echo 1 >n7
    run clusrun rerun -w @run:health:failed health
    assert_status 3
    assert_has "$ERR" "the check 'kernel' compares the nodes"
    run clusrun rerun -w @run:health:failed --no-on-fail health
    assert_status 2
    assert_has "$ERR" 'compare only the nodes of this call'
    assert_equal "$(find . -name '*.drained')" ''
}

test_a_report_may_lie_beside_a_record_but_not_replace_it() {
    values 50 50 50
    for _ in 1 2; do
        run clusrun check -R local -w 'n[1-2]' -d logs --write json:logs/check.out --write json:run.json site.yaml
        assert_status 0
        assert_json logs/check.out .status ok
    done
    cp -r logs before
    ln -s logs link
    local file
    for file in logs/run.json link/findings.jsonl logs/n2.out logs/previous/*/results.jsonl; do
        run clusrun check -R local -w n1 --write "json:$file" site.yaml
        assert_status 3
        assert_has "$ERR" "would replace a part of a run's record"
    done
    assert diff -r before logs
}

test_since_says_what_is_new_and_what_has_mended() {
    values 50 95 95
    add_host n1 "$CLOSED_PORT"
    local call=(clusrun check -w 'n[1-3]' --name health --since health site.yaml)
    run "${call[@]}"
    assert_has "$ERR" 'every failure counts as new'
    assert_has "$OUT" '; 3 new, 0 mended |'

    add_host n1 "$(node_port n1)"
    values 85 85 50
    run "${call[@]}" --write json:a.json
    assert_status 1
    assert_has "$OUT" '; 1 new, 1 eased, 2 mended |'
    sed -i 1d "$OUT"
    assert_stdout 'new     warning   disk           n1: 85 is above 80' \
        'eased   warning   disk           n2: 85 is above 80' \
        'mended  ok        (reached)      n1' \
        'mended  ok        disk           n3: 50'
    assert_json a.json '.nodes[] | "\(.node) \(.change) \(.checks[0].change)"' 'n1 new new' 'n2 eased eased' \
        'n3 mended mended'

    # A node that gives no answer has not mended.
    add_host n2 "$CLOSED_PORT"
    values 86 50 50
    run "${call[@]}" --show-unchanged
    assert_status 2
    assert_has "$OUT" '; 1 new, 0 mended |'
    assert_has "$OUT" 'n1: 86 is above 80'
}

test_a_check_that_was_stopped_is_no_baseline_and_names_no_failed_nodes() {
    echo "checks: [{name: a, run: 'touch $SCRATCH/\$NAP; sleep \$NAP; false'}]" >site.yaml
    run clusrun check -R local -w a --env NAP=0 --name health site.yaml
    start clusrun check -R local -w a --env NAP=600 --name health site.yaml
    wait_until test -e 600
    kill -TERM "$RUN_PID"
    finish
    run clusrun nodes -w @run:health:failed
    assert_status 2
    assert_has "$ERR" 'was stopped before it had judged all nodes'
    run clusrun check -R local -w a --env NAP=0 --since health site.yaml
    assert_status 2
    assert_has "$OUT" '; 0 new, 0 mended |'

    run clusrun -R local -w a --name plain true
    run clusrun check -R local -w a --since plain site.yaml
    assert_status 3
    assert_has "$ERR" 'is not a check'
}

test_on_fail_can_read_the_record() {
    values 50 85 95
    run clusrun check -R local -w 'n[1-3]' --name health site.yaml \
        --on-fail 'clusrun nodes -w @run:$CLUSRUN_RUN:failed >seen'
    assert_file seen n3
}

test_rounds_share_a_record() {
    values 50 85 95
    run clusrun check -R local -w 'n[1-3]' --name health --every 0.01s --count 3 site.yaml
    assert_status 2
    run clusrun history --format json
    assert_json "$OUT" '"\(.states.ok) \(.states.failed) \(.in_progress)"' '2 1 false'
    run clusrun check -R local -w 'n[1-3]' --since health site.yaml
    assert_has "$OUT" '; 0 new, 0 mended |'
}

test_history_shows_only_the_newest_checks_of_a_name() {
    values 50 50 50
    run clusrun -R local -w n1 true
    for _ in 1 2 3 4 5; do
        run clusrun check -R local -w n1 --name health site.yaml
    done
    run clusrun history --format json
    assert_json "$OUT" .name health health health null
    assert_has "$ERR" '2 older checks are left out'
    run clusrun history --format json --limit 0
    assert_equal "$(wc -l <"$OUT")" 6
}

test_a_directory_keeps_the_findings() {
    values 50 85 95
    run clusrun check -R local -w 'n[1-3]' -d logs --since logs site.yaml
    assert_status 2
    assert_file logs/n3.out 'critical: disk: 95 is above 90'
    assert_json logs/findings.jsonl '"\(.node) \(.checks[0].value)"' 'n1 50' 'n2 85' 'n3 95'
    values 50 85 50
    run clusrun check -R local -w 'n[1-3]' -d logs --since logs site.yaml
    assert_has "$OUT" '; 0 new, 1 mended |'
    assert_json logs/previous/*/findings.jsonl .status ok warning critical

    rm -r "$XDG_STATE_HOME/clusrun"
    echo '{"node":' >logs/findings.jsonl
    run clusrun check -R local -w n1 --since logs site.yaml
    assert_status 3
    assert_has "$ERR" damaged
}

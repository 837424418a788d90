# `clusrun check`: thresholds, plugins, --only and --skip, --write, and --on-fail.

checks() {
    printf '%s\n' checks: "${@/#/  - }" >site.yaml
}

# Each node's value is the number in its name.
DISK='{name: disk, run: "echo ${CLUSRUN_NODE#n}", max: {warning: 1, critical: 2}}'

test_one_pass_writes_several_formats() {
    checks "$DISK" "{name: count, run: echo x >>$SCRATCH/passes}"
    run clusrun check -w 'n[1-3]' --format json --write prometheus:a:b.prom --write junit:a.xml \
        --write nagios:a.txt site.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[].checks[0] | "\(.status) \(.error)"' 'ok null' 'warning 2 is above 1' \
        'critical 3 is above 2'
    assert_has a:b.prom 'clusrun_check_status{suite="site",node="n2",check="disk"} 1'
    assert_equal "$(xmllint --xpath 'string(//failure/@type)' a.xml)" warning
    assert_has a.txt '; failed: disk | ok=1;'
    assert_file passes x x x
}

test_a_plugins_exit_status_is_its_grade() {
    checks '{name: p, run: "echo \"P says | t=1\"; echo more; exit $E", nagios: true}'
    local row
    for row in '0 0 ok null' '1 1 warning P says' '2 2 critical P says' '3 3 unknown P says' \
        "4 2 critical exit 4 after 'P says'"; do
        rm -f acted
        run clusrun check -R local -w a --env "E=${row%% *}" --on-fail 'touch acted' --format json site.yaml
        assert_equal "${row%% *} $STATUS $(jq -r '.nodes[0] | "\(.status) \(.checks[0].error)"' "$OUT")" "$row"
        assert_equal "$(find . -name acted | wc -l)" $((STATUS == 2))
    done
}

test_only_and_skip() {
    checks '{name: a, run: id}' '{name: b, run: id}' '{name: "c,d", run: id}'
    local row
    for row in '--only a,b=a b' '--only b --only c,d=b c,d' '--skip a=b c,d' '--only a,b --skip b=a'; do
        # shellcheck disable=SC2086 # several words
        run clusrun check -R local -w a ${row%=*} --format json site.yaml
        assert_json "$OUT" '[.nodes[].checks[].name] | join(" ")' "${row#*=}"
    done
}

test_on_fail_runs_here_for_each_critical_node() {
    checks "$DISK"
    run clusrun check -w 'n[1-4],gone' --format json site.yaml \
        --on-fail 'echo "$CLUSRUN_NODE ${TEST_NODE-here} $CLUSRUN_STATE ${CLUSRUN_REASON%%: c*}" >>acted; echo said
                   test $CLUSRUN_NODE != n4'
    assert_status 2
    sort acted >sorted
    assert_file sorted 'gone here unreachable unreachable' 'n3 here failed disk: 3 is above 2' \
        'n4 here failed disk: 4 is above 2'
    assert_json "$OUT" .status critical
    assert_has "$ERR" 'n3: said'
    assert_has "$ERR" '--on-fail was run for gone,n3'
    assert_has "$ERR" '--on-fail failed for n4: exit 1'
}

test_a_nodes_text_in_the_reason_stays_text() {
    printf '%s\n\033[2J\377' "\$(touch a) \`touch b\`';touch c;\"" >text
    checks "{name: t, run: cat $SCRATCH/text, equals: 1}"
    run clusrun check -w n1 --on-fail 'printf "%s\n" "$CLUSRUN_REASON" >reason' site.yaml
    assert_file reason "t: '\$(touch a) \`touch b\`';touch c;\"\\x0a\\x1b[2J\\xff' is not '1'"
    assert_equal "$(find . -name '[abc]')" ''
}

test_max_actions_counts_unreachable_nodes() {
    checks '{name: disk, run: "echo $CLUSRUN_NODE | tr -dc 0-9; echo .0", max: 2}'
    add_host localhost "$(node_port n1)" "HostKeyAlias [127.0.0.1]:$(node_port n1)"
    echo 'max-actions: 8' >config.yaml
    local count notice words
    while IFS='|' read -r count notice words; do
        : >acted
        # shellcheck disable=SC2086 # several words
        run clusrun check $words --on-fail 'echo x >>acted' site.yaml </dev/null
        assert_status 2
        assert_equal "$(wc -l <acted)" "$count"
        assert_has "$ERR" "$notice"
    done <<'END'
2|run for gone,n3|-w n[2-3],gone --max-actions 2
0|no node: 2 are critical (1 not checked), and --max-actions is 1|-w n[2-3],gone --max-actions 1
0|--max-actions is 0|-w gone --max-actions 0
10|run for gone[1-10]|-w n1,gone[1-10]
0|no node: 11 are critical|-w n1,gone[1-11]
0|no node: none of the 2 could be checked|-w gone[1-2]
0|no node: none of the 2 others could be checked|-w localhost,gone[1-2]
0|no node: none of the 2 could be checked|-w gone[1-2] --config config.yaml
2|run for gone[1-2]|-w gone[1-2] --max-actions 2
END
}

test_a_tie_causes_no_action() {
    local rule values acted
    while IFS='|' read -r rule values acted; do
        checks "{name: v, run: 'echo $values | cut -d, -f \${CLUSRUN_NODE#n}', $rule}"
        : >acted
        run clusrun check -R local -w 'n[1-5]' --on-fail 'echo $CLUSRUN_NODE >>acted' site.yaml </dev/null
        assert_status 2
        assert_equal "$rule $values $(sort acted | paste -sd ' ')" "$rule $values $acted"
    done <<'END'
same: true|1,1,1,2,2|n4 n5
same: true|1,1,2,2,3|n5
same: true|1,2,3,4,5|
same: true, max: 4|1,2,3,4,5|n5
outlier: 2|1,1,1,9,9|n4 n5
outlier: 2|1,1,9,9,x|n5
END
    assert_has "$ERR" '--on-fail was not run for n[1-4]: in a tie'
}

test_on_fail_gets_the_failing_nodes_own_name_and_attributes() {
    checks '{name: a, run: test $CLUSRUN_RANK = 0}'
    printf '%s\n' '[rack]' 'a bmc=one' 'b bmc=two' 'c bmc=three' >hosts
    run clusrun check -R local -I ansible:hosts --attribute bmc -a --env CLUSRUN_NODE=a site.yaml \
        --on-fail 'echo $CLUSRUN_NODE $CLUSRUN_ATTR_BMC >>acted'
    sort acted >sorted
    assert_file sorted 'b two' 'c three'
}

test_nothing_acts_after_a_signal_in_a_dry_run_or_from_the_config() {
    checks "{name: a, run: 'touch $SCRATCH/began; sleep \$NAP; false'}"
    start clusrun check -R local -w a --env NAP=600 --on-fail 'touch acted' site.yaml
    wait_until test -e began
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    run clusrun check -R local -w a --dry-run --on-fail 'touch acted' site.yaml
    assert_has "$OUT" 'on-fail: touch acted'
    printf '%s\n' 'on-fail: touch acted' 'outputdir: logs' >config.yaml
    run clusrun check -R local -w a --env NAP=0 --config config.yaml site.yaml
    assert_status 2
    assert not test -e acted -o -e logs
}

test_bad_options_run_nothing() {
    checks "{name: disk, run: touch $SCRATCH/ran}"
    local text words
    while IFS='|' read -r text words; do
        # shellcheck disable=SC2086 # several words
        run clusrun check -w n1 $words site.yaml </dev/null
        assert_status 3
        assert_has "$ERR" "$text"
        assert not test -e ran
    done <<'END'
did you mean 'disk'|--only dsik
no check is called 'x'|--skip disk,x
leave no check|--only ,
leave no check|--skip disk
give FORMAT:FILE|--write a.prom
give FORMAT:FILE|--write json:
written twice|--write json:a --write junit:./a
would replace the checks|--write json:site.yaml
a run's record|-d logs --write json:logs/run.json
a run's record|-d ./logs/ --output logs//summary.txt
a run's record|-d . --write json:findings.jsonl
a run's record|-d logs --write json:logs/n1.out
written twice|-d logs --write json:logs/a --write junit:logs/./a
cannot write none/a|--write json:none/a
does nothing without --on-fail|--max-actions 3
cannot be used with --every|--on-fail true --every 1s
BMC|--on-fail $CLUSRUN_ATTR_BMC
--since|--since nosuch
--since|-d logs/{date} --since logs/{date}
END
}

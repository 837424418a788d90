# `clusrun check` against real servers: rules, time limits, formats and bad input.

checks() {
    printf '%s\n' checks: "${@/#/  - }" >site.yaml
}

test_rules_name_the_odd_nodes() {
    checks '{name: memlock, run: "case $TEST_NODE in n[34]) echo 64;; *) echo unlimited;; esac", min: 1048576}' \
        '{name: kernel, run: "case $TEST_NODE in n5) echo 6.1.0;; *) echo 6.8.0;; esac", same: true, severity: warning}' \
        '{name: gpus, run: echo 4, equals: 4, nodes: "@GPU"}' \
        '{name: temp, run: "echo $((CLUSRUN_RANK == 1 ? 90 : 60 + CLUSRUN_RANK))", outlier: 25%}' \
        '{name: word, run: echo hot, max: 5, nodes: [n1, N5]}'
    run clusrun check -w 'n[1-5],gone' site.yaml
    assert_status 2
    assert_stderr
    sed -i 's/gone: .*refused.*/gone: refused/' "$OUT"
    assert_stdout \
        'CHECK CRITICAL: 6 of 6 nodes not ok; 1 not checked; failed: memlock, temp, word, kernel | ok=0;;;0;6 warning=0;;;0;6 critical=6;;;0;6 unchecked=1;;;0;6' \
        'critical  (unreachable)  gone: refused' \
        'critical  memlock        n[3-4]: 64 is below 1048576' \
        'critical  temp           n2: 90 is more than 25% from the median, 63' \
        "critical  word           n[1,5]: 'hot' is not a number" \
        "warning   kernel         n5: '6.1.0', where most have '6.8.0'" \
        'ok        memlock        n[1-2,5]: unlimited' \
        "ok        kernel         n[1-4]: '6.8.0'" \
        'ok        gpus           n[1-4]: 4' \
        'ok        temp           n[1,3-5]: 60 to 64'
    # Nothing for `resume` or @last to find.
    assert not test -e "$XDG_STATE_HOME/clusrun"
}

test_exit_status_follows_the_worst_severity() {
    checks '{name: a, run: "true"}' '{name: b, run: "exit $B", severity: warning}' '{name: c, run: "exit $C"}'
    run clusrun check -R local -w a --env B=0 --env C=0 site.yaml
    assert_status 0
    assert_has "$OUT" 'CHECK OK: 3 checks passed on 1 node | ok=1;'
    run clusrun check -R local -w a --env B=2 --env C=0 site.yaml
    assert_status 1
    assert_has "$OUT" 'CHECK WARNING: 1 of 1 node not ok; failed: b |'
    run clusrun check -R local -w a --env B=1 --env C=1 site.yaml
    assert_status 2
}

test_hung_check_is_stopped_and_the_others_report() {
    start_sshd solo
    checks '{name: first, run: echo 1}' \
        "{name: hangs, run: 'sleep 600 & echo \$! >$SCRATCH/pid; wait', timeout: 3s}" \
        '{name: fatal, run: kill 0}' '{name: last, run: echo 3}'
    run clusrun check -w solo --format json site.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[] | .state, (.checks[] | "\(.name) \(.status) \(.value) \(.error)")' ok \
        'first ok 1 null' 'hangs critical null timed out after 3s' 'last ok 3 null' \
        'fatal critical null it ended the shell that ran the checks: signal TERM'
    assert not process_alive "$(<pid)"
    assert_equal "$(grep -c '^Accepted publickey' "$SERVER_LOG")" 1
}

# The shells of a node start in any order, so it takes many nodes to meet each.
test_a_first_check_that_kills_its_group_is_the_one_blamed() {
    checks '{name: fatal, run: kill 0}' '{name: last, run: echo 3}'
    run clusrun check -R local -f 32 -w 'a[1-200]' --format json site.yaml
    assert_json "$OUT" '[.nodes[] | [.state, .checks[].status] | join(" ")] | unique[]' 'ok critical ok'
}

test_a_check_cannot_speak_for_another() {
    cat >site.yaml <<'END'
checks:
  - {name: copycat, run: 'echo $CLUSRUN_TOKEN; env; set; ps -o args -p $$,$PPID; ps -o args | tail -c 100000; printf "0\n%s" $CLUSRUN_TOKEN >&2; exit 4'}
  - {name: late, run: '(while kill -0 $$; do :; done; echo 9) 2>/dev/null & echo 8', match: ^8$}
  - {name: reader, run: cat, equals: ""}
  - {name: syntax, run: "echo 'open"}
  - {name: flood, run: "yes"}
  - {name: noisy, run: seq 200000 >&2; echo 1, equals: 1}
  - {name: missing, run: no-such-tool | wc -l, max: 5}
  - {name: expected, run: no-such-tool 2>/dev/null || echo 1, max: 5}
  - {name: error-flood, run: yes >&2}
  - {name: parricide, run: kill -9 $PPID}
  - {name: limit, run: ulimit -v, equals: unlimited}
  - {name: long, run: 'seq 5000; echo $((CLUSRUN_RANK / 2))', same: true}
END
    # With a closed directory on the PATH, dash says "Permission denied" of a missing tool.
    run clusrun check -R local -w 'a[1-3]' --env PATH=/usr/bin:/bin --format json site.yaml
    assert_json "$OUT" '.nodes[0].checks[] | "\(.name) \(.status)"' 'copycat critical' 'late ok' 'reader ok' \
        'syntax critical' 'flood critical' 'noisy ok' 'missing critical' 'expected ok' 'long ok' \
        'error-flood critical' 'parricide critical' 'limit ok'
    assert_json "$OUT" '.nodes[0].checks | .[0].exit, .[4].error, (.[6].error | test("no-such-tool.*not found"))' \
        4 'printed more than 256 KiB' true
    assert_json "$OUT" '.nodes[0].checks[8, 9].error' 'printed more than 256 KiB' 'ended with no exit status'
    assert_json "$OUT" '.nodes[2].checks[-1] | .status, .truncated' critical true
}

test_node_text_stays_text_in_every_format() {
    printf 'a|b "q" \\ <i>&]]>\033[2J\377\357\277\277\nz' >text
    checks "{name: 'x\"<y|', run: cat $SCRATCH/text, equals: 1}" '{name: n, run: echo unlimited}'
    run clusrun check -w n1 site.yaml
    assert_equal "$(tr -cd '|\033\377' <"$OUT")" '|'
    assert_has "$OUT" 'a\x7cb "q" \ <i>&]]>\x1b[2J\xff'

    run clusrun check -R local -w a --format json site.yaml
    assert_equal "$(jq -r '.nodes[0].checks[0].value_base64' "$OUT")" "$(base64 <text)"

    run clusrun check -w n1,gone --format junit site.yaml
    assert_status 2
    assert_equal "$(xmllint --xpath 'string(//testcase[failure]/system-out)' "$OUT")" \
        'a|b "q" \ <i>&]]>\x1b[2J\xff\uffff\x0az'
    assert_equal "$(xmllint --xpath 'concat(/*/@tests, /*/@failures, /*/@errors, count(//skipped),
        //testcase[error]/@classname, //testcase[failure]/@name)' "$OUT")" '5112gonex"<y|'

    run clusrun check -w n1,gone --format prometheus site.yaml
    grep -v -e '^#' -e '^clusrun_check_timestamp_seconds{suite="site"} [0-9.]*$' "$OUT" >series
    assert_file series \
        'clusrun_check_node_up{suite="site",node="n1"} 1' \
        'clusrun_check_node_up{suite="site",node="gone"} 0' \
        'clusrun_check_status{suite="site",node="n1",check="x\"<y|"} 2' \
        'clusrun_check_status{suite="site",node="n1",check="n"} 0' \
        'clusrun_check_status{suite="site",node="gone",check="x\"<y|"} 3' \
        'clusrun_check_status{suite="site",node="gone",check="n"} 3' \
        'clusrun_check_value{suite="site",node="n1",check="n"} +Inf' \
        'clusrun_check_info{suite="site",node="n1",check="x\"<y|",value="a|b \"q\" \\ <i>&]]>\\x1b[2J\\xff'$'\357\277\277''\\x0az"} 1'
}

test_output_is_replaced_whole_or_not_at_all() {
    mkdir out
    echo old >out/a.prom
    chmod 640 out/a.prom
    exec 7<out/a.prom
    checks "{name: a, run: 'touch $SCRATCH/began; sleep \$NAP'}"
    start clusrun check -R local -w a --env NAP=600 --format prometheus --output out/a.prom site.yaml
    wait_until test -e began
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    assert_file out/a.prom old

    run clusrun check -R local -w a --env NAP=0 --format prometheus --output out/a.prom site.yaml
    assert_status 0
    assert_has "$OUT" 'CHECK OK'
    assert_has out/a.prom 'clusrun_check_status{suite="site",node="a",check="a"} 0'
    assert_equal "$(cat <&7) $(stat -c %a out/a.prom) $(ls -A out)" 'old 640 a.prom'
}

test_unusable_input_exits_3_and_runs_nothing() {
    unusable() {
        run clusrun check "${@:2}"
        assert_status 3
        assert_matches "$OUT" "^CHECK UNKNOWN: .*$1"
        assert_matches "$ERR" "$1"
        assert not test -e ran
    }
    local first="{name: a, run: touch $SCRATCH/ran}"
    checks "$first" '{name: b, run: id, mni: 1}'
    unusable "site.yaml:3: unknown key 'mni'" -w n1 site.yaml
    checks "$first" '{name: b, run: id, nodes: "@GPUs"}'
    unusable "site.yaml:3: nodes: unknown group" -w n1 site.yaml
    checks '{name: b, run: id, nodes: "@GPU"}'
    unusable 'nothing to check' -w n5 site.yaml
    checks "$first"
    ln -s elsewhere link
    echo 'fanot: 1' >config.yaml
    unusable 'also the name of the check at site.yaml:2' -w n1 site.yaml site.yaml
    unusable 'unknown option --fromat' -w n1 --fromat json site.yaml
    unusable 'gather' -w n1 --format gather site.yaml
    unusable 'needs --output' -w n1 --every 1s --format junit site.yaml
    unusable 'config.yaml:1' -w n1 --config config.yaml site.yaml
    unusable 'unknown group' -g nope site.yaml
    unusable 'no nodes are selected' site.yaml
    unusable 'no checks were named' -w n1
    unusable "did you mean 'base'" -w n1 bsae
    unusable 'none.yaml' -w n1 none.yaml
    unusable 'cannot write none/x' -w n1 --output none/x site.yaml
    unusable 'symbolic link' -w n1 --output link site.yaml
    unusable 'would replace the checks' -w n1 --output ./site.yaml site.yaml
}

test_names_prefer_the_config_folder_and_never_a_stray_file() {
    echo 'checks: [{name: stray, run: id}]' >base
    run clusrun check -w n1 --dry-run base
    assert_status 0
    assert_has "$OUT" 'check: disk-space'
    mkdir -p "$XDG_CONFIG_HOME/clusrun/checks"
    echo 'checks: [{name: ours, run: id, nodes: "@GPU", max: 1}]' >"$XDG_CONFIG_HOME/clusrun/checks/base.yaml"
    run clusrun check -w 'ops@n1,n[4-5]' --dry-run base
    assert_stdout 'check: ours' '  nodes: n4,ops@n1' '  run: id' '  max: 1' '  severity: critical' '  timeout: 30s'
}

test_every_shows_what_changed_over_one_login() {
    start_sshd solo
    checks "{name: count, run: 'echo >>$SCRATCH/runs; wc -l <$SCRATCH/runs', min: 1}" \
        "{name: flaky, run: 'test \$(wc -l <$SCRATCH/runs) != 3', severity: warning}" \
        "{name: file, run: 'grep -q \"count.*} \"\$((\$(wc -l <$SCRATCH/runs) - 1))\$ $SCRATCH/a.prom'}"
    echo 'count"} 0' >a.prom
    run clusrun check -w solo --every 1ms --count 5 --format prometheus --output a.prom site.yaml
    assert_status 1
    sed -i 's/ |.*//' "$OUT"
    assert_stdout 'CHECK OK: 3 checks passed on 1 node' 'ok        count  solo: 1' 'ok        flaky  solo' 'ok        file   solo' \
        'CHECK WARNING: 1 of 1 node not ok; failed: flaky' 'warning   flaky  solo: exit 1' \
        'CHECK OK: 3 checks passed on 1 node' 'ok        flaky  solo'
    assert_equal "$(cut -d, -f1 "$ERR" | xargs)" 'clusrun: round 1 clusrun: round 3 clusrun: round 4'
    assert_has a.prom 'clusrun_check_value{suite="site",node="solo",check="count"} 5'
    assert_equal "$(grep -c '^Accepted publickey' "$SERVER_LOG")" 1
}

test_tool_that_cannot_start_fails_its_check_at_any_depth() {
    local way
    touch plain
    echo no-such-tool >script
    echo 'checks:' >tools.yaml
    for way in 'bash -c no-such-tool' 'sh -c no-such-tool' "sh $SCRATCH/script" 'env no-such-tool' \
        'timeout 9 no-such-tool' 'nice no-such-tool' 'bash -c /no/such/tool' "$SCRATCH/plain"; do
        echo "- {name: '${way##"$SCRATCH"}', run: '$way | wc -l', max: 0}" >>tools.yaml
    done
    echo "- {name: remark, run: 'echo gpu3: not found >&2; echo 0', max: 0}" >>tools.yaml
    run clusrun check -w n1 --format json tools.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[0].checks[] | select(.status == "ok").name' remark
}

test_group_without_its_sign_is_refused() {
    printf '%s\n' checks: '- {name: a, run: "true"}' '- {name: b, run: "false", nodes: GPU}' >c.yaml
    run clusrun check -w n1 c.yaml
    assert_status 3
    assert_has "$OUT" "c.yaml:3: nodes: 'GPU' is a group, not a node"
}

# The start-up file's process prints while the first check runs.
test_a_forced_command_and_other_output_change_no_finding() {
    start_sshd box 'ForceCommand sh -c "$SSH_ORIGINAL_COMMAND"; true'
    mkfifo ask told
    printf '%s\n' "(read -r _ <$SCRATCH/ask; printf '1\nhealthy\n'; echo >$SCRATCH/told) &" >"$NODE_HOME/.bashrc"
    checks "{name: a, run: 'echo >$SCRATCH/ask; read -r _ <$SCRATCH/told; echo sick', match: ^healthy}" \
        '{name: b, run: echo 1; exit 3}' '{name: c, run: echo 1, equals: 1}'
    run clusrun check -w box --format json site.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[0].checks[] | "\(.name) \(.status) \(.value) \(.exit)"' \
        'a critical sick 0' 'b critical 1 3' 'c ok 1 0'

    # A long answer is not held back, so the other output follows it, or lands inside it.
    sed -i '1a\  - {name: long, run: seq 1100}' site.yaml
    run clusrun check -w box --format json site.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[0].checks[1].status != "ok"' true
}

test_match_reads_a_long_value_once() {
    checks "{name: a, run: 'seq 40000 | tr -d \\\\n', match: '[0-9]+x'}"
    run clusrun check -R local -w 'a[1-20]' --format json site.yaml
    assert_json "$OUT" '[.nodes[].checks[0].error | test("^.1234567891011.*does not match")] | unique' '[true]'
}

# Runbooks: the kinds of step, conditions, retries, and what follows a failure.

export TRANSPORTS="native openssh"

# shellcheck source=reboot.sh
source "$TOP/tests/e2e/reboot.sh"

logins() {
    grep -c 'Accepted publickey' "$SERVER_LOG"
}

test_each_kind_of_step_runs_in_order_and_paths_start_at_the_runbook() {
    mkdir book node
    echo setting >book/app.conf
    echo fed >book/input
    printf '#!/bin/sh\necho "script $1|$2" >>%s/node/log\n' "$SCRATCH" >book/fix.sh
    printf 'checks:\n  - {name: conf, run: cat %s/node/app.conf, equals: setting}\n' "$SCRATCH" \
        >book/health.yaml
    cat >book/all.yaml <<EOF
steps:
  - {name: here, local: 'echo "\$CLUSRUN_NODE \${TEST_NODE:-here}" >where'}
  - {name: there, run: 'echo "\$TEST_NODE \$A" >>log; cat >>log', workdir: $SCRATCH/node,
     env: {A: b}, stdin: input}
  - {name: script, script: fix.sh, args: [a b, '\$c']}
  - {name: words, run: [touch, $SCRATCH/node/a b], argv: true}
  - {name: copy, put: app.conf, to: $SCRATCH/node/}
  - {name: health, check: health.yaml}
  - {name: fetch, get: $SCRATCH/node/log, to: logs}
EOF
    run clusrun -w n1 --runbook book/all.yaml --format json
    assert_status 0
    assert_json "$OUT" '[.state, .step, .steps_done]' '["ok","fetch",7]'
    assert_file book/where 'n1 here'
    assert_file book/logs/n1/log 'n1 b' fed 'script a b|$c'
    assert test -e 'node/a b'
}

test_a_node_stops_at_its_first_failure_and_the_others_go_on() {
    cat >book.yaml <<'EOF'
steps:
  - {name: drain, local: echo drain >>$CLUSRUN_NODE}
  - {name: upgrade, run: test $TEST_NODE = n1 || exit 7}
  - {name: undrain, local: echo undrain >>$CLUSRUN_NODE}
on_failure:
  - local: echo "failure $CLUSRUN_STEP $CLUSRUN_STATE $CLUSRUN_REASON" >>$CLUSRUN_NODE
always:
  - local: echo "always $CLUSRUN_STEP $CLUSRUN_STATE [$CLUSRUN_REASON]" >>$CLUSRUN_NODE
EOF
    run clusrun -w n1,n2,gone --runbook book.yaml --format json
    assert_status 1
    assert_json "$OUT" '[.node, .state, .step, .exit]' '["n1","ok","undrain",0]' \
        '["n2","failed","upgrade",7]' '["gone","unreachable","upgrade",null]'
    assert_file n1 drain undrain 'always undrain ok []'
    assert_file n2 drain 'failure upgrade failed exit 7' 'always upgrade failed [exit 7]'
    assert_has gone 'failure upgrade unreachable'
}

test_each_node_goes_at_its_own_pace() {
    cat >book.yaml <<'EOF'
steps:
  - local: test $CLUSRUN_NODE = n2 || until test -e n2; do sleep 0.05; done
  - run: 'true'
  - local: touch $CLUSRUN_NODE
EOF
    run clusrun -w n1,n2 --runbook book.yaml
    assert_status 0
}

test_a_failing_always_step_fails_the_node_and_a_failing_on_failure_step_is_noted() {
    cat >book.yaml <<'EOF'
steps: [{name: work, run: test $TEST_NODE = n1}]
on_failure: [{name: mark, local: exit 4}, {local: touch marked}]
always: [{name: tell, local: touch $CLUSRUN_NODE; test $CLUSRUN_NODE = n2}]
EOF
    run clusrun -w n1,n2 --runbook book.yaml --format json
    assert_json "$OUT" '[.node, .state, .step, .error, .note]' \
        '["n1","failed","work","the always step tell was not ok: exit 1",null]' \
        '["n2","failed","work",null,"the on_failure step mark was not ok: exit 4"]'
    assert test -e n2
    assert not test -e marked
}

test_conditions_run_where_the_step_runs() {
    cat >book.yaml <<EOF
steps:
  - {name: a, run: touch $SCRATCH/a.\$TEST_NODE, if: test \$TEST_NODE = n1}
  - {name: b, run: touch $SCRATCH/b.\$TEST_NODE, unless: test \$TEST_NODE = n1}
  - {name: c, local: touch c.\$CLUSRUN_NODE, if: test -e a.\$CLUSRUN_NODE, unless: 'false'}
  - {name: d, local: touch d.\$CLUSRUN_NODE, if: command -v no-such-program}
EOF
    run clusrun -w n1,n2 --runbook book.yaml --format json
    assert_status 0
    assert_equal "$(echo ?.n?)" 'a.n1 b.n2 c.n1'
    assert_json "$OUT" .note 'left out by if or unless: b, d' 'left out by if or unless: a, c, d'
}

test_a_condition_that_gives_no_answer_fails_the_step() {
    local condition
    for condition in 'if: tsett -e x' 'unless: no-such-program' 'if: sleep 100, timeout: 0.5'; do
        echo "steps: [{local: touch ran, $condition}]" >book.yaml
        run clusrun -w n1 --runbook book.yaml
        assert_status 1
        assert_has "$ERR" 'gave no answer'
        assert not test -e ran
    done
}

test_retry_for_repeats_a_step_until_it_is_ok_or_the_time_is_up() {
    cat >book.yaml <<EOF
steps:
  - {name: third, run: 'echo >>$SCRATCH/tries; test \$(wc -l <$SCRATCH/tries) = 3', retry_for: 1h}
  - {name: slow, local: sleep 0.5, retry_for: 100ms}
  - {name: never, local: exit 3, retry_for: 300ms}
EOF
    run clusrun -w n1 --runbook book.yaml --format json
    assert_json "$OUT" '[.state, .step, .error]' '["failed","never","not ok within 0.3s: exit 3"]'
    assert_equal "$(wc -l <tries)" 3
}

test_a_first_try_that_is_lost_is_not_retried() {
    start_sshd node
    echo "steps: [{run: 'echo ran >>$SCRATCH/ran; kill -9 \$PPID', retry_for: 1h}]" >book.yaml
    run clusrun -w node --runbook book.yaml --format json
    assert_json "$OUT" .state lost
    assert_file ran ran
}

test_a_check_fails_its_step_with_the_finding() {
    echo 'checks: [{name: disk, run: echo 99, max: 90}]' >health.yaml
    echo 'steps: [{check: health.yaml, retry_for: 300ms}, {local: touch undrained}]' >book.yaml
    run clusrun -w n1 --runbook book.yaml
    assert_status 1
    assert_matches "$ERR" 'not ok within 0.3s: .*disk'
    assert not test -e undrained
}

test_many_steps_log_in_once_and_local_ones_never() {
    start_sshd node
    echo 'echo script' >fix.sh
    {
        echo steps:
        printf "  - {run: 'true', if: 'true'}\n  - local: 'true'\n%.0s" 1 2 3 4 5 6
        echo "  - script: fix.sh"
        echo "  - {put: fix.sh, to: $SCRATCH/copy}"
        echo "  - {get: $SCRATCH/copy, to: got}"
    } >book.yaml
    run clusrun -w node --runbook book.yaml
    assert_status 0
    assert_equal "$(logins)" 1

    echo "steps: [{local: 'true'}]" >book.yaml
    run clusrun -w node --runbook book.yaml
    assert_status 0
    assert_equal "$(logins)" 1
}

test_a_connection_that_died_between_steps_is_replaced() {
    start_sshd node
    cat >book.yaml <<EOF
steps:
  - run: ps -o ppid= -p "\$(ps -o sid= -p \$\$ | tr -d ' ')" >$SCRATCH/session
  - local: kill -9 \$(cat session)
  - run: echo ran >>$SCRATCH/ran
EOF
    run clusrun -w node --runbook book.yaml
    assert_status 0
    assert_file ran ran
    assert_equal "$(logins)" 2
}

test_steps_go_on_after_a_reboot() {
    local kind
    start_rebooting_node
    for kind in "run: 'kill -9 \$PPID'" "local: 'true'"; do
        rm -f asked back
        echo "steps: [{$kind, reboot: true}, {run: touch $SCRATCH/back}]" >book.yaml
        start clusrun -w node --runbook book.yaml
        wait_until asked_at_least 2
        assert not test -e back
        printf 1 | cat - boot_id >next_id
        mv next_id boot_id
        finish
        assert_status 0
        assert test -e back
    done
}

test_ctrl_c_stops_the_step_and_still_runs_what_follows_a_failure() {
    cat >book.yaml <<EOF
steps:
  - {name: long, run: touch $SCRATCH/began; sleep 100}
  - {local: touch next}
on_failure: [{local: echo \$CLUSRUN_STATE >failed}]
always: [{run: echo \$CLUSRUN_STEP >$SCRATCH/always}]
EOF
    start clusrun -w n1,n2 -f 1 --runbook book.yaml --format json
    wait_until test -e began
    kill -s INT "$RUN_PID"
    finish
    assert_status 130
    assert_json "$OUT" '[.node, .state, .step]' '["n1","cancelled","long"]' '["n2","skipped",null]'
    assert_file failed cancelled
    assert_file always long
    assert not test -e next
}

test_the_command_line_beats_the_runbook_which_beats_the_config() {
    echo 'env: {A: config, B: config, C: config, D: config}' >config.yaml
    cat >book.yaml <<'EOF'
options: {env: {B: runbook, C: runbook, D: runbook}, Max_Failures: 0, fanout: 1}
steps: [{local: 'echo $A $B $C $D >>log; false', env: {D: step}}]
EOF
    run clusrun -w n1,n2 --config config.yaml --env C=typed --env D=typed --runbook book.yaml
    assert_file log 'config runbook typed step'
    run clusrun -w n1,n2 --config config.yaml --max-failures 5 --runbook book.yaml
    assert_equal "$(wc -l <log)" 3
}

test_a_reason_stays_text() {
    cat >health.yaml <<'EOF'
checks: [{name: odd, run: "echo '$(touch x) `touch x`\"'", equals: fine}]
EOF
    cat >book.yaml <<'EOF'
steps: [{check: health.yaml}]
on_failure: [{local: 'echo "$CLUSRUN_REASON" >reason'}]
EOF
    run clusrun -w n1 --runbook book.yaml
    assert_has reason '$(touch x)'
    assert not test -e x
}

test_hooks_run_here_around_the_command_and_its_verifying() {
    local log="$SCRATCH/\$CLUSRUN_NODE"
    run clusrun -w n1,n2 --format json --before 'echo before >>$CLUSRUN_NODE' \
        --after 'echo after >>$CLUSRUN_NODE' --verify "echo verify >>$log" \
        --on-fail 'echo "$CLUSRUN_STEP $CLUSRUN_REASON" >>$CLUSRUN_NODE' \
        "echo command >>$log; test \$TEST_NODE = n1"
    assert_json "$OUT" '[.node, .state, .step]' '["n1","ok","after"]' '["n2","failed","command"]'
    assert_file n1 before command verify after
    assert_file n2 before command 'command exit 1'

    run clusrun put -w n1 --before false --format json n1 "$SCRATCH/copy"
    assert_json "$OUT" '[.state, .step]' '["failed","before"]'
    assert not test -e copy

    run clusrun -w n1,n2 --before true --stdin n2 "cat >$log.in"
    assert cmp n2 n1.in
}

test_local_runs_here_once_a_node_and_logs_in_to_none() {
    mkdir folder
    cd folder || fail "no folder"
    run clusrun -w 'gone[1-2]' --local 'echo "$CLUSRUN_NODE" "$(pwd -P)"; test -e ready'
    assert_status 1
    assert_stdout_unordered "gone1: gone1 $(pwd -P)" "gone2: gone2 $(pwd -P)"
    touch ready
    cd ..
    run clusrun resume
    assert_status 0
}

test_steps_get_the_attributes_that_they_mention() {
    printf '%s\n' 'n1 bmc=b1 rack=r1' 'n2 bmc=b2' >hosts
    run clusrun -I hosts -a --local 'echo $CLUSRUN_ATTR_BMC'
    assert_stdout_unordered 'n1: b1' 'n2: b2'

    cat >book.yaml <<'EOF'
steps:
  - local: echo $CLUSRUN_ATTR_BMC >>log
  - {name: late, run: 'true', if: test $CLUSRUN_ATTR_RACK = r1}
EOF
    run clusrun -I hosts -a --runbook book.yaml
    assert_status 2
    assert_matches "$ERR" 'book.yaml:3: step late: .*n2'
    run clusrun -I hosts -a --before 'touch log' 'echo $CLUSRUN_ATTR_RACK'
    assert_status 2
    assert not test -e log

    run clusrun -I hosts -w n1 --runbook book.yaml --format json
    assert_json "$OUT" '[.state, .note]' '["ok",null]'
    assert_file log b1
}

test_a_dry_run_shows_the_steps_and_where_each_runs() {
    printf '%s\n' 'n1 rack=a' 'n2 rack=a' 'n3 rack=b' >hosts
    cat >book.yaml <<'EOF'
options: {max-per: {rack: 1}}
steps:
  - {name: drain, local: touch ran, retry_for: 1m}
  - {name: boot, run: reboot, reboot: true, unless: fresh}
always: [{local: tell}]
EOF
    run clusrun -I hosts -a --sudo --runbook book.yaml --dry-run
    assert_status 0
    sed -n '/^steps:/,/^nodes:/p' "$OUT" >shown
    assert_file shown steps: '    1. drain (here): touch ran' '       retry for: 60s' \
        '    2. boot (on the node, through sudo as root): reboot' '       unless: fresh' \
        '       reboot: wait for a new boot id' always: '    1. tell (here): tell' 'nodes: n[1-3] (3)'
    assert_has "$OUT" 'turn 1: n[1,3] (2)'
    run clusrun -I hosts -w n1 --runbook book.yaml --dry-run --format json
    assert_json "$OUT" '[.steps[] | [.name, .local]]' '[["drain",true],["boot",false],["tell",true]]'
    assert not test -e ran
}

test_the_workdir_of_a_local_step_is_not_that_of_its_verify() {
    mkdir only-here
    echo 'steps: [{local: touch made, workdir: only-here, verify: "true", verify-timeout: 20s}]' >book.yaml
    run clusrun -w n1 --runbook book.yaml
    assert_status 0
    assert test -e only-here/made
}

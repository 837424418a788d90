# Canaries, batches, failure budgets, --verify and --reboot.

export TRANSPORTS="native openssh"

states() {
    jq -rs 'sort_by(.node) | map(.state) | join(" ")' "$OUT"
}

test_failed_canary_stops_the_run() {
    run clusrun -w 'n[1-4]' --canary 1 --format json "echo \$TEST_NODE >>$SCRATCH/ran; false"
    assert_status 1
    assert_equal "$(states)" 'failed skipped skipped skipped'
    assert_file ran n1
    assert_matches "$ERR" 'skipped +n\[2-4\]: a canary did not pass'
}

test_a_batch_ends_before_the_next_begins() {
    run clusrun -w 'n[1-5]' --canary 1 --batch 40% \
        "echo begin >>$SCRATCH/log
         while [ \$CLUSRUN_RANK != 0 ] && [ \$((\$(grep -c begin $SCRATCH/log) % 2)) = 0 ]; do
             sleep 0.05
         done
         echo end >>$SCRATCH/log"
    assert_status 0
    assert_file log begin end begin begin end end begin begin end end
}

test_pause_separates_batches() {
    run clusrun -w 'n[1-2]' --batch 1 --pause 1 -N 'date +%s%3N'
    assert_status 0
    assert test $(($(tail -1 "$OUT") - $(head -1 "$OUT"))) -ge 1000
}

test_every_state_but_ok_spends_the_budget() {
    run clusrun -w 'n1,n1x,n[2-5]' -f 1 --max-failures 1 --format json 'test $TEST_NODE != n3'
    assert_status 1
    assert_equal "$(states)" 'ok unreachable ok failed skipped skipped'
}

test_verify_is_retried_and_holds_the_place() {
    run clusrun -w 'n[1-2]' -f 1 --env "LOG=$SCRATCH/log" \
        --verify 'echo "check $TEST_NODE" >>$LOG; test $(grep -c "check $TEST_NODE" $LOG) = 2' \
        'echo "run $TEST_NODE" >>$LOG'
    assert_status 0
    assert_file log 'run n1' 'check n1' 'check n1' 'run n2' 'check n2' 'check n2'
}

test_verify_that_never_passes_fails_the_node() {
    run clusrun -w n1 --verify 'echo not ready; exit 7' --verify-timeout 3 --format json true
    assert_status 1
    assert_json "$OUT" '[.state, .stdout, .error]' \
        '["failed","","--verify did not pass within 3s: exit 7: not ready"]'
}

test_verify_that_hangs_is_stopped() {
    run clusrun -w n1 --verify "echo \$\$ >$SCRATCH/pid; exec sleep 100" --verify-timeout 3 true
    assert_status 1
    assert not process_alive "$(<pid)"
}

test_verify_does_not_follow_a_failed_command() {
    run clusrun -w n1 --verify "touch $SCRATCH/checked" false
    assert_status 1
    assert not test -e checked
}

test_node_that_does_not_reboot_has_failed() {
    run clusrun -w n1 --reboot --verify-timeout 2 --format json true
    assert_status 1
    assert_json "$OUT" '[.state, (.error | test("not back with a new boot id"))]' '["failed",true]'
}

test_dropped_node_that_never_returns_stays_lost() {
    start_sshd node
    start clusrun -w node --reboot --verify-timeout 2 'echo going; sleep 100'
    wait_until has "$OUT" going
    signal_server KILL node
    finish
    assert_status 1
    assert_matches "$ERR" 'lost +node: not back'
}

test_interrupt_ends_the_wait() {
    start clusrun -w n1 --verify "touch $SCRATCH/checked; false" true
    wait_until test -e checked
    kill -s INT "$RUN_PID"
    finish
    assert_status 130
    assert_matches "$ERR" 'cancelled +n1: interrupted while waiting'
}

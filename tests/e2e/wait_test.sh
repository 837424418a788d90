# The wait for --reboot and --verify: how a restart is seen, and what `resume` does after a stop.
# shellcheck disable=SC2016 # the nodes expand these

export TRANSPORTS="native openssh"

# shellcheck source=reboot.sh
source "$TOP/tests/e2e/reboot.sh"

# stop_in_the_wait SIGNAL: for a run with `-d out`.
stop_in_the_wait() {
    wait_until has out/results.jsonl '"waiting":true'
    kill -s "$1" "$RUN_PID"
    finish
}

test_reboot_waits_through_the_drop_for_a_new_boot_id() {
    start_rebooting_node
    start clusrun -w node,n1 -f 1 --reboot --verify "touch $SCRATCH/verified" --format json \
        "echo \$CLUSRUN_NODE >>$SCRATCH/ran; test \$CLUSRUN_NODE = node || exit 9; kill -9 \$PPID"
    wait_until asked_at_least 3
    assert_file ran node
    assert not test -e verified
    echo 2222 >boot_id
    finish
    assert_json "$OUT" '[.node, .state, .exit]' '["node","ok",null]' '["n1","failed",9]'
    assert_file ran node n1
    assert test -e verified
}

test_what_a_login_prints_afterwards_is_no_boot_id() {
    start_rebooting_node 'ForceCommand bash -c "$SSH_ORIGINAL_COMMAND"; date +%N'
    start clusrun -w node --reboot --format json true
    wait_until asked_at_least 3
    echo 2222 >boot_id
    finish
    assert_status 0

    rm boot_id
    run clusrun -w node --reboot "touch $SCRATCH/ran"
    assert_status 1
    assert_has "$ERR" 'the boot id could not be read'
    assert not test -e ran
}

test_a_container_is_seen_to_restart() {
    can_unshare || skip "a container needs root and a PID namespace"
    start_sshd box
    signal_server KILL box
    wait_until not process_alive "$PID"
    # sshd is process 1 there, and is started a second time when it ends.
    LAUNCHER=(sh -c '"$@"; "$@"' - unshare --pid --fork --mount-proc --kill-child "${LAUNCHER[@]}")
    assert launch_sshd "$SERVER"
    run clusrun -w box --reboot --verify-timeout 60 --format json 'kill 1'
    assert_status 0
    assert_equal "$(grep -c 'Server listening' "$SERVER_LOG")" 2
}

test_a_new_process_1_for_each_login_is_no_restart() {
    can_unshare || skip "a container needs root and a PID namespace"
    start_rebooting_node \
        'ForceCommand exec unshare --pid --fork --mount-proc bash -c "$SSH_ORIGINAL_COMMAND"'
    start clusrun -w node --reboot true
    wait_until asked_at_least 4
    kill -s INT "$RUN_PID"
    finish
    assert_has "$ERR" 'interrupted while waiting for the reboot'
}

test_after_a_stop_only_the_verifying_goes_on() {
    local signal
    for signal in INT KILL; do
        rm -rf out ready firmware
        start clusrun -w 'n[1-2]' -f 1 -d out --verify "test -e $SCRATCH/ready" \
            "echo \$TEST_NODE | tee -a $SCRATCH/firmware"
        stop_in_the_wait $signal
        touch ready
        run clusrun resume
        assert_status 0
        assert_has "$ERR" 'the command has run on n1, so only the wait goes on'
        assert_file firmware n1 n2
        run clusrun report --format json
        assert_status 0
        assert_json "$OUT" '[.state, .exit, .stdout, .waiting]' \
            '["ok",0,"n1\n",null]' '["ok",0,"n2\n",null]'
    done
}

test_after_a_stop_only_the_wait_for_the_reboot_goes_on() {
    local signal
    start_rebooting_node
    for signal in INT KILL; do
        rm -rf out ran
        start clusrun -w node -d out --reboot "echo once >>$SCRATCH/ran; kill -9 \$PPID"
        stop_in_the_wait $signal
        : >asked
        start clusrun resume
        wait_until asked_at_least 2
        echo "$(<boot_id)0" >boot_id.new
        mv boot_id.new boot_id
        finish
        assert_status 0
        assert_file ran once
    done
}

test_a_resumed_wait_that_cannot_log_in_is_still_to_be_done() {
    start clusrun -w n1 -d out --verify "test -e $SCRATCH/ready" "echo once >>$SCRATCH/ran"
    stop_in_the_wait KILL
    run clusrun resume -o "Port=$CLOSED_PORT" --verify-timeout 0.3
    assert_status 1
    touch ready
    run clusrun resume
    assert_status 0
    assert_file ran once
}

test_a_node_that_failed_its_wait_gets_the_command_again() {
    run clusrun -w n1 --verify "test -e $SCRATCH/ready" --verify-timeout 0.3 "echo x >>$SCRATCH/ran"
    assert_status 1
    touch ready
    run clusrun resume --verify-timeout 60
    assert_status 0
    assert_file ran x x
}

test_an_older_record_of_a_stopped_wait_is_understood() {
    start clusrun -w n1 -d out --verify "test -e $SCRATCH/ready" "echo once | tee -a $SCRATCH/ran"
    stop_in_the_wait INT
    rm -r "$XDG_STATE_HOME"
    jq -c 'select(.files | not) | del(.waiting)' out/results.jsonl >older
    cat older >out/results.jsonl
    touch ready
    run clusrun resume out
    assert_status 0
    assert_file ran once
    assert_file out/n1.out once
}

test_a_command_with_its_wait_is_charged_as_one_attempt() {
    echo 'n1 cores=2' >nodes
    echo 'core_second: {default: 1}' >rates
    run clusrun -I nodes -w n1 --verify true true
    run clusrun usage --rates rates --format gcharge
    assert_status 0
    assert_stderr "$(taking_the_last_run)"
    assert_equal "$(grep -o '\.n1\.[0-9]* ' "$OUT")" '.n1.1 '
}

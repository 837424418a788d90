# What keeps a command from running twice, on another machine, or on half of its input.

has_state() {
    jq -es --arg node "$1" --arg state "$2" 'map(select(.node == $node)) | last.state == $state' \
        out/results.jsonl >/dev/null 2>&1
}

test_input_file_that_changes_is_not_taken_for_whole() {
    head -c 2M /dev/zero >file
    run "$CLUSRUN" -R local -w a,b -f 1 --stdin file --format json \
        "cat >/dev/null; head -c 3M /dev/urandom >$SCRATCH/file"
    assert_status 1
    assert_json "$OUT" '"\(.node) \(.state) \(.error)"' 'a ok null' \
        'b cancelled file changed while it was being sent'

    touch -d yesterday file
    run "$CLUSRUN" resume
    assert_status 2
    assert_has "$ERR" 'file has changed since the run began'
}

test_writer_that_dies_of_the_same_signal_gives_no_end_of_input() {
    mkfifo pipe
    exec 3<>pipe
    start sh -c 'exec "$0" -R local -w a --stdin pipe "$1" 3>&-' "$CLUSRUN" \
        "cat >$SCRATCH/part && touch $SCRATCH/installed"
    echo half >&3
    wait_until has part half
    # Stopped, so that it meets the end of the pipe and the signal at the same moment.
    kill -s STOP "$RUN_PID"
    exec 3>&-
    kill -s INT "$RUN_PID"
    kill -s CONT "$RUN_PID"
    finish
    assert_status 130
    assert not test -e installed
}

test_last_run_does_not_name_other_machines() {
    echo "db addr=127.0.0.1 port=$CLOSED_PORT" >hosts
    run clusrun -I hosts -a true
    run clusrun -I hosts -w @last:failed -o ConnectTimeout=3 --dry-run true
    assert_status 0
    run clusrun -w @last:failed --dry-run true
    assert_status 2
    assert_has "$ERR" 'another address or port for db'
    run clusrun -I hosts -w @last:failed -o HostName=127.0.0.2 --dry-run true
    assert_status 2
    assert_has "$ERR" 'had no --ssh-option HostName=127.0.0.2'
    cp "$SSH_CONFIG" other
    run "$CLUSRUN" -F other -I hosts -w @last:failed --dry-run true
    assert_status 2
    assert_has "$ERR" 'had --ssh-config'

    run clusrun -R local -w n1 false
    run clusrun -w @last:failed --dry-run true
    assert_status 2
    assert_has "$ERR" 'had --transport local'
}

test_doubt_outlasts_a_resume_that_sent_nothing() {
    start_sshd a
    echo "[ ! -e $SCRATCH/ran ] || exit 1" >"$NODE_HOME/.bashrc" # so that the stop cannot start
    start clusrun -w a -d out "echo >>$SCRATCH/ran; sleep 100"
    wait_until test -e ran
    kill -TERM "$RUN_PID"
    finish
    assert_has "$ERR" 'not confirmed'
    run clusrun resume
    assert_status 1
    assert_has "$ERR" 'leaving a alone: the command may still be running'
    signal_server KILL a
    run clusrun resume --include-lost
    assert_has "$ERR" 'this one sent nothing: cannot connect'
    assert has_state a cancelled
    run clusrun resume
    assert_has "$ERR" 'leaving a alone'
    assert_equal "$(wc -l <ran)" 1
}

test_slow_login_gets_no_command_once_the_budget_is_spent() {
    start_sshd slow
    signal_server STOP slow
    start clusrun -w n1,slow --max-failures 0 -d out "echo \$CLUSRUN_NODE >>$SCRATCH/ran; false"
    wait_until has_state n1 failed
    signal_server CONT slow
    finish
    assert_status 1
    assert_file ran n1
    assert_matches "$ERR" 'skipped +slow: more nodes failed than --max-failures allows'
}

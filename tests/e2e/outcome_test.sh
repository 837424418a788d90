# Each way that a node can end, told apart, and never taken for success.

export TRANSPORTS="native openssh"

test_exit_255_a_signal_and_a_closed_port_differ() {
    run clusrun -w 'n[1-4],down' --format json \
        'case $TEST_NODE in n2) exit 3;; n3) exit 255;; n4) kill -9 $$;; esac'
    assert_status 1
    assert_json "$OUT" '[.node, .state, .exit, .signal]' '["n1","ok",0,null]' \
        '["n2","failed",3,null]' '["n3","failed",255,null]' '["n4","signaled",null,"KILL"]' \
        '["down","unreachable",null,null]'
    assert_json "$OUT" 'select(.node == "n1") | .transport' "${TRANSPORT:?}"
    assert_matches "$ERR" 'failed +n2: exit 3'
    assert_matches "$ERR" 'unreachable +down: .*refused'
}

test_each_node_gets_its_own_command_once() {
    run clusrun -w 'm[1-24]' -f 10 --threads 3 \
        "echo \$CLUSRUN_NODE \$TEST_NODE \$CLUSRUN_RANK \$CLUSRUN_COUNT >>$SCRATCH/ran"
    assert_status 0
    local servers=(n2 n1 n2 n3 n4 n5 n6 n7 n8 n1) number
    for number in {1..24}; do
        echo "m$number ${servers[number % 10]} $((number - 1)) 24"
    done | sort >wanted
    assert cmp wanted <(sort ran)
}

test_ok_codes_replace_zero() {
    run clusrun -w 'n[1-3]' --ok-codes 0,100 --format json \
        'case $TEST_NODE in n2) exit 100;; n3) exit 1;; esac'
    assert_status 1
    assert_json "$OUT" '[.node, .state, .exit]' '["n1","ok",0]' '["n2","ok",100]' '["n3","failed",1]'
}

test_session_closed_with_no_status_is_lost() {
    grep -qai ChannelTimeout "$(sshd_program)" || skip "this sshd is too old for ChannelTimeout"
    start_sshd idle 'ChannelTimeout session:*=1s'
    run clusrun -w idle --format json 'sleep 20; exit 9'
    assert_status 1
    assert_json "$OUT" '[.state, .exit]' '["lost",null]'
}

test_crashed_node_is_lost_and_keeps_its_output() {
    start_sshd frail
    start clusrun -w frail -d out 'echo so far; sleep 100'
    wait_until has "$OUT" 'so far'
    signal_server KILL frail
    finish
    assert_status 1
    assert_equal "$(jq -rs 'last.state' out/results.jsonl)" lost
    assert_file out/frail.out 'so far'
}

test_frozen_node_is_found_by_keepalives() {
    start_sshd frozen
    start clusrun -w frozen -o ServerAliveInterval=1 -o ServerAliveCountMax=1 'echo up; sleep 100'
    wait_until has "$OUT" up
    signal_server STOP frozen
    finish
    signal_server KILL frozen
    assert_status 1
    assert_matches "$ERR" 'lost +frozen'
}

test_quiet_command_outlasts_keepalives_both_ways() {
    start_sshd strict 'ClientAliveInterval 1' 'ClientAliveCountMax 3'
    run clusrun -w strict -o ServerAliveInterval=1 -o ServerAliveCountMax=3 'sleep 6; echo done'
    assert_status 0
    assert_stdout 'strict: done'
}

test_node_that_never_speaks_is_unreachable() {
    start_silent_listener mute
    run clusrun -w mute -t 0.5 --format json true
    assert_status 1
    assert_json "$OUT" '[.state, .error]' \
        '["unreachable","timed out after 0.5s waiting for the SSH login"]'
}

test_connect_retries_reach_a_node_that_answers_late() {
    start_sshd late
    signal_server STOP late
    start clusrun -w late -t 3 --connect-retries 10 "echo ran >>$SCRATCH/ran"
    # Two connections in the server's queue show that the first try was given up.
    wait_until backlog_reaches "$PORT" 2
    signal_server CONT late
    finish
    assert_status 0
    assert_file ran ran
}

backlog_reaches() {
    awk -v port="$(printf ':%04X' "$1")" -v wanted="$(printf '%08X' "$2")" \
        '$2 ~ port "$" && $4 == "0A" && substr($5, 10) "" >= wanted { found = 1 } END { exit !found }' \
        /proc/net/tcp
}

test_output_closed_long_before_the_exit() {
    run clusrun -w n1 --format json 'echo early; exec >&- 2>&-; sleep 1; exit 7'
    assert_json "$OUT" '[.state, .exit, .stdout]' '["failed",7,"early\n"]'
}

test_background_child_does_not_hold_the_run_and_lives() {
    run clusrun -w n1 --format json "sleep 100 & echo \$! >$SCRATCH/child; echo started"
    assert_status 0
    assert_json "$OUT" '[.state, .stdout, .output_open]' '["ok","started\n",true]'
    assert_has "$ERR" 'n1: may be cut short'
    assert process_alive "$(<child)"
    kill "$(<child)"
}

test_open_output_ends_with_no_second_session() {
    start_sshd single 'MaxSessions 1'
    run clusrun -w single --raw --format json "sleep 100 & echo \$! >$SCRATCH/child; echo started"
    assert_json "$OUT" '[.state, .stdout, .output_open]' '["ok","started\n",true]'
    assert_equal "$(grep -c '^Accepted publickey' "$SERVER_LOG")" 1
    kill "$(<child)"
}

test_output_that_a_filter_passes_on_late_arrives() {
    run clusrun -w n1 --format json "bash -c 'seq 3 > >(sleep 1.5; cat)'"
    assert_json "$OUT" '[.state, .stdout, .output_open]' '["ok","1\n2\n3\n",null]'
}

# The exit status overtakes the end of the output. Every byte after it is then held up.
test_a_stalled_network_is_not_taken_for_the_end_of_the_output() {
    start_relay n1 slow=down:30000:pause=7
    run clusrun -w slow --raw -q -d out "(while [ -d /proc/\$\$ ]; do sleep 0.05; done; seq 20000) &"
    assert_status 0
    assert_file "$RELAY/faults" slow
    assert cmp <(seq 20000) out/slow.out
    assert_lacks "$ERR" 'cut short'
}

test_a_signal_that_the_server_cannot_name() {
    run clusrun -w n1 --format json 'kill -34 $$'
    assert_json "$OUT" '[.state, .signal]' '["signaled","unknown"]'
    assert_has "$ERR" 'a signal that the SSH server has no name for'
    TRANSPORT=local run clusrun -w n1 --format json 'kill -34 $$'
    assert_json "$OUT" .signal 34
}

test_a_syntax_error_under_fish_is_named() {
    LOGIN_SHELL=fish start_sshd fishy
    local option
    for option in -n --remote-stdin=/dev/null --stdin=/dev/null; do
        run clusrun -w fishy "$option" --format json 'echo ('
        assert_json "$OUT" .state failed
        assert_matches "$ERR" 'failed +fishy: .*refused the command: fish: Unexpected end'
    done
}

test_a_login_that_asks_a_question_fails_and_shows_it() {
    start_sshd asking
    echo "printf 'Accept the terms? [y/N] '; read -r answer && touch $SCRATCH/answered" \
        >"$NODE_HOME/.bashrc"
    run clusrun -w asking --format json "touch $SCRATCH/ran"
    assert_json "$OUT" '[.state, .error]' \
        '["failed","the login stopped to ask a question: Accept the terms? [y/N]"]'
    assert not test -e answered
    assert not test -e ran
}

test_forced_command_is_no_success() {
    start_sshd forced 'ForceCommand echo menu'
    run clusrun -w forced --format json true
    assert_status 1
    assert_json "$OUT" '[.state, .stdout, .stderr]' '["failed","","menu\n"]'
    assert_has "$ERR" --raw
    run clusrun -w forced --raw anything
    assert_status 0
    assert_stdout 'forced: menu'
}

test_refused_session_is_denied() {
    start_sshd closed 'MaxSessions 0'
    run clusrun -w closed --format json true
    assert_status 1
    assert_json "$OUT" .state denied
}

test_new_keys_in_mid_stream_lose_nothing() {
    start_sshd rekeying 'RekeyLimit 1M'
    head -c 3000000 /dev/urandom >sent
    run clusrun -w rekeying --stdin sent -q -d out cat
    assert_status 0
    assert cmp sent out/rekeying.out
}

test_few_descriptors_narrow_the_run() {
    run bash -c "ulimit -n 64; exec clusrun -w 'm[1-72]' -f 72 -d out --format json true"
    assert_status 0
    assert_equal "$(jq -s 'map(select(.state == "ok").node) | unique | length' "$OUT")" 72
    assert_equal "$(grep -c 'at a time' "$ERR")" 1
}

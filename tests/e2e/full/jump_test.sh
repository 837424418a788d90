# The rarer and slower cases of ../jump_test.sh.
export TRANSPORTS="native openssh"

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_one_login_carries_all_nodes() {
    start_sshd gate 'LogLevel DEBUG1'
    run clusrun -J gate -w 'm[1-16]' --threads 1 --format json 'printf $TEST_NODE'
    assert_status 0
    assert_json "$OUT" 'select(.node == "m3" or .node == "m14") | "\(.stdout) \(.transport)"' \
        "n3 ${TRANSPORT:?}" "n4 $TRANSPORT"
    assert_equal "$(logins gate)" 1
    assert_equal "$(grep -c 'ctype direct-tcpip' "$SERVER_LOG")" 16
}

test_two_hops() {
    start_sshd inner
    start_sshd outer "PermitOpen 127.0.0.1:$PORT" 'LogLevel DEBUG1'
    head -c 3M /dev/urandom >data
    run clusrun -J outer,inner -t 100 -w 'n[1-3]' --threads 1 -q -d out --stdin data cat
    assert_status 0
    assert cmp data out/n1.out
    assert cmp data out/n3.out
    assert_equal "$(logins outer) $(logins inner)" '1 1'
    assert_equal "$(grep -c 'ctype direct-tcpip' "$SERVER_LOG")" 1
}

test_a_refusal_by_the_jump_host_is_blamed_on_it() {
    start_sshd gate 'AuthorizedKeysFile /dev/null'
    run clusrun -J gate -w 'n[1-8]' --threads 1 --format json true
    assert_json "$OUT" 'select(.state != "denied" or (.error | test("^jump host gate") | not))' ''
    assert_equal "$(wc -l <"$OUT")" 8
    assert_equal "$(grep -c 'authenticating user' "$SERVER_LOG")" 1
}

test_a_jump_host_that_dies_loses_its_nodes() {
    start_sshd gate
    start clusrun -J gate -w n1 -d out \
        "echo up; until test -e $SCRATCH/go; do sleep 0.05; done"
    wait_until has "$OUT" up
    signal_server KILL gate
    finish
    touch go
    assert_json out/results.jsonl .state running lost
}

test_sixty_nodes_pass_a_jump_host_with_max_startups() {
    start_sshd gate 'MaxStartups 3'
    run clusrun -J gate -w 'm[1-60]' -t 100 --format json true
    assert_status 0
    assert_equal "$(wc -l <"$OUT")" 60
    assert test "$(logins gate)" -le 8
}

test_logins_dropped_by_max_startups_are_retried() {
    start_sshd narrow 'MaxStartups 1' 'LogLevel VERBOSE'
    add_host 'narrow*' "$PORT"
    # A connection that says nothing holds the one place.
    (exec 3<>"/dev/tcp/127.0.0.1/$PORT" && head -1 <&3 >held && exec sleep 600) &
    local holder=$!
    wait_until has held SSH-2.0
    start clusrun -w 'narrow[1-3]' -t 100 "echo \$CLUSRUN_NODE >>$SCRATCH/ran"
    wait_until grep -qi 'drop connection.* MaxStartups' "$SERVER_LOG"
    kill "$holder"
    finish
    assert_status 0
    assert_equal "$(sort ran | xargs)" "$(echo narrow{1..3})"
}

test_a_proxy_command_that_is_refused_is_not_run_again() {
    start_sshd gate 'LogLevel VERBOSE'
    start_sshd shut 'AuthorizedKeysFile /dev/null'
    add_host barred "$(node_port n2)" "ProxyCommand ssh -F $SSH_CONFIG -W %h:%p shut"
    add_host down "$CLOSED_PORT" "ProxyCommand ssh -F $SSH_CONFIG -W %h:%p gate"
    run clusrun -w barred,down -t 1000 --format json true
    assert_json "$OUT" '"\(.node) \(.state)"' 'barred denied' 'down unreachable'
    assert_has "$OUT" 'the jump host cannot connect: Connection refused'
    assert_equal "$(logins gate) $(grep -c 'authenticating user' "$SERVER_LOG")" '1 1'
}

test_a_jump_host_that_was_lost_is_logged_in_to_again() {
    start_sshd gate
    start clusrun -J gate -w n1,n2 -f 1 -d out \
        "echo up; until test -e $SCRATCH/go; do sleep 0.05; done"
    wait_until has "$OUT" up
    local sessions
    mapfile -t sessions < <(process_tree "$PID" | grep -vx "$PID")
    kill -KILL "${sessions[@]}"
    wait_until has "$OUT" 'n2: up'
    touch go
    finish
    assert_json out/results.jsonl 'select(.state != "running") | "\(.node) \(.state)"' \
        'n1 lost' 'n2 ok'
    assert_equal "$(logins gate)" 2
}

test_a_signal_ends_the_wait_for_a_silent_jump_host() {
    start_silent_listener mute
    start clusrun -J mute -w 'n[1-2]' -t 1000 true
    wait_until pgrep -P "$RUN_PID" -x ssh >child
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    assert not process_alive "$(head -1 child)"
}

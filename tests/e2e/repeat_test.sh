# --every: rounds over connections that stay open.

export TRANSPORTS="native openssh"

once() {
    [[ ${TRANSPORT-} == native ]] || skip "the transport makes no difference"
}

logins() {
    grep -c '^Accepted' "$SERVER_LOG" || true
}

# A command that sets $r to the number of times that it has run on this node.
counted() {
    echo "echo >>$SCRATCH/\$CLUSRUN_NODE.runs; r=\$(wc -l <$SCRATCH/\$CLUSRUN_NODE.runs); $1"
}

has_run() {
    [[ -e $1.runs && $(wc -l <"$1.runs") -ge $2 ]]
}

# Ends the server's connections, and leaves it listening.
drop_connections() {
    local pids
    # Unless the user is root, the process that holds the socket is the server's grandchild.
    mapfile -t pids < <(process_tree "$PID" | tail -n +2)
    # One of them may have ended since the list was made.
    kill -s KILL "${pids[@]}" 2>/dev/null || true
}

test_rounds_share_one_login_and_show_what_changed() {
    start_sshd a
    add_host b "$PORT"
    run clusrun -w a,b --every 1ms --count 5 -d out "$(counted '
        case $CLUSRUN_NODE$r in a3) echo odd ;; b4) echo same; echo warn >&2; exit 7 ;; *) echo same ;; esac')"
    assert_status 1
    assert_equal "$(logins) $(wc -l <a.runs) $(wc -l <b.runs)" '2 5 5'
    assert_equal "$(grep ^a: "$OUT" | xargs)" 'a: same a: odd a: same'
    assert_equal "$(grep ^b: "$OUT" | xargs)" 'b: same b: same b: same'
    assert_equal "$(grep -E '^clusrun: (round|changed|5)' "$ERR" | sed 's/, 2.*//; s/clusrun: //' | paste -sd'|')" \
        'round 1|round 3|changed: a|round 4|changed: a,b|round 5|changed: b|5 rounds, 1 with a node that was not ok'
    assert_matches "$ERR" 'failed +b: exit 7'

    assert_file out/a.out same same odd same same
    assert_file out/b.err warn
    assert_equal "$(wc -l <out/output.log)" 11
    assert_json out/results.jsonl 'select(.node == "a" and .state == "ok") | [.round, .stdout_offset, .stdout_bytes]' \
        '[1,0,5]' '[2,5,5]' '[3,10,4]' '[4,14,5]' '[5,19,5]'
    run "$CLUSRUN" report --no-summary
    assert_status 0
    assert_stdout 'a: same' 'b: same'
    assert_stderr "$(taking_the_last_run)"
    run "$CLUSRUN" resume
    assert_status 2
    assert_has "$ERR" 'nothing to resume'
    run clusrun -w a -d out true
    assert_status 0
    assert_file out/previous/*/b.err warn
}

test_every_round_can_be_shown() {
    once
    echo input >file
    run "$CLUSRUN" -R local -w a --every 1ms --count 3 --show-unchanged --no-summary --stdin file cat
    assert_status 0
    assert_stdout 'a: input' 'a: input' 'a: input'
    assert_stderr
    run "$CLUSRUN" -R local -w a --every 1ms --count 3 --format json "$(counted 'echo $((r / 3))')"
    assert_json "$OUT" '[.round, .unchanged, .stdout]' '[1,null,"0\n"]' '[2,true,"0\n"]' '[3,null,"1\n"]'
    run "$CLUSRUN" -R local -w b --every 1ms --count 3 --format blocks "$(counted 'seq $((r / 3 + 30000))')"
    assert_equal "$(grep -c returns "$OUT") $(wc -l <"$OUT")" '2 60003'

    run "$CLUSRUN" -R local -w c --count 3 true
    assert_status 2
    assert_has "$ERR" '--count needs --every'
    run "$CLUSRUN" -R local -w c --every 0 true
    assert_status 2
}

# A command is sent with the last variable, and libssh2 may swap the two answers.
test_rounds_run_once_whether_or_not_a_variable_is_accepted() {
    start_sshd a 'AcceptEnv TAKEN'
    local variable
    for variable in TAKEN REFUSED; do
        run clusrun -w a -N --every 1ms --count 3 --show-unchanged -o "SetEnv=$variable=yes" \
            "$(counted 'echo $r ${TAKEN-no}')"
        cat "$OUT" >>all
    done
    assert_file all '1 yes' '2 yes' '3 yes' '4 no' '5 no' '6 no'
    assert_equal "$(logins)" 2
}

test_connection_that_died_while_idle_is_reopened_unnoticed() {
    start_sshd a
    start clusrun -w a --every 1.5s --count 2 --format json "$(counted true)"
    wait_until has "$OUT" '"round":1'
    # Or the next round could begin before the connection is gone.
    kill -s STOP "$RUN_PID"
    drop_connections
    kill -s CONT "$RUN_PID"
    finish
    assert_status 0
    assert_equal "$(logins) $(wc -l <a.runs)" '2 2'
}

test_command_that_was_cut_off_is_not_sent_again() {
    start_sshd a
    start clusrun -w a --every 1ms --count 3 --format json "$(counted 'test $r != 2 || sleep 100')"
    wait_until has_run a 2
    drop_connections
    finish
    assert_status 1
    assert_json "$OUT" '"\(.round) \(.state)"' '1 ok' '2 lost' '3 ok'
    assert_equal "$(logins) $(wc -l <a.runs)" '2 3'
}

test_node_that_comes_back_is_taken_up_and_is_not_waited_for_meanwhile() {
    once
    echo "test -e $SCRATCH/up || exec sleep 60; exec ssh -F $SSH_CONFIG -W 127.0.0.1:$(node_port n2) n1" >gate
    add_host late "$(node_port n2)" "ProxyCommand sh $SCRATCH/gate" 'ConnectTimeout 3'
    start clusrun -w n1,late --every 50ms --format json true
    # This would give up if each round waited for the connect limit.
    wait_until has "$OUT" '"round":20'
    touch up
    wait_until has "$OUT" '"node":"late","state":"ok"'
    kill -s INT "$RUN_PID"
    finish
    assert_status 130
    assert_json "$OUT" 'select(.node == "late" and .round == 3) | [.state, .unchanged]' \
        '["unreachable",true]'
}

test_idle_connection_answers_the_server() {
    once
    start_sshd a 'ClientAliveInterval 1' 'ClientAliveCountMax 2'
    run clusrun -w a --every 5s --count 2 true
    assert_status 0
    assert_equal "$(logins)" 1
}

test_more_nodes_than_descriptors() {
    once
    run bash -c 'ulimit -n 80; exec clusrun -w "m[1-24]" --every 1ms --count 2 --format json true'
    assert_status 0
    assert_equal "$(grep -c '"state":"ok"' "$OUT") $(grep -c 'connections open, as only 80' "$ERR")" '48 1'
}

test_changed_file_or_closed_reader_ends_the_rounds() {
    once
    run "$CLUSRUN" -R local -w a --every 1ms -d out \
        "$(counted "echo x; test \$r != 2 || { until [ \$(wc -l <$SCRATCH/out/a.out) = 2 ]; do :; done; : >$SCRATCH/out/a.out; }")"
    assert_status 3
    assert_has "$ERR" "cannot write $SCRATCH/out/a.out"
    assert_equal "$(wc -l <a.runs)" 2
    run bash -c 'set -o pipefail; "$CLUSRUN" -R local -w b --every 1ms --show-unchanged echo x | head -n 1'
    assert_status 141
}

test_comparing_format_shows_all_nodes_again_after_a_change() {
    once
    run "$CLUSRUN" -R local -w 'c[1-3]' --every 1ms --count 3 -b --no-summary \
        "$(counted 'test $CLUSRUN_NODE$r = c23 && echo odd || echo same')"
    assert_status 0
    assert_equal "$(grep -oE 'c(\[[0-9,-]+\]|2)|same|odd' "$OUT" | xargs)" 'c[1-3] same c[1,3] same c2 odd'
    run "$CLUSRUN" -R local -w c --every 1 --format html true
    assert_status 2
}

test_later_round_that_cannot_be_held_is_never_called_equal() {
    once
    run env TMPDIR="$SCRATCH/none" "$CLUSRUN" -R local -w a,b --every 0.1 --count 2 --format diff \
        "cd $SCRATCH; mkdir \$CLUSRUN_NODE 2>/dev/null || { seq 20000; echo \$CLUSRUN_NODE; }"
    assert_status 3
    assert_matches "$OUT" '^=== .*cut short'
}

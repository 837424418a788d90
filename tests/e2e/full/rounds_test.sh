# Memory and the record stay bounded over many rounds, many steps, and input with a stalled reader.

export TIME_LIMIT=600

resident_kb() {
    awk '$1 == "VmRSS:" { print $2 }' "/proc/$RUN_PID/status"
}

descriptors() {
    find "/proc/$RUN_PID/fd" -lname 'socket:*' | wc -l
}

has_bytes() {
    [[ -e $1 && $(stat -c %s "$1") -ge $2 ]]
}

# Each task adds two bytes to the file. Sanitizers hold freed memory back, so they judge only leaks.
assert_flat() {
    local memory sockets
    WAIT_LIMIT=300 wait_until has_bytes "$1" $((2 * $2))
    memory=$(resident_kb) sockets=$(descriptors)
    WAIT_LIMIT=300 wait_until has_bytes "$1" $((2 * $3))
    [[ ${SANITIZER-} ]] || assert test "$(resident_kb)" -lt $((memory + 400))
    assert_equal "$(descriptors)" "$sockets"
}

test_thousands_of_rounds() {
    LOGIN_SHELL=dash start_sshd a
    add_host 'b c d' "$PORT"
    start clusrun -w a,b,c,d --every 1ms -d out echo x
    # From when results.jsonl has been set aside twice, as its copy stays on the heap.
    assert_flat out/a.out 1500 3500
    kill -s TERM "$RUN_PID"
    finish
    assert_status 143
    assert_equal "$(grep -c '^Accepted' "$SERVER_LOG")" 4
    assert test "$(stat -c %s out/results.jsonl)" -lt 1100000
    assert_equal "$(cat out/previous/*/results.jsonl.* out/results.jsonl | jq .round | sort -nu | head -n 3500 | tail -n 1)" 3500
    run "$CLUSRUN" report --format json
    assert_json "$OUT" '.round >= 3500' true true true true
}

test_thousands_of_steps() {
    LOGIN_SHELL=dash start_sshd a
    start clusrun -w a --sweep 1000000 --per-node 4 -N 'echo x; exit $((* % 2))'
    assert_flat "$OUT" 2000 10000
    kill -s INT "$RUN_PID"
    finish
    assert_status 130
    assert_matches "$ERR" 'steps 1,3,5,.* and [0-9]+ more on a: exit 1'
}

test_input_does_not_resume_output_that_nobody_reads() {
    mkfifo stalled
    exec 3<>stalled
    start bash -c 'exec "$0" -R local -w a,b --stdin <(head -c 300M /dev/zero) "$1" >stalled' "$CLUSRUN" \
        "test \$CLUSRUN_NODE = a || exec yes; cat >/dev/null; touch $SCRATCH/taken"
    # Input goes on only while there is room for output, so it may well never be all taken.
    timeout 5 sh -c 'until [ -e taken ]; do sleep .1; done' || true
    [[ ${SANITIZER-} ]] || assert test "$(resident_kb)" -lt 60000
    kill -s KILL "$RUN_PID"
    finish
}

server_has_probed_twice() {
    (($(grep -c 'for keepalive' "$SERVER_LOG") >= 2))
}

# The server's probes make the link hold a session in reserve, which must not pass for a sign of life.
test_node_that_froze_while_idle_is_sent_nothing() {
    start_sshd a 'ClientAliveInterval 1' 'ClientAliveCountMax 100' 'LogLevel DEBUG'
    mkfifo commands
    exec 3<>commands
    start clusrun shell -w a -t 1 -o ServerAliveInterval=4 -o ServerAliveCountMax=1 --format json \
        <commands 3>&-
    echo "echo >>$SCRATCH/ran" >&3
    wait_until has "$OUT" '"state":"ok"'
    wait_until server_has_probed_twice
    signal_server STOP a
    echo "echo >>$SCRATCH/ran" >&3
    exec 3>&-
    finish
    signal_server CONT a
    assert_equal "$(jq -r .state "$OUT" | xargs)" 'ok unreachable'
    assert_equal "$(wc -l <ran)" 1
}

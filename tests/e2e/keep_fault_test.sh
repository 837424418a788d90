# --keep when a connection, the keeper or another call fails.
export TRANSPORTS="native openssh"

# shellcheck source=keep.sh
source "$TOP/tests/e2e/keep.sh"

# Prints the processes of the node's end of the one connection to SERVER.
session_of() {
    local server
    read -r server _ <"$TEST_DIR/$1/pid"
    process_tree "$server" | grep -vx "$server"
}

test_a_connection_that_was_closed_is_replaced() {
    start_sshd a
    OPTIONS=(--keep 5m)
    assert_states a 'a ok'
    session_of a | xargs kill -KILL
    assert_states a 'a ok'
    assert_logins a 2
    wait_until has_connections 1 0
}

test_a_connection_that_went_silent_is_replaced_before_anything_is_sent() {
    start_sshd a
    echo input >file
    kept -w a true
    wait_until clusrun_has_been_idle 1
    mapfile -t frozen < <(session_of a)
    kill -STOP "${frozen[@]}"
    kept -w a -t 5 --stdin file "cat >>$SCRATCH/runs"
    kill -CONT "${frozen[@]}"
    wait_until not process_alive "${frozen[0]}"
    assert_file runs input
    assert_logins a 2
}

# clusrun_has_been_idle SECONDS
clusrun_has_been_idle() {
    (($(clusrun connections --format json | jq -s 'map(.idle) | min // 0') >= $1))
}

test_a_server_that_allows_one_session() {
    start_sshd a 'MaxSessions 1' 'ClientAliveInterval 1'
    for _ in 1 2 3; do
        kept -w a true
        wait_until clusrun_has_been_idle 2
    done
}

test_a_node_that_is_down_is_unreachable() {
    start_sshd a
    OPTIONS=(--keep 5m)
    assert_states a 'a ok'
    signal_server KILL a
    assert_states a 'a unreachable'
}

test_what_was_sent_is_lost_when_the_keeper_dies() {
    hold 'n[1-2]' -f 1
    wait_until test -s runs
    kill -KILL "$(keeper_pid)"
    wait_until has runs n2
    touch go
    finish
    assert_status 1
    assert_json "$OUT" '"\(.node) \(.state) \(.error // "" | test("keeper"))"' \
        'n1 lost true' 'n2 ok false'
    assert_file runs n1 n2
}

test_durable_work_outlives_the_keeper() {
    hold n1 --durable
    wait_until test -s runs
    kill -KILL "$(keeper_pid)"
    touch go
    finish
    assert_status 0
    assert_file runs n1
}

test_a_keeper_that_hangs_is_done_without() {
    kept -w n1 true
    kill -STOP "$(keeper_pid)"
    kept -w n1 'echo done'
    assert_stdout 'n1: done'
    assert_has "$ERR" 'the keeper stopped answering'
}

test_a_killed_call_ends_its_own_connections_only() {
    start_sshd a
    start_sshd b
    kept -w a,b true
    start clusrun --keep 5m -w a --kill-on-disconnect "echo \$\$ >$SCRATCH/pid; exec sleep 300"
    wait_until test -s pid
    kill -KILL "$RUN_PID"
    finish
    wait_until not process_alive "$(<pid)"
    kept -w a,b true
    assert_logins a 2
    assert_logins b 1
}

test_a_call_that_does_not_read_holds_up_no_other() {
    start_sshd a
    mkfifo pipe
    clusrun --keep 5m -w a --no-prefix "touch $SCRATCH/began; seq 8000000" >pipe &
    slow=$!
    exec 3<pipe
    wait_until test -e began
    kill -STOP "$slow"
    beside -w a,n1 'seq 100000 | tail -n 1'
    assert_equal "$(sort beside.out)" $'a: 100000\nn1: 100000'
    peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$(keeper_pid)/status")
    [[ $SANITIZER ]] || assert test "$peak" -lt 40000
    kill -CONT "$slow"
    assert cmp - <(seq 8000000) <&3
    assert wait "$slow"
}

test_a_call_that_waits_at_a_prompt_holds_up_no_other() {
    start_sshd a
    start_sshd b 'MaxStartups 100'
    lock_key ed25519
    add_host 'p*' "$PORT"
    terminal_start clusrun --keep 5m -w 'p[1-20]' true
    terminal_wait passphrase
    beside -w a true
    terminal_type 'open sesame'
    terminal_finish
    assert_status 0
}

test_calls_that_start_together_share_one_keeper() {
    local calls=() number
    for number in {1..6}; do
        clusrun --keep 5m -w "n$number" true 2>>errors &
        calls+=($!)
    done
    for number in "${calls[@]}"; do
        assert wait "$number"
    done
    assert_lacks errors kept
    wait_until has_connections 6 0
}

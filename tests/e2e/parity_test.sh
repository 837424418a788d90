# The native and the openssh transport give the same outcomes and output.
export TRANSPORTS="native openssh"

test_outcomes_are_told_apart() {
    run clusrun -w 'n[1-3],nowhere' --format json \
        'printf out; printf err >&2; case $TEST_NODE in n2) exit 255;; n3) kill -9 $$;; esac'
    assert_status 1
    assert_json "$OUT" '"\(.node) \(.state) \(.exit) \(.signal) \(.stdout) \(.stderr)"' \
        'n1 ok 0 null out err' 'n2 failed 255 null out err' 'n3 signaled null KILL out err' \
        'nowhere unreachable null null  '
    assert_json "$OUT" 'select(.node == "n1").transport' "${TRANSPORT:?}"
    assert_json "$OUT" 'select(.node == "nowhere").error' 'cannot connect: Connection refused'
}

test_a_banner_is_neither_output_nor_a_verdict() {
    printf '%s\n' 'Host key verification failed.' 'debug1: Entering interactive session.' \
        'root@x: Permission denied (publickey).' >banner
    start_sshd loud "Banner $SCRATCH/banner"
    run clusrun -w loud --no-summary echo hello
    assert_status 0
    assert_stdout 'loud: hello'
    assert_stderr
}

test_refusals_name_their_cause() {
    ssh-keygen -q -t ed25519 -N '' -f stranger
    start_sshd locked
    add_host 'locked1 locked2' "$PORT" "IdentityFile $SCRATCH/stranger"
    start_sshd changed
    sed -i "/\]:$PORT /d" "$KNOWN_HOSTS"
    known_host "$PORT" stranger.pub >>"$KNOWN_HOSTS"
    start_sshd unknown
    sed -i "/\]:$PORT /d" "$KNOWN_HOSTS"

    run clusrun -w changed,unknown,locked1,locked2 --format json touch "$SCRATCH/ran"
    assert_json "$OUT" '"\(.node) \(.state)"' \
        'changed untrusted' 'unknown untrusted' 'locked1 denied' 'locked2 denied'
    jq -r 'select(.node == "changed").error' "$OUT" >changed
    assert_has changed "$(ssh-keygen -l -f "$KEYS/host_ed25519.pub" | cut -d ' ' -f 2)"
    assert_has changed "$KNOWN_HOSTS:$(wc -l <"$KNOWN_HOSTS")"
    jq -r 'select(.state == "denied").error' "$OUT" | uniq >denied
    assert_equal "$(wc -l <denied)" 1
    assert_has denied "tried $SCRATCH/stranger"
    assert not test -e ran
}

test_a_question_about_a_host_key_is_never_asked() {
    start_sshd unknown
    sed -i "/\]:$PORT /d" "$KNOWN_HOSTS"
    printf '%s\n' 'Match exec :' 'StrictHostKeyChecking ask' 'Host *' "Include $SSH_CONFIG" >config
    terminal_start "$CLUSRUN" -F config -R "${TRANSPORT/native/auto}" -w unknown true
    terminal_finish
    assert_status 1
    assert_has "$OUT" untrusted
    assert_lacks "$OUT" yes/no
    assert_lacks "$KNOWN_HOSTS" "]:$PORT "
}

test_a_crashed_or_frozen_node_is_lost() {
    start_sshd crashed
    start_sshd frozen
    start clusrun -w crashed,frozen -d out -o ServerAliveInterval=1 -o ServerAliveCountMax=2 \
        'echo up; exec sleep 600'
    wait_until has "$OUT" 'crashed: up'
    wait_until has "$OUT" 'frozen: up'
    signal_server STOP crashed
    signal_server KILL crashed
    signal_server STOP frozen
    finish
    assert_status 1
    assert_json out/results.jsonl 'select(.state != "running") | "\(.node) \(.state) \(.exit)"' \
        'crashed lost null' 'frozen lost null'
    assert_has "$ERR" 'the node stopped answering'
}

test_bulk_data_passes_whole_both_ways() {
    head -c 12M /dev/urandom >data
    run clusrun -w n1 -q -d out --stdin data 'tee /dev/stderr'
    assert_status 0
    assert cmp data out/n1.out
    assert cmp data out/n1.err
}

test_settings_for_a_login_session_are_switched_off() {
    start_sshd busy 'AcceptEnv COLOUR'
    add_host busy "$PORT" 'SetEnv COLOUR=green' 'RemoteCommand false' 'RequestTTY force' \
        'IgnoreUnknown ForkAfterAuthentication' 'ForkAfterAuthentication yes' \
        'ControlPersist yes' 'ExitOnForwardFailure yes' \
        "LocalForward 127.0.0.1:$PORT 127.0.0.1:$PORT" 'LogLevel QUIET' \
        'PermitLocalCommand yes' "LocalCommand touch $SCRATCH/local"
    run clusrun -w busy 'test -t 1 || echo $COLOUR'
    assert_status 0
    assert_stdout 'busy: green'
    assert not test -e local
}

test_user_port_address_and_identity_are_passed() {
    mkdir lists
    echo "alias addr=127.0.0.1 port=$(node_port n3) user=$(id -un)" >lists/all
    add_host alias "$CLOSED_PORT" 'HostName 127.0.0.2' 'User nobody' 'IdentityFile /dev/null'
    run clusrun -I lists -w alias -i "$KEYS/id_ecdsa" 'echo $TEST_NODE'
    assert_status 0
    assert_stdout 'alias: n3'
}

test_a_command_that_was_sent_is_never_sent_again() {
    start_sshd fragile
    start env TRANSPORT="${TRANSPORT/native/auto}" clusrun -w fragile --connect-retries 2 \
        --format json "echo \$PPID >>$SCRATCH/ran; exec sleep 600"
    wait_until test -s ran
    local sessions
    mapfile -t sessions < <(process_tree "$PID" | tail -n +2)
    kill -STOP "${sessions[@]}"
    kill -KILL "${sessions[@]}"
    finish
    assert_json "$OUT" .state lost
    assert_equal "$(wc -l <ran) $(grep -c '^Accepted publickey' "$SERVER_LOG")" '1 1'
}

# The test servers, checked with OpenSSH's own client, so that a failure elsewhere is clusrun's.

on() {
    run ssh -F "$SSH_CONFIG" -o BatchMode=yes -o LogLevel=ERROR "$@"
}

test_nodes_are_distinct_servers_with_their_own_homes() {
    on n3 'echo $TEST_NODE $HOME'
    assert_stdout "n3 $CLUSTER/n3/home"
    on m120 'echo $TEST_NODE'
    assert_stdout n2
}

test_unknown_names_meet_a_closed_port() {
    on elsewhere true
    assert_has "$ERR" "127.0.0.1 port $CLOSED_PORT: Connection refused"
}

test_silent_listener_never_speaks() {
    start_silent_listener mute
    on -o ConnectTimeout=1 mute true
    assert_has "$ERR" 'timed out during banner exchange'
}

test_extra_server_takes_settings_and_a_shell() {
    LOGIN_SHELL=tcsh start_sshd extra 'Ciphers aes256-ctr'
    echo 'echo welcome' >"$NODE_HOME/.cshrc"
    on extra 'echo $?tcsh'
    assert_stdout welcome 1
    on -c aes128-ctr extra true
    assert_status 255
}

test_own_identity_replaces_the_usual_one() {
    ssh-keygen -q -N '' -t ed25519 -f stranger
    start_sshd picky
    add_host picky "$PORT" "IdentityFile $SCRATCH/stranger"
    on picky true
    assert_has "$ERR" 'Permission denied'
    start_agent "$KEYS/id_rsa"
    on picky true
    assert_status 0
}

test_dropbear() {
    start_dropbear bear
    on bear 'echo $HOME'
    assert_stdout "$NODE_HOME"
    assert_has "$SERVER_LOG" 'Pubkey auth succeeded'
}

test_passwords_on_a_terminal() {
    local method
    start_account_sshd guarded
    for method in password keyboard-interactive; do
        terminal_start ssh -F "$SSH_CONFIG" -o PreferredAuthentications=$method guarded 'id; exit 7'
        terminal_wait 'assword:'
        terminal_type "$PASSWORD"
        terminal_finish
        assert_status 7
        assert_has "$OUT" 'uid=61000(tester)'
        assert_has "$SERVER_LOG" "Accepted $method"
    done
}

test_sudo_wants_the_password() {
    start_account_sshd guarded
    on guarded sudo -n id -u
    assert_status 1
    on guarded sudo -S id -u <<<"$PASSWORD"
    assert_stdout 0
}

test_background_command_takes_sigint() {
    start sh -c 'echo up; exec sleep 60'
    wait_until has "$OUT" up
    kill -INT "$RUN_PID"
    finish
    assert_status 130
}

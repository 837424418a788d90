# The rarer and slower cases of ../password_test.sh.
export TRANSPORTS="native openssh"

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_ask_pass_serves_both_login_and_sudo() {
    start_password_nodes
    terminal_start clusrun -w 'p[1-2]' --ask-pass --sudo id -un
    terminal_wait 'password: '
    terminal_type "$PASSWORD"
    terminal_finish
    assert_status 0
    assert_equal "$(count "$OUT" password) $(count "$OUT" '^p.: root')" '1 2'
}

test_ctrl_c_at_the_prompt_restores_the_terminal() {
    start_password_nodes
    terminal_start bash -c 'trap : INT; clusrun -w p1 true; echo "status $?"; stty -a'
    terminal_wait 'login password: '
    terminal_key C-c
    terminal_finish
    assert_has "$OUT" 'status 130'
    assert_matches "$OUT" '^isig .* echo '
    assert_equal "$(failed_logins)" 0
}

test_without_a_password_none_is_tried() {
    start_password_nodes
    run clusrun -w p1 --format json true
    assert_json "$OUT" .state denied
    assert_has "$OUT" --password-file
    assert_equal "$(failed_logins)" 0
}

# pam_unix asks for the old password, and then a new one, when it has expired.
test_the_password_answers_no_other_question() {
    start_password_nodes 'PasswordAuthentication no'
    local expired
    expired=$(sed "/^$ACCOUNT:/s/:20000:/:0:/" "$SERVER/etc/shadow")
    printf '%s\n' "$expired" >"$SERVER/etc/shadow"
    echo 'password required pam_unix.so' >>"$SERVER/etc/pam.d/sshd"
    run clusrun -w p1 --password-file secret --format json true
    assert_json "$OUT" .state denied
    assert_matches "$OUT" 'Current password|change your password'
}

test_a_jump_host_takes_the_password_too() {
    start_password_nodes
    add_host gate "$PORT" "User $ACCOUNT" 'HostName localhost' 'AddressFamily inet'
    run clusrun -J gate -w 'p[1-2]' --password-file secret id -un
    assert_stdout_unordered p{1..2}": $ACCOUNT"

    # With settings that only ssh can read, ssh makes the jump by itself.
    echo 'Match originalhost p1 exec :' >>"$SSH_CONFIG"
    run clusrun -R openssh -J gate -w p1 --password-file secret id -un
    assert_stdout "p1: $ACCOUNT"
    assert_equal "$(failed_logins)" 0
}

test_an_ssh_in_a_proxy_command_takes_the_password_too() {
    start_password_nodes
    add_host 'behind*' "$(node_port n1)" "ProxyCommand ssh -F $SSH_CONFIG -W %h:%p p1"
    run clusrun -w 'behind[1-2]' --password-file secret 'echo $TEST_NODE'
    assert_stdout_unordered behind{1..2}': n1'

    run clusrun -w behind1 -t 1000 --format json true
    assert_json "$OUT" .state denied
    assert_has "$OUT" --password-file
    assert_equal "$(failed_logins)" 0

    run clusrun -w 'behind[1-4]' -t 1000 --password-file wrong --format json true
    assert_json "$OUT" .state denied denied denied denied
    assert_equal "$(failed_logins)" 2
}

test_batch_mode_allows_a_given_password_and_no_question() {
    own_nodes 1
    start_password_nodes
    run clusrun -w p1 -o BatchMode=yes --password-file secret id -un
    assert_stdout "p1: $ACCOUNT"

    cp "$KEYS/id_ed25519" locked
    ssh-keygen -q -p -a 1 -N 'open sesame' -f locked >/dev/null
    add_host k1 "$(node_port n1)" "IdentityFile $SCRATCH/locked"
    terminal_start sh -c 'clusrun -w k1 -o BatchMode=yes --password-file secret true
        clusrun -w p1 -o BatchMode=yes true'
    terminal_finish
    assert_equal "$(count "$OUT" '1 denied')" 2
    assert_has "$OUT" 'BatchMode forbids'
}

test_an_account_that_pam_bars_is_denied() {
    start_sudo_nodes
    echo 'Access denied: you have no active jobs on this node' >"$NODE_HOME/nologin"
    sed -i "s|^account .*|account required pam_nologin.so file=$NODE_HOME/nologin|" \
        "$SERVER/etc/pam.d/sshd"
    run clusrun -w p1 --connect-retries 2 --format json true
    assert_json "$OUT" .state denied
    assert_equal "$(count "$SERVER_LOG" 'Access denied for user')" 1
}

# The first time, it cannot be told from a connection that was cut.
test_an_account_that_pam_bars_without_a_word_is_denied_at_the_second_try() {
    start_sudo_nodes
    sed -i 's/^account .*/account required pam_deny.so/' "$SERVER/etc/pam.d/sshd"
    run clusrun -w p1 --connect-retries 2 --format json true
    assert_json "$OUT" .state denied
    assert_equal "$(count "$SERVER_LOG" 'Access denied for user')" 2
}

test_a_passphrase_is_asked_once() {
    own_nodes 1
    cp "$KEYS/id_ed25519" locked
    ssh-keygen -q -p -a 1 -N 'open sesame' -f locked >/dev/null
    add_host 'k*' "$(node_port n1)" "IdentityFile $SCRATCH/locked"
    terminal_start clusrun -w 'k[1-4]' echo in
    terminal_wait 'passphrase for '
    terminal_type 'open sesame'
    terminal_finish
    assert_status 0
    assert_equal "$(count "$OUT" passphrase) $(count "$OUT" '^k.: in')" '1 4'

    run clusrun -w k1 --format json true
    assert_json "$OUT" .state denied
    assert_has "$OUT" passphrase
}

test_sudo_that_wants_no_password_is_given_none() {
    SUDOERS='tester ALL=(ALL) NOPASSWD: ALL' start_sudo_nodes
    assert_sudo_keeps_input_and_status
    assert_sudo_keeps_input_and_status --password-file secret
}

test_sudo_asks_once_on_the_terminal() {
    start_sudo_nodes
    terminal_start clusrun -w 'p[1-3]' --sudo id -un
    terminal_wait 'sudo password: '
    terminal_type "$PASSWORD"
    terminal_finish
    assert_status 0
    assert_equal "$(count "$OUT" password) $(count "$OUT" '^p.: root')" '1 3'
}

test_sudo_with_a_wrong_password_or_none_runs_nothing() {
    start_sudo_nodes
    # Were the input to reach sudo's second prompt, the command would run.
    run clusrun -w 'p[1-6]' --sudo --password-file wrong --stdin secret --format json \
        touch "$NODE_HOME/ran"
    assert_status 1
    assert_equal "$(count "$OUT" '"state": ?"denied"')" 6
    assert_equal "$(count "$OUT" 'rejected on other nodes')" 4

    run clusrun -w p1 --sudo --format json touch "$NODE_HOME/ran"
    assert_json "$OUT" .state denied
    assert_has "$OUT" --password-file
    assert not test -e "$NODE_HOME/ran"
}

test_timeout_stops_a_command_under_sudo() {
    start_sudo_nodes
    run clusrun -w p1 --sudo --password-file secret -u 3 --format json \
        "sleep 600 & echo \$! >$NODE_HOME/pid; wait"
    assert_json "$OUT" .state timeout
    assert test -s "$NODE_HOME/pid"
    assert not process_alive "$(<"$NODE_HOME/pid")"
}

test_sudo_on_a_pty_does_not_echo_the_password() {
    SUDOERS=$'Defaults requiretty\ntester ALL=(ALL) ALL' start_sudo_nodes
    run clusrun -w p1 --sudo --pty --password-file secret --format json 'id -un; exit 4'
    assert_json "$OUT" '[.exit, .stdout]' '[4,"root\n"]'
}

test_the_password_reaches_no_process_and_no_file() {
    start_password_nodes
    start clusrun -v -w 'p[1-2]' -d out --sudo --password-file secret \
        "echo up; until test -e $SCRATCH/go; do sleep 0.05; done"
    wait_until has "$OUT" 'p1: up'
    wait_until has "$OUT" 'p2: up'
    # The last word of the password is the same however it might have been quoted.
    local pid word=${PASSWORD##* }
    for pid in $(process_tree "$RUN_PID" "$PID"); do
        cat "/proc/$pid/cmdline" "/proc/$pid/environ" 2>/dev/null || true
    done >processes
    touch go
    finish
    assert_status 0
    assert_has processes CLUSRUN_NODE=p2
    assert_lacks processes "$word"
    assert_equal "$(grep -rlF "$word" "$TEST_DIR")" "$SCRATCH/secret"
}

test_a_node_that_wants_a_key_and_then_the_password() {
    start_sudo_nodes 'AuthenticationMethods publickey,keyboard-interactive publickey,password'
    run clusrun -w 'p[1-4]' --password-file secret id -un
    assert_stdout_unordered p{1..4}": $ACCOUNT"
    run clusrun -w 'p[1-4]' --password-file wrong --format json true
    assert_json "$OUT" .state denied denied denied denied
    assert_equal "$(failed_logins)" 2
}

test_a_node_that_wants_the_password_and_then_a_key() {
    start_sudo_nodes 'AuthenticationMethods password,publickey'
    run clusrun -w 'p[1-4]' --password-file secret id -un
    assert_stdout_unordered p{1..4}": $ACCOUNT"
}

test_one_passphrase_serves_the_jump_host_and_the_nodes() {
    cp "$KEYS/id_ed25519" locked
    ssh-keygen -q -p -a 1 -N 'open sesame' -f locked >/dev/null
    add_host 'k*' "$(node_port n1)" "IdentityFile $SCRATCH/locked"
    terminal_start clusrun -J k0 -w 'k[1-4]' echo in
    terminal_wait 'passphrase for '
    terminal_type 'open sesame'
    terminal_finish
    assert_status 0
    assert_equal "$(count "$OUT" passphrase) $(count "$OUT" '^k.: in')" '1 4'
}

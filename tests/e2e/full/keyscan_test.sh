# The rarer and slower cases of ../keyscan_test.sh.

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_no_answer_enrols_nothing() {
    own_nodes 1
    : >"$KNOWN_HOSTS"
    terminal_start clusrun keyscan -w n1
    terminal_wait 'Enrol 1 new key (n1)'
    terminal_type ''
    terminal_finish
    assert_status 1

    run clusrun keyscan -w n1 <<<y
    assert_status 1
    assert_stdout "n1  new        ED25519 $(fingerprint_of n1)"
    assert_has "$ERR" '--yes would enrol 1 new key'
    assert_file "$KNOWN_HOSTS"
}

test_replace_does_not_overrule_the_global_file() {
    own_nodes 1
    : >"$KNOWN_HOSTS"
    echo "$(name_of n1) $(key_of n2)" >global
    run clusrun keyscan --replace --yes -w n1 -o "GlobalKnownHostsFile=$SCRATCH/global"
    assert_status 1
    assert_has "$ERR" GlobalKnownHostsFile
    assert_file "$KNOWN_HOSTS"
}

test_nodes_that_share_a_name_must_share_a_key() {
    own_nodes 2
    : >"$KNOWN_HOSTS"
    run clusrun keyscan --yes -o HostKeyAlias=rack -w n1,n2
    assert_standings 'n1 refused' 'n2 refused'
    assert_file "$KNOWN_HOSTS"
    run clusrun keyscan --yes -o HostKeyAlias=rack -w n1,m1
    assert_status 0
    assert_file "$KNOWN_HOSTS" "rack $(key_of n1)"
}

test_node_whose_settings_need_ssh() {
    start_sshd watched 'LogLevel VERBOSE'
    : >"$KNOWN_HOSTS"
    run clusrun keyscan --yes -w watched,nowhere -o CheckHostIP=yes -o HashKnownHosts=yes
    assert_standings 'watched new' 'nowhere failed'
    assert_has "$OUT" 'Connection refused'
    assert_lacks "$SERVER_LOG" publickey
    assert_matches "$KNOWN_HOSTS" '^\|1\|'
    assert ssh -F "$SSH_CONFIG" watched true
}

test_node_trusted_in_another_way_is_left_alone() {
    ssh -G -F /dev/null -T -o KnownHostsCommand=none n1 >/dev/null ||
        skip "this ssh is too old for KnownHostsCommand"
    own_nodes 2
    start_sshd three
    echo "$(name_of three) $(<"$KEYS/host_rsa.pub")" | tee before >"$KNOWN_HOSTS"
    printf 'Host n2\nKnownHostsCommand /bin/echo %%H %s\n' "$(key_of n2)" >>"$SSH_CONFIG"
    run clusrun keyscan --yes --replace -w three,n2
    assert_status 0
    assert_standings 'three known' 'n2 known'
    assert cmp before "$KNOWN_HOSTS"
}

test_a_control_path_costs_no_more_logins_to_the_jump_host() {
    need_native
    own_nodes 3
    start_sshd gate
    run clusrun keyscan -J gate -w 'n[1-3]' -o "ControlPath=$SCRATCH/%C"
    assert_standings n{1..3}' known'
    assert_equal "$(grep -c 'Accepted publickey' "$SERVER_LOG")" 1
}

test_replace_keeps_to_the_name_that_the_node_was_known_by() {
    own_nodes 1
    mkdir hostlists
    echo "own addr=127.0.0.1 port=$(node_port n1)" >hostlists/all
    sed -i 's/^Host \* !127/Host * !own !127/' "$SSH_CONFIG"
    echo "[own]:$(node_port n1) $(key_of n2)" >"$KNOWN_HOSTS"
    run clusrun keyscan -I hostlists -a --replace --yes
    assert_standings 'own changed'
    assert_file "$KNOWN_HOSTS" "[own]:$(node_port n1) $(key_of n1)"
}

test_silent_node_fails_at_the_limit() {
    start_silent_listener mute
    add_host slow "$PORT" 'CheckHostIP yes'
    run clusrun keyscan -t 0.3 -w mute,slow
    assert_status 1
    assert_standings 'mute failed' 'slow failed'
    assert_equal "$(grep -c 'timed out' "$OUT")" 2
}

test_a_config_for_the_local_transport_does_not_change_the_scan() {
    own_nodes 1
    echo 'transport: local' >config.yaml
    run clusrun keyscan --config config.yaml -w n1
    assert_standings 'n1 known'
}

test_ssh_is_retried_past_a_busy_jump_host() {
    own_nodes 8
    start_sshd gate 'MaxStartups 2'
    echo 'Match originalhost n* exec :' >>"$SSH_CONFIG"
    run clusrun keyscan -J gate -t 100 -w 'n[1-8],nowhere'
    assert_standings n{1..8}' known' 'nowhere failed'
    assert_has "$OUT" 'Connection refused'
}

test_a_refusal_by_the_jump_host_is_no_verdict_on_the_node() {
    start_sshd gate 'AuthorizedKeysFile /dev/null'
    echo 'Match originalhost n2 exec :' >>"$SSH_CONFIG"
    run clusrun keyscan -J gate -w n1,n2
    assert_standings 'n1 failed' 'n2 failed'
    assert_equal "$(grep -c 'jump host.*login refused' "$OUT")" 2
}

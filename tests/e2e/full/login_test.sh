# The rarer and slower cases of ../login_test.sh.

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_identities_only_keeps_a_full_agent_within_max_auth_tries() {
    new_key spare1 -t ed25519
    new_key spare2 -t ed25519
    start_agent spare1 spare2 "$KEYS/id_ecdsa"
    cp "$KEYS/id_ecdsa.pub" wanted.pub
    start_sshd strict 'MaxAuthTries 2'
    add_host strict "$PORT" 'IdentityFile none'
    run clusrun -w strict --format json true
    assert_json "$OUT" .state denied
    assert_runs strict native -i wanted.pub -o IdentitiesOnly=yes
}

test_wrong_passphrase_is_not_asked_again() {
    need_native
    own_nodes 1
    lock_key ed25519
    terminal_start clusrun -w 'p[1-6]' true
    terminal_wait 'passphrase for'
    terminal_type 'open barley'
    terminal_finish
    assert_status 1
    assert_matches "$OUT" '6 denied'
    assert_has "$OUT" 'cannot unlock'
}

test_private_agent_ends_when_the_run_is_killed() {
    need_native
    lock_key ed25519
    terminal_start sh -c 'echo $$ >pid; exec clusrun -w p1 "echo in; exec sleep 60"'
    terminal_wait 'passphrase for'
    terminal_type 'open sesame'
    terminal_wait 'p1: in'
    assert private_agent
    kill -KILL "$(<pid)"
    wait_until not private_agent
}

test_passphrase_is_not_asked_for_a_key_that_is_not_needed() {
    new_key stranger -t ed25519 -a 1 -N 'open sesame'
    alias_of_n1 p1 "IdentityFile $SCRATCH/stranger" "IdentityFile $KEYS/id_ecdsa"
    terminal_start clusrun -w p1 true
    terminal_finish
    assert_status 0
    assert_lacks "$OUT" passphrase
}

test_locked_key_without_a_terminal() {
    need_native
    own_nodes 1
    lock_key ed25519
    run clusrun -w p1 true
    assert_status 1
    assert_has "$ERR" "cannot unlock $SCRATCH/locked"
    start_agent "$KEYS/id_ed25519"
    assert_runs p1 native -o IdentitiesOnly=yes
}

test_key_that_the_agent_ties_to_a_destination() {
    start_sshd tied
    { echo -n 'tied '; cat "$KEYS/host_ed25519.pub"; } >destinations
    start_agent
    ssh-add -q -H destinations -h tied "$KEYS/id_ed25519" || skip "this ssh-add is too old for -h"
    add_host tied "$PORT" 'IdentityFile none'
    assert_runs tied openssh
}

test_demanded_key_exchange_is_the_one_used() {
    need_post_quantum_ssh
    start_sshd watched 'LogLevel DEBUG1'
    assert_runs watched openssh -o KexAlgorithms=sntrup761x25519-sha512@openssh.com
    assert_runs watched native -o KexAlgorithms=ecdh-sha2-nistp384 -o Ciphers=aes256-ctr
    assert_equal "$(sed -n 's/.*kex: algorithm: \([^ ]*\).*/\1/p' "$SERVER_LOG" | xargs)" \
        'sntrup761x25519-sha512@openssh.com ecdh-sha2-nistp384'
    assert_has "$SERVER_LOG" 'cipher: aes256-ctr'
}

test_setting_that_only_ssh_knows_sends_just_its_nodes_there() {
    need_native
    printf '%s\n' 'Match originalhost n2 exec :' "SetEnv A=b" >>"$SSH_CONFIG"
    run clusrun -v -w 'n[1-2]' --format json true
    assert_json "$OUT" '"\(.node) \(.state) \(.transport)"' 'n1 ok native' 'n2 ok openssh'
    assert_matches "$ERR" "Match exec \($SSH_CONFIG:[0-9]+\)"
}

test_a_node_that_wants_two_keys() {
    start_sshd twice 'AuthenticationMethods publickey,publickey'
    assert_runs twice native -i "$KEYS/id_ecdsa"
    run clusrun -w twice --format json true
    assert_json "$OUT" .state denied
}

test_files_with_crlf_serve_both_transports() {
    sed -i 's/$/\r/' "$SSH_CONFIG" "$KNOWN_HOSTS"
    assert_runs n1 native
    assert_runs n1 openssh -R openssh
}

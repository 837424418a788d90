# The rarer and slower cases of ../host_keys_test.sh.
export TRANSPORTS="auto openssh"

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_revoked_host_keys_setting_is_honoured() {
    own_nodes 1
    key_of n1 >revoked
    OPTIONS=(-o "RevokedHostKeys=$SCRATCH/revoked")
    assert_states 'n[1-2]' 'n1 untrusted' 'n2 ok'
}

test_node_known_by_another_type_is_not_new() {
    own_nodes 1
    echo "$(name_of n1) $(<"$KEYS/host_ecdsa.pub")" >"$KNOWN_HOSTS"
    OPTIONS=(-o StrictHostKeyChecking=accept-new)
    assert_states n1 'n1 untrusted'
    assert_equal "$(wc -l <"$KNOWN_HOSTS")" 1
}

test_host_certificate() {
    own_nodes 1
    ssh-keygen -q -N '' -t ed25519 -f ca
    cp "$KEYS/host_ed25519.pub" right.pub
    cp "$KEYS/host_ed25519.pub" wrong.pub
    ssh-keygen -q -s ca -h -I node -n 127.0.0.1 right.pub
    ssh-keygen -q -s ca -h -I node -n elsewhere wrong.pub
    start_sshd right "HostCertificate $SCRATCH/right-cert.pub"
    start_sshd wrong "HostCertificate $SCRATCH/wrong-cert.pub"
    echo "@cert-authority * $(<ca.pub)" >"$KNOWN_HOSTS"
    assert_states right,wrong,n1 'right ok' 'wrong untrusted' 'n1 untrusted'
    assert_json "$OUT" 'select(.state == "ok").transport' openssh
}

test_short_rsa_host_key_is_refused() {
    ssh -G -F /dev/null -T -o RequiredRSASize=2048 n1 >/dev/null ||
        skip "this ssh is too old for RequiredRSASize"
    ssh-keygen -q -N '' -t rsa -b 1024 -f short
    start_sshd weak "HostKey $SCRATCH/short"
    run clusrun -w weak -o RequiredRSASize=2048 touch "$SCRATCH/ran"
    assert_status 1
    assert not test -e ran
    assert_states weak 'weak ok'
}

test_node_with_an_address_is_known_by_its_name() {
    own_nodes 1
    mkdir hostlists
    echo "own addr=127.0.0.1 port=$(node_port n1)" >hostlists/all
    sed -i 's/^Host \* !127/Host * !own !127/' "$SSH_CONFIG"
    OPTIONS=(-I hostlists)
    echo "[own]:$(node_port n1) $(key_of n1)" >"$KNOWN_HOSTS"
    assert_states own 'own ok'
    echo "$(name_of n1) $(key_of n2)" >>"$KNOWN_HOSTS"
    assert_states own 'own untrusted'
}

test_accept_new_adds_thirty_whole_lines() {
    local number
    for number in {1..30}; do
        printf 'Host m%s\n    HostKeyAlias m%s\n' "$number" "$number"
    done >>"$SSH_CONFIG"
    echo "old $(key_of n1)" >"$KNOWN_HOSTS"
    run clusrun -w 'm[1-30]' -o StrictHostKeyChecking=accept-new -o HashKnownHosts=yes true
    assert_status 0
    assert_equal "$(wc -l <"$KNOWN_HOSTS") $(ssh-keygen -l -f "$KNOWN_HOSTS" | wc -l)" '31 31'
    for number in {1..30}; do
        assert ssh-keygen -q -F "m$number" -f "$KNOWN_HOSTS" >/dev/null
    done
    assert ssh -F "$SSH_CONFIG" m17 true
}

test_checking_off_lets_a_key_log_in_and_changes_nothing() {
    echo "$(name_of n1) $(key_of n2)" | tee before >"$KNOWN_HOSTS"
    OPTIONS=(-o StrictHostKeyChecking=no)
    assert_states n1 'n1 ok'
    assert cmp before "$KNOWN_HOSTS"
}

test_alias_that_only_ssh_can_find_is_the_one_checked() {
    own_nodes 1
    printf '%s\n' "first $(key_of n2)" "second $(key_of n1)" >"$KNOWN_HOSTS"
    printf '%s\n' 'Match exec :' 'HostKeyAlias first' 'Host *' 'HostKeyAlias second' >>"$SSH_CONFIG"
    assert_states 'n[1-2]' 'n1 untrusted' 'n2 ok'
}

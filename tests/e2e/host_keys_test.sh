# Which nodes are trusted. Both transports must give the same answers as ssh.
export TRANSPORTS="auto openssh"

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_changed_key_is_final() {
    own_nodes 1
    printf '%s\n' '# nodes' "$(name_of n1) $(key_of n3)" "$(name_of n2) $(key_of n2)" >"$KNOWN_HOSTS"
    cp "$KNOWN_HOSTS" before
    OPTIONS=(-o StrictHostKeyChecking=accept-new)
    assert_states 'n[1-2]' 'n1 untrusted' 'n2 ok'
    assert_status 1
    assert_has "$ERR" n1
    assert_has "$ERR" "$(fingerprint_of n1)"
    assert_has "$ERR" "$KNOWN_HOSTS:2"
    assert cmp before "$KNOWN_HOSTS"
}

test_unknown_key_is_refused_by_default() {
    own_nodes 1
    : >"$KNOWN_HOSTS"
    sed -i /StrictHostKeyChecking/d "$SSH_CONFIG"
    assert_states n1 'n1 untrusted'
    assert_has "$ERR" 'clusrun keyscan'
    assert_file "$KNOWN_HOSTS"
}

test_revoked_key_is_refused_in_any_file() {
    own_nodes 1
    echo "@revoked * $(key_of n1)" >global
    OPTIONS=(-o "GlobalKnownHostsFile=$SCRATCH/global")
    assert_states 'n[1-2]' 'n1 untrusted' 'n2 ok'
    assert_has "$ERR" revoked
}

test_hashed_wildcard_and_portless_lines_in_several_files() {
    own_nodes 5
    printf '%s\n' "$(name_of n1) $(key_of n1)" "$(name_of n2) $(key_of n1)" >first
    ssh-keygen -q -H -f first >/dev/null 2>&1
    printf '%s\r\n' 'not a line' "[127.0.?.*]:$(node_port n3) $(key_of n3)" \
        "127.0.0.1 $(key_of n4)" "*:$(node_port n5),!$(name_of n5) $(key_of n5)" >second
    OPTIONS=(-o "UserKnownHostsFile=$SCRATCH/first $SCRATCH/second")
    assert_states 'n[1-5]' 'n1 ok' 'n2 untrusted' 'n3 ok' 'n4 ok' 'n5 untrusted'
}

test_type_of_host_key_follows_what_is_known() {
    local type
    start_sshd three
    for type in ecdsa rsa; do
        # So many other hashed lines that the type cannot be read off the file at a glance.
        {
            seq -f "other%g $(key_of n1)" 200
            echo "$(name_of three) $(<"$KEYS/host_$type.pub")"
        } >"$KNOWN_HOSTS"
        ssh-keygen -q -H -f "$KNOWN_HOSTS" >/dev/null 2>&1
        assert_states three 'three ok'
        [[ ${TRANSPORT:?}$type != autoecdsa ]] || assert_json "$OUT" .transport "$(native_from 1.9.0)"
    done
    run clusrun -v -w three true
    assert_lacks "$ERR" changed
    has_native || return 0
    [[ $TRANSPORT$(native_from 1.11.0) != autoopenssh ]] || assert_has "$ERR" 'by its RSA host key'
}

test_accept_new_takes_one_key_for_one_name() {
    own_nodes 4
    : >"$KNOWN_HOSTS"
    # Two ssh that start together do not see each other's line.
    [[ $TRANSPORT == auto ]] || OPTIONS=(-f 1)
    run clusrun -w 'n[1-4]' "${OPTIONS[@]}" -o StrictHostKeyChecking=accept-new \
        -o HostKeyAlias=rack --format json true
    assert_json "$OUT" .state ok untrusted untrusted untrusted
    assert_equal "$(wc -l <"$KNOWN_HOSTS")" 1
}

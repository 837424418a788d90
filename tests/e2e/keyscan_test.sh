# clusrun keyscan.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_thirty_keys_take_one_decision() {
    own_nodes 8
    thirty_new_nodes
    terminal_start clusrun keyscan -w 'm[1-30]' -f 7
    terminal_wait 'Enrol 30 new keys (m[1-30])'
    assert_file "$KNOWN_HOSTS"
    terminal_type y
    terminal_finish
    assert_status 0
    assert_has "$OUT" "m3   new        ED25519 $(fingerprint_of n3)"
    assert_equal "$(wc -l <"$KNOWN_HOSTS") $(ssh-keygen -l -f "$KNOWN_HOSTS" | wc -l)" '30 30'
    assert ssh -F "$SSH_CONFIG" m17 true
    run clusrun -w m3,m30 true
    assert_status 0
}

test_yes_enrols_only_the_new() {
    own_nodes 4
    printf '%s\n%s\n%s' "$(name_of n1) $(key_of n1)" "$(name_of n2) $(key_of n1)" \
        "@revoked * $(key_of n3)" >"$KNOWN_HOSTS"
    cp "$KNOWN_HOSTS" before
    run clusrun keyscan --yes -w 'n[1-4],nowhere'
    assert_status 1
    assert_standings 'n1 known' 'n2 changed' 'n3 refused' 'n4 new' 'nowhere failed'
    assert_matches "$OUT" "^n2 .*$KNOWN_HOSTS:2"
    assert_has "$ERR" 'n2: changed; if you know why, add --replace'
    assert_file "$KNOWN_HOSTS" "$(<before)" "$(name_of n4) $(key_of n4)"
}

test_replace_leaves_other_names_as_they_were() {
    local old
    own_nodes 4
    old=$(key_of n8)
    thirty_new_nodes
    echo "m1 $old" >real
    ssh-keygen -q -H -f real >/dev/null 2>&1
    printf '%s\n' '# nodes' "m2,m12,kept $old note" "m3* $old" "m1 $(<"$KEYS/host_ecdsa.pub")" \
        "@revoked m1 $old" "m5 $old" >>real
    cp real before
    ln -sf "$SCRATCH/real" "$KNOWN_HOSTS"
    run clusrun keyscan --replace -w 'm[1-4]'
    assert_status 1
    assert_has "$ERR" '1 new key (m4) and 3 changed keys (m[1-3])'
    assert cmp before real

    run clusrun keyscan --replace --yes -w 'm[1-4]'
    assert_status 0
    assert_file real '# nodes' "m12,kept $old note" "m3*,!m3 $old" "@revoked m1 $old" "m5 $old" \
        "m1 $(key_of n1)" "m2 $(key_of n2)" "m3 $(key_of n3)" "m4 $(key_of n4)"
    assert cmp before "$KNOWN_HOSTS.old"
    assert ssh -F "$SSH_CONFIG" m3 true
}

test_through_a_jump_host_and_without_a_login() {
    own_nodes 1
    start_sshd gate
    start_sshd inner 'LogLevel VERBOSE'
    sed -i "/:$PORT /d" "$KNOWN_HOSTS"
    run clusrun keyscan --yes -J gate -w inner,n1
    assert_status 0
    assert_standings 'inner new' 'n1 known'
    ! has_native || assert_equal "$(grep -c 'Accepted publickey' "$TEST_DIR/gate/log")" 1
    assert_lacks "$SERVER_LOG" publickey
    assert ssh -F "$SSH_CONFIG" inner true
}

test_node_whose_algorithms_need_ssh() {
    start_sshd_that_needs_ssh picky
    : >"$KNOWN_HOSTS"
    run clusrun keyscan --yes -w picky
    assert_standings 'picky new'
    assert ssh -F "$SSH_CONFIG" picky true
}

test_only_a_valid_certificate_spares_enrolling() {
    own_nodes 2
    ssh-keygen -q -N '' -t ed25519 -f ca
    cp "$KEYS/host_ed25519.pub" host.pub
    ssh-keygen -q -s ca -h -I node -n 127.0.0.1 host.pub
    start_sshd signed "HostCertificate $SCRATCH/host-cert.pub"
    printf '%s\n' "@cert-authority * $(<ca.pub)" "$(name_of n2) $(key_of n3)" >"$KNOWN_HOSTS"
    run clusrun keyscan --yes -w signed,n1,n2
    assert_status 1
    assert_standings 'signed certified' 'n1 new' 'n2 changed'
    run clusrun -w signed,n1 true
    assert_status 0
}

test_signal_stops_it_with_nothing_enrolled() {
    own_nodes 1
    start_silent_listener mute
    add_host slow "$PORT" 'CheckHostIP yes'
    : >"$KNOWN_HOSTS"
    start clusrun keyscan --yes -t 100 -w n1,mute,slow
    wait_until pgrep -P "$RUN_PID" -x ssh >child
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    assert not process_alive "$(<child)"
    assert_file "$KNOWN_HOSTS"
}

test_keys_that_cannot_be_stored_or_shown() {
    own_nodes 1
    : >"$KNOWN_HOSTS"
    run clusrun keyscan --yes -w n1 -o "UserKnownHostsFile=$KNOWN_HOSTS/inside"
    assert_status 3
    assert_has "$ERR" "$KNOWN_HOSTS"
    run clusrun keyscan --yes -w n1 -o UserKnownHostsFile=/dev/null
    assert_status 1
    assert_has "$ERR" 'no key can be enrolled'
    run sh -c 'clusrun keyscan --yes -w n1 >/dev/full'
    assert_status 3
    assert_file "$KNOWN_HOSTS"
}

test_words_of_a_server_that_hangs_up_are_no_verdict() {
    printf 'SSH-2.0-x\r\n\0\0\0\x34\x09\1\0\0\0\2\0\0\0\x1d%s' 'Permission denied (not here).' >answer
    head -c 13 /dev/zero >>answer
    alias_of_n1 rude "ProxyCommand sh -c 'cat $SCRATCH/answer; cat >/dev/null'" \
        'HostKeyAlias rude' 'BindAddress 127.0.0.1'
    run "$CLUSRUN" keyscan -F "$SSH_CONFIG" -w rude
    assert_standings 'rude failed'
    assert_has "$OUT" 'not here'
}

test_a_cut_after_the_greeting_is_no_timeout() {
    start_sshd node
    start_relay node cut=down:200:cut:always
    run "$CLUSRUN" keyscan -F "$SSH_CONFIG" -w cut -t 100
    assert_standings 'cut failed'
    assert_has "$OUT" 'closed the connection'
}

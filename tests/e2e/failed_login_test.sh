# Where ssh logs in, the default transport logs in, and costs the server no more failed logins.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_key_exchange_offer_keeps_the_markers_of_the_library() {
    local markers='ext-info-c|kex-strict-c-v00@openssh\.com' library offer
    need_native
    library=$(ldd "$CLUSRUN" | awk '/libssh2/ { print $3 }')
    assert test -f "$library"
    start_sshd watched 'LogLevel DEBUG2'
    assert_runs watched native
    offer=$(sed -n '/peer client KEXINIT proposal/{n;p;}' "$SERVER_LOG")
    assert grep -q curve25519-sha256 <<<"$offer"
    assert_equal "$(grep -oE "$markers" <<<"$offer" | sort)" \
        "$(grep -aoE "$markers" "$library" | sort -u)"
}

test_user_certificates_cost_no_failed_login() {
    new_key ca -t ed25519
    start_counting_sshd certified "TrustedUserCAKeys $SCRATCH/ca.pub" 'AuthorizedKeysFile none'
    add_certified_hosts
    assert_states ed25519,ecdsa,rsa {ed25519,ecdsa,rsa}' ok'
    assert_only_logins 3
}

test_host_certificate_and_rsa_host_key_cost_no_failed_login() {
    new_key ca -t ed25519
    new_key host -t ed25519
    ssh-keygen -q -s ca -I host -h -n certified host.pub
    start_counting_sshd certified "HostKey $SCRATCH/host" "HostKey $KEYS/host_rsa" \
        "HostCertificate $SCRATCH/host-cert.pub"
    add_host certified "$PORT" 'HostKeyAlias certified'
    add_host old "$PORT" 'HostKeyAlias old'
    printf '%s\n' "@cert-authority certified $(<ca.pub)" "old $(<"$KEYS/host_rsa.pub")" \
        >"$KNOWN_HOSTS"
    assert_runs certified openssh
    assert_runs old "$(native_from 1.11.0)"
    assert_only_logins 2
}

test_rare_type_of_host_key_in_a_large_hashed_file_costs_no_failed_login() {
    start_counting_sshd rare
    {
        seq -f "other%.0f $(<"$KEYS/host_ed25519.pub")" 200
        echo "$(name_of rare) $(<"$KEYS/host_ecdsa.pub")"
    } >"$KNOWN_HOSTS"
    ssh-keygen -q -H -f "$KNOWN_HOSTS" &>/dev/null
    assert_runs rare native
    assert_only_logins 1
}

# For so many nodes the type is guessed, and a wrong guess is put right by a second connection.
test_rare_type_of_host_key_among_many_nodes() {
    need_native
    start_sshd rare
    {
        seq -f "other%.0f $(<"$KEYS/host_ed25519.pub")" 200
        echo "$(name_of rare) $(<"$KEYS/host_ecdsa.pub")"
    } >"$KNOWN_HOSTS"
    ssh-keygen -q -H -f "$KNOWN_HOSTS" &>/dev/null
    run clusrun -w 'rare,dead[1-64]' --format json true
    assert_json "$OUT" 'select(.state == "ok") | "\(.node) \(.transport)"' 'rare native'
}

test_settings_that_only_ssh_can_serve_cost_no_failed_login() {
    need_native
    start_counting_sshd picky
    assert_runs picky openssh -o MACs=umac-128@openssh.com
    assert_runs picky openssh -o HostbasedAuthentication=yes

    mkdir bin
    printf '%s\n' '#!/bin/sh' "test -e $SCRATCH/ticket" >bin/klist
    chmod +x bin/klist
    PATH=$SCRATCH/bin:$PATH
    assert_runs picky native -o GSSAPIAuthentication=yes
    touch ticket
    assert_runs picky openssh -o GSSAPIAuthentication=yes -v
    assert_has "$ERR" 'Kerberos ticket'
    assert_only_logins 4
}

test_rsa_key_that_the_server_cannot_take_does_not_spoil_the_next() {
    start_counting_sshd modern 'PubkeyAcceptedKeyTypes ssh-ed25519'
    add_host modern "$PORT" "IdentityFile $KEYS/id_rsa" "IdentityFile $KEYS/id_ed25519"
    assert_runs modern native
    assert_only_logins 1
}

test_rsa_signature_is_one_that_the_user_allows() {
    alias_of_n1 rsa "IdentityFile $KEYS/id_rsa"
    assert_runs rsa native -o PubkeyAcceptedKeyTypes=rsa-sha2-256
}

test_two_wrong_keys_leave_a_try_for_the_password() {
    new_key wrong1 -t ed25519
    new_key wrong2 -t ed25519
    start_sudo_nodes 'MaxAuthTries 3'
    add_host p1 "$PORT" "User $ACCOUNT" "IdentityFile $SCRATCH/wrong"{1,2}
    run clusrun -w p1 --password-file secret --format json true
    assert_json "$OUT" '"\(.state) \(.transport)"' "ok $(native_from 1.9.0)"
}

test_a_key_offered_to_a_node_that_takes_none_does_not_cost_the_login() {
    export KEEP_FOR= # the second call is to log in too
    start_password_nodes 'MaxAuthTries 1'
    terminal_start clusrun -w p1 true
    terminal_wait 'login password: '
    terminal_type "$PASSWORD"
    terminal_finish
    assert_status 0
    run clusrun -w p1 --password-file secret --format json true
    assert_json "$OUT" '"\(.state) \(.transport)"' "ok $NATIVE"
}

test_a_password_first_leaves_every_try_for_the_keys() {
    start_sudo_nodes 'AuthenticationMethods password,publickey' 'MaxAuthTries 2'
    new_key stranger -t ed25519
    run clusrun -w p1 --password-file secret -i stranger true
    assert_status 0
}

test_a_second_factor_uses_up_no_try() {
    start_sshd twice 'AuthenticationMethods publickey,publickey' 'MaxAuthTries 1'
    assert_runs twice native -i "$KEYS/id_ecdsa"
}

test_login_banners_of_any_size() {
    seq -f 'Line %060.0f' 50 >short
    seq -f 'Line %060.0f' 700 >long
    start_sshd short "Banner $SCRATCH/short"
    start_sshd long "Banner $SCRATCH/long"
    assert_runs short native
    assert_runs long openssh
}

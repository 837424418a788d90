# Logging in: kinds of keys, the agent, passphrases, certificates, and servers that are strict.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_each_type_of_key_from_a_file() {
    local type
    for type in ed25519 ecdsa rsa; do
        alias_of_n1 "$type" "IdentityFile $KEYS/id_$type"
    done
    install -m 600 "$KEYS/id_rsa" pem
    ssh-keygen -q -p -N '' -m PEM -f pem >/dev/null
    alias_of_n1 pem "IdentityFile $SCRATCH/pem"
    assert_runs ed25519,ecdsa,rsa,pem native
}

test_each_type_of_key_from_the_agent() {
    local type
    alias_of_n1 'a*' 'IdentityFile none'
    start_agent
    for type in ed25519 ecdsa rsa; do
        ssh-add -qD
        ssh-add -q "$KEYS/id_$type"
        assert_runs 'a[1-3]' native
    done
}

test_refusal_says_what_was_tried_and_left_out() {
    need_native
    own_nodes 1
    new_key stranger -t ed25519
    new_key visitor -t ed25519
    install -m 644 "$KEYS/id_ed25519" open
    start_agent visitor
    alias_of_n1 locked "IdentityFile $SCRATCH/stranger" "IdentityFile $SCRATCH/open"
    run clusrun -w locked touch "$SCRATCH/ran"
    assert_status 1
    assert_has "$ERR" denied
    assert_has "$ERR" "tried agent key visitor, $SCRATCH/stranger"
    assert_has "$ERR" "$SCRATCH/open: open to others"
    assert not test -e ran
}

test_passphrase_is_asked_once_for_all_nodes() {
    export XDG_RUNTIME_DIR=$SCRATCH # so that a keeper leaves $TMPDIR empty
    need_native
    lock_key rsa
    terminal_start clusrun -w 'p[1-12]' --format json -d out true
    terminal_wait "passphrase for $SCRATCH/locked"
    terminal_type 'open sesame'
    terminal_finish
    assert_status 0
    assert_equal "$(grep -c 'passphrase for' "$OUT")" 1
    assert_equal "$(jq -r 'select(.state == "ok").transport' out/results.jsonl | uniq -c | xargs)" \
        '12 native'
    assert not grep -rq sesame "$OUT" out "$HOME"
    wait_until not private_agent
    assert_equal "$(ls -A "$TMPDIR")" ''
}

test_user_certificates() {
    new_key ca -t ed25519
    start_sshd certified "TrustedUserCAKeys $SCRATCH/ca.pub" 'AuthorizedKeysFile none'
    add_certified_hosts
    assert_runs ecdsa "$(native_from 1.10.0)"
    assert_runs ed25519 "$(native_from 1.11.0)"
    assert_runs rsa "$(native_from 1.11.1)"

    start_agent id_ecdsa
    add_host held "$PORT" 'IdentityFile none'
    assert_runs held "$(native_from 1.10.0)"
    mv id_ecdsa-cert.pub elsewhere
    assert_runs ecdsa "$(native_from 1.10.0)" -o IdentityAgent=none \
        -o "CertificateFile=$SCRATCH/elsewhere"
}

test_servers_with_only_newer_algorithms() {
    start_sshd chacha 'Ciphers chacha20-poly1305@openssh.com'
    start_sshd etm 'Ciphers aes256-ctr' 'MACs hmac-sha2-512-etm@openssh.com'
    start_sshd rsa "HostKey $KEYS/host_rsa"
    assert_runs chacha,etm "$(native_from 1.11.1)"
    assert_runs rsa "$(native_from 1.11.0)"
}

test_post_quantum_server() {
    need_post_quantum_ssh
    start_sshd quantum 'KexAlgorithms sntrup761x25519-sha512@openssh.com'
    assert_runs quantum openssh -v
    assert_has "$ERR" 'key exchange'
    run clusrun -R native -w quantum true
    assert_status 1
    assert_has "$ERR" '--transport auto'
}

test_dropbear() {
    start_dropbear small
    add_host ecdsa "$PORT" "IdentityFile $KEYS/id_ecdsa"
    add_host rsa "$PORT" "IdentityFile $KEYS/id_rsa"
    assert_runs small,ecdsa native
    assert_runs rsa "$(native_from 1.11.0)"
}

test_debian_style_config_stays_native() {
    mkdir conf.d
    start_sshd kerberos 'GSSAPIAuthentication yes' 'AcceptEnv LC_*'
    printf '%s\n' "Include $SCRATCH/conf.d/*.conf" 'Host *' 'SendEnv LANG LC_*' \
        'HashKnownHosts yes' 'GSSAPIAuthentication yes' >>"$SSH_CONFIG"
    assert_runs n1,kerberos native
    LC_CLUSRUN=sent run clusrun -w kerberos 'echo $LC_CLUSRUN'
    assert_stdout 'kerberos: sent'
}

test_red_hat_style_config_stays_native() {
    need_native
    mkdir conf.d
    cat >conf.d/50-vendor.conf <<END
Match final all
	Include $SCRATCH/policy
	GSSAPIAuthentication yes
	ForwardX11Trusted yes
END
    cat >conf.d/20-local-machines.conf <<END
Host unix/* vsock/*
	ProxyCommand /bin/false %h %p
	ProxyUseFdpass yes
	CheckHostIP no
END
    cat >policy <<END
Ciphers aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes256-ctr,aes128-ctr
MACs hmac-sha2-256-etm@openssh.com,umac-128-etm@openssh.com,hmac-sha2-256,hmac-sha1
GSSAPIKexAlgorithms gss-curve25519-sha256-,gss-nistp256-sha256-
KexAlgorithms mlkem768x25519-sha256,curve25519-sha256,diffie-hellman-group14-sha256
PubkeyAcceptedAlgorithms ecdsa-sha2-nistp256,ssh-ed25519,rsa-sha2-256,rsa-sha2-512
CASignatureAlgorithms ecdsa-sha2-nistp256,ssh-ed25519,rsa-sha2-256
RequiredRSASize 2048
END
    alias_of_n1 rsa "IdentityFile $KEYS/id_rsa"
    echo "Include $SCRATCH/conf.d/*.conf" >>"$SSH_CONFIG"
    assert_runs n1,rsa native
}

test_broken_config_line_stops_the_run() {
    printf '%s\n' 'Host other' '    Prot 22' >broken
    echo "Include $SCRATCH/broken" >>"$SSH_CONFIG"
    run clusrun -w n1 touch "$SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" "$SCRATCH/broken:2: unknown keyword \"Prot\""
    assert not test -e ran
}

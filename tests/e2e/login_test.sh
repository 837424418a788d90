# Logging in: kinds of keys, the agent, passphrases, certificates, and servers that are strict.

new_key() {
    ssh-keygen -q -N '' -C "$1" -f "$SCRATCH/$1" "${@:2}"
}

# A name for the shared n1 that is offered only what the given lines name.
alias_of_n1() {
    add_host "$1" "$(node_port n1)" "${@:2}"
}

# assert_runs NODES TRANSPORT [OPTION...]: the command ran exactly once on each, by that transport.
assert_runs() {
    rm -f runs
    run clusrun -w "$1" --format json "${@:3}" "echo \$CLUSRUN_NODE >>$SCRATCH/runs"
    assert_status 0
    assert_equal "$(jq -r '"\(.state) \(.transport)"' "$OUT" | sort -u)" "ok $2"
    assert_equal "$(sort runs)" "$(clusrun nodes -w "$1" --format list | sort)"
}

# The transport that `auto` ends with for what libssh2 gained in 1.11.
transport_from_1_11() {
    if "$CLUSRUN" --version | grep -q 'libssh2 1\.10\.'; then echo openssh; else echo native; fi
}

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

test_refusal_says_what_was_tried_and_left_out() {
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

lock_key() {
    install -m 600 "$KEYS/id_$1" locked
    ssh-keygen -q -p -a 1 -N 'open sesame' -f locked >/dev/null
    alias_of_n1 'p*' "IdentityFile $SCRATCH/locked"
}

private_agent() {
    pgrep -f "^ssh-agent -a $TMPDIR/"
}

test_passphrase_is_asked_once_for_all_nodes() {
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

test_wrong_passphrase_is_not_asked_again() {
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
    lock_key ed25519
    run clusrun -w p1 true
    assert_status 1
    assert_has "$ERR" "cannot unlock $SCRATCH/locked"
    start_agent "$KEYS/id_ed25519"
    assert_runs p1 native -o IdentitiesOnly=yes
}

test_user_certificates() {
    local type
    new_key ca -t ed25519
    start_sshd certified "TrustedUserCAKeys $SCRATCH/ca.pub" 'AuthorizedKeysFile none'
    for type in ed25519 ecdsa rsa; do
        install -m 600 "$KEYS/id_$type"{,.pub} .
        ssh-keygen -q -s ca -I tester -n "$(id -un)" "id_$type.pub"
        add_host "$type" "$PORT" "IdentityFile $SCRATCH/id_$type"
    done
    assert_runs ecdsa native
    assert_runs ed25519,rsa "$(transport_from_1_11)"

    start_agent id_ecdsa
    add_host held "$PORT" 'IdentityFile none'
    assert_runs held native
    mv id_ecdsa-cert.pub elsewhere
    assert_runs ecdsa native -o IdentityAgent=none -o "CertificateFile=$SCRATCH/elsewhere"
}

test_key_that_the_agent_ties_to_a_destination() {
    start_sshd tied
    { echo -n 'tied '; cat "$KEYS/host_ed25519.pub"; } >destinations
    start_agent
    ssh-add -q -H destinations -h tied "$KEYS/id_ed25519" || skip "this ssh-add has no -h"
    add_host tied "$PORT" 'IdentityFile none'
    assert_runs tied openssh
}

test_servers_with_only_newer_algorithms() {
    start_sshd chacha 'Ciphers chacha20-poly1305@openssh.com'
    start_sshd etm 'Ciphers aes256-ctr' 'MACs hmac-sha2-512-etm@openssh.com'
    start_sshd rsa "HostKey $KEYS/host_rsa"
    assert_runs chacha,etm,rsa "$(transport_from_1_11)"
}

test_post_quantum_server() {
    start_sshd quantum 'KexAlgorithms sntrup761x25519-sha512@openssh.com'
    assert_runs quantum openssh -v
    assert_has "$ERR" 'key exchange'
    run clusrun -R native -w quantum true
    assert_status 1
    assert_has "$ERR" '--transport auto'
}

test_demanded_key_exchange_is_the_one_used() {
    start_sshd watched 'LogLevel DEBUG1'
    assert_runs watched openssh -o KexAlgorithms=sntrup761x25519-sha512@openssh.com
    assert_runs watched native -o KexAlgorithms=ecdh-sha2-nistp384 -o Ciphers=aes256-ctr
    assert_equal "$(sed -n 's/.*kex: algorithm: \([^ ]*\).*/\1/p' "$SERVER_LOG" | xargs)" \
        'sntrup761x25519-sha512@openssh.com ecdh-sha2-nistp384'
    assert_has "$SERVER_LOG" 'cipher: aes256-ctr'
}

test_dropbear() {
    start_dropbear small
    add_host ecdsa "$PORT" "IdentityFile $KEYS/id_ecdsa"
    add_host rsa "$PORT" "IdentityFile $KEYS/id_rsa"
    assert_runs small,ecdsa native
    assert_runs rsa "$(transport_from_1_11)"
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

test_setting_that_only_ssh_knows_sends_just_its_nodes_there() {
    printf '%s\n' 'Match originalhost n2 exec true' "SetEnv A=b" >>"$SSH_CONFIG"
    run clusrun -v -w 'n[1-2]' --format json true
    assert_json "$OUT" '"\(.node) \(.state) \(.transport)"' 'n1 ok native' 'n2 ok openssh'
    assert_matches "$ERR" "Match exec \($SSH_CONFIG:[0-9]+\)"
}

test_broken_config_line_stops_the_run() {
    printf '%s\n' 'Host other' '    Prot 22' >broken
    echo "Include $SCRATCH/broken" >>"$SSH_CONFIG"
    run clusrun -w n1 touch "$SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" "$SCRATCH/broken:2: unknown keyword \"Prot\""
    assert not test -e ran
}

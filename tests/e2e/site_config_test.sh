# The ssh_config that distributions and FreeIPA install, and the notice when it leads through ssh.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"
# shellcheck source=native.sh
source "$TOP/tests/e2e/native.sh"

move_keys_to_directory() {
    local node
    for node in n1 n2 n3; do
        echo "$(name_of "$node") $(key_of "$node")"
    done >directory
    : >"$KNOWN_HOSTS"
}

# Ends $SSH_CONFIG as FreeIPA does, with a stand-in for SSSD that looks keys up in ./directory.
ipa_with_command() {
    move_keys_to_directory
    printf '%s\n' '#!/bin/sh' "echo \"\$1\" >>'$SCRATCH/asked'" \
        "grep -F -- \"\$1 \" '$SCRATCH/directory'" "test ! -e '$SCRATCH/down'" >sss_ssh_knownhosts
    chmod +x sss_ssh_knownhosts
    printf '%s\n' 'PubkeyAuthentication yes' 'Match exec true' \
        "    KnownHostsCommand $SCRATCH/sss_ssh_knownhosts %H" >>"$SSH_CONFIG"
}

need_known_hosts_command() {
    ssh -G -F /dev/null -o KnownHostsCommand=none n1 &>/dev/null ||
        skip "this ssh is too old for KnownHostsCommand"
}

assert_one_notice() {
    assert_equal "$(count "$ERR" 'goes through ssh')" 1
    assert_matches "$ERR" "^clusrun: [a-z0-9]+ goes through ssh, which is slower: .*$1"
}

test_freeipa_with_a_known_hosts_command_stays_native() {
    need_native
    ipa_with_command
    assert_runs 'n[1-3]' native
    assert_lacks "$ERR" ssh
    assert_equal "$(sort asked)" "$({ name_of n1 && name_of n2 && name_of n3; } | sort)"
}

test_a_known_hosts_command_vouches_for_no_more_than_in_ssh() {
    need_known_hosts_command
    ipa_with_command
    printf '%s\n' "$(name_of n1) $(key_of n1)" "$(name_of n2) $(key_of n1)" \
        "@revoked $(name_of n3) $(key_of n3)" >directory
    printf '%s\n' "$(name_of n3) $(key_of n3)" "$(name_of n5) $(key_of n5)" >"$KNOWN_HOSTS"
    assert_states 'n[1-5]' 'n1 ok' n{2,3,4}' untrusted' 'n5 ok'

    # What a failed command printed does not count, and nor do the files.
    touch down
    run clusrun -w n1,n5 "touch $SCRATCH/ran"
    assert_status 1
    assert test ! -e ran
}

test_a_node_whose_known_hosts_command_is_slow_is_left_to_ssh() {
    need_known_hosts_command
    ipa_with_command
    sed -i "1a mkdir '$SCRATCH/first' && until test -s '$SCRATCH/runs'; do sleep .1; done" sss_ssh_knownhosts
    assert_runs n1 openssh -t 5
    assert_one_notice 'KnownHostsCommand'
}

test_what_a_known_hosts_command_writes_to_stderr_is_no_key() {
    ipa_with_command
    sed -i '/^grep/s/$/ >\&2/' sss_ssh_knownhosts
    OPTIONS=(-R native)
    assert_states n1 'n1 untrusted'
    assert_has "$OUT" 'gave no key'
}

test_a_name_without_its_port_counts_in_a_file_but_not_from_the_command() {
    need_known_hosts_command
    echo "127.0.0.1 $(key_of n1)" >"$KNOWN_HOSTS"
    assert_runs n1 openssh -o KnownHostsCommand=/bin/true
    assert_one_notice 'KnownHostsCommand /bin/true gave no key'

    mv "$KNOWN_HOSTS" bare
    OPTIONS=(-o "KnownHostsCommand=/bin/cat $SCRATCH/bare")
    assert_states n1 'n1 untrusted'
}

# SSSD's proxy puts a node's key in the file only when it is asked for that node.
test_freeipa_with_the_proxy_goes_through_ssh_with_one_notice() {
    need_native
    move_keys_to_directory
    cat >sss_ssh_knownhostsproxy <<END
#!/bin/bash
grep -F "[\$3]:\$2 " '$SCRATCH/directory' >>'$SCRATCH/published'
exec 3<>"/dev/tcp/\$3/\$2"
cat <&3 2>/dev/null &
exec cat >&3
END
    chmod +x sss_ssh_knownhostsproxy
    printf '%s\n' 'Match exec true' \
        "    ProxyCommand $SCRATCH/sss_ssh_knownhostsproxy -p %p %h" >>"$SSH_CONFIG"
    assert_runs 'n[1-2]' openssh -o "GlobalKnownHostsFile=$SCRATCH/published"
    assert_one_notice "ProxyCommand sss_ssh_knownhostsproxy \($SSH_CONFIG:[0-9]+\)"
}

test_the_notice_comes_once_a_run_and_only_where_clusrun_chose() {
    need_native
    printf '%s\n' 'Match exec "exit 0"' '    KexAlgorithms curve25519-sha256' >>"$SSH_CONFIG"
    run clusrun -w 'n[1-2]' --sweep 3 true
    assert_status 0
    assert_one_notice 'Match exec'
    run clusrun -w n1 -R openssh true
    assert_lacks "$ERR" 'through ssh'
    run clusrun -w nowhere true
    assert_one_notice 'Match exec'
}

test_algorithms_that_only_ssh_has_are_named_in_the_notice() {
    need_native
    assert_runs n1 openssh -o MACs=umac-128-etm@openssh.com -o Ciphers=aes128-ctr
    assert_one_notice 'allowed MACs'
}

test_the_settings_of_red_hat_and_debian_stay_native() {
    need_native
    printf '%s\n' 'Ciphers aes256-gcm@openssh.com,aes256-ctr,aes256-cbc,aes128-ctr' \
        'MACs hmac-sha2-256-etm@openssh.com,umac-128-etm@openssh.com,hmac-sha2-256,hmac-sha1' \
        'GSSAPIKexAlgorithms gss-curve25519-sha256-,gss-group14-sha256-' \
        'KexAlgorithms mlkem768x25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256' \
        'HostKeyAlgorithms rsa-sha2-256,ecdsa-sha2-nistp256,ssh-ed25519' \
        'PubkeyAcceptedKeyTypes rsa-sha2-256,ssh-ed25519,ssh-ed25519-cert-v01@openssh.com' \
        'CASignatureAlgorithms ssh-ed25519,rsa-sha2-256' 'RequiredRSASize 2048' >policy
    chmod 644 policy
    printf '%s\n' 'Match final all' "Include $SCRATCH/policy" 'GSSAPIAuthentication yes' \
        'ForwardX11Trusted yes' 'SendEnv LANG LC_* COLORTERM' 'Host *' 'HashKnownHosts yes' \
        'Host unix/* vsock/* .host' 'ProxyCommand /bin/false' 'ProxyUseFdpass yes' >>"$SSH_CONFIG"
    assert_runs n1 native
    assert_lacks "$ERR" ssh
}

# The folders ./etc and ./usr stand for /etc/ssh and /usr, and ./home for root's home.
test_the_vendor_file_is_read_where_etc_has_none() {
    can_unshare || skip "a private /usr needs root and a mount namespace"
    local path private=(unshare --mount sh -ec 'mount --rbind /usr real; mount --bind etc /etc/ssh
        mount --bind passwd /etc/passwd; mount --bind usr /usr; exec "$@"' -)
    mkdir -p real usr/etc/ssh etc home
    for path in /usr/*; do
        [[ $path == /usr/etc ]] || ln -s "$SCRATCH/real/${path##*/}" usr/
    done
    echo "root:x:0:0::$SCRATCH/home:/bin/sh" >passwd
    echo 'Include site.conf' >usr/etc/ssh/ssh_config
    echo 'HostName vendor.invalid' >etc/site.conf
    run "${private[@]}" "$CLUSRUN" -w n1 --dry-run true
    assert_has "$OUT" root@vendor.invalid:22

    echo 'Port 2' >etc/ssh_config
    run "${private[@]}" "$CLUSRUN" -w n1 --dry-run true
    assert_has "$OUT" root@n1:2
}

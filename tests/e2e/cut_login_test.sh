# A connection that breaks during the login. full/cut_login_test.sh tries many more places.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

# cut_while_the_key_is_offered TRANSPORT
cut_while_the_key_is_offered() {
    OPTIONS=(-R "$1" -o KexAlgorithms=curve25519-sha256)
    start_sshd node
    measure_login node
    start_relay node "once=down:$((DOWN - 10)):cut"
    assert_states once 'once ok'
    assert_file "$RELAY/connections" once once
}

test_a_cut_is_tried_again_natively() {
    need_native
    cut_while_the_key_is_offered native
}

test_a_cut_is_tried_again_through_ssh() {
    cut_while_the_key_is_offered openssh
}

test_a_node_that_drops_only_libssh2_is_reached_through_ssh() {
    need_native
    cat >picky <<END
IFS= read -r version
if [[ \$version == *libssh2* ]]; then
    echo dropped >>$SCRATCH/drops
    printf 'SSH-2.0-OpenSSH_9.6\r\n'
    exit
fi
exec 3<>/dev/tcp/127.0.0.1/\$1
printf '%s\n' "\$version" >&3
cat <&3 &
exec cat >&3
END
    alias_of_n1 picky "ProxyCommand bash $SCRATCH/picky %p"
    assert_runs picky openssh
    assert_file drops dropped dropped
}

# barred_node_gets_the_password_once TRANSPORT: twice would also count as two rejections, after
# which no other node gets it.
barred_node_gets_the_password_once() {
    start_password_nodes 'KexAlgorithms curve25519-sha256'
    start_account_sshd barred 'PubkeyAuthentication no' 'LogLevel VERBOSE'
    sed -i 's/^account.*/account required pam_deny.so/' "$SERVER/etc/pam.d/sshd"
    run clusrun -w barred,p1 -R "$1" -f 1 -o PreferredAuthentications=password \
        --password-file secret --format json true
    assert_json "$OUT" '"\(.node) \(.state)"' 'barred denied' 'p1 ok'
    assert_equal "$(count "$SERVER_LOG" '^Connection from')" 1
}

test_a_password_is_not_sent_again_natively() {
    need_native
    barred_node_gets_the_password_once native
}

test_a_password_is_not_sent_again_through_ssh() {
    barred_node_gets_the_password_once openssh
}

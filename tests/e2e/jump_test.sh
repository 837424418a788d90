# Jump hosts and ProxyCommand.
export TRANSPORTS="native openssh"

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_each_node_gets_its_own_tunnel() {
    start_sshd gate
    run clusrun -J gate -w 'n[1-4],nowhere,n[5-8]' --format json 'printf $TEST_NODE'
    assert_status 1
    assert_json "$OUT" 'select(.node != .stdout) | "\(.node) \(.state)"' 'nowhere unreachable'
    assert_matches "$OUT" 'jump host gate: .*Connection refused'
}

# Both nodes have one address and port, which only one of the jump hosts will reach.
test_equal_names_behind_different_jump_hosts_stay_distinct() {
    start_sshd open
    start_sshd shut 'AllowTcpForwarding no'
    add_host east "$(node_port n1)" 'ProxyJump open'
    add_host west "$(node_port n1)" 'ProxyJump shut'
    run clusrun -w east,west --threads 1 --format json true
    assert_json "$OUT" '"\(.node) \(.state)"' 'east ok' 'west unreachable'
    assert_equal "$(logins open) $(logins shut)" '1 1'
}

test_proxy_command() {
    start_sshd gate
    add_host behind "$(node_port n2)" "ProxyCommand ssh -F $SSH_CONFIG -W %h:%p gate"
    add_host broken "$(node_port n2)" "ProxyCommand sh -c 'echo no route today >&2'"
    run clusrun -w behind --format json 'printf $TEST_NODE'
    assert_json "$OUT" '"\(.stdout) \(.transport)"' "n2 ${TRANSPORT:?}"
    assert_equal "$(logins gate)" 1

    run clusrun -w broken -t 1 --format json true
    assert_json "$OUT" .state unreachable
    assert_has "$OUT" 'no route today'
}

test_a_jump_host_behind_itself_is_refused_at_once() {
    add_host gate "$(node_port n1)" 'ProxyJump other'
    add_host other "$(node_port n2)" 'ProxyJump gate'
    run clusrun -J gate -w n3 -t 1000 true
    assert_status 1
    assert_has "$ERR" 'jump host gate: its ProxyJump leads round in a circle'
}

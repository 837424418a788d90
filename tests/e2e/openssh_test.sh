# When `auto` goes through ssh, masters that the user runs, and the life of our ssh processes.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_auto_leaves_the_fast_path_only_where_it_must() {
    need_native
    start_sshd_that_needs_ssh picky
    add_host shared "$(node_port n2)" "ControlPath $SCRATCH/nobody-listens"
    run clusrun -v -w n1,picky,shared --format json "echo \$CLUSRUN_NODE >>$SCRATCH/ran"
    assert_status 0
    assert_json "$OUT" '"\(.node) \(.transport)"' 'n1 native' 'picky openssh' 'shared openssh'
    assert_matches "$ERR" 'picky.*key exchange'
    assert_matches "$ERR" 'shared.*ControlPath'
    assert_equal "$(sort ran | xargs)" 'n1 picky shared'
}

test_a_live_master_is_used_and_left_running() {
    start_sshd shared
    start_master shared
    head -c 3M /dev/urandom >data
    run clusrun -w shared -q -d out --stdin data 'cat; echo err >&2; exit 255'
    assert_json out/results.jsonl 'select(.state != "running") | "\(.state) \(.exit)"' 'failed 255'
    assert cmp data out/shared.out
    assert_file out/shared.err err

    run clusrun -w shared --pty 'test -t 0 && cat && echo terminal'
    assert_stdout 'shared: terminal'
    run clusrun -w shared --format json -u 0.3 'sleep 600'
    assert_json "$OUT" .state timeout
    run clusrun -w shared --format json 'kill -9 $$'
    assert_json "$OUT" .state lost
    assert_master_lives shared
    assert_equal "$(logins shared)" 1
}

test_a_live_master_to_another_node_is_not_taken() {
    start_sshd gate 'AllowTcpForwarding no'
    start_sshd first
    add_host node "$PORT" "ControlPath $SCRATCH/%p-%h"
    ssh -F "$SSH_CONFIG" -M -N node </dev/null &
    wait_until test -S "$PORT-127.0.0.1"
    run clusrun -J gate -w node --format json true
    assert_json "$OUT" .state unreachable

    printf '%s\n' 'Match exec :' "Port $(node_port n2)" | cat - "$SSH_CONFIG" >moved
    run clusrun -F moved -w node 'echo $TEST_NODE'
    assert_stdout 'node: n2'

    printf '%s\n' 'Match exec false' "Port $(node_port n2)" | cat - "$SSH_CONFIG" >stays
    run clusrun -F stays -w node 'echo $TEST_NODE'
    assert_stdout 'node: first'
    assert_equal "$(logins first)" 1
}

test_the_agent_is_forwarded_only_when_asked() {
    start_agent "$KEYS/id_ecdsa"
    run clusrun -w n1 -o ForwardAgent=yes ssh-add -l
    assert_stdout "n1: $(ssh-add -l)"
    run clusrun -w n1 -R openssh 'echo ${SSH_AUTH_SOCK-none}'
    assert_stdout 'n1: none'
}

# The switches of HPC Pack's clusrun, typed as its users type them.

test_all_into_an_output_directory() {
    run clusrun /all /outputdir:logs ls -d /
    assert_status 0
    for node in n{1..8}; do
        assert_file "logs/$node.out" /
    done
    assert_equal "$(grep -cE '^-+ n[1-8] returns 0 -+$' "$OUT")" 8
}

test_block_has_exactly_one_header_line() {
    run clusrun /NODES:n1 'echo a; echo b; exit 3'
    assert_status 1
    assert_stdout '-------------------------- n1 returns 3 --------------------------' a b
}

test_group_interleaved() {
    run clusrun /nodegroup:gpu /interleaved /usr/bin/env echo up
    assert_status 0
    assert_stdout_unordered 'n1: up' 'n2: up' 'n3: up' 'n4: up'
}

test_selectors_intersect() {
    run clusrun /interleaved /nodes:n2,n3,n4,n5 /nodegroup:GPU /exclude:n2 echo up
    assert_stdout_unordered 'n3: up' 'n4: up'
    run clusrun /nodes:n5 /nodegroup:GPU echo up
    assert_status 2
}

test_node_states() {
    mkdir lists
    printf '%s\n' 'n[1-2] state=online' 'n3 state=offline' >lists/all
    export CLUSRUN_INVENTORY=$SCRATCH/lists
    run clusrun /nodestate:Offline /interleaved echo up
    assert_stdout 'n3: up'
    run clusrun /readynodes /interleaved echo up
    assert_stdout_unordered 'n1: up' 'n2: up'
    CLUSRUN_NODES=n2,n3 run clusrun /readynodes /interleaved echo up
    assert_stdout 'n2: up'
}

test_environment_directory_and_input_on_the_node() {
    mkdir 'a dir'
    echo 'from the node' >input
    run clusrun /nodes:n1 /interleaved '/env:A=b c:d' "/workdir:$SCRATCH/a dir" \
        "/stdin:$SCRATCH/input" 'printenv A; pwd; cat'
    assert_stdout 'n1: b c:d' "n1: $SCRATCH/a dir" 'n1: from the node'
}

test_system_is_root() {
    run clusrun /nodes:n1 /user:SYSTEM --dry-run id
    assert_matches "$OUT" '^n1: root@'
}

test_password_logs_in_and_is_kept_nowhere() {
    start_account_sshd locked 'PubkeyAuthentication no'
    start clusrun /nodes:locked "/user:$ACCOUNT" "/password:$PASSWORD" /outputdir:logs \
        /interleaved 'id -un; until test -e go; do sleep 0.05; done'
    wait_until has "$OUT" "locked: $ACCOUNT"
    assert_has "/proc/$RUN_PID/cmdline" /password:
    assert_lacks "/proc/$RUN_PID/cmdline" "$PASSWORD"
    touch "$NODE_HOME/go"
    finish
    assert_status 0
    assert_has "$ERR" 'warning: other users could see /password'
    assert not grep -rqF "$PASSWORD" logs "$XDG_STATE_HOME" "$OUT" "$ERR"
}

test_share_that_is_not_mounted() {
    run clusrun /nodes:n1 '/outputdir:\\head\share\logs' "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" 'not mounted'
    assert_equal "$(ls)" ''
}

test_help() {
    run "$CLUSRUN" '/?'
    assert_status 0
    assert_has "$OUT" /nodegroup:GROUP
}

# The rarer and slower cases of ../openssh_test.sh.

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_native_does_not_fall_back() {
    start_sshd_that_needs_ssh picky
    watch_ssh
    run clusrun -R native -w picky --format json true
    assert_json "$OUT" .state unreachable
    assert_has "$OUT" '--transport auto'
    assert not test -e pids
}

test_a_live_master_survives_refused_tunnels() {
    start_sshd gate
    start_master gate
    run clusrun -J gate -w n1,nowhere --format json true
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 ok' 'nowhere unreachable'
    assert_master_lives gate
    assert_equal "$(logins gate)" 1
}

test_the_death_of_a_live_master_is_a_loss() {
    start_sshd shared
    start_master shared
    start clusrun -w shared 'echo up; exec sleep 600'
    wait_until has "$OUT" up
    kill -KILL "$MASTER"
    finish
    assert_status 1
    assert_matches "$ERR" 'lost.*master at ControlPath ended'
}

test_nothing_is_left_after_a_run() {
    watch_ssh
    start_silent_listener mute
    run clusrun -R openssh -w n1,nowhere --format json true
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 ok' 'nowhere unreachable'
    run clusrun -R openssh -w mute -t 1 --format json true
    assert_json "$OUT" .state unreachable
    # An ssh that lacks this option refuses our first command line, and is started again.
    local starts=3
    command -p ssh -G -F /dev/null -T -o ForkAfterAuthentication=no n1 >/dev/null || starts=6
    assert_equal "$(wc -l <pids)" "$starts"
    assert no_ssh_left
    assert_equal "$(ls -A "$TMPDIR")" ''
}

test_ssh_dies_with_us_and_the_command_does_not() {
    watch_ssh
    start clusrun -R openssh -w n1 \
        "echo up; until test -e $SCRATCH/go; do sleep 0.05; done; touch $SCRATCH/done"
    wait_until has "$OUT" up
    kill -KILL "$RUN_PID"
    wait_until no_ssh_left
    assert_equal "$(ls -A "$TMPDIR")" ''
    touch go
    wait_until test -e 'done'
}

test_an_older_ssh_and_an_awkward_tmpdir_work() {
    watch_ssh 'case "$*" in *ForkAfter*)' \
        'echo "command-line: line 0: Bad configuration option: forkafterauthentication" >&2' \
        'exit 255;; esac'
    mkdir 'a b'
    TMPDIR="$SCRATCH/a b" run clusrun -R openssh -w n1 echo hello
    assert_stdout 'n1: hello'
    assert_equal "$(wc -l <pids)" 2
}

test_a_missing_ssh_is_named() {
    run env PATH=/nonexistent "$CLUSRUN" -F "$SSH_CONFIG" -R openssh -w n1 true
    assert_status 1
    assert_has "$ERR" 'there is no ssh in PATH'
}

test_nodes_that_need_ssh_share_the_login_to_a_jump_host() {
    start_sshd gate
    run clusrun -J gate -w 'n[1-3]' --threads 1 -o "ControlPath=$SCRATCH/%C" -o CheckHostIP=yes \
        --format json 'printf $TEST_NODE'
    assert_json "$OUT" '"\(.stdout) \(.transport)"' n{1..3}' openssh'
    assert_equal "$(logins gate)" 1
}

# The master must be found under this ssh's own %C, and the jump host not be needed again.
test_a_live_master_behind_a_jump_host() {
    start_sshd gate
    add_host localhost "$(node_port n1)" 'ProxyJump gate' "ControlPath $SCRATCH/m%C"
    sed -i '0,/^ *HostName/{/^ *HostName/d}' "$SSH_CONFIG"
    ssh -F "$SSH_CONFIG" -o "HostKeyAlias=[127.0.0.1]:$(node_port n1)" -M -N localhost </dev/null &
    wait_until compgen -G "m$(printf '?%.0s' {1..40})" >/dev/null
    run clusrun -w localhost 'echo $TEST_NODE'
    assert_stdout 'localhost: n1'
    assert_equal "$(logins gate)" 1
}

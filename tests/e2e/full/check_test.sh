# `clusrun check` on other servers and shells, and on nodes that break down.
export TRANSPORTS="native openssh"

checks() {
    printf '%s\n' checks: "${@/#/  - }" >site.yaml
}

FINDINGS='.nodes[] | .state, (.checks[] | "\(.name) \(.status) \(.value)")'

test_any_login_shell_and_dropbear() {
    start_dropbear bear
    LOGIN_SHELL=tcsh start_sshd csh
    echo 'echo Welcome' >"$NODE_HOME/.cshrc"
    LOGIN_SHELL=zsh start_sshd zsh
    cat >site.yaml <<'END'
checks:
  - name: text
    run: |
      printf '%s' 'it'\''s' \
        "!\$\\"
    equals: it's!$\
  - {name: hangs, run: "trap '' TERM; sleep 600", timeout: 2s, severity: warning}
  - {name: last, run: echo 3}
END
    run clusrun check -w bear,csh,zsh site.yaml
    assert_status 1
    sed -i 1d "$OUT"
    assert_stdout 'warning   hangs  bear,csh,zsh: timed out after 2s' \
        "ok        text   bear,csh,zsh: 'it's!\$\\'" 'ok        last   bear,csh,zsh: 3'
}

test_sudo_with_a_password() {
    start_account_sshd box
    (umask 077 && echo "$PASSWORD" >password)
    checks '{name: who, run: id -u}' '{name: hangs, run: sleep 600, timeout: 1s}' '{name: stdin, run: wc -c}'
    run clusrun check -w box -l "$ACCOUNT" --sudo --password-file password --format json site.yaml
    assert_json "$OUT" "$FINDINGS" ok 'who ok 0' 'hangs critical null' 'stdin ok 0'
    assert_json "$OUT" '.nodes[0].checks[1].error' 'timed out after 1s'
    run clusrun check -w box -l "$ACCOUNT" --sudo --format json site.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[0].state' denied
}

start_two_checks() {
    start_sshd box
    checks '{name: a, run: echo 1, timeout: 1h}' \
        "{name: b, run: 'touch $SCRATCH/began; sleep 600', severity: warning, timeout: 1h}"
    start clusrun check -w box --format json "$@" site.yaml
    wait_until test -e began
}

test_node_that_crashes_is_critical() {
    start_two_checks
    signal_server KILL box
    finish
    assert_status 2
    assert_json "$OUT" '.nodes[0] | .state, .checks[1].status' lost unknown
}

# The login and the first answer take far less than the offset, and the second answer far more.
test_node_that_is_cut_off_keeps_its_findings() {
    start_relay n1 box=down:100000:cut
    checks '{name: a, run: echo 1}' '{name: b, run: seq 40000, severity: warning}'
    run clusrun check -w box --format json site.yaml
    assert_status 2
    assert_json "$OUT" "$FINDINGS" lost 'a ok 1' 'b unknown null'
}

test_node_that_freezes_is_given_up() {
    start_two_checks -o ServerAliveInterval=3 -o ServerAliveCountMax=2
    signal_server STOP box
    finish
    assert_status 2
    assert_json "$OUT" '.nodes[0] | .state, .checks[1].status' lost unknown
}

test_forced_command_passes_nothing() {
    start_sshd box 'ForceCommand echo 1'
    checks '{name: a, run: echo 1, severity: warning}'
    run clusrun check -w box --format json site.yaml
    assert_status 2
    assert_json "$OUT" "$FINDINGS" failed 'a unknown null'
}

test_timeout_option_limits_all_checks_together() {
    checks '{name: a, run: echo 1}' "{name: b, run: 'echo \$\$ >$SCRATCH/pid; sleep 600'}" '{name: c, run: id}'
    run clusrun check -w n1 -u 5s --format json site.yaml
    assert_status 2
    assert_json "$OUT" "$FINDINGS" timeout 'a ok 1' 'b unknown null' 'c unknown null'
    assert_json "$OUT" '.nodes[0].error' 'stopped after 5s, in the check b'
    assert not process_alive "$(<pid)"
}

test_every_follows_a_node_that_leaves_and_returns() {
    start_sshd box
    checks '{name: a, run: echo 1}'
    start clusrun check -w box -t 2s -o ServerAliveInterval=1 -o ServerAliveCountMax=3 --every 200ms \
        --format json --output now.json site.yaml
    wait_until has now.json '"status":"ok","time"'
    signal_server STOP box
    wait_until has now.json '"status":"critical","time"'
    signal_server CONT box
    wait_until has now.json '"status":"ok","time"'
    kill -INT "$RUN_PID"
    finish
    assert_status 130
    assert_matches "$OUT" '^critical  \((lost|unreachable)\) +box: '
    assert_equal "$(tail -n 1 "$OUT")" 'ok        a  box: 1'
}

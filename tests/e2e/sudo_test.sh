# --sudo with sudo-rs, and with a sudoers that allows no shell.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

# Debian 12 has no sudo-rs. This prints what that does, with its feedback on a terminal.
write_sudo_rs() {
    mkdir bin
    cat >bin/sudo <<'EOF'
#!/bin/sh
echo 'A lecture, as the other sudo gives.' >&2
printf '[sudo: %s] Password: ' "$3" >&2
read -r password
[ -t 0 ] && printf %s "$password" | tr -c '' '*' >&2 && printf '\b \b\033[0K' >&2
echo >&2
shift 4
exec "$@"
EOF
    chmod +x bin/sudo
}

test_the_prompt_of_sudo_rs_is_no_output() {
    write_sudo_rs
    start_sshd node
    echo "PATH=$SCRATCH/bin:\$PATH" >"$NODE_HOME/.bashrc"
    echo 'open sesame' >secret
    run clusrun -w node --sudo --password-file secret --format json 'echo out; echo err >&2'
    assert_json "$OUT" '[.state, .stdout, .stderr]' '["ok","out\n","err\n"]'
    run clusrun -w node --sudo --password-file secret --pty --format json 'echo out'
    assert_json "$OUT" '[.state, .stdout, .stderr]' '["ok","out\n",""]'
}

test_a_program_that_sudoers_allows_runs_without_a_shell() {
    SUDOERS=$'tester ALL=(ALL) NOPASSWD: /usr/bin/id\ntester ALL=(ALL) /usr/bin/tee' start_sudo_nodes
    run clusrun -w p1 --sudo --argv --format json /usr/bin/id -un
    assert_json "$OUT" '[.state, .stdout, .stderr]' '["ok","root\n",""]'

    run clusrun -w p1 --sudo --argv --password-file secret --stdin wrong tee "$SCRATCH/a b"
    assert_status 0
    assert cmp wrong 'a b'

    local option
    for option in --argv -n; do
        run clusrun -w p1 --sudo "$option" --password-file secret --format json whoami
        assert_json "$OUT" .state denied
        assert_matches "$ERR" "denied +p1: .*user tester is not allowed to execute '.*/sh'; .*--argv"
    done
}

test_a_program_that_needs_the_password_runs_without_a_shell() {
    SUDOERS='tester ALL=(ALL) /usr/bin/id' start_sudo_nodes
    run clusrun -w 'p[1-3]' --sudo --argv --password-file secret id -un
    assert_status 0
    assert_stdout_unordered p{1..3}': root'
}

test_argv_keeps_the_shell_where_sudoers_allows_it() {
    SUDOERS=$'Defaults timestamp_timeout=0\ntester ALL=(ALL) ALL' start_sudo_nodes
    run clusrun -w p1 --sudo --argv --password-file secret --format json \
        sh -c 'id -un; echo $CLUSRUN_NODE'
    assert_json "$OUT" '[.state, .stdout]' '["ok","root\np1\n"]'

    run clusrun -w p1 --sudo --argv --password-file wrong --format json id
    assert_json "$OUT" '[.state, .error]' '["denied","sudo rejected the password"]'
}

filter_runs() {
    grep -qas "CLUSRUN_STDIN=$(<token)" /proc/[0-9]*/environ || return 1
}

test_command_with_stdin_is_stopped_by_a_signal_and_by_a_cut() {
    start_sudo_nodes
    start clusrun -w p1 -N --sudo --password-file secret --stdin wrong 'sleep 100 & echo $!; wait'
    wait_until test -s "$OUT"
    kill -s TERM "$RUN_PID"
    finish
    assert_lacks "$ERR" 'not confirmed'
    assert not process_alive "$(<"$OUT")"

    head -c 6000000 /dev/zero >sent
    start_relay server cut=up:4000000:cut
    run clusrun -w cut -l "$ACCOUNT" --sudo --password-file secret --stdin sent \
        "cd $SCRATCH; echo \$CLUSRUN_TOKEN >token; cat >new && mv new installed"
    assert test -s token
    wait_until not filter_runs
    assert test -e new
    assert not test -e installed
}

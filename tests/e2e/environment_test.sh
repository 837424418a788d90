# --env and --stdin arrive exactly under every login shell, and values are on no command line.
# shellcheck disable=SC2016 # the nodes expand these

# assert_values_arrive VALUE... with $OPTIONS, on the node `shell`.
assert_values_arrive() {
    local settings=() names=() value
    for value; do
        names+=("V${#names[@]}")
        settings+=(--env "${names[-1]}=$value")
    done
    run clusrun -w shell -q -d out "${OPTIONS[@]}" "${settings[@]}" env printenv "${names[@]}"
    assert_status 0
    assert cmp <(printf '%s\n' "$@") out/shell.out
}

assert_shell_takes_all() {
    LOGIN_SHELL=$1 start_sshd shell
    local plain=('' $' two \t blanks ' '$HOME `id` $(id) !! * {a,b} ~ # %s \ \n "'\' 'é;&|<>' -n "a:b\\")
    OPTIONS=(--workdir /)
    assert_values_arrive "${plain[@]}"
    run clusrun -w shell -N --env PATH=/nowhere --env A=value "$(type -P printenv) PATH A"
    assert_stdout /nowhere value
    OPTIONS=(--pty)
    assert_values_arrive "${plain[@]}"
    assert_values_arrive $'a\nb\n' $'\003\004\r\177' "$(printf %05000d 1)" "${plain[@]/é/e}"
    [[ $1 == fish ]] || assert_values_arrive $'\303' é # fish recodes what it inherits

    # What a start-up file prints stays out of stdout, though --stdin starts the shell twice.
    mkdir -p "$NODE_HOME/.config/fish"
    echo 'echo noise' | tee "$NODE_HOME"/{.bashrc,.cshrc,.zshenv} >"$NODE_HOME/.config/fish/config.fish"
    run clusrun -w shell -N --env A=value --stdin - $'printenv A\n\ncat' <<<input
    assert_status 0
    assert_stdout value input
}

test_bash() { assert_shell_takes_all bash; }
test_dash() { assert_shell_takes_all dash; }
test_zsh() { assert_shell_takes_all zsh; }
test_tcsh() { assert_shell_takes_all tcsh; }
test_fish() { assert_shell_takes_all fish; }

test_values_are_on_no_command_line() {
    local secret pid
    secret=$(openssl rand -hex 12)
    start_sshd node
    start clusrun /nodes:node /interleaved --env "A=$secret" "--env=B=$secret" "/env:C=$secret" \
        "echo \$A\$B\$C; until [ -e $SCRATCH/go ]; do sleep 0.05; done"
    wait_until has "$OUT" "$secret$secret$secret"
    for pid in $(process_tree "$RUN_PID" "$PID"); do
        cat "/proc/$pid/cmdline" 2>/dev/null || true
    done >processes
    touch go
    finish
    assert_has processes CLUSRUN_NODE=node
    assert_has processes /env:C=
    assert_lacks processes "$secret"
}

test_a_name_that_cannot_be_set_runs_nothing() {
    start_sshd node
    echo 'readonly LOCKED=1' >"$NODE_HOME/.bashrc"
    run clusrun -w node --env LOCKED=2 "touch $SCRATCH/ran"
    assert_matches "$ERR" 'failed +node: .*before it started the command: .*readonly'
    assert not test -e ran
}

test_stdin_keeps_the_login_shell_though_a_start_up_file_names_another() {
    LOGIN_SHELL=bash start_sshd node
    echo 'export SHELL=/bin/false' >"$NODE_HOME/.bashrc"
    run clusrun -w node -N --stdin - 'cat; echo "${BASH_VERSION:+bash} $SHELL"' <<<input
    assert_stdout input 'bash /bin/false'
}

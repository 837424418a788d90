# The command reaches every kind of login shell unchanged, with its variables and directory.

export TRANSPORTS="native openssh"

AWKWARD=$'a b\t\'q\' "d" $(id) `id` !! \\ \\\\ * ; # %s é'

check_shell() {
    local work="$SCRATCH/w $AWKWARD"
    mkdir "$work"
    run clusrun -w node -N --env "V=$AWKWARD" --env EMPTY= --workdir "$work" \
        'env printenv V EMPTY CLUSRUN_NODE CLUSRUN_RANK CLUSRUN_COUNT; /bin/pwd; exit 3'
    assert_stdout "$AWKWARD" '' node 0 1 "$work"
    assert_matches "$ERR" 'node: exit 3'

    run clusrun -w node -N --env "V=$AWKWARD"$'\nsecond\n' 'printenv V'
    assert_status 0
    assert_stdout "$AWKWARD" second ''

    run clusrun -w node -N --argv printf '%s\n' "$AWKWARD" ''
    assert_stdout "$AWKWARD" ''

    run clusrun -w node -N --argv printf '%s\n' $'a\necho run\nb\n'
    assert_stdout a 'echo run' b ''

    run clusrun -w node --ok-codes 0,1 --workdir /no/such/place "touch $SCRATCH/ran"
    assert_status 1
    assert_has "$ERR" 'cannot enter the working directory'
    assert not test -e ran

    run clusrun -w node --format json 'kill -9 $$'
    assert_json "$OUT" '[.state, .signal]' '["signaled","KILL"]'
}

test_bash() {
    LOGIN_SHELL=bash start_sshd node
    check_shell
}

test_dash() {
    LOGIN_SHELL=dash start_sshd node
    check_shell
}

test_tcsh() {
    LOGIN_SHELL=tcsh start_sshd node
    check_shell
}

test_zsh() {
    LOGIN_SHELL=zsh start_sshd node
    check_shell
    run clusrun -w node --env status=1 "touch $SCRATCH/ran"
    assert_status 1
    assert not test -e ran
    run clusrun -w node -N --env USERNAME=sshd 'id -u'
    assert_stdout "$EUID"
}

test_fish() {
    LOGIN_SHELL=fish start_sshd node
    run clusrun -w node -N --env "V=$AWKWARD" --workdir / 'printenv V; pwd'
    assert_stdout "$AWKWARD" /
    run clusrun -w node --ok-codes 0,1 --workdir /no/such/place "touch $SCRATCH/ran"
    assert_status 1
    assert not test -e ran
}

test_dropbear() {
    start_dropbear node
    check_shell
}

test_command_is_never_rewritten() {
    run clusrun -w n1 -N echo '%h:%n:%u' '{{x}}' "'*'"
    assert_stdout '%h:%n:%u {{x}} *'
}

test_start_up_files_run_once_and_print_to_stderr() {
    start_sshd node
    echo 'echo welcome; printf "no newline"; greet() { echo hello; }' >"$NODE_HOME/.bashrc"
    run clusrun -w node --format json greet
    assert_status 0
    assert_json "$OUT" '[.stdout, .stderr]' '["hello\n","welcome\nno newline"]'
}

test_start_up_file_that_leaves_is_no_success() {
    start_sshd node
    echo 'exit 0' >"$NODE_HOME/.bashrc"
    run clusrun -w node --format json true
    assert_status 1
    assert_json "$OUT" .state failed
}

test_every_reader_on_a_terminal_sees_the_end_of_input() {
    run clusrun -w n1 -N --pty 'cat; cat; echo through'
    assert_stdout through
}

test_raw_sends_the_bare_command() {
    start_sshd node 'ForceCommand printenv SSH_ORIGINAL_COMMAND'
    run clusrun -w node -N --raw 'show interfaces | brief'
    assert_status 0
    assert_stdout 'show interfaces | brief'
}

test_variables_of_ssh_config_are_sent() {
    start_sshd node 'AcceptEnv SITE'
    run clusrun -w node -N -o 'SetEnv=OTHER=no SITE=north' 'echo "$SITE/${OTHER-}"'
    assert_stdout north/
}

test_longest_command_runs_and_a_longer_one_is_refused() {
    run clusrun -w n1 -N ": $(printf '%031000d' 0); echo ran"
    assert_stdout ran
    run clusrun -w n1 -N ": $(printf '%033000d' 0); echo ran"
    assert_status 2
    assert_stdout
    assert_has "$ERR" 'past the limit'
}

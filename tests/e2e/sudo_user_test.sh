# --sudo-user with real sudo. The account `app` has no shell, may not enter the login's directory,
# and is the only one that sudoers allows.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

AS_APP=(-w p1 --sudo-user app --password-file secret)

start_app_nodes() {
    SUDOERS=${SUDOERS:-'tester ALL=(app) ALL'} start_sudo_nodes
    APP=$SCRATCH/app
    mkdir "$APP"
    chown 61001:61001 "$APP"
    chmod 700 "$NODE_HOME"
    echo "app:x:61001:61001::$APP:/usr/sbin/nologin" >>"$SERVER/etc/passwd"
    echo app:x:61001: >>"$SERVER/etc/group"
    echo 'app:*:20000::::::' >>"$SERVER/etc/shadow"
}

# assert_prints TEXT ARGUMENT...: as app, with nothing on stderr.
assert_prints() {
    run clusrun "${AS_APP[@]}" --format json "${@:2}"
    assert_json "$OUT" '[.state, .stdout, .stderr] | join("|") | gsub("\n"; " ")' "ok|$1 |"
}

assert_commands_run_as_app() {
    LOGIN_SHELL=$1 start_app_nodes
    assert_prints 'app /' 'id -un; pwd'
    assert_prints app --argv id -un
    assert_prints 'app not the password' --stdin wrong 'id -un; cat'
    echo 'id -un' >script
    assert_prints app --script script --verify 'id -un | grep -qx app'
}

test_bash() { assert_commands_run_as_app bash; }
test_tcsh() { assert_commands_run_as_app tcsh; }
test_fish() { assert_commands_run_as_app fish; }

test_other_accounts_are_denied() {
    start_app_nodes
    local user
    for user in root nobody-at-all; do
        run clusrun -w p1 --sudo-user "$user" --password-file secret --format json id
        assert_json "$OUT" .state denied
    done
    assert_prints app --sudo-user '#61001' id -un
}

test_the_name_is_never_an_option_or_shell_text() {
    local user
    for user in -s '-u root' 'app -s' 'app;id' '$(id)' $'app\nid' '#-1'; do
        run clusrun -w n1 "--sudo-user=$user" touch "$SCRATCH/ran"
        assert_status 2
        assert_has "$ERR" --sudo-user
    done
    run clusrun -w n1 --sudo-user app --raw touch "$SCRATCH/ran"
    assert_status 2
    assert not test -e ran
}

test_a_relative_path_never_means_another_file() {
    start_app_nodes
    run clusrun "${AS_APP[@]}" --workdir tmp --format json pwd
    assert_json "$OUT" .error 'cannot enter the working directory'
    run clusrun "${AS_APP[@]}" --remote-stdin etc/passwd --format json cat
    assert_json "$OUT" .error 'cannot read the file for stdin'
    run clusrun put "${AS_APP[@]}" wrong "${APP#/}/"
    assert_status 1
    assert not test -e app/wrong

    assert_prints "$APP" --workdir "$APP" pwd
    chmod 755 "$NODE_HOME"
    assert_prints "$NODE_HOME" pwd
}

test_a_program_that_sudoers_allows_runs_without_a_shell() {
    SUDOERS=$'tester ALL=(app) NOPASSWD: /usr/bin/id\ntester ALL=(app) /usr/bin/whoami' start_app_nodes
    assert_prints app --argv /usr/bin/id -un
    assert_prints app --argv whoami
}

test_put_and_get() {
    start_app_nodes
    mkdir -p tree/sub
    echo text >tree/sub/file
    local round
    for round in --checksum --checksum -q; do
        run clusrun put "${AS_APP[@]}" "$round" tree wrong "$APP/"
        assert_status 0
    done
    assert_equal "$(stat -c %u app/tree/sub/file app/wrong)" $'61001\n61001'
    run clusrun put "${AS_APP[@]}" wrong "$APP/single"
    assert_status 0

    chmod 600 app/tree/sub/file
    run clusrun get "${AS_APP[@]}" "$APP/tree" "$APP/sing*" got
    assert_status 0
    assert_file got/p1/tree/sub/file text
    assert cmp wrong got/p1/single
}

test_check_and_job() {
    start_app_nodes
    echo 'checks: [{name: who, run: id -un, equals: app}]' >who.yaml
    run clusrun check "${AS_APP[@]}" who.yaml
    assert_status 0

    printf '%s\n' '#PBS -l nodes=1' 'echo "job of $(id -un)"' >job.pbs
    run clusrun job "${AS_APP[@]}" job.pbs
    assert_status 0
    assert_has "$OUT" 'job of app'
}

test_a_command_is_stopped_by_its_time_limit_and_by_a_signal() {
    start_app_nodes
    run clusrun "${AS_APP[@]}" -N --timeout 3 'sleep 100 & echo $!; wait'
    assert_has "$ERR" timeout
    assert_lacks "$ERR" 'not confirmed'
    assert test -s "$OUT"
    assert not process_alive "$(<"$OUT")"

    start clusrun "${AS_APP[@]}" -N --stdin wrong 'trap "" TERM; sleep 100 & echo $!; wait'
    wait_until test -s "$OUT"
    kill -s INT "$RUN_PID"
    finish
    assert_lacks "$ERR" 'not confirmed'
    assert not process_alive "$(<"$OUT")"
}

test_a_command_on_the_terminal_of_sudo_is_stopped() {
    SUDOERS=$'Defaults use_pty\ntester ALL=(app) ALL' start_app_nodes
    run clusrun "${AS_APP[@]}" -N --pty --timeout 3 "sleep 100 & echo \$! >$APP/pid; wait"
    assert_has "$ERR" timeout
    assert_lacks "$ERR" 'not confirmed'
    assert test -s app/pid
    assert not process_alive "$(<app/pid)"
}

test_no_sudo_beats_the_config_also_on_resume() {
    start_app_nodes
    echo 'sudo-user: app' >config.yaml
    run clusrun --config config.yaml -w p1 -N --password-file secret 'id -un; false'
    assert_stdout app
    run "$CLUSRUN" resume
    assert_stdout app
    run clusrun --config config.yaml -w p1 -N --no-sudo 'id -un; false'
    assert_stdout tester
    run "$CLUSRUN" resume
    assert_stdout tester
}

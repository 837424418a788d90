# Durable commands where something is amiss: nothing runs twice, no output is passed off as whole,
# and nothing is touched that is not the spool's own.

# shellcheck source=durable/helpers.sh
source "$TOP/tests/e2e/durable/helpers.sh"

test_a_failed_login_does_not_send_a_retried_step_again() {
    mkdir spools
    start_sshd server
    add_host node "$PORT" "HostKeyAlias [127.0.0.1]:$PORT"
    held_command >held
    echo 'steps: [{script: held, retry_for: 60}]' >book.yaml
    start clusrun -w node -d out --spool-dir "$SCRATCH/spools" --runbook book.yaml
    wait_until has out/node.out one
    kill_controller
    touch go
    start_relay server node=down:10:hold
    run clusrun resume --connect-timeout 2 out
    assert_status 0
    assert_file "$RELAY/faults" node
    assert_file runs.node ''
}

test_the_index_of_a_node_that_is_left_out_runs_on_no_other() {
    start_durable -w 'n[1-2]' --sweep 1-2 -d out "echo \$CLUSRUN_INDEX >>$SCRATCH/indexes; $(held_command)"
    wait_until has_lines indexes 2
    kill_controller
    touch go
    run clusrun resume -x n1 out
    assert_file <(sort indexes) 1 2
    run clusrun resume out
    assert_status 0
    assert_file <(sort indexes) 1 2
}

test_a_retry_is_collected_once_and_no_step_runs_beside_it() {
    echo "test -e $SCRATCH/failed || { touch $SCRATCH/failed; exit 1; }; $(held_command); seq 50000 >&2" >held
    printf '%s\n' 'steps: [{script: held, retry_for: 60}]' 'on_failure: [{local: touch undone}]' \
        'always: [{local: echo >>always}]' >book.yaml
    leave_running --runbook book.yaml
    assert test ! -e always
    resume_directly
    assert_status 0
    assert_file out/node.out one two
    assert_file runs.node ''
    assert_file always ''
    assert test ! -e undone
}

test_resume_takes_the_node_that_is_at_work_first() {
    start_durable -w 'n[1-2]' --fanout 1 -d out "test \$CLUSRUN_NODE = n2 || exit 1; $(held_command)"
    wait_until has out/n2.out one
    kill_controller
    touch go
    run clusrun resume --format json out
    assert_equal "$(jq -r .node "$OUT" | xargs)" 'n2 n1'
}

test_a_child_that_keeps_printing_does_not_outlast_the_timeout() {
    run durable -w n1 --timeout 1 --format json \
        "(for i in \$(seq 600); do echo tick; sleep 0.2; done) & echo \$! >$SCRATCH/pid"
    kill "$(<pid)"
    assert_json "$OUT" '[.state, .output_open]' '["ok",true]'
}

test_a_stop_reaches_the_node_while_the_reader_takes_nothing() {
    mkdir spools
    mkfifo pipe
    { wait_until test -e go && cat >/dev/null; } <pipe &
    clusrun --durable --spool-dir "$SCRATCH/spools" -w n1 \
        "echo \$\$ >$SCRATCH/pid; seq 8000000; sleep 3; touch $SCRATCH/printed; exec sleep 600" >pipe &
    wait_until test -e printed
    kill -TERM $!
    wait_until not process_alive "$(<pid)"
    touch go
    wait $! || true
}

test_a_name_with_a_newline_removes_nothing_else() {
    local odd=$'spools/.clusrun-spool.n1+recent\nprecious'
    mkdir -p precious spools/.clusrun-spool.n1+recent "$odd"
    touch precious/status spools/.clusrun-spool.n1+recent/status
    touch -d '40 days ago' "$odd/status"
    run durable -w n1 --workdir "$SCRATCH" true
    assert test -e precious/status -a -e spools/.clusrun-spool.n1+recent/status -a ! -e "$odd"
}

# The start-up file runs between the storing of the script and its move.
test_a_script_is_not_moved_into_a_directory_that_is_there() {
    LOGIN_SHELL=bash start_sshd node
    mkdir temporary
    cat >"$NODE_HOME/.bashrc" <<EOF
export TMPDIR=$SCRATCH/temporary
for stored in \$(ls -A \$TMPDIR); do mkdir -p \$TMPDIR/\$stored.kept/script; done
EOF
    echo "touch $SCRATCH/ran" >script
    run durable -w node --script script
    assert_has "$ERR" 'it cannot keep the script'
    assert test ! -e ran
    assert test -d temporary/.*.kept/script -o -d temporary/*.kept/script
}

test_output_that_cannot_be_measured_is_no_success() {
    mkdir bin
    printf '#!/bin/sh\nexit 126\n' | tee bin/wc >bin/cksum
    chmod 755 bin/*
    run durable -w n1 --env "PATH=$SCRATCH/bin" 'echo text'
    assert_status 3
}

test_text_that_the_login_prints_later_is_not_taken_for_output() {
    LOGIN_SHELL=bash start_sshd node
    echo "[[ -n \$CLUSRUN_RUN ]] || { until test -e $SCRATCH/go; do sleep 0.05; done; echo NOISE; touch $SCRATCH/said; } &" \
        >"$NODE_HOME/.bashrc"
    start_durable -w node "echo one; until test -e $SCRATCH/said; do sleep 0.05; done; echo 12345"
    wait_until has "$OUT" one
    touch go
    finish
    assert_status 3
    assert_has "$ERR" 'does its login leave a process that prints?'
}

test_a_spool_stays_only_while_its_output_cannot_be_stored() {
    mkdir spools
    run bash -c "ulimit -f 200; exec clusrun --durable --spool-dir $SCRATCH/spools -w n1 -d out -q 'seq 100000'"
    assert_status 3
    run clusrun resume -q out
    assert_status 0
    assert cmp out/n1.out <(seq 100000)

    start_durable -w 'n[1-2]' --spool-limit 1 -q \
        "$(held_command | sed '$s/until/test $CLUSRUN_NODE = n2 || { until test -e runs.n2; do sleep 0.05; done; exec seq 999999; }; &/')"
    wait_until has "$ERR" --spool-limit
    touch go
    finish
    assert_has "$ERR" '1 ok, 1 lost'
    assert has_no_spool
}

test_stored_input_is_removed_when_the_launch_fails() {
    echo secret >data
    run durable -w n1 --stdin data --workdir "$SCRATCH/none" cat
    assert_has "$ERR" 'cannot enter the working directory'
    assert has_no_spool
}

test_the_spool_of_another_account_stays_to_be_collected() {
    SUDOERS='tester ALL=(ALL) NOPASSWD: ALL' start_account_sshd node
    run clusrun -w node -l "$ACCOUNT" -d out --spool-dir "$NODE_HOME" --detach \
        'until test -e go; do sleep 0.05; done; echo text'
    assert_status 0
    touch "$NODE_HOME/go"
    run clusrun resume --sudo out
    assert_status 4
    assert_has "$ERR" 'belongs to another account'
    run clusrun resume out
    assert_stdout 'node: text'
}

# assert_says_why_it_cannot_collect: of the run in `out`, whose node refuses connections.
assert_says_why_it_cannot_collect() {
    run clusrun attach --format json out
    assert_status 4
    assert_json "$OUT" .state running
    assert_matches "$OUT" 'not collected.*refused'
    run clusrun attach --no-wait out
    assert_status 4
    assert_matches "$ERR" 'not collected.*refused'
    assert_lacks "$ERR" 'logging in again'
    run clusrun attach --stop --format json out
    assert_status 4
    assert_matches "$OUT" 'the stop was not confirmed.*refused'
}

test_attach_says_why_it_cannot_reach_a_command() {
    leave_running --durable "$(held_command); seq 50000 >&2"
    assert_says_why_it_cannot_collect
}

test_attach_says_why_it_cannot_reach_a_step() {
    echo "$(held_command); seq 50000 >&2" >work
    echo "steps: [{run: sh $SCRATCH/work}]" >book.yaml
    leave_running --runbook book.yaml
    assert_says_why_it_cannot_collect
}

test_attach_names_a_changed_host_key() {
    start_sshd a
    run durable -w a -d out --detach "$(held_command)"
    touch go
    echo "[127.0.0.1]:$PORT $(cut -d' ' -f1,2 "$KEYS/id_ed25519.pub")" >"$KNOWN_HOSTS"
    run clusrun attach out
    assert_status 4
    assert_matches "$ERR" 'not collected.*key'
}

test_attach_waits_for_a_node_that_is_away_at_its_start() {
    start_sshd a
    run durable -w a -d out -t 2 --connect-retries 0 --detach "$(held_command)"
    touch go
    signal_server STOP a
    start clusrun attach out
    wait_until has "$ERR" 'logging in again'
    signal_server CONT a
    finish
    assert_status 0
    assert_stdout 'a: one' 'a: two'
}

test_a_spool_directory_that_is_away_loses_nothing() {
    run durable -w n1 -d out --detach "$(held_command)"
    wait_until has spools/.clusrun-spool.*/out one
    wait_until has spools/.clusrun-spool.*/err early
    mv spools unmounted
    run clusrun attach --stop out
    assert_status 4
    assert_has "$ERR" 'its --spool-dir is not there'
    mv unmounted spools
    touch go
    run clusrun attach out
    assert_status 0
    assert_file out/n1.out one two
}

test_a_run_whose_runbook_was_edited_can_be_stopped() {
    mkdir spools
    held_command >work
    echo "steps: [{run: sh $SCRATCH/work}, {run: echo wrong}]" >book.yaml
    start clusrun -w n1 -d out --spool-dir "$SCRATCH/spools" --runbook book.yaml
    wait_until has out/n1.out one
    kill_controller
    sed -i s/wrong/right/ book.yaml
    run clusrun attach --stop out
    assert_status 1
    assert_has "$ERR" '0 ok, 1 cancelled'
    assert has_no_spool
    touch go
    run clusrun resume out
    assert_status 2
    assert_has "$ERR" 'take it with `clusrun resume --runbook'
}

test_a_stop_does_not_judge_a_step_by_an_edited_runbook() {
    mkdir spools
    held_command >work
    echo "steps: [{name: a, run: sh $SCRATCH/work}, {name: b, run: echo last}]" | tee whole.yaml >book.yaml
    start clusrun -w n1 -d out --spool-dir "$SCRATCH/spools" --runbook book.yaml
    wait_until has out/n1.out one
    kill_controller
    touch go
    wait_until has spools/.clusrun-spool.*/status closed
    echo "steps: [{name: a, run: sh $SCRATCH/work}]" >book.yaml
    run clusrun attach --stop out
    assert_status 4
    assert_has "$ERR" 'not collected, as the runbook has changed'
    cp whole.yaml book.yaml
    run clusrun resume out
    assert_status 0
    assert_file out/n1.out one two last
    assert_file runs.n1 ''
}

test_the_commands_variables_and_signals_leave_the_spool_alone() {
    local signal
    run durable -w n1 -N --env IFS=, --env TMOUT=1 'echo "$TMOUT"'
    assert_status 0
    assert_stdout 1
    for signal in QUIT ALRM TERM USR1 USR2; do
        run durable -w n1 -N "trap 'echo caught' $signal; kill -s $signal 0; echo after"
        assert_status 0
        assert_stdout caught after
    done
    run durable -w n1 --timeout 1 --format json 'trap "" USR1; kill -s USR1 0; sleep 100'
    assert_json "$OUT" .state timeout
}

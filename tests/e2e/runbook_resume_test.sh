# `resume` of a run that has steps.

# shellcheck source=reboot.sh
source "$TOP/tests/e2e/reboot.sh"

# write_book COMMAND: three steps, of which the second also runs COMMAND.
write_book() {
    cat >book.yaml <<EOF
steps:
  - {name: drain, local: echo drain >>\$CLUSRUN_NODE}
  - name: upgrade
    run: echo upgrade >>$SCRATCH/\$CLUSRUN_NODE; cd $SCRATCH; $1
  - {name: undrain, local: echo undrain >>\$CLUSRUN_NODE}
EOF
}

kill_controller() {
    kill -s KILL "$RUN_PID"
    finish
}

test_each_node_goes_on_with_its_own_step() {
    write_book 'test $TEST_NODE = n1 || test -e mended'
    run clusrun -w 'n[1-3]' -f 1 --max-failures 0 --runbook book.yaml
    assert_status 1
    touch mended
    mkdir elsewhere
    cd elsewhere || fail "no folder"
    run clusrun resume
    assert_status 0
    assert_file ../n1 drain upgrade undrain
    assert_file ../n2 drain upgrade upgrade undrain
    assert_file ../n3 drain upgrade undrain
}

test_a_lost_step_is_repeated_only_when_asked() {
    write_book 'until test -e go; do sleep 0.05; done'
    start clusrun -w n1 --runbook book.yaml --no-durable
    wait_until has n1 upgrade
    kill_controller
    touch go
    run "$CLUSRUN" report --format json
    assert_json "$OUT" '[.state, .step]' '["lost","upgrade"]'
    run clusrun resume
    assert_status 1
    assert_file n1 drain upgrade

    # A try that does not reach the node leaves the step in doubt.
    run clusrun resume --include-lost -o "Port=$CLOSED_PORT" --format json
    assert_json "$OUT" '[.state, .step]' '["lost","upgrade"]'
    run clusrun resume --include-lost
    assert_status 0
    assert_file n1 drain upgrade upgrade undrain
}

test_a_step_that_was_being_retried_or_was_not_yet_sent_is_not_lost() {
    cat >book.yaml <<'EOF'
steps:
  - {name: drain, local: echo drain >>log}
  - {name: idle, local: test -e idle, retry_for: 1h}
  - {name: work, local: echo work >>log, if: until test -e go; do sleep 0.05; done}
EOF
    start clusrun -w n1 -d out --runbook book.yaml
    wait_until has out/results.jsonl 'being retried'
    kill_controller
    touch idle
    start clusrun resume
    wait_until has out/results.jsonl '"step":"work"'
    kill_controller
    touch go
    run clusrun resume
    assert_status 0
    assert_file log drain work
}

test_only_the_wait_for_a_reboot_goes_on() {
    local signal
    start_rebooting_node
    echo "steps: [{run: echo reboot >>$SCRATCH/log, reboot: true}, {local: echo up >>log}]" >book.yaml
    for signal in INT KILL; do
        rm -rf log out
        echo 1111 >boot_id
        start clusrun -w node -d out --runbook book.yaml
        wait_until has out/results.jsonl '"waiting":true'
        kill -s "$signal" "$RUN_PID"
        finish
        echo 2222 >boot_id
        run clusrun resume
        assert_status 0
        assert_file log reboot up
    done
}

test_after_the_last_step_only_the_always_steps_go_on() {
    cat >book.yaml <<'EOF'
steps: [{local: echo work >>log}]
always: [{local: echo first >>log}, {local: echo second >>log; test -e go}]
EOF
    run clusrun -w n1 --runbook book.yaml
    assert_status 1
    touch go
    run clusrun resume
    assert_status 0
    assert_file log work first second second
}

test_a_changed_runbook_is_refused_until_it_is_taken_and_then_stays_taken() {
    write_book 'tyop'
    run clusrun -w n1,n2 -d out --runbook book.yaml
    write_book 'test $TEST_NODE = n1 || test -e mended'
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'has changed since the run began'
    assert_file n1 drain upgrade

    mv book.yaml mended.yaml
    run clusrun resume --runbook mended.yaml
    assert_status 1
    touch mended
    run clusrun resume out
    assert_status 0
    assert_file n1 drain upgrade upgrade undrain
    assert_file n2 drain upgrade upgrade upgrade undrain
}

test_a_changed_script_counts_as_a_changed_runbook() {
    echo 'exit 1' >fix.sh
    echo 'steps: [{script: fix.sh}]' >book.yaml
    run clusrun -w n1 --runbook book.yaml
    echo 'exit 0' >fix.sh
    run clusrun resume
    assert_status 2
    run clusrun resume --runbook book.yaml
    assert_status 0
}

test_steps_that_have_run_must_keep_their_places() {
    write_book 'test -e clean'
    run clusrun -w n1 --runbook book.yaml
    sed '1a\  - {name: first, local: touch first}' book.yaml >early.yaml
    run clusrun resume --runbook early.yaml
    assert_status 2
    assert_has "$ERR" "step 1 is no longer 'drain', which has run on n1"

    sed '2a\  - {name: clean, local: touch clean}' book.yaml >late.yaml
    run clusrun resume --runbook late.yaml
    assert_status 0
    assert_file n1 drain upgrade upgrade undrain
}

test_a_hook_can_be_mended_without_the_command_running_again() {
    run clusrun -w n1 --before 'echo before >>log' --after tyop "echo command >>$SCRATCH/log"
    assert_status 1
    run clusrun resume --no-before
    assert_status 2
    run clusrun resume --after 'echo after >>log'
    assert_status 0
    assert_file log before command after
}

test_a_runbook_cannot_replace_a_command_on_resume_but_can_on_rerun() {
    write_book true
    printf '%s\n' 'options: {env: {A: b}}' 'always: [{local: echo $A >>$CLUSRUN_NODE}]' >>book.yaml
    run clusrun -w n1 false
    run clusrun resume --runbook book.yaml
    assert_status 2
    run clusrun rerun --runbook book.yaml
    assert_status 0
    run clusrun rerun
    assert_file n1 drain upgrade undrain b drain upgrade undrain b
    run clusrun rerun -- echo plain
    assert_stdout 'n1: plain'
}

test_a_runbook_that_is_taken_cannot_choose_other_nodes_or_loosen_a_limit() {
    write_book false
    run clusrun -w n1,n2 --max-failures 0 -f 1 --runbook book.yaml
    cp book.yaml looser.yaml
    echo 'options: {exclude: n2}' >>book.yaml
    run clusrun resume --runbook book.yaml
    assert_status 2
    assert_has "$ERR" 'book.yaml:6: exclude: '

    echo 'options: {max-failures: 5}' >>looser.yaml
    run clusrun resume --runbook looser.yaml
    assert_has "$ERR" 'the recorded --max-failures stands'
    assert not test -e n2
}

# The site's config has a place for spools that these nodes lack.
test_no_durable_holds_for_resume_and_rerun() {
    echo "spool-dir: $SCRATCH/missing" >site.yaml
    write_book 'test -e mended'
    run clusrun -w n1 --config site.yaml --runbook book.yaml --no-durable
    assert_status 1
    touch mended
    run clusrun resume
    assert_status 0
    run clusrun rerun
    assert_status 0
    run clusrun rerun --durable
    assert_has "$ERR" 'cannot keep a durable command'
}

test_a_run_that_was_resumed_as_durable_can_be_collected() {
    write_book 'test -e again && until test -e go; do sleep 0.05; done'
    run clusrun -w n1 --runbook book.yaml --no-durable
    touch again
    start clusrun resume --durable
    wait_until awk '/upgrade/ { count++ } END { exit count < 2 }' n1
    kill_controller
    touch go
    run clusrun resume
    assert_status 0
    assert_file n1 drain upgrade upgrade undrain
}

test_a_runbook_that_is_taken_does_not_undo_no_sudo() {
    write_book false
    echo 'options: {sudo: true}' >>book.yaml
    run clusrun -w n1 --runbook book.yaml --no-sudo
    local verb
    for verb in resume rerun; do
        run clusrun "$verb" --runbook book.yaml --dry-run
        assert_has "$ERR" 'the recorded --no-sudo stands'
        assert_lacks "$OUT" sudo
        run clusrun "$verb" --runbook book.yaml --dry-run --sudo
        assert_has "$OUT" sudo
    done
}

test_steps_without_names_cannot_move_unnoticed() {
    echo 'steps: [{local: test a}, {local: test b}, {local: test -e mended}]' >book.yaml
    run clusrun -w n1 --runbook book.yaml --format json
    assert_json "$OUT" .step 'test -e mended'
    echo 'steps: [{local: test c}, {local: test a}, {local: test b}, {local: test d}]' >book.yaml
    run clusrun resume --runbook book.yaml
    assert_status 2
    assert_has "$ERR" "step 1 is no longer 'test a'"
}

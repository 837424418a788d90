# Steps that are tried more than once, by retry_for or by `resume`.

# A step that makes its own `unless` true, and whose `verify` passes once there is a file `well`.
write_self_ending_book() {
    cat >book.yaml <<END
steps:
  - name: fix
    run: echo fix >>$SCRATCH/log
    unless: test -e $SCRATCH/log
    verify: test -e $SCRATCH/well
    verify-timeout: $1
    retry_for: $2
  - {name: undrain, local: echo undrain >>log}
END
}

test_a_step_that_has_run_must_verify_on_resume_though_it_is_left_out() {
    write_self_ending_book 3s 1ms
    run clusrun -w n1 --runbook book.yaml
    assert_status 1
    # A try that does not reach the node must not forget that the step has run.
    run clusrun resume -o "Port=$CLOSED_PORT"
    assert_status 1
    run clusrun resume --format json
    assert_json "$OUT" '[.state, .step]' '["failed","fix"]'
    assert_file log fix
    touch well
    run clusrun resume
    assert_status 0
    assert_file log fix undrain
}

test_a_step_that_has_run_must_verify_on_a_retry_though_it_is_left_out() {
    write_self_ending_book 1s 4s
    run clusrun -w n1 --runbook book.yaml
    assert_status 1
    assert_file log fix
}

test_a_step_that_has_never_run_is_left_out_with_its_verify() {
    write_self_ending_book 1s 1ms
    touch log
    run clusrun -w n1 --runbook book.yaml -o "Port=$CLOSED_PORT"
    assert_status 1
    run clusrun resume -o "Port=$(node_port n1)"
    assert_status 0
    assert_file log undrain
}

test_tries_that_the_node_refuses_add_no_lines_to_the_record() {
    start_sshd full 'MaxSessions 0'
    echo 'steps: [{run: id, retry_for: 4s}]' >book.yaml
    run clusrun -w full -d out --runbook book.yaml
    assert_json out/results.jsonl '.outcome // .state' skipped cancelled cancelled denied
}

test_a_mended_runbook_cannot_move_the_always_step_that_a_node_is_at() {
    local first='{name: first, local: echo first >>log}'
    write_always() { printf 'steps: [{local: "true"}]\non_failure: [{local: "true"}]\nalways: [%s]\n' "$1" >book.yaml; }
    write_always "$first, {name: second, local: tyop}"
    run clusrun -w n1 --runbook book.yaml
    assert_status 1

    local second='{name: second, local: echo second >>log}' steps
    for steps in "$second" "$second, $first" "{local: 'true'}, $first, $second"; do
        write_always "$steps"
        run clusrun resume --runbook book.yaml
        assert_status 2
        assert_has "$ERR" "always step 1 is no longer 'first', which has run on n1"
    done
    write_always "$first, $second"
    run clusrun resume --runbook book.yaml
    assert_status 0
    assert_file log first second
}

# How a run with steps is shown: the summary, each step's output, and `report`.
# shellcheck disable=SC2016 # the nodes expand these

# n2 and n3 fail at `upgrade` until the file `mended` exists.
write_book() {
    cat >book.yaml <<EOF
steps:
  - {name: drain, local: printf drained}
  - {name: quiet, local: 'true'}
  - name: upgrade
    run: echo new; printf warning >&2; test \$TEST_NODE = n1 -o -e $SCRATCH/mended || exit 7
  - {name: undrain, local: echo back}
EOF
}

test_the_summary_names_the_step_and_the_nodes_left_part_way() {
    write_book
    local lines=('  failed      n[2-3]: at upgrade: exit 7'
        '  part-way    n[2-3]: done: drain, quiet; not done: upgrade, undrain')
    run clusrun -w 'n[1-3]' --runbook book.yaml -q -d out
    assert_status 1
    cp "$ERR" live
    for format in prefix blocks gather diff stats json html none; do
        run clusrun report --format "$format" out
        assert_status 1
        cp "$ERR" "report.$format"
    done
    for file in live out/summary.txt report.*; do
        grep -E '^  (failed|part-way) ' "$file" >found
        assert_file found "${lines[@]}"
    done
    assert_matches out/summary.txt '^n2 +failed +7 .* at upgrade: exit 7$'
    run clusrun report --format html out
    assert_has "$OUT" '<tr><td>upgrade</td><td>1 of 3</td><td>n[2-3]</td></tr>'
}

test_a_node_whose_first_step_was_never_sent_is_not_part_way() {
    echo 'steps: [{name: one, run: "true", if: no-such-command}, {name: two, run: "true"}]' >book.yaml
    run clusrun -w n1,gone --runbook book.yaml -d out
    assert_has "$ERR" 'unreachable gone: at one: '
    assert_has "$ERR" 'failed      n1: at one: '
    assert_lacks "$ERR" part-way
    run clusrun report --format html out
    assert_lacks "$ERR" part-way
    assert_matches "$OUT" 'Not begun: (gone,n1|n1,gone)<'
}

test_a_node_that_failed_only_in_an_always_step_is_not_part_way() {
    printf '%s\n' 'steps: [{name: one, local: "true"}]' 'always: [{name: tidy, local: exit 2}]' >book.yaml
    run clusrun -w n1 --runbook book.yaml
    assert_status 1
    assert_has "$ERR" 'failed      n1: the always step tidy was not ok: exit 2'
    assert_lacks "$ERR" part-way
}

test_a_long_runbook_is_summed_up_by_its_ends() {
    echo steps: >book.yaml
    for i in {1..20}; do echo "  - {name: s$i, local: test $i != 9}"; done >>book.yaml
    run clusrun -w n1 --runbook book.yaml
    assert_has "$ERR" 'n1: done: s1 ... s8 (8 steps); not done: s9 ... s20 (12 steps)'
}

# expect_live_and_later FORMAT NODES LINE...: the run and its report both have this stdout.
expect_live_and_later() {
    local format=$1 nodes=$2
    shift 2
    run clusrun -w "$nodes" --runbook book.yaml --format "$format" -d out
    assert_stdout "$@"
    run clusrun report --format "$format" out
    assert_stdout "$@"
}

test_each_line_names_its_step_and_the_files_keep_the_exact_bytes() {
    write_book
    echo 'always: [{name: tidy, local: echo tidied}]' >>book.yaml
    local lines=('n1/drain: drained' 'n1/upgrade: new' 'n1/undrain: back' 'n1/tidy: tidied')
    expect_live_and_later prefix n1 "${lines[@]}"
    assert_has "$ERR" 'n1/upgrade: warning'
    assert_file out/output.log "${lines[@]:0:2}" 'n1/upgrade: warning' "${lines[@]:2}"
    assert_file out/n1.out drainednew back tidied
    assert_equal "$(cat out/n1.err)" warning
    run clusrun report -N out
    assert_stdout drained new back tidied
}

test_steps_that_share_a_name_do_not_share_a_line() {
    echo 'steps: [{local: printf a}, {local: printf a}]' >book.yaml
    run clusrun -w n1 --runbook book.yaml -N -d out
    assert_stdout a a
    run clusrun report -N out
    assert_stdout a a
}

test_a_step_that_is_retried_or_has_a_condition_keeps_one_heading() {
    echo 'steps: [{name: poll, if: echo asked, retry_for: 1m,
        local: "echo try; rm again 2>/dev/null || ! touch again"}]' >book.yaml
    local rule=--------------------------
    expect_live_and_later blocks n1 "$rule n1 returns 0 $rule" '== poll ==' asked try asked try
}

test_blocks_gather_and_diff_have_a_heading_where_a_step_begins() {
    write_book
    local rule=--------------------------
    expect_live_and_later blocks n2 "$rule n2 returns 7 at upgrade $rule" \
        '== drain ==' drained '== upgrade ==' new
    local start=('== drain ==' drained '(no newline at the end)' '== upgrade ==' new)
    rule=---------------
    expect_live_and_later gather 'n[1-3]' \
        "$rule" 'n[2-3] (2): failed, at upgrade: exit 7' "$rule" "${start[@]}" \
        "$rule" 'n1 (1)' "$rule" "${start[@]}" '== undrain ==' back
    run clusrun report --format diff out
    assert_has "$OUT" '+== undrain =='
}

test_a_newline_at_the_end_of_a_step_tells_outputs_apart() {
    echo 'steps: [{local: "printf a; test $CLUSRUN_NODE = n1 || echo"}, {local: echo b}]' >book.yaml
    run clusrun -w n1,n2 --runbook book.yaml -b
    assert_has "$OUT" 'n1 (1)'
}

test_a_node_that_is_unreachable_after_a_step_has_its_output_compared() {
    write_book
    run clusrun -w n1,gone --runbook book.yaml --format diff
    assert_has "$OUT" '+++ gone (1): unreachable, at upgrade: '
}

test_stats_takes_no_number_from_a_name_and_joins_none() {
    echo 'steps: [{name: "step 5", local: printf 1}, {name: b, local: printf 2}]' >book.yaml
    run clusrun -w n1 --runbook book.yaml --format stats
    assert_matches "$OUT" '^median +1$'
}

test_json_has_the_whole_output_and_that_of_each_step() {
    write_book
    printf '%s\n' 'on_failure: [{name: bytes, local: printf "\\377" >&2}]' >>book.yaml
    run clusrun -w n1,n2 -f 1 --runbook book.yaml --format json -d out
    cp "$OUT" live
    run clusrun report --format json out
    for file in live "$OUT"; do
        assert_json "$file" '.stdout | tojson' '"drainednew\nback\n"' '"drainednew\n"'
        assert_json "$file" 'select(.node == "n2") | .steps' \
            '[{"name":"drain","stdout":"drained","stderr":""},{"name":"upgrade","stdout":"new\n","stderr":"warning"},{"name":"bytes","stdout":"","stderr_base64":"/w=="}]'
    done
}

test_a_name_from_an_altered_record_stays_text() {
    write_book
    run clusrun -w n2 --runbook book.yaml -d out
    sed -i 's/"upgrade"/"<b>\\u001b[2J"/g' out/results.jsonl out/run.json
    for format in prefix blocks gather json html; do
        run clusrun report --format "$format" out
        assert_status 1
        assert_lacks "$OUT" $'\e'
        assert_lacks "$ERR" $'\e'
    done
    assert_lacks "$OUT" '<b>'
}

test_a_resumed_run_adds_to_the_files() {
    write_book
    run clusrun -w n2 --runbook book.yaml -d out
    touch mended
    run clusrun resume out
    assert_status 0
    assert_stdout 'n2/upgrade: new' 'n2/undrain: back'
    assert_file out/n2.out drainednew new back
    assert_equal "$(find out/previous -name 'n2.*')" ''
    run clusrun report --no-summary out
    assert_status 0
    assert_stdout 'n2/drain: drained' 'n2/upgrade: new' 'n2/upgrade: new' 'n2/undrain: back'
    assert_stderr 'n2/upgrade: warning' 'n2/upgrade: warning'
}

# Kills the run in its second step, which passes on the next try.
kill_in_second_step() {
    cat >book.yaml <<'EOF'
steps:
  - {name: one, local: echo first}
  - {name: two, local: 'printf half; until test -e go; do sleep 0.05; done'}
  - {name: three, local: echo last}
EOF
    start clusrun -w n1 --runbook book.yaml -d out
    wait_until test -e out/n1.out
    wait_until has out/n1.out half
    kill -9 "$RUN_PID"
    finish
    touch go
}

test_the_output_from_before_a_kill_stays_with_its_steps() {
    kill_in_second_step
    run clusrun report out
    assert_stdout 'n1/one: first' 'n1/two: half'
    assert_has "$ERR" 'part-way    n1: done: one; not done: two, three'
    run clusrun resume --include-lost out
    assert_status 0
    run clusrun report out
    assert_status 0
    assert_stdout 'n1/one: first' 'n1/two: half' 'n1/two: half' 'n1/three: last'
}

test_a_file_that_has_lost_bytes_since_a_kill_is_not_passed_off_as_whole() {
    kill_in_second_step
    : >out/n1.out
    run clusrun report out
    assert_status 3
    run clusrun resume --include-lost --format json out
    assert_status 3
    assert_json "$OUT" '[.state, .steps_done, .output_error]' \
        '["lost",3,"a file has changed in size since an earlier try"]'
}

test_output_that_an_earlier_try_could_not_store_is_never_forgotten() {
    cat >book.yaml <<'EOF'
steps:
  - {name: one, local: 'mkdir out/n1.err; echo unstored >&2'}
  - {name: two, local: echo two >>log}
EOF
    run clusrun -w n1 --runbook book.yaml -d out
    assert_status 3
    rmdir out/n1.err
    for _ in 1 2; do
        run clusrun resume --include-lost --format json out
        assert_status 3
        assert_json "$OUT" '[.state, .steps_done, .output_error[:18]]' '["lost",2,"not stored in full"]'
    done
    assert_file log two
    run clusrun report out
    assert_status 3
}

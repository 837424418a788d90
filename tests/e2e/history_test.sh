# Runs are kept, read back and resumed into the same record.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

history_folder() {
    echo "${XDG_STATE_HOME:-$HOME/.local/state}/clusrun/runs"
}

# n2 fails until the file `mended` exists. Each attempt leaves a line in `attempts`.
run_with_a_failure() {
    run clusrun -w 'n[1-2]' "$@" "echo \$TEST_NODE >>$SCRATCH/attempts
        if [ \$TEST_NODE = n1 ] || [ -e $SCRATCH/mended ]; then echo good\$TOKEN
        else echo bad; echo why >&2; exit 3; fi"
    assert_status 1
    touch mended
}

assert_attempts() {
    assert_equal "$(sort attempts | xargs)" "$*"
}

test_history_lists_runs_newest_first() {
    run clusrun history
    assert_status 0
    assert_stdout
    run clusrun -w n1 $'echo \033[2J\377'
    run clusrun -w n1,dead -d out true
    run clusrun history
    assert_equal "$(awk 'NR == 2 { print $1 }' "$OUT")" "$(run_id_of out)"
    assert_matches "$OUT" '1 ok, 1 unreachable +true$'
    assert_has "$OUT" 'echo \x1b[2J\xff'
    run clusrun history --limit 1 --format json
    assert_json "$OUT" '[.nodes, .states.ok, .in_progress, .outputdir]' "[2,1,false,\"$(realpath out)\"]"
    assert_equal "$(find "$(history_folder)" -perm /077)" ''
}

test_history_columns_line_up_beside_a_long_result() {
    run clusrun -w n1,n2,dead 'test $TEST_NODE = n1'
    run clusrun -w n1 true
    run clusrun history
    assert_equal "$(cut -c 45- "$OUT")" "$(printf '%-29s  %s\n' RESULT COMMAND '1 ok' true \
        '1 ok, 1 failed, 1 unreachable' 'test $TEST_NODE = n1')"
}

test_history_lists_every_run_once_past_its_default_limit() {
    local number
    for number in {1..23}; do
        "$CLUSRUN" -R local -w a --no-summary "true $number"
    done
    run clusrun history
    assert_equal "$(wc -l <"$OUT")" 21
    assert_has "$ERR" '3 more in the history'
    run clusrun history --limit 0
    assert_equal "$(awk '{ print $NF }' "$OUT" | xargs)" "COMMAND $(echo {23..1})"
}

test_report_shows_what_the_run_showed() {
    local format
    for format in prefix blocks json; do
        run clusrun -w 'n[1-2],dead' -f 1 -d out --format "$format" \
            'printf "a\377\n$TEST_NODE"; test $TEST_NODE = n1'
        cp "$OUT" live
        run clusrun report --format "$format" out
        assert_status 1
        assert cmp live "$OUT"
    done
}

test_report_never_passes_missing_output_off_as_whole() {
    run clusrun -w n1 echo text
    run clusrun report --format json
    assert_status 0
    assert_json "$OUT" '[.state, .stdout, has("output_error")]' '["ok",null,true]'

    run clusrun -w 'n[1-3]' -d out echo text
    truncate -s 2 out/n1.out
    rm out/n2.out
    run clusrun report
    assert_status 3
    assert_has "$ERR" 'n1: a file has changed in size'
    assert_has "$ERR" 'n2: a file is missing'
    rm -r out
    assert_states last 'n1 ok' 'n2 ok' 'n3 ok'
    assert_status 3
}

test_what_is_no_run_is_refused() {
    local reference
    for reference in last 20260101-000000-00000000 nowhere . ''; do
        run clusrun report "$reference"
        assert_status 2
        assert_matches "$ERR" 'no last run|clusrun history'
    done
}

test_a_format_1_record_opens_and_resumes() {
    cp -r "$TOP/tests/fixtures/format1" old
    chmod -R go-w old
    run clusrun report --format json old
    assert_json "$OUT" '[.node, .state, .exit, .stdout, .stderr]' \
        '["n1","ok",0,"one\n",""]' '["n2","failed",3,"","oops\n"]' '["n3","lost",null,"part",""]' \
        '["n4","skipped",null,"",""]' '["N1","ok",0,"upper\n",""]'
    run clusrun resume old
    assert_stdout_unordered n{2,4}$': caf\351'
    assert_states old 'n1 ok' 'n2 ok' 'n3 lost' 'n4 ok' 'N1 ok'
    assert jq empty old/results.jsonl
}

test_a_run_in_progress_is_told_from_a_killed_one() {
    start clusrun -w 'n[1-3]' -f 1 -d out "echo \$TEST_NODE; [ \$TEST_NODE = n1 ] || $(wait_for_go)"
    wait_until has out/n2.out n2
    run clusrun history --format json
    assert_json "$OUT" .in_progress true
    run clusrun resume out
    assert_status 3
    assert_has "$ERR" 'in use by another run'
    kill -KILL "$RUN_PID"
    finish
    touch go
    run clusrun history --format json
    assert_json "$OUT" .in_progress false
    assert_states last 'n1 ok' 'n2 lost' 'n3 skipped'
    run clusrun resume
    assert_stdout 'n3: n3'
}

test_resume_updates_both_copies_and_keeps_the_earlier_attempt() {
    local id
    run_with_a_failure -d out --env TOKEN=-hush
    id=$(run_id_of out)
    run clusrun resume
    assert_status 0
    assert_attempts n1 n2 n2
    assert_file out/n2.out good-hush
    assert_listing out n1.out n2.out output.log summary.txt run.json results.jsonl previous
    assert_file "out/previous/$id/n2.out.1" bad
    assert_file "out/previous/$id/n2.err.1" why
    assert_has out/summary.txt '2 nodes: 2 ok'
    assert_equal "$(wc -l <out/output.log)" 4
    assert cmp out/results.jsonl "$(history_folder)/$id/results.jsonl"

    run clusrun -w n1 -d out true
    assert_file "out/previous/$id/n2.out" good-hush
    assert_file "out/previous/$id/n2.out.1" bad
}

test_resume_follows_its_files_when_a_later_run_has_the_directory() {
    local id step
    build_share
    # The later run is killed in mid-move, or not at all.
    for step in 2 99; do
        rm -rf out attempts mended
        run_with_a_failure -d out
        id=$(run_id_of out)
        run "${ON_SHARE[@]}" "KILL_AT_RENAME=$step" clusrun -R local -w n2 -d out echo later
        run clusrun resume "$id"
        assert_status 0
        assert_listing "out/previous/$id" n1.out n2.out n2.{out,err}.1 output.log summary.txt{,.1} \
            run.json results.jsonl
        assert_file "out/previous/$id/n2.out" good
    done
    assert_file out/n2.out later
}

test_resume_runs_no_command_that_others_could_have_altered() {
    mkdir -m 777 out
    run_with_a_failure -d out
    cp out/run.json genuine
    jq --arg command "touch $SCRATCH/planted" '.command = $command' genuine >out/run.json
    run env "XDG_STATE_HOME=$SCRATCH/elsewhere" clusrun resume out
    assert_status 2
    assert_has "$ERR" 'is not yours alone'

    chmod 755 out && chmod 664 out/results.jsonl
    run env "XDG_STATE_HOME=$SCRATCH/elsewhere" clusrun resume out
    assert_status 2
    if ((EUID == 0)); then
        chmod 644 out/results.jsonl && chown 65534 out/run.json
        run env "XDG_STATE_HOME=$SCRATCH/elsewhere" clusrun resume out
        assert_status 2
        chown 0 out/run.json
    fi

    chmod 777 out
    run clusrun resume out
    assert_status 0
    assert_attempts n1 n2 n2
    assert not test -e planted
}

test_an_older_record_put_back_in_a_shared_directory_is_not_resumed() {
    mkdir -m 777 out
    run_with_a_failure -d out
    run clusrun -w n1 -d out false
    mv out/previous/*/* out/
    rm -r out/previous
    run clusrun resume out
    assert_status 2
    assert_has "$ERR" 'is not the last that you put there'
    assert_attempts n1 n2
}

test_a_run_resumed_on_another_machine_is_not_repeated() {
    umask 022
    run_with_a_failure -d out
    run env "XDG_STATE_HOME=$SCRATCH/elsewhere" clusrun resume out
    assert_status 0
    run clusrun resume
    assert_status 0
    assert_attempts n1 n2 n2
}

test_a_withheld_value_is_never_guessed() {
    umask 022
    run_with_a_failure -d out --env TOKEN=hush
    run env "XDG_STATE_HOME=$SCRATCH/elsewhere" clusrun resume out
    assert_status 2
    assert_has "$ERR" 'the value of TOKEN'
}

test_a_history_that_cannot_be_written_stops_no_run_and_names_no_stale_one() {
    local options
    run clusrun -R local -w n1 false
    for options in ro size=12k; do
        run_with_tmpfs "$options" "$(history_folder)" bash -c 'clusrun -w n2 echo ran && clusrun report'
        assert_status 2
        assert_stdout 'n2: ran'
        assert_has "$ERR" 'this run is not kept in the history'
    done
}

test_old_runs_are_pruned_unless_resumed_since() {
    local old=20200101-000000-00000000 resumed=20200101-000000-00000001
    mkdir -p "$(history_folder)"
    chmod 700 "$(history_folder)"
    mkdir "$(history_folder)"/{$old,$resumed}
    touch -d '91 days ago' "$(history_folder)"/{$old/run.json,$old/results.jsonl}
    touch -d '89 days ago' "$(history_folder)/$resumed/results.jsonl"
    run clusrun -R local -w n1 -d out true
    assert_listing "$(history_folder)" "$resumed" "$(run_id_of out)" last pruned
}

# --sweep: each index runs once, on whichever node has room.

here() {
    run "$CLUSRUN" -R local "$@"
}

has_lines() {
    [[ -e $1 && $(wc -l <"$1") -ge $2 ]]
}

# The first N steps wait for each other, so it ends only if N run at once.
meet() {
    echo "echo \$CLUSRUN_NODE >>$SCRATCH/met; until [ \$(wc -l <$SCRATCH/met) -ge $1 ]; do sleep .05; done"
}

test_each_index_runs_once_over_few_logins() {
    local transport
    start_sshd a
    add_host b "$PORT"
    for transport in ${NATIVE#openssh} openssh; do
        rm -f met ran
        : >"$SERVER_LOG"
        run clusrun -R "$transport" -w a,b --sweep 40 --per-node 4 -d "$transport" --format json \
            "$(meet 8); echo * >>$SCRATCH/ran; echo \$CLUSRUN_INDEX"
        assert_status 0
        assert_stderr 'clusrun: 40 steps on 2 nodes: 40 ok' "clusrun: output is in $SCRATCH/$transport"
        assert_equal "$(sort -n ran | xargs)" "$(seq 40 | xargs)"
        assert_equal "$(jq -r 'select(.stdout == "\(.index)\n") | .index' "$OUT" | sort -n | xargs)" "$(seq 40 | xargs)"
        assert_equal "$(grep -ac 'Accepted' "$SERVER_LOG")" 2
        assert_file "$transport"/[ab].17.out 17
        assert_matches "$transport/output.log" '^[ab]\.17: 17$'
    done
}

test_stars_become_the_index() {
    mkdir d08 d12
    here -w a --sweep 8-13:4 --workdir "$SCRATCH/d**" 'echo * ** *** "\*" $((2 \* *)) ${PWD##\*/}'
    assert_stdout 'a.8: 8 08 008 * 16 d08' 'a.12: 12 12 012 * 24 d12'
    here /nodes:a /Parametric:0-1 echo 'x*'
    assert_stdout '-------------------------- a.0 returns 0 --------------------------' x0 \
        '-------------------------- a.1 returns 0 --------------------------' x1
    echo 'echo "$1" $CLUSRUN_INDEX "*" "$(cat)"' >script
    echo input >file
    here -w a --sweep 2 -N --stdin file --script script 'case**'
    assert_stdout 'case01 1 * input' 'case02 2 * input'
    here -w a --sweep 5-50:5 --per-node 3 --dry-run 'run **'
    assert_has "$OUT" 'sweep: 5-50:5 (10 steps to run, in 3 slots)'
    assert_has "$OUT" 'first step: run 05'
}

test_bad_sweep_runs_nothing() {
    local case
    for case in '9-1|runs backwards' '1-9:0|step of 0' '0|runs backwards' 'a-b|not [START-]END' \
        '1-2000000|past the limit' '3 --every 1|cannot be used' '3 --reboot|cannot be used' \
        '3 --per-node 0|--per-node'; do
        # shellcheck disable=SC2086 # some cases are several words
        here -w a --sweep ${case%|*} "touch $SCRATCH/ran"
        assert_status 2
        assert_has "$ERR" "${case#*|}"
    done
    here -w a --per-node 2 "touch $SCRATCH/ran"
    assert_status 2
    mkdir out
    echo mine >out/a.2.err
    here -w a --sweep 3 -d out "touch $SCRATCH/ran"
    assert_status 3
    assert_has "$ERR" 'a.2.err is a file that no run wrote'
    assert not test -e ran
}

test_nodes_take_as_many_steps_as_they_have_cores() {
    printf '%s\n' 'big cores=3' small >hosts
    here -I hosts -a --sweep 4 "$(meet 4)"
    assert_status 0
    assert_equal "$(sort met | xargs)" 'big big big small'
}

test_steps_avoid_nodes_that_are_down_or_refuse_sessions() {
    start_silent_listener silent
    start_sshd closed 'MaxSessions 0'
    start_sshd narrow 'MaxSessions 1'
    run clusrun -w gone,silent,closed,narrow -t 100 --sweep 12 --per-node 3 -d out --format json \
        "$(meet 3); echo * >>$SCRATCH/ran; until grep -q 'without closed' $ERR; do sleep .05; done"
    assert_status 0
    assert_equal "$(sort -n ran | xargs)" "$(seq 12 | xargs)"
    assert_equal "$(jq -r '"\(.node) \(.state)"' "$OUT" | uniq -c | xargs)" '12 narrow ok'
    assert_matches "$ERR" 'dropped out gone: unreachable: .*refused'
    assert_matches "$ERR" 'dropped out closed: denied'
    assert_equal "$(find out -name '*.out' | wc -l)" 12

    run clusrun -w gone --sweep 1000000 true
    assert_status 1
    assert_has "$ERR" '1000000 steps: no node was left'
}

test_node_that_dies_loses_only_what_it_was_running() {
    start_sshd frail
    start clusrun -w frail,n1 --sweep 12 --per-node 2 -d out \
        "echo * >>$SCRATCH/ran; until [ -e $SCRATCH/go ]; do sleep .05; done"
    wait_until has_lines ran 4
    signal_server KILL frail
    wait_until has "$ERR" 'going on without frail'
    touch go
    finish
    assert_status 1
    assert_has "$ERR" '12 steps on 2 nodes: 10 ok, 2 lost'
    assert_equal "$(sort -n ran | xargs)" "$(seq 12 | xargs)"

    run clusrun resume
    assert_status 1
    assert_has "$ERR" 'leaving 2 steps alone'
    run clusrun resume --include-lost
    assert_status 0
    assert_equal "$(wc -l <ran) $(find out -maxdepth 1 -name 'n1.*.out' | wc -l)" '14 12'
    assert_equal "$(find out -name 'frail.*' | grep -c previous/)" 2
}

test_stop_finds_a_session_for_every_step() {
    local pid
    start clusrun -w n1 --sweep 100 --per-node 10 "echo \$\$ >>$SCRATCH/pids; exec sleep 100"
    wait_until has_lines pids 10
    kill -s INT "$RUN_PID"
    finish
    assert_status 130
    assert_has "$ERR" '0 ok, 10 cancelled, 90 skipped'
    assert_lacks "$ERR" 'not confirmed'
    while read -r pid; do
        assert not process_alive "$pid"
    done <pids
}

test_report_and_resume_go_by_index() {
    here -w a --sweep 10-90:10 --max-failures 2 -d out \
        "echo * >>$SCRATCH/ran; echo v; test -e $SCRATCH/fixed || case * in 20 | 30 | 60) echo no >&2; exit 4 ;; esac"
    assert_status 1
    assert_has "$ERR" '9 steps on 1 node: 3 ok, 3 failed, 3 skipped'
    assert_has "$ERR" 'steps 20-30:10,60 on a: exit 4'
    assert_has out/summary.txt 'steps 20-30:10,60 on a: exit 4'
    run "$CLUSRUN" report -S --format json out
    assert_status 255
    assert_json "$OUT" '"\(.index) \(.exit) \(.stderr | length)"' \
        '10 0 0' '20 4 3' '30 4 3' '40 0 0' '50 0 0' '60 4 3'
    run "$CLUSRUN" history --format json
    assert_json "$OUT" '[.steps, .states.ok, .states.skipped]' '[9,3,3]'

    touch fixed
    rm ran
    run "$CLUSRUN" resume -b
    assert_status 0
    assert_has "$ERR" 'on 6 of 9 steps'
    assert_has "$ERR" '9 steps on 1 node: 9 ok'
    assert_has "$OUT" 'step[20,30,60,70,80,90]'
    assert_file ran 20 30 60 70 80 90
    assert_file out/previous/*/a.20.err.1 no
    for format in prefix blocks gather diff stats html; do
        run "$CLUSRUN" report --format "$format"
        assert_status 0
        assert grep -qE 'a\.90|step(\[10|90)' "$OUT" "$ERR"
    done
    rm out/a.50.out
    run "$CLUSRUN" report -q
    assert_status 3
    assert_has "$ERR" 'step 50 on a: a file is missing'
    here -w a -d out true
    assert_equal "$(find out -maxdepth 1 -name 'a.*')" out/a.out
}

test_rerun_takes_the_range_or_a_new_one() {
    here -w a --sweep 2 -N 'echo *'
    run "$CLUSRUN" rerun
    assert_stdout 1 2
    run "$CLUSRUN" rerun --sweep 5-7
    assert_stdout 5 6 7
    assert_has "$ERR" '3 steps on 1 node: 3 ok'
}

test_resume_after_a_kill_repeats_no_step() {
    start "$CLUSRUN" -R local -w a,b --sweep 8 \
        "echo * >>$SCRATCH/ran; until [ * -le 3 -o -e $SCRATCH/go ]; do sleep .05; done"
    wait_until has_lines ran 5
    kill -s KILL "$RUN_PID"
    finish
    touch go
    run "$CLUSRUN" resume
    assert_status 1
    assert_has "$ERR" '8 steps on 2 nodes: 6 ok, 2 lost'
    assert_equal "$(sort -n ran | xargs)" '1 2 3 4 5 6 7 8'
}

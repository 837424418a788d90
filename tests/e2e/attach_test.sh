# Runs that have not ended: how they read, and how `attach` follows, collects and stops them.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

# Shell for a node: waits until the test has made the file.
gate() {
    echo "until [ -e $SCRATCH/$1 ]; do sleep 0.05; done"
}

# Notes its start in `ran`, and prints a line before and after the gate `go`. n2 then fails.
slow_command() {
    echo "echo \$TEST_NODE >>$SCRATCH/ran; echo before; $(gate go); echo after; [ \$TEST_NODE != n2 ]"
}

assert_ran() {
    assert_equal "$(sort ran | xargs)" "$*"
}

# watch NAME ARG...: an attach in the background, with NAME.out, NAME.err and its pid in $WATCHER.
watch() {
    local name=$1
    shift
    clusrun attach "$@" >"$name.out" 2>"$name.err" &
    WATCHER=$!
}

assert_ends_with() {
    local status=0
    wait "$2" || status=$?
    assert_equal "$status" "$1"
}

is_in_progress() {
    [ "$(clusrun history --limit 1 --format json | jq .in_progress)" = true ]
}

has_collected() {
    run clusrun attach --no-wait "$ID"
    has "$OUT" "$1"
}

detach() {
    run clusrun --detach "$@"
    assert_status 0
    ID=$(cat "$OUT")
}

test_a_run_in_progress_reads_as_running() {
    start clusrun -w 'n[1-3]' -f 1 -d out "echo hi; [ \$TEST_NODE = n1 ] || $(gate go)"
    wait_until has out/n2.out hi
    run clusrun report -S --format json
    assert_status 4
    assert_json "$OUT" '"\(.node) \(.state) \(.error)"' 'n1 ok null' 'n2 running null' \
        'n3 skipped not started yet'
    assert_has "$ERR" '3 nodes: 1 ok, 1 running, 1 skipped'
    assert_has "$ERR" "clusrun attach $(run_id_of out)"
    run clusrun report --format html
    assert_has "$OUT" 'class="group running"'
    run clusrun history
    assert_has "$OUT" 'in progress: 1 ok, 1 running, 1 skipped'
    run clusrun history --format json
    assert_json "$OUT" '[.states.running, .states.lost]' '[1,0]'
    run clusrun nodes -w @last:running
    assert_stdout n2
    run clusrun attach --no-wait
    assert_status 4
    assert_stdout 'n1: hi' 'n2: hi'
    touch go
}

test_a_lost_node_that_resume_leaves_alone_stays_lost() {
    start clusrun -w 'n[1-2]' -f 1 -d out "echo hi; $(gate go)"
    wait_until has out/n1.out hi
    kill -KILL "$RUN_PID"
    finish
    start clusrun resume
    wait_until has out/n2.out hi
    run clusrun report --format json
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 lost' 'n2 running'
    touch go
}

test_several_watch_a_run_that_is_not_durable() {
    local by_id by_path
    start clusrun -w 'n[1-2]' -d out "$(slow_command)"
    wait_until has out/n2.out before
    watch id "$(run_id_of out)"
    by_id=$WATCHER
    XDG_STATE_HOME=$SCRATCH/other watch path out
    by_path=$WATCHER
    watch gathered -b -S
    wait_until has id.out 'n2: before'
    wait_until has path.out 'n2: before'
    touch go
    assert_ends_with 1 "$by_id"
    assert_ends_with 1 "$by_path"
    assert_ends_with 1 "$WATCHER"
    for name in id path; do
        OUT=$name.out assert_stdout_unordered n{1,2}': '{before,after}
        assert_has "$name.err" '2 nodes: 1 ok, 1 failed'
    done
    assert_equal "$(grep -c after gathered.out)" 2
}

test_a_killed_run_that_is_not_durable_ends_as_lost() {
    start clusrun -w n1 -d out "$(slow_command)"
    wait_until has out/n1.out before
    watch seen --format json
    wait_until has seen.err following
    kill -KILL "$RUN_PID"
    assert_ends_with 1 "$WATCHER"
    assert_json seen.out '[.state, .stdout]' '["lost","before\n"]'
    touch go
}

test_steps_keep_their_prefixes() {
    cat >book.yaml <<END
steps:
  - {name: first, run: "echo one; $(gate go); printf two"}
  - {name: quiet, run: "true"}
  - {name: last, run: "echo three; $(gate again); echo four"}
END
    detach -w n1 --runbook book.yaml
    watch seen "$ID"
    wait_until has seen.out 'n1/first: one'
    touch go
    wait_until has seen.out three
    run clusrun report --format html "$ID"
    assert_has "$ERR" 'n1: at last'
    assert_lacks "$ERR" part-way
    assert_has "$OUT" 'Running here'
    touch again
    assert_ends_with 0 "$WATCHER"
    assert_file seen.out 'n1/first: '{one,two} 'n1/last: '{three,four}
}

test_later_rounds_are_followed() {
    start clusrun -w n1 -d out --every 1ms --count 3 "echo round; $(gate go)"
    wait_until has out/n1.out round
    watch seen
    wait_until has seen.out round
    touch go
    assert_ends_with 0 "$WATCHER"
    assert_file seen.out 'n1: round' 'n1: round' 'n1: round'
}

test_a_sweep_goes_on_in_the_background() {
    detach -w 'n[1-2]' --per-node 1 --sweep 1-5 "echo a*; $(gate go); echo b*"
    watch seen -N "$ID"
    wait_until has seen.out a2
    touch go
    assert_ends_with 0 "$WATCHER"
    OUT=seen.out assert_stdout_unordered {a,b}{1..5}
    assert_has seen.err '5 steps on 2 nodes: 5 ok'
}

test_a_detached_command_is_collected_once_by_two() {
    local first
    detach -w 'n[1-2]' "$(slow_command)"
    assert_matches "$OUT" '^[0-9]{8}-[0-9]{6}-[0-9a-f]{8}$'
    assert not is_in_progress
    watch one "$ID"
    first=$WATCHER
    watch two "$ID"
    wait_until has one.out 'n2: before'
    wait_until has two.out 'n2: before'
    touch go
    assert_ends_with 1 "$first"
    assert_ends_with 1 "$WATCHER"
    OUT=one.out assert_stdout_unordered n{1,2}': '{before,after}
    OUT=two.out assert_stdout_unordered n{1,2}': '{before,after}
    assert_ran n1 n2
}

test_no_wait_collects_what_there_is() {
    detach -w 'n[1-2]' "$(slow_command)"
    run clusrun -w n3 --name later true
    wait_until has_collected 'n2: before'
    run clusrun attach --no-wait -S "$ID"
    assert_status 4
    assert_has "$ERR" '2 nodes: 0 ok, 2 running'
    run clusrun report
    assert_has "$ERR" 'named later'
    touch go
}

test_an_uncollected_command_is_not_sent_again() {
    detach -w 'n[1-2]' -d out "$(slow_command)"
    run clusrun rerun "$ID"
    assert_status 2
    assert_has "$ERR" 'may still be running on n[1-2]'
    run clusrun rerun "$ID" -x "@run:$ID:running" -w 'n[1-3]' --dry-run
    assert_has "$OUT" 'nodes: n3 (1)'
    run clusrun -w "@run:$ID:failed" --allow-empty "$(slow_command)"
    assert_status 0
    assert_has "$ERR" 'still running'
    run clusrun -w n3 -d out true
    assert_has "$ERR" "warning: run $ID may still be running"
    touch go
    run clusrun attach "$ID"
    assert_status 1
    assert_file "out/previous/$ID/n1.out" before after
    assert_ran n1 n2
}

test_attach_takes_over_from_a_dead_controller() {
    start clusrun -w n1 --durable -d out "$(slow_command)"
    wait_until has out/n1.out before
    watch seen
    wait_until has seen.out before
    kill -KILL "$RUN_PID"
    touch go
    assert_ends_with 0 "$WATCHER"
    assert_file seen.out 'n1: before' 'n1: after'
    assert_ran n1
}

test_ctrl_c_leaves_the_command_going() {
    detach -w n1 "$(slow_command)"
    terminal_start clusrun attach "$ID"
    terminal_wait 'n1: before'
    wait_until is_in_progress
    terminal_key C-c
    terminal_finish
    assert_status 130
    wait_until not is_in_progress
    touch go
    run clusrun attach "$ID"
    assert_status 0
    assert_stdout 'n1: before' 'n1: after'
}

test_a_signal_to_its_whole_group_leaves_the_command_going() {
    detach -w n1 "$(slow_command)"
    setsid clusrun attach "$ID" >seen.out &
    wait_until has seen.out before
    wait_until is_in_progress
    kill -TERM -- "-$!"
    wait_until not is_in_progress
    touch go
    run clusrun attach "$ID"
    assert_status 0
}

test_stop_reaches_a_live_controller() {
    start clusrun -w 'n[1-2]' -f 1 -d out "$(slow_command)"
    wait_until has out/n1.out before
    run clusrun attach --stop --format json
    assert_status 1
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 cancelled' 'n2 skipped'
    finish
    assert_status 143
}

test_stop_needs_no_controller_and_reaches_a_collector() {
    detach -w 'n[1-2]' "$(slow_command)"
    run clusrun attach --stop "$ID"
    assert_status 1
    assert_has "$ERR" '0 ok, 2 cancelled'
    detach -w 'n[1-2]' "$(slow_command)"
    watch seen "$ID"
    wait_until is_in_progress
    run clusrun attach --stop "$ID"
    assert_status 1
    assert_has "$ERR" '0 ok, 2 cancelled'
    run clusrun attach --stop "$ID"
    assert_has "$ERR" 'nothing to stop'
}

test_only_its_owner_stops_or_collects_a_run() {
    mkdir -m 777 out
    detach -w n1 -d out "$(slow_command)"
    XDG_STATE_HOME=$SCRATCH/other run clusrun attach --stop out
    assert_status 2
    assert_has "$ERR" 'not in your history'
    XDG_STATE_HOME=$SCRATCH/other run clusrun attach out
    assert_status 4
    assert_has "$ERR" 'cannot collect'
    touch go
    run clusrun attach out
    assert_status 0
}

test_detach_names_the_nodes_that_could_not_start() {
    run clusrun --detach -w n1,nowhere "$(slow_command)"
    assert_status 1
    assert_equal "$(wc -l <"$OUT")" 1
    assert_matches "$ERR" 'unreachable +nowhere'
    run clusrun --detach -w n1 --canary 1 --stdin missing true
    assert_status 2
    assert_stdout
    touch go
}

test_a_rolling_run_goes_on_in_the_background() {
    local id messages
    id=$(echo text | clusrun --detach -w 'n[1-3]' --batch 1 --max-failures 0 --stdin - \
        "cat; $(slow_command)" 2>&1 | grep -v clusrun:)
    assert is_in_progress
    touch go
    run clusrun attach -N "$id"
    assert_status 1
    assert_stdout text before after text before after
    messages=$(sed -n 's/.*from the background are in //p' "$ERR")
    assert_has "$messages" '1 ok, 1 failed, 1 skipped'
    run clusrun resume --detach -w n3 "$id" --stdin /dev/null
    assert_status 0
    assert_stdout "$id"
    run clusrun attach "$id"
    assert_has "$ERR" '2 ok, 1 failed'
}

test_a_passphrase_is_asked_for_before_the_background_and_by_a_collector() {
    export KEEP_FOR= # with a kept connection, the collector would need none
    cp "$KEYS/id_ed25519" locked
    ssh-keygen -q -p -N secret -f locked >/dev/null
    add_host n1 "$(node_port n1)" "IdentityFile $SCRATCH/locked"
    terminal_start clusrun --detach --name slow -w n1 --verify true "$(slow_command)"
    terminal_wait passphrase
    terminal_type secret
    terminal_finish
    assert_status 0
    terminal_start clusrun --detach --name plain -w n1 "$(slow_command)"
    terminal_wait passphrase
    terminal_type secret
    terminal_finish
    touch go
    run clusrun attach slow
    assert_status 0
    terminal_start clusrun attach plain
    terminal_wait passphrase
    terminal_type secret
    terminal_finish
    assert_status 0
    assert_has "$OUT" 'n1: after'
}

test_a_durable_run_needs_a_record_and_a_runbook_does_not() {
    printf 'steps:\n  - {name: only, run: echo hi}\n' >book.yaml
    run clusrun -w n1 --runbook book.yaml
    run clusrun report
    assert_stdout 'n1/only: hi'
    touch file
    export XDG_STATE_HOME=$SCRATCH/file
    run clusrun -w n1 --durable "touch $SCRATCH/ran"
    assert_status 3
    assert_has "$ERR" 'needs the history or --outputdir'
    assert not test -e ran
    run clusrun -w n1 --durable -d out true
    assert_status 0
    run clusrun -w n1 --runbook book.yaml
    assert_status 0
    assert_stdout 'n1/only: hi'
}

test_an_uncollected_run_is_kept_for_a_year() {
    local runs=$XDG_STATE_HOME/clusrun/runs old=20200101-000000-00000000
    detach -w n1 "$(gate go)"
    cp -a "$runs/$ID" "$runs/$old"
    for age in 91 366; do
        assert test -e "$runs/$old"
        touch -d "$age days ago" "$runs/$old/results.jsonl"
        rm "$runs/pruned"
        run clusrun -w n1 true
    done
    assert not test -e "$runs/$old"
    touch go
}

test_a_failure_is_named_while_the_run_is_followed() {
    detach -w 'n[1-2]' --spool-dir "$SCRATCH" "$(gate fail); [ \$TEST_NODE = n1 ] && $(gate go)"
    watch one --failures-only "$ID"
    touch fail
    wait_until has one.err 'n2 failed: exit 1'
    touch go
    assert_ends_with 1 "$WATCHER"
}

# --max-per and --batch-by, the canaries of a resumed run, and the log of a rolling run.

TIME='[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}'

# Three racks, two of which share a row. $WORK notes its node, and fails where broken.NODE exists.
racks() {
    printf '%s\n' 'n[1-3] rack=a row=x' 'n[4-6] rack=b row=x' 'n[7-8] rack=c row=y' >racks
    export CLUSRUN_INVENTORY=$SCRATCH/racks
    WORK="echo \$TEST_NODE >>$SCRATCH/ran; test ! -e $SCRATCH/broken.\$TEST_NODE"
    : >ran
}

assert_ran_in_order() {
    assert_equal "$(xargs <ran)" "$*"
    : >ran
}

assert_log() {
    sed -nE "s/^clusrun: $TIME //p" "$ERR" >log
    assert_file log "$@"
}

# The lines of a dry run about the order.
assert_order() {
    assert_status 0
    grep -E '^(max per|batch|down|canary|turn|cannot)' "$OUT" >order || true
    assert_file order "$@"
}

test_a_slow_node_holds_up_only_its_own_rack() {
    racks
    start clusrun -a --max-per rack=1 \
        "$WORK; while [ \$TEST_NODE = n1 ] && [ ! -e $SCRATCH/go ]; do sleep 0.05; done"
    wait_until has ran n1
    wait_until has ran n6
    wait_until has ran n8
    assert_equal "$(sort ran | xargs)" 'n1 n4 n5 n6 n7 n8'
    touch go
    finish
    assert_status 0
    assert_equal "$(tail -2 ran | xargs)" 'n2 n3'
}

test_a_node_that_is_not_ok_keeps_its_place_until_it_is_mended() {
    racks
    touch broken.n2
    run clusrun -a -f 1 --max-per RACK=1 "$WORK"
    assert_status 1
    assert_ran_in_order n1 n2 n4 n5 n6 n7 n8
    assert_matches "$ERR" 'skipped +n3: --max-per rack=1, and rack a has n2 down; mend it and resume'
    run clusrun resume
    assert_status 1
    assert_ran_in_order n2
    assert_has "$ERR" 'rack a has n2 down'
    rm broken.n2
    run clusrun resume
    assert_status 0
    assert_ran_in_order n2 n3
}

test_a_higher_limit_lets_resume_pass_a_dead_node() {
    racks
    touch broken.n1
    run clusrun -w 'n[1-3]' --max-per rack=1 --max-per row=3 "$WORK"
    assert_ran_in_order n1
    run clusrun resume --max-per Rack=2 --dry-run
    assert_order 'max per rack: 2' 'max per row: 3' 'down already: n1 (1)' \
        'turns, if all nodes are ok and equally fast: 2' 'turn 1: n[1-2] (2)' 'turn 2: n3 (1)'
    run clusrun resume --max-per Rack=2 -f 1
    assert_status 1
    assert_ran_in_order n1 n2 n3
}

test_a_node_that_was_running_at_a_kill_holds_its_place() {
    racks
    start clusrun -w 'n[1-2,4]' -f 1 --max-per rack=1 \
        "$WORK; while [ \$TEST_NODE = n1 ] && [ ! -e $SCRATCH/go ]; do sleep 0.05; done"
    wait_until has ran n1
    kill -s KILL "$RUN_PID"
    finish
    touch go
    run clusrun resume --dry-run
    assert_matches "$OUT" '^cannot start: n2 \(1\): --max-per rack=1, and rack a has n1 down'
    run clusrun resume --dry-run --format json
    assert_json "$OUT" '[.node, .batch, .turn, .cannot_start != null]' \
        '["n2",null,null,true]' '["n4",1,1,false]'
    run clusrun resume
    assert_status 1
    assert_ran_in_order n1 n4
    run clusrun resume
    assert_status 1
    assert_has "$ERR" 'rack a has n1 down'
    assert_file ran
    run clusrun resume --include-lost
    assert_status 0
    assert_ran_in_order n1 n2
}

test_a_batch_is_filled_with_what_the_limits_allow() {
    racks
    touch broken.n7
    run clusrun -a --batch 3 --max-per rack=1 "$WORK"
    assert_status 1
    assert_log 'starting batch 1: n[1,4,7] (3), as --max-per allows' 'n7 failed: exit 1' \
        'starting batch 2: n[2,5] (2), as --max-per allows' \
        'starting batch 3: n[3,6] (2), as --max-per allows'
}

test_one_rack_after_another() {
    racks
    run clusrun -w 'n[1,4,7,2,5]' --batch-by rack --canary 1 -f 1 "$WORK"
    assert_status 0
    assert_ran_in_order n1 n2 n4 n5 n7
    assert_log 'starting canary (rack a): n1 (1)' 'starting batch 1 (rack a): n2 (1)' \
        'starting batch 2 (rack b): n[4-5] (2)' 'starting batch 3 (rack c): n7 (1)'
}

test_canaries_obey_the_limits_and_all_go_first() {
    racks
    touch broken.n2
    run clusrun -a --canary 3 --max-per row=1 "$WORK"
    assert_status 1
    assert_log 'starting canary: n[1,7] (2), as --max-per allows' \
        'starting canary: n2 (1)' 'n2 failed: exit 1'
    assert_matches "$ERR" 'skipped +n\[3-6,8\]: a canary did not pass'
}

test_resume_asks_only_for_the_canaries_that_have_not_passed() {
    racks
    touch broken.n2 broken.n3
    run clusrun -w 'n[1-5]' --canary 2 -f 1 --max-failures 0 "$WORK"
    assert_ran_in_order n1 n2
    run clusrun resume --dry-run
    assert_order 'canary: n2 (1)'
    rm broken.n2
    run clusrun resume
    assert_ran_in_order n2 n3
    run clusrun resume --canary 1 --max-failures 9
    assert_ran_in_order n3
    assert_log 'starting canary: n3 (1)' 'n3 failed: exit 1'
    run clusrun resume --max-failures 9
    assert_status 1
    assert_ran_in_order n3 n4 n5
}

test_a_node_stays_down_from_line_to_line_and_round_to_round() {
    racks
    touch broken.n2
    printf '%s\n' "$WORK" "$WORK" "rm -f $SCRATCH/broken.n2; $WORK" >lines
    run clusrun shell -w 'n[1-3]' --max-per rack=1 <lines
    assert_status 1
    assert_ran_in_order n1 n2 n2 n2 n1 n3
    touch broken.n2
    run clusrun -w 'n[1-3]' --max-per rack=1 --every 1ms --count 2 "$WORK"
    assert_status 1
    assert_ran_in_order n1 n2 n2
}

test_copies_obey_the_limits() {
    racks
    echo text >file
    run clusrun put -w 'n[1-2]' --max-per rack=1 --format json file "$SCRATCH/file/below/"
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 failed' 'n2 skipped'
}

test_a_dry_run_shows_the_order() {
    racks
    run clusrun -a --dry-run --batch 3 --max-per rack=1 true
    assert_order 'max per rack: 1' 'batch 1: n[1,4,7] (3)' 'batch 2: n[2,5,8] (3)' \
        'batch 3: n[3,6] (2)'
    run clusrun -a --dry-run --batch-by row --max-per rack=2 --pause 1h true
    assert_order 'max per rack: 2' 'batch by: row' 'batch 1 (row x): n[1-6] (6)' \
        'batch 2 (row y): n[7-8] (2)' 'turns, if all nodes are ok and equally fast: 3' \
        'turn 1: n[1-2,4-5] (4)' 'turn 2: n[3,6] (2)' 'turn 3: n[7-8] (2)'
    run clusrun -w 'n[1-2,7]' --dry-run --format json --batch-by row --max-per rack=1 true
    assert_json "$OUT" '[.node, .batch, .turn, .batch_by.value, .max_per[].value, .max_per[].limit]' \
        '["n1",1,1,"x","a",1]' '["n2",1,2,"x","a",1]' '["n7",2,3,"y","c",1]'
}

test_limits_add_up_and_the_stronger_one_wins() {
    racks
    echo 'max-per: [rack=1, row=2]' >config.yaml
    run clusrun --config config.yaml -w n1 --dry-run --max-per RACK=9 --max-per Rack=3 true
    assert_has "$OUT" 'max per rack: 3'
    assert_has "$OUT" 'max per row: 2'
    assert_equal "$(grep -c '^max per' "$OUT")" 2
}

refused() {
    run clusrun "${@:2}" "$WORK"
    assert_status 2
    assert_has "$ERR" "$1"
    assert_file ran
}

test_bad_limits_run_nothing() {
    racks
    printf '%s\n' 'm[1-2] row=x' 'm3 rack=' >>racks
    refused "--max-per needs the attribute 'rack', and 3 nodes have none" -a --max-per rack=1
    assert_has "$ERR" 'm[1-3]'
    refused "--batch-by needs the attribute 'row', and 1 node has none" -a --batch-by row
    refused 'like rack=1' -w n1 --max-per rack
    refused 'like rack=1' -w n1 --max-per =1
    refused "'0'" -w n1 --max-per rack=0
    refused 'rack: ' -w n1 --max-per rack=
    refused '--max-per cannot be used with --sweep' -w n1 --sweep 3 --max-per rack=1
    refused '--batch-by cannot be used with --sweep' -w n1 --sweep 3 --batch-by rack
}

test_a_value_stays_text() {
    racks
    printf 'n[1-2] rack=a\xe2\x80\xaeb\n' >racks
    run clusrun -a --batch-by rack --max-per rack=1 false
    assert_has "$ERR" 'batch 1 (rack a\u202eb)'
    assert_has "$ERR" 'rack a\u202eb has n1 down'
    run clusrun -a --batch-by rack --dry-run false
    assert_has "$OUT" 'batch 1 (rack a\u202eb)'
}

test_the_log_is_written_while_the_run_goes_on() {
    racks
    start clusrun -w 'n[1-2]' --batch 1 \
        "test \$TEST_NODE = n2 || { echo why >&2; exit 3; }; until [ -e $SCRATCH/go ]; do sleep 0.05; done"
    wait_until has "$ERR" 'batch 2'
    assert_log 'starting batch 1: n1 (1)' 'n1 failed: exit 3' 'starting batch 2: n2 (1)'
    assert_equal "$(sed -n 2p "$ERR")" 'n1: why'
    touch go
    finish
}

test_only_a_rolling_run_without_a_terminal_has_a_log() {
    run clusrun -w 'n[1-2]' -f 1 --max-failures 0 false
    assert_log
    run clusrun -w 'n[1-2]' --batch 1 --progress never false
    assert_log
    terminal_start clusrun -w 'n[1-2]' --batch 1 false
    terminal_finish
    assert_lacks "$OUT" starting
}

test_an_ansible_variable_can_limit_a_run_and_no_other_is_recorded() {
    printf '%s\n' '[all]' 'n1 rack=a other=hush' 'n2 rack=a' >hosts.ini
    run clusrun -I ansible:hosts.ini -a -d out --max-per rack=1 --format json false
    assert_json "$OUT" '[.node, .state]' '["n1","failed"]' '["n2","skipped"]'
    assert_lacks out/run.json hush
    run clusrun rerun --no-max-per --format json
    assert_json "$OUT" '[.node, .state]' '["n1","failed"]' '["n2","failed"]'
}

test_a_log_names_the_step_at_which_a_node_failed() {
    run clusrun -w n1 --before true 'exit 3'
    assert_matches "$ERR" '[0-9]{2}:[0-9]{2} n1 failed at step command: exit 3'
}

test_no_max_per_drops_the_limits_from_every_source() {
    racks
    echo 'max-per: rack=1' >config.yaml
    run clusrun --config config.yaml -w m1 --no-max-per true
    assert_status 0
    run clusrun --config config.yaml -w n1 --no-max-per --sweep 2 true
    assert_status 0

    echo '{options: {max-per: rack=1}, steps: [{run: "false"}]}' >book.yaml
    run clusrun -w 'n[1-2]' --runbook book.yaml --format json
    assert_json "$OUT" .state failed skipped
    run clusrun resume --no-max-per --format json
    assert_json "$OUT" .state failed failed

    run clusrun -w n1,m1 --runbook book.yaml --no-max-per --format json
    assert_json "$OUT" .state failed failed
    run clusrun resume --format json
    assert_json "$OUT" .state failed failed
}

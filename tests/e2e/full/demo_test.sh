# The demo, as `make demo` and `make demo-up` run it.

test_demo_reports_the_failing_and_the_unreachable_node() {
    export DEMO_DIR=$SCRATCH/demo
    run "$TOP/tests/cluster/demo" run
    assert_status 0
    assert_has "$OUT" 'n4: hello from n4'
    assert_json demo/output/results.jsonl 'select(.state == "ok") | "\(.node) \(.transport)"' \
        n{1,2,3,4,5,7,8}" $NATIVE"
    assert_json demo/output/results.jsonl 'select(.state | IN("ok", "running") | not) | [.node, .state]' \
        '["n6","failed"]' '["n9","unreachable"]'
    assert_file demo/output/n5.out 'firmware 2.7'
    assert_matches "$ERR" 'skipped +n\[7-8\]: .*rack r2 has n6 down'
    assert_matches "$ERR" 'resuming run .* on 3 of 8 nodes'
    assert_equal "$(grep -A 1 'ls .*/drained$' "$OUT" | tail -n 1)" n6
    assert_equal "$(grep -A 2 -Fx 'n[1-8] (8)' "$OUT" | tail -n 1)" 'firmware 3.0'
    assert test ! -e demo/cluster
    assert test ! -e "$XDG_STATE_HOME"
}

test_demo_cluster_stays_up_until_it_is_stopped() {
    local pid
    export DEMO_DIR=$SCRATCH/demo
    trap '"$TOP/tests/cluster/demo" down' EXIT
    "$TOP/tests/cluster/demo" up
    run demo/clusrun -w n2 'echo $HOME'
    assert_stdout "n2: $SCRATCH/demo/cluster/n2/home"
    read -r pid _ <demo/cluster/n2/pid
    "$TOP/tests/cluster/demo" down
    wait_until not process_alive "$pid"
}

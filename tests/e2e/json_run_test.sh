# Every JSON result names its run.

# assert_all_of_the_run FILE: it has results, and each has the id in out/run.json.
assert_all_of_the_run() {
    assert_equal "$(jq -r .run "$1" | sort -u)" "$(jq -r .run out/run.json)"
    assert_matches "$1" '"run":"[0-9]{8}-'
}

test_results_have_the_id_live_on_record_and_in_a_report() {
    local options
    for options in '' '--sweep 1-3' '--every 0.1 --count 2' '--before true'; do
        # shellcheck disable=SC2086 # several words
        run clusrun -w n1,n2,gone --format json -d out $options true
        assert_all_of_the_run "$OUT"
        assert_all_of_the_run out/results.jsonl
        run clusrun report --format json out
        assert_all_of_the_run "$OUT"
    done
}

test_a_resumed_run_keeps_its_id() {
    run clusrun -w n1 -d out false
    run clusrun resume --format json out
    assert_all_of_the_run "$OUT"
    assert_all_of_the_run out/results.jsonl
}

test_the_nodes_of_a_check_have_the_id_of_its_run() {
    echo 'checks: [{name: up, run: "true"}]' >up.yaml
    run clusrun check -w n1,gone --format json up.yaml
    assert_json "$OUT" '[.nodes[].run | test("^[0-9]{8}-")]' '[true,true]'
}

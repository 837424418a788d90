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

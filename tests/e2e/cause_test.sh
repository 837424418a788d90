# A failure is never explained by an earlier error that did no harm.

test_report_from_a_directory_does_not_blame_the_history() {
    run clusrun -R local -w n1 -d '{run}' false
    local runs=(*)
    XDG_STATE_HOME=$SCRATCH/elsewhere run clusrun report "${runs[0]}"
    assert_status 1
    assert_has "$ERR" 'n1: exit 1'
    assert_lacks "$ERR" 'not in the history'
}

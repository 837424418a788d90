# A failure is never explained by an earlier error that did no harm.

test_report_from_a_directory_does_not_blame_the_history() {
    run clusrun -R local -w n1 -d '{run}' false
    local runs=(*)
    XDG_STATE_HOME=$SCRATCH/elsewhere run clusrun report "${runs[0]}"
    assert_status 1
    assert_has "$ERR" 'n1: exit 1'
    assert_lacks "$ERR" 'not in the history'
}

test_keyscan_does_not_blame_a_missing_known_hosts() {
    rm "$KNOWN_HOSTS"
    run clusrun keyscan -w n1
    assert_status 1
    assert_has "$ERR" 'n1: not enrolled'
    assert_lacks "$ERR" 'cannot read'
}

test_full_stdout_is_the_only_cause_named() {
    run clusrun -R local -w n1 -d '{run}' true
    local runs=(*)
    XDG_STATE_HOME=$SCRATCH/elsewhere run sh -c 'clusrun report --no-summary --format json "$0" >/dev/full' "${runs[0]}"
    assert_status 3
    assert_has "$ERR" 'No space left on device'
    assert_lacks "$ERR" 'not in the history'

    rm "$KNOWN_HOSTS"
    run sh -c 'clusrun keyscan -w n1 >/dev/full'
    assert_status 3
    assert_has "$ERR" 'cannot write stdout'
    assert_lacks "$ERR" 'cannot read'
}

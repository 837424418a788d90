# --stdin reaches every node whole, and without it stdin is left alone.

export TRANSPORTS="native openssh local"

test_stdin_is_not_read_and_the_command_sees_its_end() {
    run bash -c 'seq 3 | while read -r i; do clusrun -w n1 cat; echo "$i"; done'
    assert_stdout 1 2 3
}

test_pipe_reaches_nodes_that_start_later_and_a_slow_one() {
    head -c 6000000 /dev/urandom >sent
    run bash -c 'cat sent | clusrun -w "n[1-6]" -f 2 -N --stdin - "$0"' \
        'test $CLUSRUN_NODE != n1 || sleep 1; cksum'
    assert_status 0
    assert_equal "$(uniq -c "$OUT" | sed 's/^ *//')" "6 $(cksum <sent)"
}

test_large_file_flows_both_ways_at_once() {
    head -c 6000000 /dev/urandom >sent
    run clusrun -w 'n[1-2]' -q -d out --stdin sent cat
    assert_status 0
    assert cmp sent out/n1.out
    assert cmp sent out/n2.out
}

test_input_streams_before_it_ends() {
    mkfifo pipe
    exec 7<>pipe
    start bash -c 'exec clusrun -w n1 --stdin pipe cat 7>&-'
    echo first >&7
    wait_until has "$OUT" 'n1: first'
    exec 7>&-
    finish
    assert_status 0
}

test_endless_input_ends_with_the_command() {
    run bash -c 'yes | clusrun -w "n[1-2]" --stdin - head -1'
    assert_status 0
    assert_stdout_unordered 'n1: y' 'n2: y'
}

test_file_that_shrinks_is_not_taken_for_whole() {
    head -c 40000000 /dev/zero >sent
    run clusrun -w n1 --stdin sent --format json \
        ": >$SCRATCH/sent; cat >/dev/null; touch $SCRATCH/saw_the_end"
    assert_status 1
    assert_json "$OUT" '.error | test("shrank")' true
    assert not test -e saw_the_end
}

test_missing_file_runs_nothing() {
    run clusrun -w n1 --stdin absent "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" 'cannot read absent'
    assert not test -e ran
}

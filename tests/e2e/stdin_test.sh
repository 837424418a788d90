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

test_small_input_can_be_opened_by_name_after_its_end() {
    run clusrun -w n1 -N --stdin - 'head -c 2; echo; cat /dev/stdin; kill -9 $$' <<<'abcd'
    assert_stdout ab cd
    assert_has "$ERR" KILL
}

test_command_that_reads_no_more_goes_on_and_keeps_its_daemon() {
    run bash -c 'yes | clusrun -w n1 -N --stdin - "$0"' \
        "head -c 2; exec <&-; sleep 100 >/dev/null 2>&1 & echo \$! >$SCRATCH/daemon
        echo \$CLUSRUN_TOKEN >$SCRATCH/token"
    assert_status 0
    wait_until not filter_runs
    assert process_alive "$(<daemon)"
    kill "$(<daemon)"
}

filter_runs() {
    grep -qas "CLUSRUN_STDIN=$(<token)" /proc/[0-9]*/environ || return 1
}

# A reader that ignores TERM, and installs whatever it takes for whole.
write_installer() {
    cat >install <<EOF
trap '' TERM
echo \$CLUSRUN_TOKEN >$SCRATCH/token
cat >$SCRATCH/new && mv $SCRATCH/new $SCRATCH/installed
EOF
}

assert_nothing_was_installed() {
    assert test -s token
    wait_until not filter_runs
    assert not test -e installed
    assert test -e new
}

test_cut_connection_stops_the_command_before_it_sees_an_end() {
    [[ ${TRANSPORT:?} != local ]] || skip "the transport makes no difference"
    write_installer
    head -c 6000000 /dev/zero >sent
    start_relay n1 cut=up:4000000:cut
    run clusrun -w cut --stdin sent --format json "setsid -w sh $SCRATCH/install; true"
    assert_json "$OUT" .state lost
    assert_has "$ERR" 'its input was cut'
    assert_nothing_was_installed
}

test_cut_input_is_not_taken_for_whole_on_a_node_without_awk() {
    [[ ${TRANSPORT:?} != local ]] || skip "the transport makes no difference"
    write_installer
    mkdir bin
    ln -s /bin/false bin/awk
    start_sshd bare "SetEnv PATH=$SCRATCH/bin:/usr/bin:/bin"
    head -c 6000000 /dev/zero >sent
    start_relay bare cut=up:4000000:cut
    run clusrun -w cut --stdin sent "sh $SCRATCH/install"
    assert_nothing_was_installed
}

# As Ctrl-C does, the signal goes to the whole pipeline.
test_interrupt_of_a_pipeline_is_not_taken_for_the_end_of_input() {
    write_installer
    start setsid bash -c 'trap : INT; (echo part; exec sleep 100) | clusrun -w n1 --stdin - "$0"' \
        "sh $SCRATCH/install; true"
    wait_until test -s new
    kill -s INT -- "-$RUN_PID"
    finish
    assert_status 130
    assert_nothing_was_installed
}

test_killed_controller_is_not_taken_for_the_end_of_input() {
    write_installer
    mkfifo pipe
    exec 7<>pipe
    start clusrun -w n1 --stdin pipe "sh $SCRATCH/install"
    echo part >&7
    wait_until test -s new
    kill -s KILL "$RUN_PID"
    finish
    assert_nothing_was_installed
}

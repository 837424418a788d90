# clusrun resume, and the groups @last:ok and @last:failed.

# A command that notes each node it runs on, and fails where there is a file broken.NODE.
noting() {
    echo "echo \$TEST_NODE >>$SCRATCH/ran; test ! -e $SCRATCH/broken.\$TEST_NODE"
}

assert_ran() {
    assert_equal "$(sort ran | xargs)" "$*"
    : >ran
}

test_exactly_the_failed_and_the_skipped() {
    touch broken.n3
    # n3 fails only once the other node of its batch has begun, which would else be skipped.
    run clusrun -w 'n[1-6]' -d logs --batch 2 --max-failures 0 \
        "$(noting) || { until grep -q 'n[45]' $SCRATCH/ran; do sleep 0.1; done; false; }"
    assert_status 1
    assert_ran n1 n2 n3 n4
    id=$(jq -r .run logs/run.json)

    run clusrun resume
    assert_status 1
    assert_ran n3 n5

    rm broken.n3
    run clusrun resume logs
    assert_status 0
    assert_ran n3 n6
    assert_json logs/run.json .run "$id"
    assert_equal "$(find logs "$XDG_STATE_HOME" -name run.json | wc -l)" 2

    run clusrun resume "$id"
    assert_status 0
    assert_has "$ERR" 'nothing to resume'
    assert_ran
}

test_recorded_nodes_and_options_are_used() {
    mkdir -p lists work "$XDG_CONFIG_HOME/clusrun"
    echo 'n[1-2]' >lists/web
    touch broken.n2
    run clusrun -I lists -g web -d logs --env 'TOKEN=s3 cret' --workdir "$SCRATCH/work" \
        "echo \$TOKEN \$CLUSRUN_RANK/\$CLUSRUN_COUNT \${PWD##*/} | tr a-z A-Z; $(noting)"
    assert_ran n1 n2
    assert not grep -rqF 's3 cret' logs

    rm broken.n2
    echo 'n[1-8]' >lists/web
    echo 'no-prefix: true' >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    CLUSRUN_NODES=n8 run clusrun resume logs
    assert_status 0
    assert_stdout 'n2: S3 CRET 1/2 WORK'
    assert_file logs/n1.out 'S3 CRET 0/2 WORK'
    assert_file logs/n2.out 'S3 CRET 1/2 WORK'
}

test_options_may_be_given_anew() {
    run clusrun -w n1 --env A=old --env B=kept "echo \$A \$B; exit 7"
    run clusrun resume -N --env A=new --ok-codes 7
    assert_status 0
    assert_stdout 'new kept'
}

test_dry_run_changes_nothing() {
    touch broken.n2
    run clusrun -w 'n[1-3]' -d logs "$(noting)"
    assert_ran n1 n2 n3
    cp -r logs before
    run clusrun resume --dry-run
    assert_status 0
    assert_has "$OUT" 'nodes: n2 (1)'
    assert_lacks "$OUT" 'n1: '
    assert diff -r logs before
    assert_ran
}

test_lost_nodes_are_left_alone() {
    start clusrun -w 'n[1-3]' -f 1 \
        "$(noting); until test \$TEST_NODE != n2 -o -e $SCRATCH/go; do sleep 0.05; done"
    wait_until has ran n2
    run clusrun resume
    assert_status 3
    assert_has "$ERR" 'in use by another run'
    run clusrun -w @last:failed true
    assert_status 2
    assert_has "$ERR" 'has not ended'
    kill -KILL "$RUN_PID"
    finish
    touch go
    assert_ran n1 n2

    run clusrun resume
    assert_status 1
    assert_has "$ERR" 'leaving n2 alone'
    assert_ran n3
    run clusrun resume
    assert_status 1
    assert_ran
    run clusrun resume --include-lost
    assert_status 0
    assert_ran n2
}

test_node_that_was_not_verified_gets_the_command_again() {
    start clusrun -w n1 --verify "touch $SCRATCH/checked; test -e $SCRATCH/well" "$(noting)"
    wait_until test -e checked
    kill -s INT "$RUN_PID"
    finish
    assert_status 130
    assert_ran n1

    touch well
    run clusrun resume
    assert_status 0
    assert_ran n1
}

test_relative_paths_start_where_the_run_did() {
    cp "$SSH_CONFIG" ssh_config
    echo first >input
    touch broken.n1
    run "$CLUSRUN" -F ssh_config -w n1 --stdin input -d logs "cat; $(noting)"
    mkdir elsewhere
    cd elsewhere || return
    echo other >input
    run "$CLUSRUN" resume
    assert_stdout 'n1: first'
    assert_equal "$(ls)" input

    echo changed >../input
    run "$CLUSRUN" resume
    assert_status 2
    assert_has "$ERR" 'has changed since'
    run "$CLUSRUN" resume --stdin input
    assert_stdout 'n1: other'
}

test_consumed_input_must_be_given_again() {
    run clusrun -w n1 --stdin - 'cat; false' <<<first
    run clusrun resume <<<unasked
    assert_status 2
    assert_has "$ERR" 'give the same input again'
    run clusrun resume --stdin - <<<again
    assert_stdout 'n1: again'

    run clusrun -w n1 --stdin <(echo first) 'cat; false'
    assert_stdout 'n1: first'
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'give the same input again'
}

test_nothing_to_resume_from() {
    run clusrun resume
    assert_status 2
    run clusrun -w n1 false
    run clusrun resume ''
    assert_status 2
    run clusrun resume missing
    assert_status 2
    assert_has "$ERR" missing
}

test_last_groups() {
    run clusrun -w @last:ok true
    assert_status 2
    touch broken.n2
    run clusrun -w 'n[1-3],dead' "$(noting)"
    assert_ran n1 n2 n3
    run clusrun nodes -w @last:failed
    assert_stdout dead,n2
    run clusrun nodes -w @last:lost
    assert_status 2
    run clusrun -w @last:ok "$(noting)"
    assert_ran n1 n3
    CLUSRUN_NODES=n8 run clusrun -w @last:failed "$(noting)"
    assert_status 2
    assert_ran
}

test_last_groups_stay_behind_their_jump_host() {
    run clusrun -J n8 -w n1 false
    run clusrun -w @last:failed true
    assert_status 2
    assert_has "$ERR" 'the last run had --jump n8'
    run clusrun -J n8 -w @last:failed echo up
    assert_stdout 'n1: up'
}

# clusrun resume, and the groups @last:ok and @last:failed.

# A command that notes each node it runs on, and fails where there is a file broken.NODE.
noting() {
    echo "echo \$TEST_NODE >>$SCRATCH/ran; test ! -e $SCRATCH/broken.\$TEST_NODE"
}

assert_ran() {
    assert_equal "$(sort ran | xargs)" "$*"
    : >ran
}

last_id() {
    clusrun history --limit 1 --format json | jq -r .run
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
    run clusrun nodes -w @last:mislaid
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

test_a_look_at_the_failed_nodes_does_not_hide_the_unfinished_run() {
    local rollout look
    touch broken.n2
    run clusrun -R local -w 'n[1-3]' -f 1 --max-failures 0 "TEST_NODE=\$CLUSRUN_NODE; $(noting)"
    assert_ran n1 n2
    rollout=$(last_id)
    run clusrun -R local -w @last:failed echo dmesg
    run clusrun -R local -w @last:ok echo again
    look=$(last_id)
    run clusrun resume
    assert_status 2
    assert_has "$ERR" "'clusrun resume $rollout'"
    assert_has "$ERR" "'clusrun resume $look'"
    run clusrun rerun
    run clusrun resume last
    assert_status 2
    assert_has "$ERR" "'clusrun resume $rollout'"
    assert_ran

    rm broken.n2
    run clusrun resume "$rollout"
    assert_status 0
    assert_ran n2 n3
    run clusrun -R local -w @last:ok echo dmesg
    run clusrun resume
    assert_status 0
    assert_has "$ERR" '(echo dmesg): every node is ok'
}

test_a_directory_that_both_runs_used_names_neither() {
    local rollout
    run clusrun -R local -w 'n[1-2]' -d logs false
    rollout=$(last_id)
    run clusrun -R local -w @last:failed -d other true
    run clusrun resume other
    assert_status 0
    run clusrun -R local -w @last:ok -d logs true
    run clusrun resume logs
    assert_status 2
    assert_has "$ERR" "'clusrun resume $rollout'"
    run clusrun resume "$(last_id)"
    assert_status 0
}

test_a_template_that_takes_the_failed_nodes_does_not_hide_the_run() {
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    echo 'templates: {look: {nodes: "@last:failed"}}' >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    run clusrun -R local -w 'n[1-2]' false
    run clusrun -R local --template look true
    assert_status 0
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'which is unfinished'
}

test_a_sweep_is_not_resumed_with_another_script() {
    echo 'exit 1' >s.sh
    run clusrun -R local -w n1 --sweep 3 --script s.sh
    assert_status 1
    echo "touch $SCRATCH/other" >s.sh
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'has changed since'

    run clusrun -R local -w n1 --sweep 3 --script - <<<'exit 1'
    run clusrun resume <s.sh
    assert_status 2
    assert_has "$ERR" 'from a stream'

    run clusrun -R local -w n1 --sweep 3 false
    run clusrun resume --script s.sh
    assert_status 2
    assert not test -e other

    run clusrun -R local -w n1 --sweep 3 --script - <<<'exit 1'
    run clusrun resume --script s.sh
    assert_status 0
    assert test -e other
}

test_what_the_config_excludes_by_now_is_left_out() {
    local config=$XDG_CONFIG_HOME/clusrun/config.yaml note
    note="TEST_NODE=\$CLUSRUN_NODE; $(noting)"
    mkdir -p "${config%/*}"
    touch broken.n{1,2,5}
    run clusrun -R local -w 'n[1-2,5]' "$note"
    assert_ran n1 n2 n5
    rm broken.*
    printf '%s\n' 'exclude: n2' 'exclude-group: CPU' >"$config"
    run clusrun resume
    assert_status 1
    assert_has "$ERR" 'leaving n[2,5] out'
    assert_ran n1
    run clusrun resume
    assert_status 1
    assert_ran

    printf '%s\n' 'templates:' '  care:' '    fanout: 4' >"$config"
    touch broken.n{1,2}
    run clusrun -R local -w 'n[1-2]' --template care --sweep 4 "$note"
    rm broken.* ran
    echo '    exclude: n1' >>"$config"
    run clusrun resume
    assert_status 0
    assert_ran n2 n2 n2 n2
}

test_a_job_is_not_resumed_on_an_excluded_node() {
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    printf '%s\n' '#PBS -l nodes=2' "$(noting); false" >job.pbs
    run clusrun job -w 'n[1-2]' job.pbs
    assert_ran n1
    echo 'exclude: n2' >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'the job holds n2'
    assert_ran
}

test_a_run_is_resumed_after_its_config_was_removed() {
    echo 'fanout: 4' >site.yaml
    touch broken
    run clusrun --config site.yaml -R local -w n1 "test ! -e $SCRATCH/broken"
    rm site.yaml broken
    run clusrun resume
    assert_status 0
}

test_an_unchanged_exclusion_needs_no_inventory() {
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    echo 'exclude: a2' >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    touch broken
    run clusrun -R local -I <(printf '%s\n' a1 a2) -a "test ! -e $SCRATCH/broken"
    assert_status 1
    rm broken
    run clusrun resume --format json
    assert_status 0
    assert_json "$OUT" .node a1
}

# The slurm transport, on a real slurmctld with eight slurmd.
export TIME_LIMIT=300

# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"

# The config sends every name to a closed port, so nothing here could pass through SSH. Nodes with
# even numbers have no perl, so they run the agent that is written in bash.
use_slurm() {
    SLURM_HIDE="n*[02468]=/usr/bin/perl ${SLURM_HIDE-}" start_slurm "$@"
    export CLUSRUN_CONFIG=$TEST_DIR/config.yaml
    printf '%s\n' 'transport: slurm' 'connect-timeout: 60s' >"$CLUSRUN_CONFIG"
    add_host 'n*' "$CLOSED_PORT"
}

count_in_controller_log() {
    grep -c -e "$1" "$TEST_DIR/slurmctld/log" || true
}

holds_no_nodes() {
    [[ -z $(squeue -h -n clusrun -t PENDING,RUNNING) ]]
}

test_same_command_through_one_srun() {
    use_slurm 8
    mkdir "it's here"
    SECRET=1 run clusrun -R slurm -w 'n[8,3,5,1,2,4,7,6]' -f 3 --env $'WORD=a b\\n\né' --workdir "$SCRATCH/it's here" \
        'echo $SLURMD_NODENAME $CLUSRUN_NODE $CLUSRUN_RANK/$CLUSRUN_COUNT $SLURM_JOB_ID.$SLURM_STEP_ID ${SECRET-} $WORD "${PWD##*/}" %h'
    assert_status 0
    local rank=0 node lines=()
    for node in n8 n3 n5 n1 n2 n4 n7 n6; do
        lines+=("$node: $node $node $((rank++))/8 1.0 a b\\n é it's here %h")
    done
    assert_stdout_unordered "${lines[@]}"
    wait_until slurm_is_quiet

    for node in 'n[1-7]' 'n[2-8]'; do
        run clusrun -w "$node" --format json --ok-codes 0,100 'case $CLUSRUN_RANK in
            0) exit 255 ;; 1) exit 137 ;; 2) kill -KILL $$ ;; 3) kill -INT $$ ;;
            4) exit 100 ;; 5) kill -PIPE $$ ;; 6) kill -TERM 0 ;; esac'
        assert_status 1
        assert_equal "$(jq -sr 'sort_by(.node)[] | "\(.state) \(.exit) \(.signal) \(.transport) \(.stdout)\(.stderr)."' "$OUT")" \
            "$(printf '%s slurm .\n' 'failed 255 null' 'failed 137 null' 'signaled null KILL' \
                'signaled null INT' 'ok 100 null' 'signaled null PIPE' 'signaled null TERM')"
    done

    run clusrun -w 'n[1-2]' --format json 'sleep 300 & echo started'
    assert_json "$OUT" '"\(.state) \(.stdout | rtrimstr("\n"))"' 'ok started' 'ok started'
    wait_until slurm_is_quiet
}

test_a_node_needs_perl_or_bash() {
    [[ ! /bin/sh -ef /bin/bash ]] || skip '/bin/sh is bash'
    SLURM_HIDE='n[12]=/bin/bash' use_slurm 4
    echo input >input
    run clusrun -w 'n[1-4]' --format json --stdin input \
        'for tool in /usr/bin/perl /bin/bash; do [ ! -x $tool ] || printf "$tool "; done; cat'
    assert_json "$OUT" 'select(.state == "ok") | "\(.node) \(.stdout | rtrimstr("\n"))"' \
        'n1 /usr/bin/perl input' 'n3 /usr/bin/perl /bin/bash input' 'n4 /bin/bash input'
    assert_json "$OUT" 'select(.node == "n2") | "\(.state) \(.error | sub(".*: "; ""))"' \
        'unreachable the node has neither /usr/bin/perl nor /bin/bash'

    run clusrun -w n1 'cat /proc/$PPID/comm; dd if=/dev/zero bs=100 count=10 oflag=direct status=none'
    assert_has "$OUT" 'n1: clusrun-agent'
    assert_equal "$(tr -cd '\0' <"$OUT" | wc -c)" 1000
}

test_bytes_are_exact() {
    local node
    use_slurm 8
    { head -c 5000000 /dev/urandom && printf '\n0: ~x 1 0\n\0\r'; } >big
    head -c 200000 /dev/zero | tr '\0' x >line
    run clusrun -w 'n[1-3]' -q -d out "cat $SCRATCH/big; cat $SCRATCH/line >&2; ps axww >>$SCRATCH/ps"
    assert_status 0
    for node in n{1..3}; do
        assert cmp big "out/$node.out"
        assert cmp line "out/$node.err"
    done

    run clusrun -w 'n[1-8]' 'printf a; sleep .2; printf b; sleep .2; echo c; printf d >&2'
    assert_stdout_unordered n{1..8}': abc'
    assert_has "$ERR" 'n8: d'

    run clusrun -w 'n[1-4]' -f 3 --stdin big '[ $CLUSRUN_NODE = n1 ] && exit; [ $CLUSRUN_NODE != n2 ] || sleep 1; cksum'
    assert_status 0
    assert_stdout_unordered n{2..4}": $(cksum <big)"
}

test_timeout_and_interrupt_stop_the_processes() {
    use_slurm 8
    run clusrun -w 'n[1-3]' -u 5 --format json "[ \$CLUSRUN_NODE = n1 ] && exit
        trap '' TERM; printf 'so far'; setsid sleep 300 & echo \$! >$SCRATCH/pid.\$CLUSRUN_NODE; wait"
    assert_json "$OUT" '"\(.node) \(.state) \(.stdout) \(.error)"' 'n1 ok  null' n{2,3}' timeout so far stopped after 5s'
    assert not process_alive "$(<pid.n2)"
    assert not process_alive "$(<pid.n3)"

    start clusrun -w 'n[1-3]' -f 2 -d out "echo \$\$ >$SCRATCH/\$CLUSRUN_NODE; echo live; sleep 300"
    wait_until has "$OUT" 'n1: live'
    wait_until has "$OUT" 'n2: live'
    assert_json out/results.jsonl '"\(.node) \(.state)"' 'n1 running' 'n2 running'
    kill -INT "$RUN_PID"
    finish
    assert_status 130
    assert not process_alive "$(<n1)"
    run clusrun report --format json out
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 cancelled' 'n2 cancelled' 'n3 skipped'
    wait_until slurm_is_quiet

    # Nobody reads the output, and the order to stop must get through all the same.
    mkfifo pipe
    exec 5<>pipe
    start bash -c 'exec clusrun -w n1,n2 "echo \$\$ >$SCRATCH/writer.\$CLUSRUN_NODE; exec yes" >pipe'
    wait_until test -s writer.n1 -a -s writer.n2
    wait_until read -r -t 0 -u 5
    kill -TERM "$RUN_PID"
    wait_until not process_alive "$(<writer.n1)"
    wait_until not process_alive "$(<writer.n2)"
    kill -KILL "$RUN_PID" 2>/dev/null || true
    finish
    wait_until slurm_is_quiet
}

test_rolling_rules_and_resume() {
    use_slurm 8
    run clusrun -w 'n[8,1-7]' --canary 1 --batch 2 --max-failures 0 -d out --format json \
        --verify "echo \$SLURMD_NODENAME >>$SCRATCH/verified" \
        "test -e $SCRATCH/mended -o \$CLUSRUN_NODE != n2 ||
        { until grep -q n1 $SCRATCH/verified; do sleep 0.1; done; false; }"
    assert_json "$OUT" '"\(.node) \(.state)"' n{8,1}' ok' 'n2 failed' n{3..7}' skipped'
    assert_file verified n8 n1
    touch mended
    run clusrun resume out
    assert_status 0
    assert_equal "$(sort verified | xargs)" 'n1 n2 n3 n4 n5 n6 n7 n8'
    assert_equal "$(count_in_controller_log _slurm_rpc_allocate_resources)" 2
    assert_has "$TEST_DIR/slurmctld/log" 'JobId=2 NodeList=n[2-7]'
}

test_unusable_nodes_do_not_sink_the_rest() {
    use_slurm 8 'PartitionName=other Nodes=n[7-8]'
    scontrol update PartitionName=main 'Nodes=n[1-6]'
    scontrol update NodeName=n2 State=DRAIN Reason='bad disk'
    scontrol update NodeName=n3 State=DOWN Reason=away
    srun -w n4 --exclusive sleep 300 &
    wait_until slurm_state_is n4 allocated
    run clusrun -w 'n[1-9]' -t 10 --format json 'printf $SLURM_JOB_PARTITION'
    assert_status 1
    assert_json "$OUT" '"\(.node) \(.state) \(.error // .stdout)"' n{1,5,6}' ok main' n{7,8}' ok other' \
        'n2 unreachable Slurm has it as drained (bad disk); it needs SSH' \
        'n3 unreachable Slurm has it as down (away); it needs SSH' \
        'n4 unreachable timed out after 10s waiting for Slurm to allocate it' \
        'n9 unreachable Slurm has no node of this name in a partition that is open to you'
    assert holds_no_nodes

    SLURM_PARTITION=other run clusrun -w 'n[6-7]' --format json true
    assert_json "$OUT" '"\(.node) \(.error)"' 'n6 not in partition other, which $SLURM_PARTITION names' 'n7 null'
    SLURM_RESERVATION=none run clusrun -w n1 true
    assert_status 1
    assert_has "$ERR" 'reservation is invalid'

    # The controller has not noticed yet, so this comes out only at the launch.
    signal_slurmd KILL n5
    run clusrun -w 'n[1,5,6]' --format json "echo \$CLUSRUN_NODE >>$SCRATCH/ran"
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 ok' 'n5 unreachable' 'n6 ok'
    assert_has "$OUT" 'Slurm could not start a task on it'
    assert_equal "$(sort ran | xargs)" 'n1 n6'
}

# With one CPU a node, the second try has to wait until the first has given the others back.
test_node_frozen_at_the_launch() {
    SLURM_NODE_SETTINGS=CPUs=1 use_slurm 8
    signal_slurmd STOP n2
    run clusrun -w 'n[1-3]' --format json -t 10 true
    assert_json "$OUT" '"\(.node) \(.state)"' 'n1 ok' 'n2 unreachable' 'n3 ok'
}

test_inside_an_allocation() {
    use_slurm 8
    SLURM_STDOUTMODE=elsewhere SLURM_UNBUFFEREDIO=1 SINFO_PARTITION=none run salloc -Q -w 'n[2-5]' -n 8 bash -c '
        srun sleep 300 2>/dev/null &
        scontrol update NodeName=n3 State=DRAIN Reason=later
        SLURM_EXCLUSIVE=exclusive clusrun -w "n[4,3,1]" --format json "printf \$SLURMD_NODENAME:\$SLURM_JOB_ID"'
    assert_status 1
    assert_json "$OUT" '"\(.node) \(.state) \(.error // .stdout)"' 'n4 ok n4:1' 'n3 ok n3:1' \
        'n1 unreachable not in the allocation of job 1'
    wait_until slurm_is_quiet
    SLURM_JOB_ID=1 run clusrun -w n2 true
    assert_status 1
    assert_has "$ERR" 'names job 1, which is not running'
}

test_a_missing_end_is_lost() {
    use_slurm 8
    start clusrun -w 'n[1-2]' 'echo live; sleep 300'
    wait_until has "$OUT" 'n1: live'
    wait_until has "$OUT" 'n2: live'
    scancel 1
    finish
    assert_status 1
    run clusrun report --format json
    assert_json "$OUT" '.state | IN("lost", "signaled")' true true

    run clusrun -w n1 --format json 'kill -KILL $PPID'
    assert_json "$OUT" '"\(.state) \(.error | contains("Killed"))"' 'lost true'

    # The others go on, though their input is also sent to the node that has died.
    seq 50000 >input
    start clusrun -w 'n[3-5]' --stdin input "echo live; until [ -e $SCRATCH/go ]; do sleep .1; done; wc -l"
    wait_until has "$OUT" 'n3: live'
    wait_until has "$OUT" 'n4: live'
    signal_slurmd KILL n3
    signal_slurmd STOP n4
    touch go
    finish
    assert_status 1
    assert_has "$OUT" 'n5: 50000'
    run clusrun report --format json
    assert_json "$OUT" '"\(.node) \(.state)"' 'n3 lost' 'n4 lost' 'n5 ok'
    WAIT_LIMIT=10 wait_until holds_no_nodes
}

test_scripts_copies_rounds_and_checks() {
    use_slurm 8
    printf '%s\n' '#!/bin/bash' 'echo "$SLURMD_NODENAME $1 $(cat)"' >script
    echo input >input
    run clusrun -w 'n[1-2]' --stdin input --script script 'a b'
    assert_stdout_unordered 'n1: n1 a b input' 'n2: n2 a b input'

    head -c 300000 /dev/urandom >data
    run clusrun put -w 'n[1-2]' data "$SCRATCH/copy"
    assert_status 0
    run clusrun get -w 'n[1-2]' "$SCRATCH/copy" back
    assert_status 0
    assert cmp data back/n1/copy
    assert cmp data back/n2/copy

    run clusrun -w 'n[1-2]' --every 100ms --count 3 "echo \$SLURM_JOB_ID >>$SCRATCH/jobs"
    assert_status 0
    assert_file jobs 4 4 4 4 4 4

    echo "checks: [{name: job, run: printenv SLURM_JOB_ID, equals: 5}]" >checks.yaml
    run clusrun check -w 'n[1-8]' --threads 2 checks.yaml
    assert_status 0
}

test_sweep_and_shell() {
    use_slurm 8
    SRUN_CPUS_PER_TASK=2 run clusrun -w 'n[1-4]' -N --sweep 1-40 --per-node 2 'echo * $SLURM_CPUS_ON_NODE'
    assert_status 0
    assert_stdout_unordered {1..40}' 2'

    run clusrun shell -w 'n[1-2]' <<<$'echo $SLURM_JOB_ID\necho again $SLURM_JOB_ID'
    assert_status 0
    assert_matches "$OUT" 'again 2$'
}

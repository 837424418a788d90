# `tune` with real hpcc under Open MPI, whose ranks start over ssh from the first node.

export APT_PACKAGES='hpcc openmpi-bin'
export TIME_LIMIT=300

prepare() {
    need_command hpcc
    need_command mpirun
    echo 'n[1-2] cores=1' >hosts
    # The nodes share this machine, so each daemon needs a temporary directory of its own.
    cat >agent <<END
#!/bin/sh
host=\$1; shift
mkdir -p "$SCRATCH/\$host"
exec ssh -F "$SSH_CONFIG" "\$host" "export TMPDIR=$SCRATCH/\$host; \$*"
END
    chmod +x agent
    # A name of its own tells this test's ranks from any others.
    ln -s "$(command -v hpcc)" hpl
    TUNE=(tune -I hosts -a --hpl "$SCRATCH/hpl" --env "TMPDIR=$TMPDIR" -d out
        --mpirun 'mpirun --allow-run-as-root --bind-to none')
    local setting
    for setting in "plm_rsh_agent=$SCRATCH/agent" plm_rsh_no_tree_spawn=1 pml=ob1 'btl=self,tcp' \
        btl_tcp_if_include=lo oob_tcp_if_include=lo if_base_do_not_resolve=1 rtc=^hwloc \
        mpi_yield_when_idle=1; do
        TUNE+=(--env "OMPI_MCA_$setting")
    done
}

ranks_are() {
    [[ $(pgrep -cxf "$SCRATCH/hpl") == "$1" ]]
}

test_every_step_with_real_hpl() {
    prepare
    # One node at a time and any speed, since the nodes share their cores.
    run clusrun "${TUNE[@]}" -f 1 --tolerance 100% --memory 64K --problem-size 96 \
        --block-size 16,32 --flops-per-cycle 4 --ghz 3
    assert_status 0
    assert_json out/tune.json '[.trials[] | "\(.step) \(.n) \(.p)x\(.q)"][:4] | join(",")' \
        'consistency 67 1x1,block-size 96 1x2,block-size 96 1x2,grid 96 2x1'
    assert_json out/tune.json '.trials[4:] | map([.step, .n])' '[["problem-size",128]]'
    assert_json out/tune.json '[.trials[] | .state == "passed" and .residual < 16] | all' true
    assert_json out/tune.json '.best.gflops == ([.trials[1:][].gflops] | max)' true
    assert_json out/tune.json '.best | [.peak_gflops, (.efficiency * 24 / .gflops * 1e6 | round)]' \
        '[24,1000000]'
    # hpcc's own summary has the same rate, to the four digits of its row.
    assert awk -F= -v best="$(jq .best.gflops out/tune.json)" \
        '/^HPL_Tflops=/ && ($2 * 1000 / best - 1) ^ 2 < 1e-6 { found = 1 } END { exit !found }' \
        out/n1.out
    assert_has out/tune.html '<svg'
    assert_equal "$(find "$TMPDIR" -name 'clusrun-tune.*')" ''
}

test_a_rank_with_threads_has_all_its_cores() {
    prepare
    echo 'n1 cores=2 physical_cores=2' >hosts
    printf '#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status >%s/allowed\n' "$SCRATCH" >probe
    chmod +x probe
    run clusrun "${TUNE[@]/rtc=^hwloc/rtc=hwloc}" --hpl "$SCRATCH/probe" --steps measure --ranks-per-node 1 \
        --mpirun 'mpirun --allow-run-as-root'
    assert_file allowed "$(grep Cpus_allowed_list /proc/self/status)"
}

start_long_trial() {
    prepare
    start clusrun "${TUNE[@]}" --steps problem-size --problem-size 64,3000 --block-size 32 \
        --budget 0
    WAIT_LIMIT=200 wait_until has "$ERR" 'N=3000'
    WAIT_LIMIT=90 wait_until ranks_are 2
}

test_ctrl_c_ends_the_ranks_on_every_node() {
    start_long_trial
    kill -INT "$RUN_PID"
    finish
    assert_status 130
    assert ranks_are 0
    assert_json out/tune.json '[.best.n, .trials[1].state]' '[64,"stopped"]'
    assert_matches out/HPL.dat '^64 +Ns'
}

test_a_killed_tuning_leaves_no_ranks_and_keeps_its_results() {
    start_long_trial
    kill -KILL "$RUN_PID"
    finish
    wait_until ranks_are 0
    assert_json out/tune.json '[.state, .best.n]' '["running",64]'
}

test_a_launcher_that_refuses_is_an_error_and_no_zero() {
    prepare
    run clusrun "${TUNE[@]}" --steps grid --memory 64K \
        --mpirun 'mpirun --allow-run-as-root --map-by nothing' --format json
    assert_status 1
    assert_json "$OUT" '[.best, .trials[].gflops]' '[null,null]'
    assert_matches "$ERR" 'ended early: exit [0-9]+: .*nothing'
}

# The link named pdsh takes its hosts from a real Slurm.
export TIME_LIMIT=300
# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"
# shellcheck source=tests/e2e/compat/pdsh.sh
source "$TOP/tests/e2e/compat/pdsh.sh"

# lists HOSTS ARGUMENT...
lists() {
    run "$LINKS/pdsh" -Q "${@:2}"
    assert_status 0
    assert_equal "$(tail -n 1 "$OUT")" "$1"
}

# refuses MESSAGE ARGUMENT...
refuses() {
    run "$LINKS/pdsh" -Q "${@:2}"
    assert_status 1
    assert_has "$ERR" "$1"
}

test_jobs_and_partitions() {
    start_slurm 4 'PartitionName=small Nodes=n[3-4] Hidden=YES'
    prepare_pdsh
    refuses 'no remote hosts' -j all
    salloc --no-shell -w 'n[1-2]' -N 2 2>/dev/null
    salloc --no-shell -w n4 2>/dev/null
    local first second
    read -r first second < <(squeue -h -S i -o %i | xargs)
    scontrol update NodeName=n3 State=DRAIN Reason=fan
    export SQUEUE_USERS=nobody SINFO_PARTITION=main

    lists n1,n2 -j "$first"
    lists n1,n4 -j "$second,$first" -x n2
    lists n1,n2,n4 -j all
    lists n3,n4 -P small
    lists z,n3,n4,n1,n2 -w z -P small -j "$first"
    lists n4 -P main -X compute
    SLURM_JOBID=$second lists n4
    SLURM_JOBID=$second lists n1 -w n1
    SLURM_JOBID=$second WCOLL=last lists n8
    SLURM_JOBID=$second WCOLL=last lists n4 -M slurm
    WCOLL=last refuses 'no remote hosts' -j ''
    refuses "no nodes for the job '999'" -j "$first,999"
    refuses "no nodes for the partition 'all'" -P small,all
    run "$LINKS/pdsh" -j "$second" 'echo $TEST_NODE'
    assert_stdout 'n4: n4'
}

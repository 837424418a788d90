# What the slurm transport refuses. full/slurm_test.sh runs it on a real cluster.

assert_refused() {
    run clusrun -R slurm "${@:2}" "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" "$1"
    assert not test -e ran
}

test_refusals_give_their_reason() {
    assert_refused 'runs commands as you' -w n1 -l someone-else
    assert_refused 'only the cluster that this machine is part of' -w n1 -J gate
    assert_refused 'password unencrypted' -w n1 --sudo
    assert_refused 'a terminal for one task only' -w n1 --pty
    assert_refused 'leaves its job' -w n1 --reboot
    assert_refused 'n2:2201: --transport slurm takes' -w n1,n2:2201
    SLURM_JOB_ID='1 --uid=0' assert_refused 'not the number of a job' -w n1

    PATH=$SCRATCH run "$CLUSRUN" -R slurm -l "$USER" -w n1 true
    assert_status 2
    assert_has "$ERR" 'needs srun, which is not in $PATH'
}

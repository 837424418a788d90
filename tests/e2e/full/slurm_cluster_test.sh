# The Slurm cluster that other tests stand on is real, and stays inside its namespace.

# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"

test_runs_a_job_and_stops() {
    local controller
    start_slurm 8
    run srun -N 8 printenv SLURMD_NODENAME
    assert_stdout_unordered n{1..8}
    scontrol update NodeName=n3 State=DRAIN Reason=test
    wait_until slurm_state_is n3 drained

    read -r controller _ <"$TEST_DIR/slurmctld/pid"
    assert test "$(readlink "/proc/$controller/ns/net")" != "$(readlink /proc/self/ns/net)"
    stop_slurm
    wait_until not process_alive "$controller"
}

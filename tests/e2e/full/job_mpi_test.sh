# A job file starts real Open MPI ranks on the test cluster, over ssh from its first node.

export APT_PACKAGES='openmpi-bin libopenmpi-dev'
export DNF_PACKAGES='openmpi-devel'
export TIME_LIMIT=300

prepare() {
    PATH=$PATH:/usr/lib64/openmpi/bin
    need_command mpicc
    cat >sum.c <<'END'
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    printf("rank on %s\n", getenv("TEST_NODE"));
    if (rank == 0)
        printf("%d ranks sum to %d\n", size, sum);
    return MPI_Finalize();
}
END
    mpicc -o sum sum.c
    echo 'n[1-8] cores=4' >hosts
    # The nodes share this machine, so each daemon needs a temporary directory of its own.
    cat >agent <<END
#!/bin/sh
host=\$1; shift
mkdir -p "$SCRATCH/\$host"
exec ssh -F "$SSH_CONFIG" "\$host" "export TMPDIR=$SCRATCH/\$host; \$*"
END
    chmod +x agent
    local setting
    OPTIONS=(-I hosts -a -N --env "PATH=$PATH")
    for setting in ALLOW_RUN_AS_ROOT=1 ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        "MCA_plm_rsh_agent=$SCRATCH/agent" MCA_plm_rsh_no_tree_spawn=1 MCA_pml=ob1 \
        MCA_btl=self,tcp MCA_btl_tcp_if_include=lo MCA_oob_tcp_if_include=lo \
        MCA_if_base_do_not_resolve=1 MCA_hwloc_base_binding_policy=none MCA_rtc=^hwloc \
        MCA_mpi_yield_when_idle=1; do
        OPTIONS+=(--env "OMPI_$setting")
    done
}

assert_ten_ranks() {
    assert_equal "$(grep -v '^rank' "$1")" '10 ranks sum to 45'
    assert_equal "$(sed -n 's/^rank on //p' "$1" | sort | uniq -c | xargs)" "$2"
}

test_jsdl_gets_ten_ranks_and_not_twelve() {
    prepare
    cat >job.jsdl <<END
<JobDefinition><JobDescription>
  <Application><HPCProfileApplication>
    <Executable>mpiexec</Executable><Argument>./sum</Argument>
    <Output>sum.out</Output><WorkingDirectory>$SCRATCH</WorkingDirectory>
  </HPCProfileApplication></Application>
  <Resources><TotalCPUCount><Exact>10.0</Exact></TotalCPUCount></Resources>
</JobDescription></JobDefinition>
END
    run clusrun job "${OPTIONS[@]}" job.jsdl
    assert_status 0
    assert_ten_ranks sum.out '4 n1 4 n2 2 n3'

    cat >job.jsdl <<END
<JobDefinition><JobDescription><Application><SPMDApplication>
  <Executable>sum</Executable><WorkingDirectory>$SCRATCH</WorkingDirectory>
  <NumberOfProcesses>10</NumberOfProcesses><ProcessesPerHost>3</ProcessesPerHost>
  <SPMDVariation>http://www.ogf.org/jsdl/2007/02/jsdl-spmd/OpenMPI</SPMDVariation>
</SPMDApplication></Application></JobDescription></JobDefinition>
END
    run clusrun job "${OPTIONS[@]}" job.jsdl
    assert_status 0
    assert_ten_ranks "$OUT" '3 n1 3 n2 3 n3 1 n4'
}

test_every_spmd_rank_gets_the_environment() {
    prepare
    cat >job.jsdl <<'END'
<JobDefinition><JobDescription><Application><SPMDApplication>
  <Executable>sh</Executable><Argument>-c</Argument><Argument>echo "$TEST_NODE|$A|$B"</Argument>
  <Environment name="A">a; $(id)</Environment>
  <NumberOfProcesses>2</NumberOfProcesses><ProcessesPerHost>1</ProcessesPerHost>
</SPMDApplication></Application></JobDescription></JobDefinition>
END
    run clusrun job "${OPTIONS[@]}" --env B=a --env B=b job.jsdl
    assert_status 0
    assert_stdout_unordered 'n1|a; $(id)|b' 'n2|a; $(id)|b'
}

ranks_have_started() {
    [[ -f pids && $(wc -l <pids) == 3 ]]
}

test_a_stop_ends_the_ranks_on_every_node() {
    prepare
    cat >job.pbs <<'END'
#PBS -l nodes=3
cd "$PBS_O_WORKDIR"
mpirun sh -c 'echo $$ >>pids; exec sleep 600'
END
    start clusrun job "${OPTIONS[@]}" --format json job.pbs
    WAIT_LIMIT=200 wait_until ranks_have_started
    kill -TERM "$RUN_PID"
    finish
    assert_json "$OUT" '[.state, .still_running]' '["cancelled",null]'
    local pid
    while read -r pid; do
        assert not process_alive "$pid"
    done <pids
}

test_pbs_script_passes_its_node_file_to_mpirun() {
    prepare
    cat >job.pbs <<'END'
#PBS -l nodes=3:ppn=3+1,walltime=00:04:00
cd "$PBS_O_WORKDIR"
mpirun -machinefile "$PBS_NODEFILE" -np "$(wc -l <"$PBS_NODEFILE")" ./sum
END
    run clusrun job "${OPTIONS[@]}" job.pbs
    assert_status 0
    assert_ten_ranks "$OUT" '3 n1 3 n2 3 n3 1 n4'
}

test_the_process_of_a_chunk_has_all_its_cpus() {
    prepare
    printf '%s\n' '#PBS -l select=1:ncpus=2' 'mpirun --allow-run-as-root grep Cpus_allowed_list /proc/self/status' >job.pbs
    echo 'localhost cores=2' >hosts
    run clusrun job -R local -I hosts -a -N job.pbs
    assert_stdout "$(grep Cpus_allowed_list /proc/self/status)"
}

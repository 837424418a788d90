# The slurm transport beside a bare srun, which has no exact bytes and no status for each node.

NODES=${NODES:-64}
MEGABYTES=${MEGABYTES:-64}
ROUNDS=${ROUNDS:-5}

start_slurm_cluster() {
    export TEST_DIR=$PWD
    chmod 711 . .. # munged wants a socket that every account can reach
    # shellcheck source=../cluster/server.sh
    source "$TOP/tests/cluster/server.sh"
    # shellcheck source=../e2e/harness/assert.sh
    source "$TOP/tests/e2e/harness/assert.sh"
    # shellcheck source=../cluster/slurm.sh
    source "$TOP/tests/cluster/slurm.sh"
    # shellcheck disable=SC2317 # start_slurm calls these
    skip() { echo "slurm: skipped: $*" && exit 0; } && fail() { die "$*"; }
    start_slurm "$NODES"
}

# compare NAME COUNT WANTED_BYTES COMMAND
compare() {
    local round tool
    for ((round = 0; round < ROUNDS; round++)); do
        wait_until slurm_is_quiet
        measure "$1-srun" srun -N "$2" sh -c "$4"
        wait_until slurm_is_quiet
        measure "$1-clusrun" "$CLUSRUN" -R slurm -t 120 -N -w "n[1-$2]" "$4"
        for tool in srun clusrun; do
            expect "bytes from $tool" "$(wc -c <"$1-$tool.out")" "$3"
        done
    done
    for tool in srun clusrun; do
        row "$1" "$tool" "$(median "$1-$tool.wall")" "$(median "$1-$tool.cpu")" \
            "$(calculate %.1f "$(median "$1-$tool.wall") / $(median "$1-srun.wall")")"
    done
}

bench() {
    start_slurm_cluster
    printf 'slurm: "echo" on %s slurmd, and %s MB of output from one; medians of %s rounds\n\n' \
        "$NODES" "$MEGABYTES" "$ROUNDS"
    table Work Tool 'Wall, s' 'Controller CPU, s' "Wall / srun's"
    compare launch "$NODES" "$NODES" echo
    compare output 1 $((MEGABYTES * 1000000)) "yes $(printf %099d 0) | head -c ${MEGABYTES}000000"
    stop_slurm
}

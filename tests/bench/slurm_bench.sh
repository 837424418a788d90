# The slurm transport beside a bare srun, which has no exact bytes and no status for each node.

# shellcheck source=hold.sh
source "$TOP/tests/bench/hold.sh"

NODES=${NODES:-64}
MANY=${MANY:-512}
MEGABYTES=${MEGABYTES:-64}
ROUNDS=${ROUNDS:-5}
MANY_ROUNDS=${MANY_ROUNDS:-3}
PROJECTED=100000

# start_slurm_cluster NAME COUNT: in a new directory, which it enters. It ends with the subshell.
start_slurm_cluster() {
    chmod 711 . .. # munged wants a socket that every account can reach
    mkdir -m 711 "$1"
    cd "$1" || exit
    export TEST_DIR=$PWD WAIT_LIMIT=300
    # shellcheck source=../e2e/harness/assert.sh
    source "$TOP/tests/e2e/harness/assert.sh"
    # shellcheck source=../cluster/slurm.sh
    source "$TOP/tests/cluster/slurm.sh"
    # shellcheck disable=SC2317 # start_slurm calls it
    fail() { die "$*"; }
    start_slurm "$2"
}

# Each of these takes COUNT COMMAND.
with_srun() {
    srun -N "$1" sh -c "$2"
}

with_clusrun() {
    "$CLUSRUN" -R slurm -t 300 -f "$1" -N -w "n[1-$1]" "$2"
}

# The programs that clusrun's task must start, with no agent in them.
with_floor() {
    srun -N "$1" sh -c 'LC_ALL=C exec perl -e "fork ? wait : exec @ARGV" setsid "${SHELL:-sh}" -c "$0"' "$2"
}

# take_turns NAME ROUNDS COUNT WANTED_BYTES COMMAND TOOL...
take_turns() {
    local round tool
    for ((round = 0; round < $2; round++)); do
        for tool in "${@:6}"; do
            wait_until slurm_is_quiet
            measure "$1-$tool" "with_$tool" "$3" "$5"
            expect "bytes from $tool" "$(wc -c <"$1-$tool.out")" "$4"
        done
    done
}

wall_ratio() {
    calculate %.2f "$(median "$1-$2.wall") / $(median "$1-srun.wall")"
}

# figures NAME TOOL...
figures() {
    local tool
    for tool in "${@:2}"; do
        row "$1" "$tool" "$(median "$1-$tool.wall")" "$(median "$1-$tool.cpu")" "$(wall_ratio "$1" "$tool")"
    done
}

launch_and_output() (
    start_slurm_cluster few "$NODES"
    take_turns launch "$ROUNDS" "$NODES" "$NODES" echo srun floor clusrun
    take_turns output "$ROUNDS" 1 $((MEGABYTES * 1000000)) \
        "yes $(printf %099d 0) | head -c ${MEGABYTES}000000" srun clusrun
    printf 'slurm: "echo" on %s slurmd, and %s MB of output from one; medians of %s rounds\n\n' \
        "$NODES" "$MEGABYTES" "$ROUNDS"
    table Work Tool 'Wall, s' 'Controller CPU, s' "Wall / srun's"
    figures launch srun floor clusrun
    figures output srun clusrun
)

note_pss() {
    pss "$1" >held.pss
}

many_nodes() (
    local tool cpu
    # linuxproc has every node read all of /proc, which here lists the processes of all nodes.
    SLURM_PROCTRACK=pgid start_slurm_cluster many "$MANY"
    take_turns many "$MANY_ROUNDS" "$MANY" "$MANY" echo srun clusrun
    wait_until slurm_is_quiet
    hold held "$MANY" note_pss with_clusrun "$MANY"

    printf '\nslurm: "echo" on %s slurmd; medians of %s rounds\n\n' "$MANY" "$MANY_ROUNDS"
    table Tool 'Wall, s' "Wall / srun's" 'Controller CPU a node, ms'
    for tool in srun clusrun; do
        cpu=$(median "many-$tool.cpu")
        row "$tool" "$(median "many-$tool.wall")" "$(wall_ratio many "$tool")" \
            "$(calculate %.2f "$cpu * 1000 / $MANY")"
    done
    printf '\nWith all commands running, clusrun and its srun have a PSS of %s MB, or %s KB a node.\n' \
        "$(<held.pss)" "$(calculate %.0f "$(<held.pss) * 1000 / $MANY")"
    printf 'Projected in proportion, not measured: %s nodes take the controller %s s of CPU and %s GB.\n' \
        "$PROJECTED" "$(calculate %.0f "$cpu * $PROJECTED / $MANY")" \
        "$(calculate %.1f "$(<held.pss) * $PROJECTED / $MANY / 1000")"
)

bench() {
    if ((EUID != 0)) || ! unshare --net true 2>/dev/null; then
        echo 'slurm: skipped: Slurm needs root and a network namespace'
        return
    fi
    launch_and_output
    many_nodes
}

# A real Slurm cluster for one end-to-end test: munged, slurmctld and a slurmd for each node.
#
#   source "$TOP/tests/cluster/slurm.sh"       after any APT_PACKAGES of the test file
#
#   start_slurm [COUNT [LINE...]]   nodes n1 to nCOUNT (8), with 2 CPUs each, in the default partition
#                                   `main`; returns once all are idle. Each LINE is added to slurm.conf,
#                                   and a node that one defines has no slurmd. $SLURM_NODE_SETTINGS
#                                   replaces `CPUs=2`. $SLURM_HIDE has words such as `n[24]=/bin/bash`:
#                                   the nodes that match that glob lack that program.
#                                   $SLURM_PROCTRACK replaces `linuxproc`.
#   slurm_state_is NODE STATE       as sinfo says it: idle, mixed, allocated, drained, down
#   slurm_is_quiet                  no job waits or runs
#   signal_slurmd SIGNAL NODE       signals a slurmd and its steps: STOP freezes the node, KILL crashes it
#   stop_slurm                      an EXIT trap does this too when the test ends
#
# Afterwards srun, salloc, sinfo, squeue, scontrol and scancel on the PATH talk to this cluster, and
# $SLURM_CONF is its config. A task finds its node's name in $SLURMD_NODENAME.
#
# Slurm's programs listen on every address, so they all run in a network namespace that has only
# loopback, where every port is free. That takes root; elsewhere the test is skipped.

APT_PACKAGES+=" iproute2"
DNF_PACKAGES+=" iproute"

# Leaves the words that enter the namespace in SLURM_ENTER.
start_slurm_network() {
    mkdir "$TEST_DIR/slurm-net"
    # Names are looked up with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
    launch "$TEST_DIR/slurm-net" ready PATH="$PATH:/usr/sbin:/sbin" unshare --net sh -ec '
        ip link set lo up
        ip address add 127.0.0.2/8 dev lo
        echo ready
        exec sleep infinity' || fail "no network namespace: $(<"$TEST_DIR/slurm-net/log")"
    SLURM_NETWORK=$(readlink "/proc/$PID/ns/net")
    # Held open, its number cannot pass to another namespace, whose processes are not ours to end.
    exec 19<"/proc/$PID/ns/net"
    trap stop_slurm EXIT
    SLURM_ENTER=(nsenter --net="/proc/$PID/ns/net" env SLURM_CONF="$SLURM_CONF"
        LD_LIBRARY_PATH="$(tool_libraries):$(dirname "$(tool_path slurm_plugin)")")
}

# write_slurm_conf COUNT LINE...
write_slurm_conf() {
    local dir=$TEST_DIR/slurm
    cat <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$TEST_DIR/munged/socket
PluginDir=$(dirname "$(tool_path slurm_plugin)")
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/${SLURM_PROCTRACK:-linuxproc}
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=n[1-$1] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[7001-$((7000 + $1))] ${SLURM_NODE_SETTINGS:-CPUs=2}
PartitionName=main Nodes=n[1-$1] Default=YES
END
    printf '%s\n' "${@:2}"
}

write_slurm_commands() {
    local name
    for name in srun salloc sinfo squeue scontrol scancel; do
        printf '#!/bin/bash\nexec %s"$@"\n' "$(printf '%q ' "${SLURM_ENTER[@]}" "$(tool_path "$name")")" \
            >"$TEST_DIR/slurm/bin/$name"
        chmod +x "$TEST_DIR/slurm/bin/$name"
    done
    PATH=$TEST_DIR/slurm/bin:$PATH
}

# slurm_daemon NAME READY PROGRAM ARGUMENT...
slurm_daemon() {
    local rules rule hide=()
    read -ra rules <<<"${SLURM_HIDE-}"
    for rule in "${rules[@]}"; do
        # shellcheck disable=SC2053 # it is a glob
        [[ $1 != slurmd-${rule%=*} ]] ||
            hide+=(unshare --mount sh -c 'mount --bind /dev/null "$0" && exec "$@"' "${rule#*=}")
    done
    mkdir -p "$TEST_DIR/$1"
    # Slurm goes by its program's name, and as slurmctld-wlm it drops every node's Gres.
    ln -sf "$(tool_path "$3")" "$TEST_DIR/$1/$3"
    launch "$TEST_DIR/$1" "$2" "${hide[@]}" "${SLURM_ENTER[@]}" "$TEST_DIR/$1/$3" "${@:4}" ||
        fail "$1 did not start: $(<"$TEST_DIR/$1/log")"
}

start_munged() {
    local dir=$TEST_DIR/munged
    mkdir "$dir"
    (umask 077 && head -c 128 /dev/urandom >"$dir/key")
    slurm_daemon munged 'work thread' munged --foreground --key-file="$dir/key" --socket="$dir/socket" \
        --pid-file="$dir/munged.pid" --seed-file="$dir/seed" --origin=127.0.0.1
}

slurm_nodes_are_idle() {
    [[ $(sinfo -h -p main -o '%T %D') == "idle $1" ]]
}

start_slurm() {
    local count=${1:-8} node
    { ((EUID == 0)) && unshare --net true 2>/dev/null; } || skip "Slurm needs root and a network namespace"
    provide_slurm 2>&1 || fail "Slurm's packages cannot be had"
    export SLURM_CONF=$TEST_DIR/slurm/slurm.conf
    mkdir -p "$TEST_DIR"/slurm/{bin,state,spool}
    write_slurm_conf "$count" "${@:2}" >"$SLURM_CONF"
    start_slurm_network
    write_slurm_commands
    start_munged
    slurm_daemon slurmctld 'Running as primary controller' slurmctld -D
    for ((node = 1; node <= count; node++)); do
        slurm_daemon "slurmd-n$node" '' slurmd -D -N "n$node" -d "$(tool_path slurmstepd)"
    done
    WAIT_LIMIT=$((60 + count / 4)) wait_until slurm_nodes_are_idle "$count"
}

slurm_state_is() {
    [[ $(sinfo -h -n "$1" -o %T) =~ ^$2[^a-z]*$ ]]
}

slurm_is_quiet() {
    local jobs
    jobs=$(squeue -h) && [[ -z $jobs ]]
}

# A step detaches from its slurmd and overwrites its own environment, so it is known by its tasks.
signal_slurmd() {
    local pid parent pids
    read -r pid _ <"$TEST_DIR/slurmd-$2/pid"
    pids=("$pid")
    for pid in $(slurm_processes); do
        grep -qszxF "SLURMD_NODENAME=$2" "/proc/$pid/environ" || continue
        parent=$(ps -o ppid= -p "$pid") || continue
        [[ $(ps -o comm= -p "${parent// /}") != slurmstepd* ]] || pids+=("${parent// /}")
        pids+=("$pid")
    done
    mapfile -t pids < <(process_tree "${pids[@]}" | awk '!seen[$0]++')
    # One of them may have ended since the list was made.
    kill -s "$1" "${pids[@]}" 2>/dev/null || true
}

slurm_processes() {
    find /proc/[0-9]*/ns/net -maxdepth 0 -lname "net:?${SLURM_NETWORK//[^0-9]/}?" 2>/dev/null | cut -d/ -f3
}

stop_slurm() {
    local pids
    trap - EXIT
    mapfile -t pids < <(slurm_processes)
    kill -KILL "${pids[@]}" 2>/dev/null || true
}

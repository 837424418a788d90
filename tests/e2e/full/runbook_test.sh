# The shipped runbooks, unchanged, against real sshd and a real Slurm.
#
# The nodes are this machine. So a node's PATH holds only stand-ins for the package managers and
# systemctl, and a list of harmless tools. Nothing here uses --sudo, which would reset that PATH.
export TIME_LIMIT=400

# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"

BOOKS=$TOP/clusrun/verbs/runbook/shipped
TOOLS_OF_A_NODE=(sh awk cat chmod cmp cp cut date dd df env find grep head id kill ln ls mkdir mktemp
    mountpoint mv nsenter od printf ps readlink rm sed setsid sleep sort tail timeout tr uname wc)

# Each stand-in adds its call to NODE/calls. It ends with the first status in NODE/PROGRAM.WORD, if
# WORD is one of its arguments, and uses that line up.
write_stand_in() {
    cat >"$1/bin/$2" <<END
#!/bin/sh
cd $SCRATCH/$1 || exit
echo "$2 \$*" >>calls
for word; do
    [ -s "$2.\$word" ] || continue
    read -r status <"$2.\$word"
    sed -i 1d "$2.\$word"
    exit "\$status"
done
${3-}
END
    chmod +x "$1/bin/$2"
}

# start_node NAME PACKAGE_MANAGER
start_node() {
    local tool
    start_sshd "$1"
    mkdir -p "$1"/{bin,tools}
    for tool in "${TOOLS_OF_A_NODE[@]}"; do
        ! type -P "$tool" >/dev/null || ln -s "$(type -P "$tool")" "$1/tools/"
    done
    [[ ! ${SLURM_CONF-} ]] || ln -s "$(type -P scontrol)" "$1/tools/"
    echo 1111 >"$1/boot_id"
    write_stand_in "$1" "$2" 'env >environment'
    write_stand_in "$1" systemctl 'case $* in
        reboot) echo "1$(cat boot_id)" >next_id && mv next_id boot_id ;;
        is-system-running) cat system 2>/dev/null || echo running ;;
        is-active*) for unit; do :; done; test -e "$unit.active" ;;
        restart*) : >"$2.active"; echo "$2" >>restarts ;;
        esac'
    cat >"$1/bin/cat" <<END
#!/bin/sh
[ "\$1" != /proc/sys/kernel/random/boot_id ] || set -- $SCRATCH/$1/boot_id
exec $(type -P cat) "\$@"
END
    chmod +x "$1/bin/cat"
    echo "PATH=$SCRATCH/$1/bin:$SCRATCH/$1/tools" >"$NODE_HOME/.bashrc"
    assert_only_stand_ins "$@"
}

assert_only_stand_ins() {
    assert not grep -qE '^[^#]*(sudo(-user)?:|PATH=|/s?bin/)' "$BOOKS"/*.yaml
    cat >probe.yaml <<END
steps:
  - run: for name in dnf zypper apt-get systemctl reboot shutdown sudo; do command -v \$name; done >$SCRATCH/found; true
END
    run clusrun -w "$1" --runbook probe.yaml
    assert_status 0
    assert_file found "$SCRATCH/$1/bin/$2" "$SCRATCH/$1/bin/systemctl"
}

# Sites mostly keep Slurm's default, under which a node that reboots is DOWN.
start_site() {
    start_slurm "$1" ReturnToService=0 "${@:2}"
}

# restart_slurmd NODE [ARGUMENT...]: once the runbook has asked for it. -b reports a reboot.
restart_slurmd() {
    local pid
    WAIT_LIMIT=90 wait_until has "$1/restarts" slurmd
    rm "$1/restarts"
    read -r pid _ <"$TEST_DIR/slurmd-$1/pid"
    kill -s KILL "$pid"
    wait_until not process_alive "$pid"
    slurm_daemon "slurmd-$1" '' slurmd -D -N "$1" -d "$(tool_path slurmstepd)" "${@:2}"
}

reason_is() {
    [[ $(sinfo -h -n "$1" -o %E) == "$2" ]]
}

upgrade() {
    start clusrun -d out --runbook "$BOOKS/slurm-upgrade.yaml" --format json "$@"
}

# start_job NODE: it runs until the file `end` exists.
start_job() {
    srun -w "$1" sh -c "touch began; until test -e end; do sleep 0.1; done; touch ended" >job.log 2>&1 &
    wait_until test -e began
}

# Counts the runbook's looks at a node, and lets squeue fail while the file `deaf` exists.
watch_slurm() {
    mkdir spy
    printf '#!/bin/sh\necho >>%s/looks\nexec %s "$@"\n' "$SCRATCH" "$(type -P scontrol)" >spy/scontrol
    printf '#!/bin/sh\ntest ! -e %s/deaf && exec %s "$@"\n' "$SCRATCH" "$(type -P squeue)" >spy/squeue
    chmod +x spy/*
    PATH=$SCRATCH/spy:$PATH
}

has_looked_twice() {
    (($(wc -l <looks) >= 2))
}

assert_still_waiting() {
    : >looks
    wait_until has_looked_twice
    assert not test -e "$1/calls"
}

test_slurm_upgrade_waits_for_the_job_and_its_epilog_and_survives_the_reboot() {
    printf '#!/bin/sh\nuntil test -e %s/cleaned; do /bin/sleep 0.1; done\n' "$SCRATCH" >epilog
    chmod +x epilog
    start_site 1 "Epilog=$SCRATCH/epilog"
    start_node n1 dnf
    echo 1 >n1/dnf.needs-restarting
    start_job n1
    watch_slurm
    upgrade -w n1
    wait_until slurm_state_is n1 draining
    assert reason_is n1 'clusrun upgrade'
    assert_still_waiting n1
    touch end
    wait_until eval '[[ $(squeue -h -o %T) == COMPLETING ]]'
    assert test -e ended
    assert_still_waiting n1
    touch deaf cleaned
    wait_until slurm_state_is n1 drained
    assert_still_waiting n1
    rm deaf

    WAIT_LIMIT=90 wait_until has n1/restarts slurmd
    assert slurm_state_is n1 drained
    restart_slurmd n1 -b
    finish
    assert_status 0
    assert_has n1/calls 'dnf -y --refresh upgrade'
    assert_file n1/boot_id 11111
    assert_has "$TEST_DIR/slurmctld/log" 'unexpectedly rebooted'
    wait_until slurm_state_is n1 idle
    assert srun -w n1 true
}

test_slurm_upgrade_waits_for_a_suspended_job() {
    start_site 1
    start_node n1 dnf
    start_job n1
    scontrol suspend 1
    watch_slurm
    SQUEUE_STATES=RUNNING upgrade -w n1
    wait_until slurm_state_is n1 drained
    assert_still_waiting n1
    kill -s INT "$RUN_PID"
    finish
    assert slurm_state_is n1 drained
    run sinfo -h -n n1 -o %E
    assert_matches "$OUT" '^clusrun upgrade: cancelled at idle$'
}

test_slurm_upgrade_marks_a_failure_and_resumes_only_on_a_drained_node() {
    start_site 1
    start_node n1 apt-get
    echo 100 >n1/apt-get.upgrade
    upgrade -w n1 --env REBOOT=always
    finish
    assert_json "$OUT" '[.state, .step, .exit]' '["failed","upgrade",100]'
    assert slurm_state_is n1 drained
    assert reason_is n1 'clusrun upgrade: failed at upgrade'

    rm n1/calls
    scontrol update NodeName=n1 State=RESUME
    start_job n1
    run clusrun resume out
    assert_status 1
    assert not test -e n1/calls
    touch end
    wait_until slurm_state_is n1 drained

    start clusrun resume out
    restart_slurmd n1 -b
    finish
    assert_status 0
    assert_has n1/environment DEBIAN_FRONTEND=noninteractive
    assert_file n1/boot_id 11111
    wait_until slurm_state_is n1 idle
}

test_slurm_upgrade_leaves_other_reasons_and_unreachable_nodes_alone() {
    start_slurm 4
    start_node n1 zypper
    start_node n2 zypper
    start_node n3 dnf
    add_host n4 "$CLOSED_PORT"
    printf '%s\n' 103 102 >n1/zypper.update
    echo 102 >n2/zypper.needs-rebooting
    echo 1 >n3/dnf.upgrade
    scontrol update NodeName=n1,n3 State=DRAIN Reason="bad DIMM [A2], Kim's ticket"
    scontrol update NodeName=n2 State=DOWN Reason='cable'
    upgrade -w 'n[1-4]'
    restart_slurmd n1
    restart_slurmd n2 -b
    finish
    assert_json "$OUT" '[.node, .state, .step]' '["n1","ok","undrain"]' '["n2","ok","undrain"]' \
        '["n3","failed","upgrade"]' '["n4","unreachable","ready"]'
    assert_equal "$(grep -c ' update ' n1/calls) $(cat n[12]/boot_id | xargs)" '2 1111 11111'
    run sinfo -hN -o '%N %T %E'
    assert_stdout "n1 drained bad DIMM [A2], Kim's ticket" 'n2 drained cable' \
        "n3 drained bad DIMM [A2], Kim's ticket" 'n4 idle none'
}

test_slurm_upgrade_undrains_a_node_whose_reboot_outlasts_the_slurmd_timeout() {
    start_site 1 SlurmdTimeout=10
    start_node n1 dnf
    upgrade -w n1 --env UPGRADE=no --env REBOOT=always
    WAIT_LIMIT=90 wait_until has n1/restarts slurmd
    signal_slurmd KILL n1
    WAIT_LIMIT=90 wait_until has "$TEST_DIR/slurmctld/log" 'not responding, setting DOWN'
    slurm_daemon slurmd-n1 '' slurmd -D -N n1 -d "$(tool_path slurmstepd)" -b
    finish
    assert_status 0
    assert_lacks n1/calls dnf
    wait_until slurm_state_is n1 idle
}

test_slurm_upgrade_keeps_a_node_that_came_back_with_less_memory_drained() {
    start_site 1
    start_node n1 dnf
    upgrade -w n1
    WAIT_LIMIT=90 wait_until has n1/restarts slurmd
    signal_slurmd KILL n1
    sed -i '/config_overrides/d; s/CPUs=2/CPUs=2 RealMemory=99999999/' "$SLURM_CONF"
    scontrol reconfigure
    slurm_daemon slurmd-n1 '' slurmd -D -N n1 -d "$(tool_path slurmstepd)" -b
    finish
    assert_json "$OUT" '[.state, .step]' '["failed","slurmd"]'
    assert_has "$OUT" INVALID_REG
    assert reason_is n1 'clusrun upgrade: failed at slurmd'
}

test_rolling_reboot_takes_one_node_at_a_time_and_refuses_one_that_may_have_jobs() {
    local node
    for node in a b c; do
        start_node $node dnf
    done
    echo starting >a/system
    touch b/slurmd.active
    start clusrun -w a,b,c -d out --runbook "$BOOKS/rolling-reboot.yaml" --format json
    wait_until has a/calls is-system-running
    assert not test -e b/calls
    echo degraded >a/system
    finish
    assert_json "$OUT" '[.node, .state, .step]' '["a","ok","health"]' '["b","failed","ready"]' \
        '["c","skipped",null]'
    assert_equal "$(cat [abc]/boot_id | xargs)" '11111 1111 1111'
    rm b/slurmd.active
    run clusrun resume out
    assert_status 0
    assert_equal "$(cat [abc]/boot_id | xargs)" '11111 11111 11111'
}

# change TEXT ARGUMENT...: only a file with `port` is valid, and only one with 22 is healthy.
change() {
    echo "$1" >new.conf
    run clusrun "${@:2}" --runbook config-change.yaml --format json
}

test_config_change_goes_back_on_failure_and_resume_applies_the_file_anew() {
    local settings=(-w a --env "FILE=$SCRATCH/etc/app.conf" --env SERVICE=app --env TRIES=4
        --env 'VALIDATE=grep port "$NEW"' --env 'HEALTH=grep 22 "$FILE"')
    start_node a dnf
    cp "$BOOKS/config-change.yaml" .
    mkdir etc
    echo 'port 22' >etc/app.conf
    chmod 640 etc/app.conf

    change 'port 22' -w a
    assert_json "$OUT" '[.state, .step]' '["failed","validate"]'
    change 'prot 22' "${settings[@]}" -d out
    assert_json "$OUT" '[.state, .step]' '["failed","validate"]'
    assert not test -e a/calls

    change 'port 23' resume out
    assert_json "$OUT" '[.state, .step]' '["failed","apply"]'
    assert_file a/restarts app app
    run clusrun resume out
    assert_status 1
    assert_equal "$(ls etc) $(<etc/app.conf)" 'app.conf port 22'

    rm a/restarts
    change 'port 2222' resume out
    assert_status 0
    assert_equal "$(stat -c %a etc/app.conf) $(<etc/app.conf)" '640 port 2222'
    change 'port 2222' "${settings[@]}"
    assert_status 0
    assert_file a/restarts app
    assert_equal "$(echo etc/*) $(<etc/app.conf.old~)" 'etc/app.conf etc/app.conf.old~ port 22'
}

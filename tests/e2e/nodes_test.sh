# `clusrun nodes`, and runs on what inventories and filters select.

write_site() {
    mkdir site
    printf '%s\n' 'n[1-2] cores=8 gpus=2 state=idle' 'n3 cores=4 state=drained' 'n4 cores=4' >site/work
    echo 'n8 role=head' >site/login
    export CLUSRUN_INVENTORY=$SCRATCH/site
}

# prints ARGUMENT... -- LINE...
prints() {
    local arguments=()
    while [[ $1 != -- ]]; do
        arguments+=("$1")
        shift
    done
    run clusrun nodes "${arguments[@]}"
    assert_status 0
    assert_stdout "${@:2}"
}

# refuses MESSAGE ARGUMENT...
refuses() {
    run clusrun nodes "${@:2}"
    assert_status 2
    assert_has "$ERR" "$1"
    assert_file "$OUT"
}

test_formats() {
    write_site
    prints -- 'n[1-4]'
    prints -w n4 -g gpu --format list -- n4 n1 n2
    prints -g CPU --format count -- 2
    prints -w n2,n8 --format table -- \
        'node  cores  gpus  state  role  groups' \
        'n2    8      2     idle   -     all,GPU,work' \
        'n8    -      -     -      head  login'
    run clusrun nodes -w n3 --format json
    assert_json "$OUT" '[.node, .attributes.cores, .groups]' '["n3","4",["all","CPU","work"]]'
    prints --groups -- 'all    n[1-4]' 'GPU    n[1-2]' 'CPU    n[3-4]' 'login  n8' 'work   n[1-4]'
    prints --groups -w n3 --format list -- all CPU work
    run clusrun nodes --groups -w n8 --format json
    assert_json "$OUT" . '{"group":"login","count":1,"nodes":"n8"}'

    run bash -c 'clusrun nodes >/dev/full'
    assert_status 3
}

test_host_files_have_exactly_the_slots_asked_for() {
    write_site
    prints -g CPU --format openmpi -- 'n3 slots=4' 'n4 slots=4'
    prints --format openmpi --slots 10 -- 'n1 slots=8' 'n2 slots=2'
    prints --format mpich --slots 10 -- n1:8 n2:2
    prints --format msmpi --slots 8 -- 'n1 8'
    prints -g CPU --format pbs --slots 5 -- n3 n3 n3 n3 n4
    prints -w x:2201,x:2202 --format openmpi -- 'x slots=2'
    refuses 'only 24 slots' --format pbs --slots 25
    refuses 'add --format openmpi' --slots 10
    refuses IPv6 -w ::1 --format mpich
    for format in openmpi mpich msmpi pbs; do
        clusrun nodes --format $format --slots 10 >written
        prints --hostfile mpi:written --format mpich -- n1:8 n2:2
    done
}

test_padding_and_addresses_are_kept() {
    prints -w k7,k07,k007,k010,k10 -- 'k[7,07,10,007,010]'
    prints -w "$(<"$OUT")" --format list -- k7 k07 k10 k007 k010
    run clusrun nodes -w '::1,[::1]:2201,ops@[::1]:2201' --format json
    assert_json "$OUT" '[.user, .host, .port]' \
        '[null,"::1",null]' '[null,"::1",2201]' '["ops","::1",2201]'
}

test_examples() {
    cd "$TOP/hostlists/examples" || return
    prints -I big-small --groups --format count -- \
        'all    72' 'GPU    0' 'CPU    72' 'big    64' 'head   1' 'small  8'
    prints -I gpu-cpu -- 'cpu[001-064],gpu[01-16]'
    prints -I gpu-cpu --ready --where gpu=h100 -- 'gpu[01-06,08-12]'
    prints -I gpu-cpu --pick 1 --network ib --format mpich -- gpu01-ib:32
}

test_gpu_and_cpu_come_from_every_format() {
    cd "$TOP/tests/samples" || return
    local source gpu cpu
    while read -r source gpu cpu; do
        prints -I "$source" -g GPU -- "$gpu"
        prints -I "$source" -g CPU --pick 3 -- "$cpu"
    done <<'END'
plain gpu[1-2] cn[01-03]
genders gpu[1-2] cn[01-03]
clustershell:clustershell gpu[1-2] cn[01-03]
ansible:ansible/hosts.ini gpu[01,04,07] blade-a,blade-b,blade-c
ansible:ansible/hosts.yml gpu[01,04,07] blade-a,blade-b,blade-c
slurm.conf g[001-002] cn[01-03]
torque:torque cn01 cn[02-03]
pbsnodes:pbsnodes cn01 cn[02-03]
END
    prints -I pssh:pssh -I mpi:mpi -g CPU --format count -- 10
    prints -I genders -I pbsnodes:pbsnodes -g compute --where 'gpus>0' --state free -- cn01
}

test_filters_choose_where_the_command_runs() {
    write_site
    run clusrun -a -N 'echo $TEST_NODE'
    assert_stdout_unordered n1 n2 n3 n4
    run clusrun -a --state drained -N 'echo $TEST_NODE'
    assert_stdout n3
    run clusrun -a --where 'gpus>0' --pick 1 -N 'echo $TEST_NODE'
    assert_stdout n1
    run clusrun /readynodes /nodegroup:CPU /interleaved 'echo $TEST_NODE'
    assert_stdout 'n4: n4'
    run clusrun /nodestate:Idle /exclude:n1 /interleaved 'echo $TEST_NODE'
    assert_stdout 'n2: n2'

    for mistake in --state=idel '--where=gpsu>0' --exclude=n03 --network=ib; do
        run clusrun -a "$mistake" "touch $SCRATCH/ran"
        assert_status 2
    done
    assert not test -e ran
}

test_network_changes_the_address_and_not_the_label() {
    echo "far addr=127.0.0.2 addr.ib=127.0.0.1 port=$(node_port n2)" >site
    add_host far "$CLOSED_PORT"
    run clusrun -I site -a --network ib 'echo $TEST_NODE $CLUSRUN_NODE'
    assert_stdout 'far: n2 far'
    run clusrun -I site -a --format json true
    assert_json "$OUT" .state unreachable
}

test_ansible_passwords_are_kept_nowhere() {
    printf '%s\n' '[web]' 'n1 ansible_password=hunter2 db_login=hunter2 rack=a3' >hosts
    run clusrun -I ansible:hosts -g web --where rack=a3 -v -d logs 'echo $TEST_NODE'
    assert_stdout 'n1: n1'
    clusrun nodes -I ansible:hosts --format json >logs/nodes.json
    assert not grep -rq hunter2 logs "$XDG_STATE_HOME" "$ERR"
}

test_job_is_the_allocation() {
    SLURM_JOB_NODELIST='n[2-3]' run clusrun -w @job -N 'echo $TEST_NODE'
    assert_stdout_unordered n2 n3
    printf '%s\n' n5 n5 n6 >nodefile
    PBS_NODEFILE=nodefile prints -w @job --format mpich -- n5:2 n6:1
    CCP_NODES='2 N1 8 N2 4' prints -w @job --format mpich -- n1:8 n2:4
    refuses 'only inside a job' -w @job
}

test_scheduler_names_a_cluster_in_any_format() {
    echo 'NodeName=n[6-7]' >slurm.conf
    printf '%s\n' 'clusters:' "  east: {inventory: '$SCRATCH/slurm.conf'}" >config.yaml
    CLUSRUN_CONFIG=config.yaml run clusrun /scheduler:east /all /interleaved 'echo $TEST_NODE'
    assert_stdout_unordered 'n6: n6' 'n7: n7'
}

# finds NODE SOURCE [PREFIX...]
finds() {
    run "${@:3}" "$CLUSRUN" nodes -v
    assert_stdout "$1"
    assert_equal "$(grep -v ', which shadows ' "$ERR")" "clusrun: inventory: $2"
}

test_standard_places_of_the_user() {
    [[ ! -e /etc/clusrun ]] || skip "this machine has its own /etc/clusrun"
    unset CLUSRUN_INVENTORY
    mkdir -p ~/.dsh/group "$XDG_CONFIG_HOME/clustershell/groups.d"
    echo dsh1 >~/.dsh/group/compute
    echo 'example: example[4-6]' >"$XDG_CONFIG_HOME/clustershell/groups.d/local.cfg"
    finds dsh1 "plain:$HOME/.dsh/group"
    echo 'a: cs1' >"$XDG_CONFIG_HOME/clustershell/groups.d/local.cfg"
    finds cs1 "clustershell:$XDG_CONFIG_HOME/clustershell"
    echo NodeName=slurm1 >conf
    export SLURM_CONF=conf
    finds slurm1 slurm:conf
    PDSH_GENDERS_FILE=gone refuses 'genders:gone for want of -I'
    mkdir -p "$XDG_CONFIG_HOME/clusrun/hostlists"
    echo own1 >"$XDG_CONFIG_HOME/clusrun/hostlists/all"
    finds own1 "plain:$XDG_CONFIG_HOME/clusrun/hostlists"
}

# Each place that is added beats those before it. The folder ./etc stands for /etc.
test_standard_places_of_the_machine() {
    can_unshare || skip "a private /etc needs root and a mount namespace"
    unset CLUSRUN_INVENTORY
    local private=(unshare --mount sh -ec 'mount --bind etc /etc; exec "$@"' -)
    mkdir -p etc/{ansible,slurm,dsh/group,clustershell,clusrun}
    cp /etc/ld.so.cache etc/
    echo ansible1 >etc/ansible/hosts
    [[ -e /var/spool/torque ]] || finds ansible1 ansible:/etc/ansible/hosts "${private[@]}"
    echo NodeName=slurm1 >etc/slurm/slurm.conf
    finds slurm1 slurm:/etc/slurm/slurm.conf "${private[@]}"
    echo dsh1 >etc/dsh/group/compute
    finds dsh1 plain:/etc/dsh/group "${private[@]}"
    echo 'a: cs1' >etc/clustershell/groups
    finds cs1 clustershell:/etc/clustershell "${private[@]}"
    echo 'genders1 compute' >etc/genders
    finds genders1 genders:/etc/genders "${private[@]}"
    mkdir etc/clusrun/hostlists
    echo own1 >etc/clusrun/hostlists/all
    finds own1 plain:/etc/clusrun/hostlists "${private[@]}"
}

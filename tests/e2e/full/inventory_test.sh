# Each reader beside the tool whose format it reads, and host files beside the launchers.
export APT_PACKAGES="genders clustershell ansible-core openmpi-bin mpich"
export DNF_PACKAGES="genders clustershell ansible-core"
# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"

SAMPLES=$TOP/tests/samples

# agree THEIR_WORDS ARGUMENT...: `clusrun nodes` selects those nodes, of which there are some.
agree() {
    local theirs
    read -rd '' -a theirs <<<"$1" || true
    assert test "${#theirs[@]}" -gt 0
    run clusrun nodes "${@:2}" --format list
    assert_stdout_unordered "${theirs[@]}"
}

test_node_sets_agree_with_nodeset() {
    local set
    for set in 'n[08-11,3],head' 'n[0-30/7]' 'r[1-2]n[9-10]-ib' 'n[1-9]!n[2-8/2]' \
        'n[1-5]&n[4-9],m1' 'n[1-5]^n[4-9]!n1' 'r[1-3]n[1-3]!r2n[2-3]' '10.0.[0-1].[9-10]' \
        'n[098-101]'; do
        agree "$(nodeset -e "$set")" -w "$set"
        agree "$(nodeset -e "$(clusrun nodes -w "$set")")" -w "$set"
    done
}

test_genders_agrees_with_nodeattr() {
    cp "$SAMPLES/genders" .
    echo 'spare1 bigmem=2t' >>genders
    local query node name
    for query in compute bigmem login rack=a3 rack=b1; do
        agree "$(nodeattr -f genders -n $query)" -I genders -g $query
    done
    agree "$(nodeattr -f genders -n -A | grep -vxFf <(nodeattr -f genders -n pdsh_all_skip))" \
        -I genders -a
    for query in cn03:altname gpu1:image gpu2:load; do
        node=${query%:*} name=${query#*:}
        run clusrun nodes -I genders -w "$node" --format json
        assert_json "$OUT" ".attributes.$name" "$(nodeattr -f genders -v "$node" "$name")"
    done
}

test_valued_genders_agree_with_nodeattr() {
    printf '%s\n' 'a1 rack=r1,mount=opts=ro,gpu=v100' 'a2 rack=r2,mount=opts=rw,2nd=x|y' \
        'a3 q&a,2nd=x' >genders
    local query
    for query in rack rack=r2 mount mount=opts=ro gpu 'q&a' 2nd 2nd=x '2nd=x|y'; do
        agree "$(nodeattr -f genders -n "$query")" -I genders -g "$query"
    done
    agree "$(nodeattr -f genders -n '~rack')" -I genders -a -X rack
}

test_genders_queries_agree_with_nodeattr() {
    printf '%s\n' 'n[1-4] a' 'n[3-6] b' 'n[2-3,6-7] c,r=1' 'n8 x-y,r=2,o=a|b' 'n9 pdsh_all_skip' \
        n10 >genders
    local query
    for query in 'a||b&&c' 'a&&b||c' a--b--c 'a||b--c' '~a' '~a&&b' '~(a||b)' '~~a' 'a&&~b' \
        'a||(b&&c)' ' a && b ' 'r=1&&a' 'r=1||r=2' r=1--a x-y--a 'a--(b--c)' '~r=1' '~r' \
        'o=a|b||a' '((a))'; do
        agree "$(nodeattr -f genders -n "$query")" -I genders -g "$query"
        agree "$(nodeattr -f genders -n "~($query)")" -I genders -w '*' -X "$query"
    done
}

test_unfollowed_connections_agree_with_ansible_inventory() {
    printf '%s\n' '[office]' 'pc[1:3]' 'pc4 ansible_connection=ssh' '[office:vars]' \
        ansible_connection=winrm '[rest]' 'here ansible_connection=local' plain >hosts.ini
    ansible-inventory -i hosts.ini --list >theirs
    run clusrun nodes -I ansible:hosts.ini
    local kind nodes
    for kind in winrm local; do
        nodes=$(jq -r --arg kind $kind '._meta.hostvars | to_entries[]
            | select(.value.ansible_connection == $kind) | .key' theirs | nodeset -f)
        assert_has "$ERR" "clusrun: $nodes: ansible_connection=$kind is not followed"
    done
    assert_equal "$(wc -l <"$ERR")" 2
}

test_clustershell_agrees_with_nodeset() {
    local folder=$XDG_CONFIG_HOME/clustershell group
    mkdir -p "$XDG_CONFIG_HOME"
    cp -r "$SAMPLES/clustershell" "$folder"
    # nodeset's YAML reads these two keys as a number and a truth value.
    sed -i -E "s/^  (010|no):/  '\1':/" "$folder/groups.d/site.yaml"
    printf '%s\n' '[local]' "map: sed -n 's/^\$GROUP:\(.*\)/\1/p' \$CFGDIR/groups.d/local.cfg" \
        >>"$folder/groups.conf"
    for group in compute gpu old all '*' racks:010 racks:no racks:old local:io local:busy \
        'compute!@racks:no'; do
        agree "$(nodeset -e "@$group")" -I "clustershell:$folder" -w "@$group"
    done
}

test_ansible_agrees_with_ansible_inventory() {
    local file group rows
    for file in "$SAMPLES"/ansible/hosts.{ini,yml}; do
        ansible-inventory -i "$file" --list >theirs
        for group in compute gpu blades ungrouped; do
            agree "$(jq -r --arg group $group '. as $all
                | def hosts: $all[.] | .hosts[]?, (.children[]? | hosts); $group | hosts' theirs)" \
                -I "ansible:$file" -g $group
        done
        mapfile -t rows < <(jq -c '._meta.hostvars | to_entries[] | .key as $name | .value
            | [$name, (.ansible_host | if . then sub("{{.*}}"; $name) else . end),
               .ansible_ssh_user // .ansible_user, .ansible_port, .cores, .gpus]' theirs)
        assert_equal ${#rows[@]} 8
        run clusrun nodes -I "ansible:$file" -w '*' --format json
        assert_json "$OUT" '[.node, .address, .user, .port,
            (.attributes | .cores, .gpus | if . then tonumber else . end)]' "${rows[@]}"
    done
}

# slurm_field KEY: from each line of `scontrol -o show`.
slurm_field() {
    sed -E "s/(^|.* )$1=([^ ]*).*/\2/"
}

test_slurm_agrees_with_scontrol_and_sinfo() {
    # Slurm shows only the GPUs that a slurmd has found as device files.
    mkdir "$TEST_DIR/slurm"
    printf 'Name=gpu Type=%s\n' 'v100 File=/dev/null' 'a100 File=/dev/zero' >"$TEST_DIR/slurm/gres.conf"
    SLURM_NODE_SETTINGS='CPUs=2 Gres=gpu:v100:1,gpu:a100:1' start_slurm 3 GresTypes=gpu \
        'NodeName=DEFAULT Sockets=2 CoresPerSocket=4' 'NodeName=DEFAULT ThreadsPerCore=2' \
        'NodeName=cn[09-11] NodeHostname=h[1-3] NodeAddr=127.0.1.[7-8],127.0.1.2 Feature=ib' \
        'nodename=g[1-2] NodeAddr=127.0.2.[1-2] cpus=8 Feature=ib,nvlink' \
        'NodeSet=fast Feature=nvlink' 'PartitionName=accel Nodes=fast,cn10 Hidden=YES' \
        'PartitionName=whole Nodes=ALL'
    local source name rows
    scontrol -a -o show nodes >theirs
    mapfile -t rows < <(paste -d ' ' <(slurm_field NodeName <theirs) \
        <(slurm_field NodeAddr <theirs) <(slurm_field CPUTot <theirs))
    assert_equal ${#rows[@]} 8
    for source in "$SLURM_CONF" slurm:; do
        run clusrun nodes -I "$source" --format json
        assert_json "$OUT" '"\(.node) \(.address) \(.attributes.cores)"' "${rows[@]}"
        agree 'cn09 cn10 cn11' -I "$source" --where physical_cores=8
        for name in main accel whole; do
            agree "$(scontrol show hostnames "$(scontrol -a -o show partition $name |
                slurm_field Nodes)")" -I "$source" -g $name
        done
        agree "$(grep AvailableFeatures=ib theirs | slurm_field NodeName)" -I "$source" -g ib
        agree "$(grep Gres=gpu theirs | slurm_field NodeName)" -I "$source" -g GPU \
            --where gpus=2 --where gpu=a100
    done

    scontrol update NodeName=n2 State=DRAIN Reason=fan
    wait_until slurm_state_is n2 drained
    agree "$(sinfo -hN -p main -t drain -o %N)" -I slurm: -g main --state drain
    agree 'n1 n3' -I slurm: -g main --ready
    run salloc -N2 -n4 -w n1,n3 "$CLUSRUN" nodes -w @job --format mpich
    assert_stdout n1:2 n3:2
}

# Launchers listen on every address and look names up, so they get a network of their own.
isolated() {
    PATH=$PATH:/usr/sbin:/sbin unshare --map-root-user --net sh -ec 'ip link set lo up; exec "$@"' - "$@"
}

# launch_ranks FORMAT LAUNCHER...: the launcher reaches a node through ./rsh, which stays here.
launch_ranks() {
    need_command "$2"
    isolated true 2>/dev/null || skip "a launcher needs a network namespace"
    echo 'n[1-3] cores=4' >site
    clusrun nodes -I site --format "$1" --slots 10 >hostfile
    cat >rsh <<'END'
#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
export TEST_NODE="$1" TMPDIR="$TMPDIR/$1"
shift
mkdir -p "$TMPDIR"
exec sh -c "$*"
END
    chmod +x rsh
    run isolated "${@:2}" printenv TEST_NODE
    assert_status 0
    assert_stdout_unordered n1 n1 n1 n1 n2 n2 n2 n2 n3 n3
}

test_open_mpi_starts_exactly_ten_ranks() {
    local mpirun=(mpirun.openmpi --allow-run-as-root --hostfile hostfile --bind-to none
        --mca plm_rsh_agent "$SCRATCH/rsh" --mca plm_rsh_no_tree_spawn 1
        --mca oob_tcp_if_include lo --mca rtc ^hwloc)
    launch_ranks openmpi "${mpirun[@]}"
    run isolated "${mpirun[@]}" -n 11 true
    assert_has "$ERR" 'not enough slots'
}

test_mpich_starts_exactly_ten_ranks() {
    launch_ranks mpich mpiexec.hydra -f hostfile -launcher ssh -launcher-exec "$SCRATCH/rsh" \
        -localhost 127.0.0.1 -genvnone
}

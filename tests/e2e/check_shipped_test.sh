# The built-in checks. Their tools and kernel files are stand-ins that differ from node to node.

# tool NAME: stdin becomes a program that the checks find first.
tool() {
    mkdir -p bin
    { echo '#!/bin/sh' && cat; } >"bin/$1"
    chmod +x "bin/$1"
}

# The file as shipped, but reading /proc, /sys and /etc under a folder for each node.
rerooted() {
    sed -E "s#(/proc/|/sys/|/run/|/etc/fstab)#$SCRATCH/\$CLUSRUN_NODE&#g" "$TOP/clusrun/verbs/check/shipped/$1.yaml" >"$1.yaml"
}

put() {
    mkdir -p "${1%/*}"
    printf '%s\n' "${@:2}" >"$1"
}

check() {
    PATH=$SCRATCH/bin:$PATH run "$CLUSRUN" check -R local --format json "$@"
}

assert_failures() {
    assert_json "$OUT" '.nodes[] | .node as $n | .checks[] | select(.error) | "\($n) \(.name): \(.error)"' "$@"
}

test_base_reads_this_machine() {
    run clusrun check -w n1 --format json base
    assert_json "$OUT" '.nodes[0].checks[] | select(.name == "clock-skew" or .name == "kernel") | .value' 0.0 "$(uname -r)"
    assert_json "$OUT" '.nodes[0].checks[] | select(.number) | .name' clock-skew disk-inodes disk-space load
}

test_base_finds_each_fault() {
    tool df <<'END'
echo 'Filesystem 1024-blocks Used Available Capacity Mounted on'
echo '/dev/sda1 100 40 60 40% /'
echo '/dev/sda2 0 0 0 - /boot/efi'
case $CLUSRUN_NODE$1 in
bad-Pl) echo 'my disk 100 97 3 97% /mnt/my data' ;;
bad-Pli) echo 'tmpfs 100 100 0 100% /tmp' ;;
esac
END
    tool date <<<'[ $CLUSRUN_NODE = bad ] && exec /bin/date -d "-1 hour" "$1"; /bin/date +%s.%%N'
    tool uname <<<'[ $CLUSRUN_NODE = bad ] && echo 5.4.0 || echo 6.8.0'
    tool systemctl <<<'[ $CLUSRUN_NODE != bad ] || printf "%s.service loaded failed failed X\n" munge "* slurmd"'
    for node in a b bad; do
        put $node/etc/fstab '# /dev/x /old ext4 rw' '/dev/b /home/ xfs defaults' 'nas:/ /apps nfs ro,hard'
        put $node/proc/mounts '/dev/a / ext4 rw,errors=remount-ro' '/dev/b /home xfs rw' 'nas:/ /apps nfs ro' \
            '/dev/x /old ext4 ro' '/dev/loop0 /snap/x squashfs ro'
        put $node/proc/stat 'cpu 9' cpu{0..3}' 1' 'intr 5'
        mkdir -p $node/run/systemd/system
        put $node/proc/loadavg '9.00 4.00 1.00 1/100 1'
    done
    put bad/proc/mounts '/dev/a / ext4 ro,relatime' '/dev/b /home xfs ro'
    put bad/proc/loadavg '1.00 8.00 1.00 1/100 1'
    rerooted base
    check -w a,b,bad base.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[2].checks[0].number | . > -3601 and . < -3570' true
    sed -Ei 's/-3[0-9]{3}\.[0-9] is/-1h is/' "$OUT"
    assert_failures 'bad clock-skew: -1h is below -2' 'bad disk-space: 97 is above 90 (/mnt/my data)' \
        'bad disk-inodes: 100 is above 90 (/tmp)' "bad read-only-mounts: '/ /home' is not 'none'" \
        'bad load: 2.00 is above 1.5' "bad kernel: '5.4.0', where most have '6.8.0'" \
        "bad failed-units: 'munge.service slurmd.service' is not 'none'"
}

# Reads gpus/NODE, with a line for each GPU: index, driver, ECC mode, errors, degrees, MIG devices.
nvidia_smi() {
    tool nvidia-smi <<'END'
[ $CLUSRUN_NODE != dead ] || { echo 'NVIDIA-SMI has failed'; exit 9; }
case $CLUSRUN_NODE$1 in old*mig.mode*) echo 'Field "mig.mode.current" is not a valid field to query.'; exit 2 ;; esac
awk -F, -v query="${1#--query-gpu=}" '
    query == "-L" {
        print "GPU " $1 ": A100 (UUID: GPU-0)"
        for (i = 0; i < $6 + 0; i++) print "  MIG 1g.5gb      Device  " i ": (UUID: MIG-0)"
        next
    }
    {
        value["index"] = $1; value["driver_version"] = $2; value["ecc.mode.current"] = $3
        value["ecc.errors.uncorrected.volatile.total"] = $4; value["temperature.gpu"] = $5
        value["mig.mode.current"] = $6 ? "Enabled" : "[N/A]"
        count = split(query, names, ",")
        for (i = 1; i <= count; i++) printf "%s%s", value[names[i]], (i < count ? ", " : "\n")
    }' "${0%/bin/*}/gpus/$CLUSRUN_NODE"
END
}

test_gpu_finds_each_fault() {
    nvidia_smi
    for node in a b c listed; do
        put gpus/$node 0,550.54.15,Enabled,0,9 1,550.54.15,Enabled,0,41
    done
    put gpus/worn 0,550.54.15,Enabled,12,91 '1,550.54.15,Enabled,3,100'
    put gpus/plain '0,550.54.15,Disabled,[N/A],40' '1,550.54.15,Enabled,[N/A],40'
    put gpus/short 0,535.183.01,Enabled,0,40
    put inventory/all 'a b c worn plain short dead'
    check -I inventory -a gpu
    assert_json "$OUT" '.nodes[] | select(.node == "dead").checks | map(.error) | unique[]' "exit 9 after 'NVIDIA-SMI has failed'"
    check -I inventory -a -x dead gpu
    assert_failures 'worn gpu-ecc-errors: 12 is above 0 (GPU 0)' 'worn gpu-temperature: 100 is above 85 (GPU 1)' \
        "plain gpu-ecc-mode: 'Disabled,Enabled' does not match '^(Enabled|not supported)$'" \
        "plain gpu-ecc-errors: '[N/A]' is not a number (GPU 1)" \
        'short gpu-same-count: 1, where most have 2' "short gpu-driver: '535.183.01', where most have '550.54.15'"
    put inventory/all 'a b gpus=2' 'listed gpus=4' 'short gpus=1'
    check -I inventory -a gpu
    assert_failures 'listed gpu-count: exit 1 after 2: the inventory says gpus=4' \
        "short gpu-driver: '535.183.01', where most have '550.54.15'"
}

test_gpu_with_mig_or_without_ecc_is_healthy() {
    nvidia_smi
    put gpus/mig '0,550.54.15,Enabled,[N/A],40,7'
    put gpus/mixed '0,550.54.15,Enabled,[N/A],40,7' 1,550.54.15,Enabled,0,40
    put gpus/geforce '0,550.54.15,[N/A],[N/A],40'
    put gpus/old '0,550.54.15,[Not Supported],[Not Supported],40'
    cp gpus/mig gpus/whole
    cp gpus/mig gpus/untyped
    printf 'NodeName=%s Gres=%s\n' mig gpu:1g.5gb:7 mixed gpu:a100:1,gpu:nvidia_a100_1g.5gb:7 \
        whole gpu:a100:1 untyped gpu:7 geforce gpu old gpu >slurm.conf
    check -I slurm.conf -a gpu
    assert_failures
    assert_status 0

    put gpus/mig '0,550.54.15,Enabled,[N/A],40,6'
    put gpus/geforce '0,550.54.15,[Unknown Error],[Unknown Error],40'
    sed -i 's/whole Gres=gpu:a100:1/whole Gres=gpu:a100:7/' slurm.conf
    check -I slurm.conf -a gpu
    assert_failures 'mig gpu-count: exit 1 after 1: the inventory says gpus=7, and with MIG there are 6' \
        'whole gpu-count: exit 1 after 1: the inventory says gpus=7, and with MIG there are 7' \
        "geforce gpu-ecc-mode: '[Unknown Error]' does not match '^(Enabled|not supported)$'" \
        "geforce gpu-ecc-errors: '[Unknown Error]' is not a number (GPU 0)"
}

# BusyBox is /bin/sh and every tool, on a node with a full disk and no systemd.
test_shipped_checks_work_on_busybox() {
    need_command busybox
    unshare --map-root-user --mount true 2>/dev/null || skip "needs root or a user namespace, to replace /bin/sh"
    nvidia_smi
    put gpus/a '0,550.54.15,Enabled,[N/A],40,7' '1,550.54.15,[N/A],[N/A],41'
    tool mpirun <<<'echo "mpirun (Open MPI) 5.0.7"'
    put inventory/all 'a gpus=8'
    mkdir 'full 1' busybox
    busybox --install -s busybox
    run unshare --map-root-user --mount bash -ec '
        mount -t tmpfs -o size=8k,nr_inodes=2 small "$PWD/full 1"
        head -c 8192 /dev/zero >"full 1/file"
        [[ ! -d /run/systemd ]] || mount -t tmpfs empty /run/systemd
        mount --bind "$(command -v busybox)" "$(realpath /bin/sh)"
        exec "$@"' - env SHELL=/bin/sh "$CLUSRUN" check -R local -I inventory -a --format json \
        --env "PATH=$SCRATCH/bin:$SCRATCH/busybox" base gpu mpi
    assert_json "$OUT" '.nodes[0].checks[] | select(.exit != 0 and (.name | test("^ib-") | not))'
    assert_json "$OUT" '.nodes[0].checks[] | select(.name == "load").number | type' number
    assert_json "$OUT" '.nodes[0].checks[] | select(.name | test("^disk-")).value' 100 100
    assert_json "$OUT" '.nodes[0].checks[] | select(.name | test("^gpu|skew|units|version")).error // empty'
}

test_mpi_finds_each_fault() {
    port() {
        put "$1/sys/class/infiniband/$2/ports/1/state" "$3"
        put "$1/sys/class/infiniband/$2/ports/1/rate" "$4"
        put "$1/sys/class/infiniband/$2/ports/1/link_layer" "${5:-InfiniBand}"
    }
    for node in a b slow stuck down; do
        port $node mlx5_0 '4: ACTIVE' '200 Gb/sec (4X HDR)'
        port $node mlx5_1 '4: ACTIVE' '200 Gb/sec (4X HDR)'
        port $node mlx5_2 '1: DOWN' '10 Gb/sec (4X SDR)'
        port $node mlx5_3 '4: ACTIVE' '25 Gb/sec (1X EDR)' Ethernet
    done
    port slow mlx5_1 '4: ACTIVE' '50 Gb/sec (1X HDR)'
    port stuck mlx5_0 '2: INIT' '200 Gb/sec (4X HDR)'
    port down mlx5_1 '1: DOWN' '10 Gb/sec (4X SDR)'
    tool mpirun <<<'[ $CLUSRUN_NODE = slow ] && printf "HYDRA build details:\n  Version:   4.0.2\n" || echo "mpirun (Open MPI) 4.1.4"'
    rerooted mpi
    ulimit -l 0
    check -w a,b,slow,stuck,down,none mpi.yaml
    assert_json "$OUT" '[.nodes[].checks[0].error] | unique[]' '0 is below 1048576'
    jq 'del(.nodes[].checks[0])' "$OUT" >rest && cp rest "$OUT"
    assert_failures 'slow ib-rate: 50, where most have 200' 'down ib-ports: 1, where most have 2' \
        'stuck ib-ports: exit 1 after 1: mlx5_0/ports/1 is INIT' \
        "slow mpi-version: 'Version: 4.0.2', where most have 'mpirun (Open MPI) 4.1.4'" \
        'none ib-ports: exit 1: no InfiniBand driver is loaded' 'none ib-rate: exit 1: no InfiniBand driver is loaded'
}

test_missing_tools_never_pass() {
    mkdir bin
    command -v env cat sleep tail | xargs ln -s -t bin
    run "$CLUSRUN" check -R local -w a --env PATH="$SCRATCH/bin" --format json base gpu mpi
    assert_status 2
    assert_json "$OUT" '.nodes[0].checks[] | select(.name | test("memlock|^ib-") | not) |
        select(.error // "" | test("not found") | not) | .name'
    assert_json "$OUT" '.nodes[0].checks | length, (map(select(.name != "memlock").status) | index("ok"))' 17 null
    rm bin/*
    run "$CLUSRUN" check -R local -w a --env PATH="$SCRATCH/bin" --format json base gpu mpi
    assert_status 2
    assert_json "$OUT" '.nodes[0].checks | map(.status) | index("ok")' null
}

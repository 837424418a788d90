# Loading an inventory of each format, at two sizes. Ten times the nodes should cost ten times as much.

NODES=${NODES:-100000}
ROUNDS=${ROUNDS:-3}

# write_inventory FORMAT COUNT: an entry a node, in racks of 40. Every fourth node has GPUs, where
# the format can say so.
write_inventory() {
    awk -v format="$1" -v count="$2" 'BEGIN {
        for (i = 0; i < count; i++) {
            node = "n" i; rack = "r" int(i / 40); gpus = i % 4 ? 0 : 4; opens = i % 40 == 0
            addr = "10." int(i / 65536) "." int(i / 256) % 256 "." i % 256
            if (format == "plain") print node, "cores=64 gpus=" gpus, "addr=" addr, "rack=" rack
            if (format == "genders") print node, rack ",cores=64,gpus=" gpus ",addr=" addr
            if (format == "clustershell") print rack ": " node
            if (format == "clustershell.yaml")
                print (i ? "" : "racks:\n") (opens ? "  " rack ":\n" : "") "    - " node
            if (format == "ansible")
                print (opens ? "[" rack "]\n" : "") node, "cores=64 gpus=" gpus, "ansible_host=" addr
            if (format == "ansible.yaml")
                print (opens ? rack ":\n  hosts:\n" : "") "    " node ": {cores: 64, gpus: " gpus \
                    ", ansible_host: " addr "}"
            if (format == "slurm")
                print "NodeName=" node, "CPUs=64 Gres=gpu:" gpus, "NodeAddr=" addr, "Feature=" rack
            if (format == "torque") print node, "np=64 gpus=" gpus, rack
            if (format == "pbsnodes")
                print node "\n state = free\n np = 64\n gpus = " gpus "\n properties = " rack "\n"
            if (format == "pssh") print "ops@" node ":2201"
            if (format == "mpi") print node, "slots=64"
        }
    }' >"list.$1"
}

# load FORMAT COUNT: prints CPU seconds and peak MB.
load() {
    local round
    write_inventory "$@"
    rm -f load.cpu
    for ((round = 0; round < ROUNDS; round++)); do
        measure load /usr/bin/time -f %M -o kilobytes \
            "$CLUSRUN" nodes -I "${1%.yaml}:list.$1" -a --format count
        expect "nodes of $1" "$(<load.out)" "$2"
    done
    echo "$(median load.cpu) $(calculate %.1f "$(<kilobytes) * 1024 / 1e6")"
}

bench() {
    local format small large
    printf 'inventory: loading %s nodes, and a tenth as many; medians of %s rounds\n\n' \
        "$NODES" "$ROUNDS"
    table Format 'CPU, s' 'Peak MB' 'CPU / that of a tenth' 'Peak / that of a tenth'
    for format in plain genders clustershell{,.yaml} ansible{,.yaml} slurm torque pbsnodes pssh mpi; do
        small=$(load "$format" $((NODES / 10)))
        large=$(load "$format" "$NODES")
        row "${format/.yaml/, YAML}" "${large% *}" "${large#* }" \
            "$(calculate %.1f "${large% *} / ${small% *}")" \
            "$(calculate %.1f "${large#* } / ${small#* }")"
    done
}

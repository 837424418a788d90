# The ControlPersist masters of a peer, whose sockets are in $SOCKETS.

prepare_masters() {
    SOCKETS=$PWD/s
    mkdir "$SOCKETS"
    trap end_masters EXIT
}

end_masters() {
    local socket
    for socket in "$SOCKETS"/*; do
        ssh -F ssh_config -S "$socket" -O exit master 2>/dev/null || true
    done
}

# The processor time of ssh's masters, which are not children of the peer.
masters_cpu() {
    local pid
    for pid in "${MASTERS[@]}"; do
        cat "/proc/$pid/schedstat"
    done | awk '{ total += $1 } END { printf "%.3f\n", total / 1e9 }'
}

find_masters() {
    local socket
    mapfile -t MASTERS < <(for socket in "$SOCKETS"/*; do
        ssh -F ssh_config -S "$socket" -O check master 2>&1 | tr -dc '0-9\n'
    done)
}

with_clush() {
    clush -S -n -o '-F persistent' -f "$FANOUT" -t 120 -w "m[1-$NODES]" true
}

# Writes ssh_config, and leaves clush with a master to each of the $NODES nodes.
warm_clush() {
    prepare_masters
    echo 'KexAlgorithms curve25519-sha256' | cat - "$SSH_CONFIG" >ssh_config
    printf '%s\n' 'ControlMaster auto' "ControlPath $SOCKETS/%n" 'ControlPersist 300' |
        cat - ssh_config >persistent
    measure warm-up with_clush
    find_masters
    expect masters "${#MASTERS[@]}" "$NODES"
}

# Starts $NODES servers, c1 and on, in the section's directory, and writes names and ssh_config.

# Each node needs a home of its own, or the tools would all write one file.
start_nodes() {
    local node
    # shellcheck source=../cluster/server.sh
    source "$TOP/tests/cluster/server.sh"
    trap 'stop_servers "$PWD"' EXIT
    seq -f 'c%.0f' "$NODES" >names
    echo 'KexAlgorithms curve25519-sha256' >ssh_config
    for node in $(<names); do
        sshd_start "$PWD/$node" /bin/bash
        known_host "$PORT" "$KEYS/host_ed25519.pub" >>known_hosts
        host_block "$node" "$PORT" >>ssh_config
    done
    closing_blocks "$PWD/known_hosts" "$CLOSED_PORT" >>ssh_config
}

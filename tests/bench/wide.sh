# A cluster of any size in a network namespace: one sshd that answers at every loopback address.
# Live nodes are w1, w2, ... and dead ones d1, d2, ..., each with an address and a known_hosts line.
# shellcheck disable=SC2034 # the sections use these variables

# shellcheck source=../cluster/server.sh
source "$TOP/tests/cluster/server.sh"

WIDE=$CLUSTER/wide
# sshd queues only 128 connections a port, and real nodes do not share a queue. It takes 16 ports.
PORTS=16
FIRST_PORT=2200
FIRST_BYTE=127 # of the nodes' addresses

# addresses NAME NETWORK COUNT: prints a name and an address a line.
addresses() {
    awk -v name="$1" -v network="$FIRST_BYTE.$2" -v count="$3" 'BEGIN {
        for (i = 1; i <= count; i++) printf "%s%d %s.%d.%d\n", name, i, network, i / 250, i % 250 + 1
    }'
}

stop_wide() {
    stop_servers "$WIDE"
    rm -rf "$WIDE"
}

# start_wide LIVE DEAD: sets INSIDE to the words that run a program in the namespace, and
# WIDE_CLUSRUN to those that run clusrun there.
start_wide() {
    mkdir -p "$WIDE"/{sshd,dead} hostlists
    trap stop_wide EXIT
    write_accounts "$WIDE/sshd" /bin/bash
    write_sshd_config "$WIDE/sshd" "HostKey \"$KEYS/host_ed25519\"" 'MaxStartups 20000' \
        'LoginGraceTime 600' "$(seq -f 'Port %.0f' $FIRST_PORT $((FIRST_PORT + PORTS - 1)))"
    sed -i 's/^ListenAddress .*/ListenAddress 0.0.0.0/' "$WIDE/sshd/sshd_config"
    wrap_accounts "$WIDE/sshd"
    supply_privsep_directory
    PATH=$PATH:/usr/sbin:/sbin
    launch "$WIDE/sshd" 'Server listening' unshare --net sh -ec 'ip link set lo up; exec "$@"' - \
        "${LAUNCHER[@]}" "$(tool_path sshd)" -D -e -f "$WIDE/sshd/sshd_config" ||
        die "sshd did not start: $(<"$WIDE/sshd/log")"
    INSIDE=(nsenter --target "$PID" --net)
    # With its queue full, a listener ignores new connections, as a machine without power does.
    launch "$WIDE/dead" ready "${INSIDE[@]}" perl -MSocket -e '
        socket($_, PF_INET, SOCK_STREAM, 0) or die $! for my ($listener, $filler);
        bind($listener, sockaddr_in(23, INADDR_ANY)) && listen($listener, 0) or die $!;
        connect($filler, sockaddr_in(23, INADDR_LOOPBACK)) or die $!;
        print STDERR "ready\n";
        sleep' || die "Cannot hold a port: $(<"$WIDE/dead/log")"

    addresses w 1 "$1" >live
    addresses d 2 "$2" >dead
    awk -v first=$FIRST_PORT -v ports=$PORTS -v key="$(<"$KEYS/host_ed25519.pub")" '{
        port = FILENAME == "dead" ? 23 : first + NR % ports
        print $1, "addr=" $2, "port=" port >"hostlists/all"
        print "[" $2 "]:" port, key >"known_hosts"
    }' live dead
    printf '%s\n' "IdentityFile \"$KEYS/id_ed25519\"" "UserKnownHostsFile \"$PWD/known_hosts\"" \
        'GlobalKnownHostsFile /dev/null' 'StrictHostKeyChecking yes' >ssh_config
    WIDE_CLUSRUN=("${INSIDE[@]}" "$CLUSRUN" -F ssh_config -I hostlists)
}

# The command whose output `expect_reached` checks: the address at which the node was reached.
WHERE='set -- $SSH_CONNECTION; echo $3'

# expect_reached FILE COUNT: in these JSON results, each of the first COUNT live nodes succeeded
# once, at its own address.
expect_reached() {
    expect 'nodes that were missed, or reached at a wrong address' "$(
        jq -j 'select(.state == "ok") | "\(.node) \(.stdout)"' "$1" | sort |
            comm -3 - <(head -n "$2" live | sort)
    )" ''
}

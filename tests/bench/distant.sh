# The cluster of wide.sh at the far end of a slow link. The tools run in a second network namespace,
# and only delay_line joins the two.
# shellcheck disable=SC2034 # the sections use these variables

# shellcheck source=wide.sh
source "$TOP/tests/bench/wide.sh"

FIRST_BYTE=10

# start_distant NODES: starts w1, w2, ..., which ssh_config then names for all tools. The
# algorithms are those of peers.sh.
start_distant() {
    start_wide "$1" 0
    FAR_PID=$(cut -d' ' -f1 "$WIDE/sshd/pid")
    "${INSIDE[@]}" ip route add local "$FIRST_BYTE.1.0.0/16" dev lo
    printf '%s\n' 'KexAlgorithms curve25519-sha256' 'Ciphers aes128-gcm@openssh.com,aes128-ctr' >>ssh_config
    sed 's/^/Host /; s/ addr=/\nHostName /; s/ port=/\nPort /' hostlists/all >>ssh_config
}

# lay_link ROUND_TRIP_MS LOSS_PERCENT: replaces any earlier link, and sets NEAR to the words that
# run a program at its near end. The loss applies in each direction.
lay_link() {
    if [[ ${LINK_PID-} ]]; then
        "${INSIDE[@]}" ip link delete far
        kill "$LINK_PID"
    fi
    mkdir -p "$WIDE/link"
    launch "$WIDE/link" ready unshare --net "$TOP/tests/bench/delay_line" "$(calculate %f "$1 / 2")" "$2" ||
        die "Cannot lay the link: $(<"$WIDE/link/log")"
    LINK_PID=$PID
    NEAR=(nsenter --target "$LINK_PID" --net)
    "${NEAR[@]}" ip link set far netns "$FAR_PID"
    raise_end near "$FIRST_BYTE.0.0.1" "${NEAR[@]}"
    raise_end far "$FIRST_BYTE.0.0.2" "${INSIDE[@]}"
}

# raise_end DEVICE ADDRESS WORDS...: TCP is told to forget each connection, so that no tool
# inherits what another has learned of the link.
raise_end() {
    "${@:3}" sh -ec 'echo 1 >/proc/sys/net/ipv4/tcp_no_metrics_save
        ip address add "$2/8" dev "$1"
        ip link set "$1" txqueuelen 10000 up' - "$1" "$2"
}

# Prints the percentage of the link's packets that it has lost.
link_loss() {
    kill -s USR1 "$LINK_PID"
    until grep -q ^packets "$WIDE/link/log"; do
        process_alive "$LINK_PID" || die "The link has failed: $(<"$WIDE/link/log")"
        sleep 0.01
    done
    awk '/^packets/ { printf "%.2f\n", 100 * $3 / $2 }' "$WIDE/link/log"
}

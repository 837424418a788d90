# Looking up names with the real resolver, in a private network where a name server is down.
export APT_PACKAGES=iproute2 DNF_PACKAGES=iproute

# start_network LINE...: an sshd and name servers, with these lines as resolv.conf. INSIDE runs a
# command there, and SETTINGS is an ssh_config that leads any name to that sshd.
start_network() {
    can_unshare || skip "needs root, for a private network"
    PATH=$PATH:/usr/sbin:/sbin
    printf '%s\n' "$@" >resolv.conf
    printf '%s\n' 'passwd: files' 'group: files' 'hosts: dns' >nsswitch.conf
    new_server names
    launch "$SERVER" ready unshare --net --mount sh -ec '
        ip link set lo up
        mount --bind "$1/resolv.conf" /etc/resolv.conf
        mount --bind "$1/nsswitch.conf" /etc/nsswitch.conf
        [ ! -d /run/nscd ] || mount -t tmpfs private /run/nscd
        exec "$0"' "$TOP/tests/e2e/ssh/name_server" "$SCRATCH" ||
        fail "no private network: $(<"$SERVER_LOG")"
    INSIDE=(nsenter --target "$PID" --net --mount --wd="$SCRATCH")

    new_server node
    write_accounts "$SERVER" /bin/sh
    write_sshd_config "$SERVER" "HostKey $KEYS/host_ed25519" 'LoginGraceTime 600'
    wrap_accounts "$SERVER"
    supply_privsep_directory
    LAUNCHER=(nsenter --target "$PID" --net "${LAUNCHER[@]}")
    on_free_port "$SERVER" launch_sshd

    echo "node $(<"$KEYS/host_ed25519.pub")" >"$KNOWN_HOSTS"
    SETTINGS=$SCRATCH/ssh_config
    printf '%s\n' "Port $PORT" 'HostKeyAlias node' "UserKnownHostsFile $KNOWN_HOSTS" \
        'GlobalKnownHostsFile /dev/null' "IdentityFile $KEYS/id_ed25519" >"$SETTINGS"
}

# Each name waits 5 seconds for the first server, so taking turns would outlast the timeout.
test_500_names_when_the_first_name_server_is_down() {
    start_network 'nameserver 127.0.0.2' 'nameserver 127.0.0.3' 'options attempts:5'
    run "${INSIDE[@]}" "$CLUSRUN" -F "$SETTINGS" -w 'n[1-500].test' -f 500 -t 100 --format json true
    assert_equal "$(jq -r .state "$OUT" | uniq -c | xargs)" '500 ok'
}

# The resolver goes on for longer than a test may take.
test_the_connect_timeout_ends_a_run_whose_names_get_no_answer() {
    start_network 'nameserver 127.0.0.2' 'options timeout:30 attempts:5'
    run "${INSIDE[@]}" "$CLUSRUN" -F "$SETTINGS" -w 'n[1-2].test' -t 1 --format json true
    assert_json "$OUT" '"\(.node) \(.state) \(.error)"' \
        n{1,2}'.test unreachable timed out after 1s waiting for the name look-up'
}

test_an_address_waits_for_no_name() {
    start_network 'nameserver 127.0.0.2' 'options timeout:30 attempts:5'
    printf '%s\n' 'Host z' 'HostName 127.0.0.1' >>"$SETTINGS"
    start "${INSIDE[@]}" "$CLUSRUN" -F "$SETTINGS" -w 'n[1-40].test,z' -f 41 --threads 1 -t 1000 \
        echo here
    wait_until has "$OUT" 'z: here'
    kill -s TERM "$RUN_PID"
    finish
    assert_status 143
}

# A look-up keeps its socket after its node has timed out.
test_unanswered_names_leave_descriptors_for_other_nodes() {
    start_network 'nameserver 127.0.0.2' 'options timeout:30 attempts:5'
    printf '%s\n' 'Host z' 'HostName 127.0.0.1' 'ConnectTimeout 100' \
        'Host *' 'ConnectTimeout 1' >>"$SETTINGS"
    run "${INSIDE[@]}" prlimit --nofile=200 "$CLUSRUN" -F "$SETTINGS" -w 'n[1-240].test,z' \
        -R native -f 40 --threads 1 --format json true
    assert_json "$OUT" 'select(.error != "timed out after 1s waiting for the name look-up") |
        "\(.node) \(.state)"' 'z ok'
}

test_an_address_waits_for_no_name_under_a_low_limit_on_processes() {
    start_network 'nameserver 127.0.0.2' 'options timeout:30 attempts:5'
    printf '%s\n' 'Host z' 'HostName 127.0.0.1' 'ConnectTimeout 20' \
        'Host *' 'ConnectTimeout 1' >>"$SETTINGS"
    run "${INSIDE[@]}" prlimit --nproc=1024 "$CLUSRUN" -F "$SETTINGS" -w 'n[1-40].test,z' -f 40 \
        --threads 1 --format json true
    assert_json "$OUT" 'select(.state == "ok").node' z
}

# Servers and agents that belong to one test. tests/README.md describes each function.

OWN_IDENTITY_HOSTS=()

write_ssh_config() {
    closing_blocks "$KNOWN_HOSTS" "$CLOSED_PORT" "${OWN_IDENTITY_HOSTS[@]/#/!}" |
        cat "$TEST_DIR/hosts" - >"$SSH_CONFIG"
    # ssh's own first choice costs ten times the CPU.
    [[ $TRANSPORT != openssh ]] || echo '    KexAlgorithms ^curve25519-sha256' >>"$SSH_CONFIG"
}

add_host() {
    local blocks names
    blocks=$(host_block "$@" && cat "$TEST_DIR/hosts")
    printf '%s\n' "$blocks" >"$TEST_DIR/hosts"
    # IdentityFile adds up, so the usual key would hide a failure of the one under test.
    if [[ ${*:3} == *IdentityFile* ]]; then
        read -ra names <<<"$1"
        OWN_IDENTITY_HOSTS+=("${names[@]}")
    fi
    write_ssh_config
}

node_port() {
    cat "$(first_file {"$TEST_DIR","$CLUSTER"}/"$1"/port)"
}

new_server() {
    SERVER=$TEST_DIR/$1
    mkdir "$SERVER" || fail "the server name $1 is taken"
    export NODE_HOME=$SERVER/home SERVER_LOG=$SERVER/log
}

login_shell() {
    need_command "${LOGIN_SHELL:-bash}"
    SHELL_PATH=$(command -v "${LOGIN_SHELL:-bash}")
}

trust_sshd() {
    local files
    mapfile -t files < <(sed -n 's/^HostKey "\?\([^"]*\)"\?$/\1.pub/p' "$SERVER/sshd_config")
    known_host "$PORT" "${files[@]}" >>"$KNOWN_HOSTS"
}

start_sshd() {
    login_shell
    new_server "$1"
    sshd_start "$SERVER" "$SHELL_PATH" "${@:2}"
    trust_sshd
    add_host "$1" "$PORT"
}

launch_dropbear() {
    launch "$1" 'Not backgrounding' "${LAUNCHER[@]}" "$(tool_path dropbear)" \
        -F -E -s -m -r "$1/host_key" -P "$1/dropbear.pid" -p "127.0.0.1:$PORT"
}

start_dropbear() {
    provide_dropbear || skip "dropbear cannot be had"
    login_shell
    new_server "$1"
    write_accounts "$SERVER" "$SHELL_PATH"
    mkdir "$NODE_HOME/.ssh"
    cp "$KEYS/authorized_keys" "$NODE_HOME/.ssh/"
    wrap_accounts "$SERVER"
    "${LAUNCHER[@]}" "$(tool_path dropbearkey)" -t ed25519 -f "$SERVER/host_key" 2>/dev/null |
        grep '^ssh-' >"$SERVER/host_key.pub"
    on_free_port "$SERVER" launch_dropbear
    known_host "$PORT" "$SERVER/host_key.pub" >>"$KNOWN_HOSTS"
    add_host "$1" "$PORT"
}

start_silent_listener() {
    new_server "$1"
    port_start "$SERVER" silent
    add_host "$1" "$PORT"
}

# start_relay SERVER NAME=FAULT...
start_relay() {
    local server_port name own_port blocks
    server_port=$(node_port "$1")
    RELAY=$(mktemp -d "$TEST_DIR/relay.XXXXXX")
    touch "$RELAY"/{faults,connections,sizes}
    launch "$RELAY" ready "$TOP/tests/e2e/harness/relay" "$RELAY" "$server_port" "${@:2}" ||
        fail "the relay did not start: $(<"$RELAY/log")"
    blocks=$(while read -r name own_port; do
        host_block "$name" "$own_port" "HostKeyAlias [127.0.0.1]:$server_port"
    done <"$RELAY/ports" && cat "$TEST_DIR/hosts")
    printf '%s\n' "$blocks" >"$TEST_DIR/hosts"
    write_ssh_config
}

# The files that replace the machine's own inside the account server's mount namespace.
write_private_etc() {
    local etc=$SERVER/etc service
    mkdir -p "$etc/pam.d" "$NODE_HOME" "$SERVER/root"
    chown 61000:61000 "$NODE_HOME"
    printf '%s\n' "root:x:0:0::$SERVER/root:/bin/bash" 'sshd:x:65533:65533::/:/bin/false' \
        "$ACCOUNT:x:61000:61000::$NODE_HOME:$SHELL_PATH" >"$etc/passwd"
    printf '%s\n' root:x:0: tty:x:5: sshd:x:65533: "$ACCOUNT:x:61000:" >"$etc/group"
    printf '%s:%s:20000::::::\n' root '*' sshd '*' \
        "$ACCOUNT" "$(openssl passwd -6 -stdin <<<"$PASSWORD")" >"$etc/shadow"
    printf '%s\n' 'Defaults env_reset, !fqdn, !syslog' "Defaults logfile=$SERVER/sudo.log" \
        'root ALL=(ALL:ALL) ALL' "${SUDOERS-$ACCOUNT ALL=(ALL:ALL) ALL}" >"$etc/sudoers"
    chmod 440 "$etc/shadow" "$etc/sudoers"
    for service in sshd sudo sudo-i other; do
        printf '%s\n' 'auth required pam_unix.so nodelay' 'account required pam_unix.so' \
            'session required pam_permit.so' >"$etc/pam.d/$service"
    done
}

start_account_sshd() {
    can_unshare || skip "a server with its own accounts needs root and a mount namespace"
    need_command sudo
    login_shell
    new_server "$1"
    ACCOUNT=tester
    PASSWORD=${PASSWORD:-$(openssl rand -hex 12)}
    write_private_etc
    write_sshd_config "$SERVER" "${@:2}" 'UsePAM yes' 'PasswordAuthentication yes' \
        'KbdInteractiveAuthentication yes'
    LAUNCHER=(unshare --mount sh -ec '
        for file in "$0"/*; do mount --bind "$file" "/etc/${file##*/}"; done
        mount -t tmpfs -o mode=755 run /run
        mkdir /run/sshd
        for dir in /var/lib/sudo /var/db/sudo /var/log; do
            [ ! -d "$dir" ] || mount -t tmpfs -o mode=755 private "$dir"
        done
        exec "$@"' "$SERVER/etc" env LD_LIBRARY_PATH="$(tool_libraries)")
    on_free_port "$SERVER" launch_sshd
    trust_sshd
    add_host "$1" "$PORT" "User $ACCOUNT"
}

start_agent() {
    local key
    mkdir "$TEST_DIR/agent"
    export SSH_AUTH_SOCK=$TEST_DIR/agent/socket
    launch "$TEST_DIR/agent" 'Agent pid' SHELL=/bin/sh ssh-agent -D -a "$SSH_AUTH_SOCK" ||
        fail "ssh-agent did not start"
    for key; do
        ssh-add -q "$key"
    done
}

signal_server() {
    local pid pids
    read -r pid _ <"$TEST_DIR/$2/pid"
    mapfile -t pids < <(process_tree "$pid")
    # One of them may have ended since the list was made.
    kill -s "$1" "${pids[@]}" 2>/dev/null || true
}

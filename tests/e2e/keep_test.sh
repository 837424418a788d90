# --keep: which connections are used again, and `clusrun connections`.
export TRANSPORTS="native openssh"

# shellcheck source=keep.sh
source "$TOP/tests/e2e/keep.sh"

test_five_calls_and_every_verb_make_one_login() {
    start_sshd a
    echo text >file
    echo 'echo from a script' >script
    kept -w a --format json 'echo out; echo err >&2'
    assert_json "$OUT" '[.stdout, .stderr, .transport]' "[\"out\\n\",\"err\\n\",\"$TRANSPORT\"]"
    run clusrun --keep 5m -w a 'exit 3'
    assert_status 1
    kept -w a --stdin file cat
    assert_stdout 'a: text'
    kept -w a --script script
    assert_stdout 'a: from a script'
    assert clusrun put --keep 5m -w a file copy
    assert clusrun get --keep 5m -w a copy back
    assert cmp file back/a/copy
    kept -w a --durable true
    kept -w a true
    assert_logins a 1

    assert clusrun --keep 0 -w a true
    assert_logins a 2
}

test_the_config_can_ask_for_it() {
    start_sshd a
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    echo 'keep: 5m' >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    KEEP_FOR='' clusrun -w a true
    KEEP_FOR='' clusrun -w a true
    assert_logins a 1
}

test_connections_are_listed_and_closed() {
    run clusrun connections
    assert_status 0
    assert_stdout
    kept -w 'n[1-2]' true
    run clusrun connections
    assert_matches "$OUT" '^NODE +LOGIN +TRANSPORT +IDLE +CLOSES IN$'
    assert_matches "$OUT" "^n2 +$USER@127.0.0.1:$(node_port n2) +$TRANSPORT +[0-9]+s +[0-9]+s$"
    keeper=$(keeper_pid)
    assert_equal "$(stat -c %a "$TMPDIR/clusrun-$UID")" 700

    hold n1
    wait_until test -s runs
    assert has_connections 1 1
    clusrun connections --close 2>closed
    assert_file closed 'clusrun: closed 1 connection; 1 in use will close as their calls end'
    touch go
    finish
    assert_status 0
    wait_until not process_alive "$keeper"
    assert has_connections 0 0
}

test_the_keeper_ends_when_it_has_been_idle() {
    start clusrun --keep 0.2s -w n1 "touch $SCRATCH/began; until [ -e $SCRATCH/go ]; do sleep 0.05; done"
    wait_until test -e began
    keeper=$(keeper_pid)
    touch go
    finish
    assert_status 0
    wait_until not process_alive "$keeper"
}

test_a_changed_ssh_config_leads_to_the_other_node() {
    start_sshd a "HostKey $KEYS/host_ed25519"
    add_host x "$PORT" 'HostKeyAlias shared'
    start_sshd b "HostKey $KEYS/host_ed25519"
    echo "shared $(<"$KEYS/host_ed25519.pub")" >>"$KNOWN_HOSTS"
    kept -w x 'echo $TEST_NODE'
    assert_stdout 'x: a'
    kept -w x -o "Port=$PORT" 'echo $TEST_NODE'
    assert_stdout 'x: b'
    add_host x "$PORT"
    kept -w x 'echo $TEST_NODE'
    assert_stdout 'x: b'
}

test_other_keys_and_users_log_in_for_themselves() {
    start_sshd a
    new_key stranger -t ed25519
    install -m 600 "$KEYS/id_ed25519" key
    add_host a "$PORT" 'IdentityFile key'
    kept -w a true
    OPTIONS=(--keep 5m -l nobody-at-all)
    assert_states a 'a denied'
    cp stranger key
    OPTIONS=(--keep 5m)
    assert_states a 'a denied'
}

test_a_revoked_or_forgotten_host_key_is_noticed() {
    start_sshd a "HostKey $KEYS/host_ed25519"
    OPTIONS=(--keep 5m)
    cp "$KNOWN_HOSTS" trusted
    assert_states a 'a ok'
    echo "@revoked * $(<"$KEYS/host_ed25519.pub")" >>"$KNOWN_HOSTS"
    assert_states a 'a untrusted'
    assert has_connections 0 0
    cp trusted "$KNOWN_HOSTS"
    assert_states a 'a ok'
    : >"$KNOWN_HOSTS"
    assert_states a 'a untrusted'
}

test_revoked_host_keys_file_is_noticed() {
    [[ $TRANSPORT == openssh ]] || TRANSPORT=auto
    start_sshd a "HostKey $KEYS/host_ed25519"
    : >revoked
    OPTIONS=(--keep 5m -o RevokedHostKeys=revoked)
    assert_states a 'a ok'
    assert_states a 'a ok'
    assert_logins a 1
    cp "$KEYS/host_ed25519.pub" revoked
    assert_states a 'a untrusted'
}

test_a_jump_host_is_kept_and_its_key_is_watched() {
    start_sshd a
    start_sshd gate "HostKey $KEYS/host_ed25519" 'AllowTcpForwarding yes'
    grep -F "]:$PORT " "$KNOWN_HOSTS" >gate_hosts
    add_host gate "$PORT" "UserKnownHostsFile $SCRATCH/gate_hosts"
    OPTIONS=(--keep 5m -J gate)
    assert_states a 'a ok'
    assert_states a 'a ok'
    assert_logins gate 1
    assert_logins a 1
    : >gate_hosts
    assert_states a 'a untrusted'
}

test_each_call_has_its_own_environment_and_directory() {
    start_sshd a 'AcceptEnv COLOUR'
    add_host a "$PORT" 'SendEnv COLOUR'
    COLOUR=red kept -w a 'echo "$COLOUR"'
    assert_stdout 'a: red'
    kept -w a 'echo "[$COLOUR]"'
    assert_stdout 'a: []'

    mkdir one two
    { echo 'Host x' && echo "    Port $(node_port n1)" && echo '    HostName 127.0.0.1'; } >one/config
    sed "s/Port .*/Port $(node_port n2)/" one/config >two/config
    tee -a one/config two/config <"$SSH_CONFIG" >/dev/null
    (cd one && SSH_CONFIG=config kept -w x 'echo $TEST_NODE')
    assert_stdout 'x: n1'
    (cd two && SSH_CONFIG=config kept -w x 'echo $TEST_NODE')
    assert_stdout 'x: n2'
}

test_a_proxy_command_that_reads_a_variable() {
    start_sshd a "HostKey $KEYS/host_ed25519"
    start_sshd b "HostKey $KEYS/host_ed25519"
    printf '%s\n' 'exec 3<>"/dev/tcp/127.0.0.1/$TARGET"' 'cat <&3 &' 'exec cat >&3' >proxy
    add_host x "$PORT" 'ProxyCommand bash proxy'
    for name in a b a; do
        TARGET=$(node_port "$name") kept -w x 'echo $TEST_NODE'
        assert_stdout "x: $name"
    done
    assert_logins a 1
}

test_a_later_call_signs_with_its_own_agent() {
    start_sshd a
    add_host a "$PORT" 'IdentityFile none' 'IdentitiesOnly no' 'IdentityAgent SSH_AUTH_SOCK'
    kept -w n1 true
    start_agent "$KEYS/id_ed25519"
    OPTIONS=(--keep 5m)
    assert_states a 'a ok'
    ssh-add -qD
    assert_states a 'a denied'
}

test_what_only_ssh_can_route_is_not_kept() {
    [[ $TRANSPORT == openssh ]] || TRANSPORT=auto
    printf 'Match originalhost x exec "test -e %s"\n    Port %s\n' \
        "$SCRATCH/moved" "$(node_port n2)" >config
    add_host x "$(node_port n1)"
    cat "$SSH_CONFIG" >>config
    SSH_CONFIG=config kept -w x 'echo $TEST_NODE'
    assert_stdout 'x: n1'
    assert_has "$ERR" 'not every connection is kept: only ssh can tell where Match exec'
    touch moved
    SSH_CONFIG=config kept -w x 'echo $TEST_NODE'
    assert_stdout 'x: n2'
}

test_an_ssh_config_on_a_descriptor_is_not_read_by_the_keeper() {
    [[ $TRANSPORT == native ]] || TRANSPORT=$NATIVE
    SSH_CONFIG=/dev/fd/7 run clusrun --keep 5m -w n1 --format json true 7<"$SSH_CONFIG"
    assert_has "$ERR" 'is a pipe or a descriptor'
    assert has_connections 0 0
    SSH_CONFIG=/dev/null run clusrun --keep 5m -w n1 -o "Port=$CLOSED_PORT" -o HostName=127.0.0.1 \
        -o UserKnownHostsFile=/dev/fd/7 true 7<"$KNOWN_HOSTS"
    assert_has "$ERR" 'is a pipe or a descriptor'
}

test_an_include_is_found_in_the_home_of_each_call() {
    for name in n1 n2; do
        mkdir "$name"
        printf 'Host x\n    Port %s\n' "$(node_port "$name")" >"$name/part"
    done
    echo 'Include ~/part' | cat - "$SSH_CONFIG" >config
    for name in n1 n2; do
        HOME=$SCRATCH/$name SSH_CONFIG=config kept -w x 'echo $TEST_NODE'
        assert_stdout "x: $name"
    done
    wait_until has_connections 2 0
}

test_a_config_that_was_changed_during_a_call_and_changed_back() {
    add_host x "$(node_port n1)"
    cp "$SSH_CONFIG" before
    hold n3,x -f 1
    wait_until test -s runs
    add_host x "$(node_port n2)"
    touch go
    finish
    cp before "$SSH_CONFIG"
    kept -w x 'echo $TEST_NODE'
    assert_stdout 'x: n1'
}

test_the_keeper_has_nothing_of_the_first_calls_environment() {
    mkdir -m 700 runtime first
    XDG_RUNTIME_DIR=$SCRATCH/runtime
    export XDG_RUNTIME_DIR
    TMPDIR=$SCRATCH/first SSHPASS=hidden kept -w n1 true
    rmdir first
    kept -w n2 true
    assert_lacks "/proc/$(keeper_pid)/environ" SSHPASS
}

test_a_forwarded_agent_and_an_unchecked_proxy_are_not_kept() {
    [[ $TRANSPORT == openssh ]] || TRANSPORT=auto
    kept -w n1 -o ForwardAgent=yes true
    assert_has "$ERR" 'not every connection is kept: with ForwardAgent'
    printf '%s\n' 'exec 3<>"/dev/tcp/127.0.0.1/$1"' 'cat <&3 &' 'exec cat >&3' >proxy
    kept -w n1 -o 'ProxyCommand=bash proxy %p' -o StrictHostKeyChecking=no true
    assert_has "$ERR" 'a ProxyCommand may lead elsewhere'
    assert has_connections 0 0
}

test_another_kerberos_principal_logs_in_for_itself() {
    start_sshd a
    mkdir bin
    printf '%s\n' '#!/bin/sh' "echo \"Default principal: \$(cat '$SCRATCH/principal')\"" >bin/klist
    chmod +x bin/klist
    for name in admin admin me; do
        echo "$name@EXAMPLE.ORG" >principal
        PATH=$SCRATCH/bin:$PATH kept -w a -o GSSAPIAuthentication=yes true
    done
    assert_logins a 2
}

test_another_version_takes_over() {
    start_sshd a
    kept -w a true
    old=$(keeper_pid)
    cp "$CLUSRUN" upgraded
    [[ ! -d ${CLUSRUN%/*}/lib ]] || ln -s "${CLUSRUN%/*}/lib" lib
    CLUSRUN=$SCRATCH/upgraded kept -w a true
    assert_logins a 2
    wait_until not process_alive "$old"
    assert_equal "$(readlink "/proc/$(keeper_pid)/exe")" "$SCRATCH/upgraded"
}

test_a_folder_that_others_can_enter_is_not_used() {
    mkdir -m 755 "$TMPDIR/clusrun-$UID"
    kept -w n1 true
    assert_has "$ERR" "$TMPDIR/clusrun-$UID is not yours alone"
    assert_equal "$(ls -A "$TMPDIR/clusrun-$UID")" ''
    run clusrun connections
    assert_status 1
}

test_a_password_is_asked_for_once_and_not_held() {
    start_password_nodes 'KbdInteractiveAuthentication no'
    terminal_start clusrun --keep 5m -w 'p[1-2]' true
    terminal_wait 'login password: '
    terminal_type "$PASSWORD"
    terminal_finish
    assert_status 0
    kept -w 'p[1-2]' --sudo --password-file secret id -un
    assert_stdout_unordered 'p1: root' 'p2: root'
    assert_logins server 2
    OPTIONS=(--keep 5m)
    assert_states p3 'p3 denied'
    [[ $SANITIZER ]] || wait_until not memory_has "$(keeper_pid)" "${PASSWORD##* }"
}

# memory_has PID TEXT
memory_has() {
    local range access
    while read -r range access _; do
        [[ $access != rw* ]] || dd if="/proc/$1/mem" bs=4096 status=none \
            skip=$((16#${range%-*} / 4096)) count=$(((16#${range#*-} - 16#${range%-*}) / 4096))
    done <"/proc/$1/maps" >memory
    grep -qaF "$ACCOUNT" memory || fail "the keeper's memory was not read"
    grep -qaF -- "$2" memory
}

test_a_passphrase_unlocks_the_key_for_one_call() {
    lock_key ed25519
    terminal_start clusrun --keep 5m -w p1 true
    terminal_wait passphrase
    terminal_type 'open sesame'
    terminal_finish
    assert_status 0
    wait_until not private_agent
    OPTIONS=(--keep 5m)
    assert_states p1 'p1 ok'
}

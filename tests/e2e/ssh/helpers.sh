# For the tests of logins, host keys, keyscan, jump hosts, the openssh transport and passwords.

# shellcheck source=../native.sh
source "$TOP/tests/e2e/native.sh"

OPTIONS=() # for assert_states

name_of() {
    echo "[127.0.0.1]:$(node_port "$1")"
}

key_of() {
    cut -d' ' -f1,2 "$CLUSTER/$1/host_key.pub"
}

fingerprint_of() {
    key_of "$1" | ssh-keygen -l -f - | cut -d' ' -f2
}

assert_standings() {
    assert_equal "$(awk '{ print $1, $2 }' "$OUT")" "$(printf '%s\n' "$@")"
}

# Gives m1 to m30 a name each in known_hosts, which has none of them.
thirty_new_nodes() {
    local number
    for number in {1..30}; do
        printf 'Host m%s\n    HostKeyAlias m%s\n' "$number" "$number"
    done >>"$SSH_CONFIG"
    : >"$KNOWN_HOSTS"
}

# assert_states NODES 'NODE STATE'...: and the command ran on just those that are ok.
assert_states() {
    : >runs
    run clusrun -w "$1" --format json "${OPTIONS[@]}" "echo \$CLUSRUN_NODE >>$SCRATCH/runs"
    assert_json "$OUT" '"\(.node) \(.state)"' "${@:2}"
    assert_equal "$(sort runs)" "$(jq -r 'select(.state == "ok").node' "$OUT" | sort)"
}

new_key() {
    ssh-keygen -q -N '' -C "$1" -f "$SCRATCH/$1" "${@:2}"
}

# The hosts ed25519, ecdsa and rsa lead to $PORT, each with a key of that type that ./ca has signed.
add_certified_hosts() {
    local type
    for type in ed25519 ecdsa rsa; do
        install -m 600 "$KEYS/id_$type"{,.pub} .
        ssh-keygen -q -s ca -I tester -n "$(id -un)" "id_$type.pub"
        add_host "$type" "$PORT" "IdentityFile $SCRATCH/id_$type"
    done
}

# A name for the shared n1 that is offered only what the given lines name.
alias_of_n1() {
    add_host "$1" "$(node_port n1)" "${@:2}"
}

# assert_runs NODES TRANSPORT [OPTION...]: the command ran exactly once on each, by that transport.
# Where there is no native transport, ssh stands in for it.
assert_runs() {
    local transport=$2
    has_native || transport=openssh
    rm -f runs
    run clusrun -w "$1" --format json "${@:3}" "echo \$CLUSRUN_NODE >>$SCRATCH/runs"
    assert_status 0
    assert_equal "$(jq -r '"\(.state) \(.transport)"' "$OUT" | sort -u)" "ok $transport"
    assert_equal "$(sort runs)" "$(clusrun nodes -w "$1" --format list | sort)"
}

# libssh2_is_from VERSION: the library in use is that one or later.
libssh2_is_from() {
    { echo "$1"; "$CLUSRUN" --version | sed -n 's/^libssh2 \([0-9.]*\).*/\1/p'; } | sort -CV
}

# native_from VERSION: the transport that `auto` ends with for what libssh2 gained in that version.
native_from() {
    if has_native && libssh2_is_from "$1"; then echo native; else echo openssh; fi
}

lock_key() {
    install -m 600 "$KEYS/id_$1" locked
    ssh-keygen -q -p -a 1 -N 'open sesame' -f locked >/dev/null
    alias_of_n1 'p*' "IdentityFile $SCRATCH/locked"
}

private_agent() {
    pgrep -f "^ssh-agent -a $TMPDIR/"
}

logins() {
    grep -c '^Accepted publickey' "$TEST_DIR/$1/log" || true
}

# Puts an ssh first in PATH that notes its process id in $SCRATCH/pids, and then runs LINE...
watch_ssh() {
    mkdir bin
    printf '%s\n' '#!/bin/sh' "echo \$\$ >>'$SCRATCH/pids'" "$@" \
        "exec '$(command -v ssh)' \"\$@\"" >bin/ssh
    chmod +x bin/ssh
    PATH=$SCRATCH/bin:$PATH
}

no_ssh_left() {
    local pid
    while read -r pid; do
        ! process_alive "$pid" || return 1
    done <pids
}

# start_master NAME: the user's own master, at the ControlPath of NAME.
start_master() {
    add_host "$1" "$PORT" "ControlPath $SCRATCH/master"
    ssh -F "$SSH_CONFIG" -M -N "$1" </dev/null &>master.log &
    export MASTER=$!
    wait_until test -S master
}

assert_master_lives() {
    assert ssh -F "$SSH_CONFIG" -o ProxyCommand=false "$1" true
}

# start_password_nodes [LINE...]: p1, p2, ... are one server that takes no key; `secret` has its
# password, and `wrong` another.
start_password_nodes() {
    start_sudo_nodes "$@" 'PubkeyAuthentication no'
}

# The same, but keys log in.
start_sudo_nodes() {
    PASSWORD="a 'b' \$c \\ $(openssl rand -hex 8)"
    start_account_sshd server "$@" 'LogLevel VERBOSE'
    add_host 'p*' "$PORT" "User $ACCOUNT"
    printf '%s\n' "$PASSWORD" >secret
    echo 'not the password' >wrong
}

count() {
    grep -cE -e "$2" -- "$1" || true
}

failed_logins() {
    count "$SERVER_LOG" '^Failed (password|keyboard-interactive)'
}

assert_sudo_keeps_input_and_status() {
    head -c 200K /dev/urandom >data
    run clusrun -w 'p[1-2]' -q -d out --sudo --stdin data "$@" 'cat; id -un >&2; exit 7'
    assert_json out/results.jsonl 'select(.state != "running") | .exit' 7 7
    assert cmp data out/p1.out
    assert cmp data out/p2.out
    assert_file out/p1.err root
}

# As start_sshd, with a log that shows each connection and each penalty.
start_counting_sshd() {
    start_sshd "$@" 'LogLevel VERBOSE'
}

# assert_only_logins COUNT: the server has had so many connections, and each of them logged in.
assert_only_logins() {
    assert_equal "$(count "$SERVER_LOG" '^Connection from')" "$1"
    assert_equal "$(count "$SERVER_LOG" '^Accepted publickey')" "$1"
    assert_lacks "$SERVER_LOG" penalty
}

# measure_login SERVER: sets DOWN to the bytes that it sends, with OPTIONS, until a key has been
# refused. A login that works takes more.
measure_login() {
    rm -f stranger{,.pub}
    new_key stranger -t ed25519
    printf '%s\n' 'exec 3<>"/dev/tcp/127.0.0.1/$1"' \
        "while dd bs=64K count=1 status=none >down.new <&3 && [[ -s down.new ]]; do" \
        '    cat down.new >>down; cat down.new' 'done &' 'exec cat >&3' >measure
    rm -f down
    add_host measured "$(node_port "$1")" "IdentityFile $SCRATCH/stranger" \
        "ProxyCommand bash $SCRATCH/measure %p"
    assert_states measured 'measured denied'
    DOWN=$(wc -c <down)
    export DOWN
}

# own_nodes COUNT: puts servers of this test's own, with the same keys and names, in the place of the
# first shared ones. It is for a test that hangs up without a login, for which sshd would in the end
# lock out every test.
own_nodes() {
    local number
    for ((number = 1; number <= $1; number++)); do
        start_sshd "n$number" "HostKey $CLUSTER/n$number/host_key"
        add_host "m*$number" "$PORT"
        ((number > 2)) || add_host "m*$(((number + 8) % 10))" "$PORT"
    done
}

# A server that shares no MAC with libssh2, which shows only once it has been connected to.
start_sshd_that_needs_ssh() {
    start_counting_sshd "$@" 'Ciphers aes128-ctr' 'MACs umac-128@openssh.com'
}

need_post_quantum_ssh() {
    ssh -Q kex | grep -q sntrup761 || skip "this OpenSSH is too old for sntrup761"
}

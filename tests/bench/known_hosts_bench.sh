# What hashed known_hosts entries cost: each has its own salt, so no index can find a name.

ENTRIES=${ENTRIES:-10000}
NODES=${NODES:-$ENTRIES}

# Every node gets a name of its own to look up, with the key of the server behind it. Only eight keys
# make the worst case, since a key that one line has would lead straight to that line.
write_files() {
    local number server keys=() ports=()
    for server in {1..8}; do
        keys[server]=$(cut -d' ' -f1,2 "$CLUSTER/n$server/host_key.pub")
        ports[server]=$(<"$CLUSTER/n$server/port")
    done
    mkdir hostlists
    for ((number = 1; number <= ENTRIES; number++)); do
        server=$(((number + 9) % 10 % 8 + 1))
        printf 'Host m%s\n    HostKeyAlias m%s\n' $number $number >&3
        echo "m$number ${keys[server]}" >&4
        echo "a$number addr=127.0.0.1 port=${ports[server]}" >&5
        echo "[a$number]:${ports[server]} ${keys[server]}"
    done >addr 3>ssh_config 4>plain 5>hostlists/all
    printf 'Host a*\n    HostName %%h\n' | cat - "$SSH_CONFIG" >>ssh_config
    cp plain hashed
    ssh-keygen -q -H -f hashed >/dev/null 2>&1
    ssh-keygen -q -H -f addr >/dev/null 2>&1
    expect 'hashed entries' "$(cat hashed addr | grep -c '^|1|')" $((2 * ENTRIES))
}

# round COUNT TITLE FILE PREFIX [OPTION...]
round() {
    local count=$1 name=$3$1 before
    before=$(logins)
    # The nodes are spread over the whole file, so that an early match flatters nothing.
    measure "$name" "$CLUSRUN" -F ssh_config -R native -f 64 -t 120 \
        -o "UserKnownHostsFile=$PWD/$3" "${@:5}" \
        -w "$4[1-$((ENTRIES / count * count))/$((ENTRIES / count))]" true
    expect logins $(($(logins) - before)) "$count"
    row "$count" "$2" "$(calculate %.1f "$(<"$name.wall")")" "$(calculate %.2f "$(<"$name.cpu")")" \
        "$(calculate %.2f "1000 * $(<"$name.cpu") / $count")"
}

bench() {
    local count
    write_files
    printf 'known_hosts: %s entries, "true", fanout 64, one round\n\n' "$ENTRIES"
    table Nodes Entries 'Wall, s' 'Controller CPU, s' 'CPU a node, ms'
    for count in $((NODES / 10)) "$NODES"; do
        round "$count" plain plain m
        round "$count" hashed hashed m
        round "$count" 'hashed, nodes with addr' addr a -I hostlists
    done
    cp addr others
    round $((NODES / 10)) 'hashed, all nodes new' others m -o StrictHostKeyChecking=accept-new
}

# What hashed known_hosts entries cost: each has its own salt, so no index can find a name.

ENTRIES=${ENTRIES:-10000}
NODES=${NODES:-$ENTRIES}

# Every node gets a name of its own to look up, with the key of the server behind it.
write_files() {
    local number server keys=() key
    for server in {1..8}; do
        keys[server]=$(cut -d' ' -f1,2 "$CLUSTER/n$server/host_key.pub")
    done
    for ((number = 1; number <= ENTRIES; number++)); do
        key=${keys[(number + 9) % 10 % 8 + 1]}
        printf 'Host m%s\n    HostKeyAlias m%s\n' $number $number >&3
        echo "m$number $key"
    done >plain 3>ssh_config
    cat "$SSH_CONFIG" >>ssh_config
    cp plain hashed
    ssh-keygen -q -H -f hashed >/dev/null 2>&1
    expect 'hashed entries' "$(grep -c '^|1|' hashed)" "$ENTRIES"
}

bench() {
    local count kind before
    write_files
    printf 'known_hosts: %s entries, "true", fanout 64, one round\n\n' "$ENTRIES"
    table Nodes Entries 'Wall, s' 'Controller CPU, s' 'CPU a node, ms'
    for count in $((NODES / 10)) "$NODES"; do
        for kind in plain hashed; do
            before=$(logins)
            # The nodes are spread over the whole file, so that an early match flatters nothing.
            measure "$kind$count" "$CLUSRUN" -F ssh_config -R native -f 64 -t 120 \
                -o "UserKnownHostsFile=$PWD/$kind" \
                -w "m[1-$((ENTRIES / count * count))/$((ENTRIES / count))]" true
            expect logins $(($(logins) - before)) "$count"
            row "$count" $kind "$(calculate %.1f "$(<"$kind$count.wall")")" \
                "$(calculate %.2f "$(<"$kind$count.cpu")")" \
                "$(calculate %.2f "1000 * $(<"$kind$count.cpu") / $count")"
        done
    done
}

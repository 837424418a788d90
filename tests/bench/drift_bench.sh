# An unchanged tree of config files, beside rsync under xargs and Ansible's copy module. Ansible
# takes minutes a node, so it gets only ANSIBLE_NODES of them, once, and its ratio is a lower bound.

NODES=${NODES:-64}
ANSIBLE_NODES=${ANSIBLE_NODES:-2}
FILES=${FILES:-200}
ROUNDS=${ROUNDS:-5}

# shellcheck source=homes.sh
source "$TOP/tests/bench/homes.sh"

with_put() {
    "$CLUSRUN" put -F ssh_config -t 120 -w "c[1-$NODES]" --format json "$@" conf .
}

with_checksum() {
    with_put --checksum
}

with_diff() {
    with_put --diff
}

with_rsync() {
    xargs -a names -P "$NODES" -I {} rsync -e 'ssh -F ssh_config' -rlpti "$@" conf {}:
}

with_rsync_sums() {
    with_rsync --checksum
}

# With pipelining and shared connections, which is Ansible at its fastest.
with_ansible() {
    LC_ALL=C.UTF-8 ANSIBLE_PIPELINING=true ANSIBLE_HOME=$PWD/ansible \
        ANSIBLE_REMOTE_TMP=$PWD/ansible/remote ANSIBLE_SSH_CONTROL_PATH_DIR=$PWD/ansible \
        ANSIBLE_SSH_ARGS="-F $PWD/ssh_config -o ControlMaster=auto -o ControlPersist=10s" \
        ansible all -i "$(head -n "$ANSIBLE_NODES" names | tr '\n' ,)" -f "$ANSIBLE_NODES" -o \
        -e "ansible_python_interpreter=$(command -v python3)" \
        -m copy -a "src=conf dest=$PWD/{{inventory_hostname}}/home/"
}

make_tree() {
    local file
    for ((file = 0; file < FILES; file++)); do
        mkdir -p "conf/service$((file / 20))"
        seq -f "setting_${file}_%.0f = value" 60 >"conf/service$((file / 20))/$file.conf"
    done
}

count_changed() {
    jq -s "map(select(.state == \"ok\" and .changed == $2)) | length" "$1.out"
}

bench() {
    local tools=(checksum diff rsync rsync_sums) tool round nodes wall
    local -A labels=([checksum]='clusrun put --checksum' [diff]='clusrun put --diff'
        [rsync]='rsync, by size and time' [rsync_sums]='rsync --checksum' [ansible]='ansible -m copy')
    start_nodes
    make_tree
    measure first with_checksum
    expect 'nodes changed at first' "$(count_changed first true)" "$NODES"
    for ((round = 0; round < ROUNDS; round++)); do
        for tool in "${tools[@]}"; do
            measure "$tool" "with_$tool"
        done
        expect 'unchanged nodes' "$(count_changed checksum false) $(count_changed diff false)" \
            "$NODES $NODES"
        expect "rsync's changes" "$(cat rsync.out rsync_sums.out)" ''
    done
    measure ansible with_ansible
    expect "Ansible's unchanged nodes" "$(grep -c '| SUCCESS .*"changed": false' ansible.out)" \
        "$ANSIBLE_NODES"

    printf 'drift: %s files that are equal already, medians of %s rounds; Ansible once\n\n' \
        "$FILES" "$ROUNDS"
    table Tool Nodes 'Wall, s' 'Controller CPU, s' "Wall / clusrun's"
    for tool in "${tools[@]}" ansible; do
        [[ $tool == ansible ]] && nodes=$ANSIBLE_NODES || nodes=$NODES
        wall=$(median "$tool.wall")
        row "${labels[$tool]}" "$nodes" "$(calculate %.2f "$wall")" \
            "$(calculate %.2f "$(median "$tool.cpu")")" \
            "$(calculate %.2f "$wall / $(median checksum.wall)")"
    done
}

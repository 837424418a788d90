# A runbook of ten steps, beside the same in ansible-playbook with pipelining and ControlPersist.

# shellcheck source=peers.sh
source "$TOP/tests/bench/peers.sh"
# shellcheck source=masters.sh
source "$TOP/tests/bench/masters.sh"

NODES=${NODES:-64}
FANOUT=${FANOUT:-64}
ROUNDS=${ROUNDS:-3}
STEPS=10

write_books() {
    local step
    echo steps: >runbook.yaml
    printf '%s\n' '- hosts: all' '  gather_facts: false' '  tasks:' >playbook.yaml
    for ((step = 1; step <= STEPS; step++)); do
        echo "  - {name: s$step, run: 'echo $step >>$PWD/ran/\$CLUSRUN_NODE'}" >>runbook.yaml
        echo "    - {name: s$step, shell: 'echo $step >>$PWD/ran/{{ inventory_hostname }}'}" >>playbook.yaml
    done
    cat >ansible.cfg <<END
[defaults]
inventory = names
forks = $FANOUT
timeout = 120
interpreter_python = $(command -pv python3)
remote_tmp = $PWD/remote

[ssh_connection]
pipelining = true
ssh_args = -F $PWD/ssh_config -o ControlMaster=auto -o ControlPersist=600 -o ControlPath=$SOCKETS/%n
END
}

with_runbook() {
    "$CLUSRUN" -F ssh_config -f "$FANOUT" -t 120 -w "m[1-$NODES]" --runbook runbook.yaml
}

with_playbook() {
    LC_ALL=C.UTF-8 ANSIBLE_CONFIG=ansible.cfg ansible-playbook playbook.yaml
}

# take_turn runbook|playbook: it starts with no connection open.
take_turn() {
    local before node
    before=$(logins)
    rm -rf ran
    mkdir ran
    measure "$1" "with_$1"
    echo $(($(logins) - before)) >>"$1.logins"
    while read -r node; do
        expect "steps of the $1 on $node" "$(<"ran/$node")" "$(seq "$STEPS")"
    done <names
}

# figures TITLE NAME CPU_FILE
figures() {
    row "$1" "$(median "$2.logins")" "$(calculate %.2f "$(median "$2.wall")")" \
        "$(calculate %.2f "$(median "$3")")" \
        "$(calculate %.1f "$(median "$2.wall") / $(median runbook.wall)")" \
        "$(calculate %.1f "$(median "$3") / $(median runbook.cpu)")"
}

bench() {
    local round
    prepare_peers
    prepare_masters
    write_books
    for ((round = 0; round < ROUNDS; round++)); do
        take_turn runbook
        expect 'logins by clusrun' "$(tail -n 1 runbook.logins)" "$NODES"
        take_turn playbook
        find_masters
        expect masters "${#MASTERS[@]}" "$NODES"
        calculate %.3f "$(tail -n 1 playbook.cpu) + $(masters_cpu)" >>playbook.all_cpu
        end_masters
    done

    printf 'runbook: %s steps on %s nodes, fanout %s, medians of %s rounds\n\n' \
        "$STEPS" "$NODES" "$FANOUT" "$ROUNDS"
    table Tool Logins 'Wall, s' 'Controller CPU, s' "Wall / clusrun's" "CPU / clusrun's"
    figures 'clusrun --runbook' runbook runbook.cpu
    figures "ansible-playbook $(LC_ALL=C.UTF-8 ansible-playbook --version 2>&1 | sed -n '1s/.*core \(.*\)]/\1/p')" \
        playbook playbook.all_cpu
}

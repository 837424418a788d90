# Round trips to one node: the time of a call over a slow link, divided by the link's round trip.

# shellcheck source=distant.sh
source "$TOP/tests/bench/distant.sh"

ROUND_TRIP=${ROUND_TRIP:-300}
ROUNDS=${ROUNDS:-3}

near_clusrun() {
    "${NEAR[@]}" "$CLUSRUN" -F ssh_config -w w1 -N "$@"
}

near_ssh() {
    "${NEAR[@]}" ssh -F ssh_config "$@"
}

# echo_case NAME COMMAND...: times a call that must print `ran`.
echo_case() {
    measure "$@"
    expect "output of $1" "$(<"$1.out")" ran
}

# copy_case NAME COMMAND...: times a call that must replace the node's `file` with ours.
copy_case() {
    echo old >"$WIDE/sshd/home/file"
    measure "$@"
    cmp file "$WIDE/sshd/home/file" || die "$1 made no copy"
}

# clusrun_cases PREFIX OPTION...
clusrun_cases() {
    echo_case "$1-command" near_clusrun "${@:2}" 'echo ran'
    echo_case "$1-script" near_clusrun "${@:2}" --script script
    copy_case "$1-put" "${NEAR[@]}" "$CLUSRUN" put -F ssh_config -w w1 "${@:2}" file .
}

# ssh_cases PREFIX OPTION...
ssh_cases() {
    echo_case "$1-ssh" near_ssh "${@:2}" w1 'echo ran'
    copy_case "$1-scp" "${NEAR[@]}" scp -F ssh_config "${@:2}" file w1:
}

trips() {
    calculate %.1f "1000 * $(median "$1.wall") / $ROUND_TRIP"
}

# both_ways LABEL NAME
both_ways() {
    row "$1" "$(trips "cold-$2")" "$(trips "kept-$2")" \
        "$(calculate %.2f "$(median "cold-$2.wall") / $(median cold-ssh.wall)")" \
        "$(calculate %.2f "$(median "kept-$2.wall") / $(median kept-ssh.wall)")"
}

close_connections() {
    "$CLUSRUN" connections --close 2>/dev/null
    near_ssh -o ControlPath=master -O exit w1 2>/dev/null || true
}

bench() {
    local round
    start_distant 1
    lay_link "$ROUND_TRIP" 0
    export XDG_RUNTIME_DIR=$PWD/run
    mkdir -m 700 run
    trap 'close_connections; stop_wide' EXIT
    echo 'echo ran' >script
    head -c 2000 /dev/urandom >file

    for ((round = 0; round < ROUNDS; round++)); do
        clusrun_cases cold
        ssh_cases cold
    done
    echo_case first near_clusrun --keep 5m 'echo ran'
    echo_case first near_ssh -o ControlMaster=yes -o ControlPersist=5m -o ControlPath=master w1 'echo ran'
    for ((round = 0; round < ROUNDS; round++)); do
        clusrun_cases kept --keep 5m
        ssh_cases kept -o ControlPath=master
    done
    expect logins "$(grep -c '^Accepted' "$WIDE/sshd/log")" $((5 * ROUNDS + 2))

    printf 'trips: round trips to one node over a link of %s ms, medians of %s rounds\n\n' \
        "$ROUND_TRIP" "$ROUNDS"
    table Work 'With a login' 'Kept' "With a login / ssh's" "Kept / ssh's"
    both_ways ssh ssh
    both_ways 'clusrun, a command' command
    both_ways 'clusrun `--script`' script
    both_ways 'clusrun `put` of 2 KB' put
    both_ways 'scp of 2 KB' scp
}

# Time limits and signals really stop the remote processes.

export TRANSPORTS="native openssh local"

# A tree with every way of getting away: each process writes its id to $SCRATCH/pids.
write_tree() {
    cat >linger <<EOF
echo \$\$ >>$SCRATCH/pids
exec sleep 100
EOF
    cat >tree <<EOF
echo \$\$ >>$SCRATCH/pids
sh $SCRATCH/linger &
(sh $SCRATCH/linger &)
(env -i /bin/sh $SCRATCH/linger &)
(setsid env -i /bin/sh $SCRATCH/linger &)
(setsid sh $SCRATCH/linger >/dev/null 2>&1 &)
setsid env -i /bin/sh $SCRATCH/linger &
(trap '' TERM; exec sh $SCRATCH/linger) &
until [ \$(wc -l <$SCRATCH/pids) = 8 ]; do sleep 0.05; done
echo planted
wait
touch $SCRATCH/late
EOF
}

assert_tree_is_gone() {
    local pid
    assert_equal "$(wc -l <pids)" 8
    while read -r pid; do
        assert not process_alive "$pid"
    done <pids
    assert not test -e late
}

last_result() {
    jq -cs "last | $1" out/results.jsonl
}

need_ssh() {
    [[ ${TRANSPORT:?} != local ]] || skip "the transport makes no difference"
}

stop_tree_with() {
    write_tree
    start clusrun -w "${3:-n1}" -d out "sh $SCRATCH/tree"
    wait_until has "$OUT" planted
    kill -s "$1" "$RUN_PID"
    finish
    assert_status "$2"
    assert_tree_is_gone
    assert_equal "$(last_result .state)" '"cancelled"'
    assert_file "out/${3:-n1}.out" planted
    assert_has out/summary.txt cancelled
    assert_lacks "$ERR" 'not confirmed'
}

test_interrupt_stops_the_whole_tree() {
    stop_tree_with INT 130
}

test_term_stops_the_whole_tree() {
    stop_tree_with TERM 143
}

test_hangup_stops_the_whole_tree() {
    stop_tree_with HUP 129
}

test_tree_is_stopped_on_dropbear() {
    need_ssh
    start_dropbear small
    stop_tree_with TERM 143 small
}

# Dropbear drops a connection on which one command exits just as another starts.
test_dropbear_survives_commands_that_start_as_others_exit() {
    need_ssh
    start_dropbear small
    run clusrun -w small --sweep 1-100 --per-node 4 true
    assert_status 0
    add_host 'small?' "$PORT"
    printf '%s\n' 'checks:' '  - {name: hangs, run: sleep 600, timeout: 1s}' \
        '  - {name: next, run: echo 3}' >site.yaml
    run clusrun check -w 'small[1-4]' --format json site.yaml
    assert_json "$OUT" '[.nodes[].checks[1].status]' '["ok","ok","ok","ok"]'
    assert_lacks "$SERVER_LOG" 'Failed assertion'
}

# The first step's input shrinks, which stops it alone: by then the second has had all of its own.
test_stop_of_a_step_spares_another_on_the_same_dropbear() {
    need_ssh
    start_dropbear small
    head -c 40000000 /dev/zero >sent
    cat >step <<EOF
cd $SCRATCH
if [ \$CLUSRUN_INDEX = 1 ]; then
    touch first
    until [ -e planted ]; do sleep 0.05; done
    : >sent
    exec cat >/dev/null
fi
cat >/dev/null
until [ -e first ]; do sleep 0.05; done
(sleep 100 & echo \$! >tagged)
(env -i sleep 100 & echo \$! >bare)
touch planted
until [ -e go ]; do sleep 0.05; done
kill \$(cat bare) 2>/dev/null
kill \$(cat tagged)
EOF
    start clusrun -w small --sweep 1-2 --per-node 2 --stdin sent --format json "sh $SCRATCH/step"
    wait_until has "$OUT" shrank
    assert process_alive "$(<tagged)"
    touch go
    finish
    assert_json "$OUT" '[.index, .state]' '[1,"cancelled"]' '[2,"ok"]'
}

test_tree_is_stopped_under_tcsh() {
    need_ssh
    LOGIN_SHELL=tcsh start_sshd csh
    stop_tree_with TERM 143 csh
}

test_timeout_kills_what_ignores_term_and_spares_others() {
    sleep 100 &
    local bystander=$!
    run clusrun -w 'n[1-2]' -u 3 --format json \
        "test \$CLUSRUN_NODE = n2 && exit; trap '' TERM; echo \$\$; sleep 100; touch $SCRATCH/late"
    assert_status 1
    assert_json "$OUT" '[.node, .state]' '["n1","timeout"]' '["n2","ok"]'
    assert_lacks "$ERR" 'not confirmed'
    assert not process_alive "$(jq -j 'select(.node == "n1").stdout' "$OUT")"
    assert not test -e late
    assert process_alive "$bystander"
    kill "$bystander"
}

test_term_comes_first_and_its_output_is_kept() {
    start clusrun -w n1 'trap "echo cleaned up; exit 0" TERM; echo ready; sleep 100 & wait'
    wait_until has "$OUT" ready
    kill -s TERM "$RUN_PID"
    finish
    assert_status 143
    assert_stdout 'n1: ready' 'n1: cleaned up'
    assert_matches "$ERR" 'cancelled +n1'
}

test_nodes_not_yet_started_are_skipped() {
    start clusrun -w 'n[1-4]' -f 1 -d out 'echo ready; exec sleep 100'
    wait_until has "$OUT" ready
    kill -s INT "$RUN_PID"
    finish
    assert_matches "$ERR" 'cancelled +n1'
    assert_matches "$ERR" 'skipped +n\[2-4\]'
}

test_tree_is_stopped_where_a_connection_has_one_session() {
    need_ssh
    start_agent "$KEYS/id_ed25519"
    start_sshd single 'MaxSessions 1'
    add_host single "$PORT" 'IdentityFile /dev/null'
    stop_tree_with INT 130 single
}

# assert_stop_is_in_doubt NODE COMMAND WHY: COMMAND prints a process id, and stays.
assert_stop_is_in_doubt() {
    start clusrun -w "$1" -N "$2"
    wait_until test -s "$OUT"
    kill -s TERM "$RUN_PID"
    finish
    assert_matches "$ERR" "$1: .*not confirmed: $3"
}

test_stop_that_fails_is_named_though_a_wrapper_swallows_its_status() {
    need_ssh
    mkdir bin
    ln -s /bin/false bin/awk
    start_sshd wrapped "ForceCommand PATH=$SCRATCH/bin:\$PATH sh -c \"\$SSH_ORIGINAL_COMMAND\"; true"
    assert_stop_is_in_doubt wrapped 'echo $$; exec sleep 100' ".*could not be listed"
    kill "$(<"$OUT")"
    rm bin/awk
    stop_tree_with TERM 143 wrapped
}

test_process_that_was_not_found_but_holds_the_output_is_named() {
    echo "(setsid env -i /bin/sh -c 'exec 9>&1 >/dev/null 2>&1; echo \$\$ >&9; exec sleep 100' &)" >hide
    assert_stop_is_in_doubt n1 "sh $SCRATCH/hide; sleep 100" 'its output is still open'
    kill "$(<"$OUT")"
}

test_stop_spares_others_that_write_to_a_pipe_which_the_command_borrowed() {
    sleep 100 > >(cat >/dev/null) &
    local owner=$!
    start clusrun -w n1 "exec >/proc/$owner/fd/1; touch $SCRATCH/ready; exec sleep 100"
    wait_until test -e ready
    sleep 100 >"/proc/$owner/fd/1" &
    local later=$!
    kill -s TERM "$RUN_PID"
    finish
    assert_lacks "$ERR" 'not confirmed'
    assert process_alive "$owner"
    assert process_alive "$later"
    kill "$owner" "$later"
}

# The second login gets a process table of its own, as when one name leads to several machines.
test_stop_is_not_confirmed_by_another_machine() {
    need_ssh
    unshare -pf --mount-proc true 2>/dev/null || skip "needs root and a process namespace"
    echo "mkdir $SCRATCH/first 2>/dev/null || set -- unshare -pf --mount-proc" >route
    echo 'exec "$@" sh -c "$SSH_ORIGINAL_COMMAND"' >>route
    start_sshd several 'MaxSessions 1' "ForceCommand sh $SCRATCH/route"
    assert_stop_is_in_doubt several 'echo $$; exec sleep 100' 'another connection .* did not find'
    kill "$(<"$OUT")"
}

test_second_interrupt_leaves_at_once() {
    need_ssh
    start_sshd frozen
    start clusrun -w frozen -d out 'echo ready; exec sleep 100'
    wait_until has "$OUT" ready
    signal_server STOP frozen
    kill -s INT "$RUN_PID"
    wait_until has "$ERR" 'second Ctrl-C'
    wait_until interrupt_ends_it
    finish
    signal_server KILL frozen
    assert_status 130
    # Waiting for the frozen node would have ended in a summary.
    assert_lacks "$ERR" cancelled
}

interrupt_ends_it() {
    ! kill -s INT "$RUN_PID" 2>/dev/null || ! process_alive "$RUN_PID"
}

test_command_never_starts_after_a_stop_during_start_up() {
    need_ssh
    start_sshd slow
    echo "echo \$\$ >$SCRATCH/shell; until [ -e $SCRATCH/go ]; do sleep 0.1; done" \
        >"$NODE_HOME/.bashrc"
    start clusrun -w slow "touch $SCRATCH/late"
    wait_until test -s shell
    kill -s TERM "$RUN_PID"
    finish
    assert_matches "$ERR" 'slow: .*before the command started'
    assert_lacks "$ERR" 'not confirmed'
    touch go
    wait_until not process_alive "$(<shell)"
    assert not test -e late
}

# In hundredths of a second.
uptime_now() {
    local now
    read -r now _ </proc/uptime
    echo "${now/./}"
}

uptime_has_passed() {
    (($(uptime_now) > $1))
}

has_spoken_or_ended() {
    has "$OUT" n1: || ! process_alive "$RUN_PID"
}

# The limit must pass while the controller is suspended. On a machine too slow for that, it doubles.
test_command_that_has_ended_keeps_its_result() {
    local limit began suspended
    for limit in 2 4 8 16; do
        began=$(uptime_now)
        start clusrun -w n1 -u "$limit" "echo \$\$; until [ -e $SCRATCH/go ]; do sleep 0.1; done"
        wait_until has_spoken_or_ended
        kill -s STOP "$RUN_PID" || true
        wait_until not process_runs "$RUN_PID"
        suspended=$(uptime_now)
        ((suspended - began >= limit * 100)) || break
        kill -s CONT "$RUN_PID" || true
        finish
    done
    touch go
    wait_until not process_alive "$(cut -d' ' -f2 "$OUT")"
    wait_until uptime_has_passed $((suspended + limit * 100))
    kill -s CONT "$RUN_PID"
    finish
    assert_status 0
}

process_runs() {
    grep -qs '^State:[[:space:]]*[RSD]' "/proc/$1/status" || return 1
}

# The reader stalls for longer than the limit. On a machine too slow for the rest, that doubles.
test_a_stalled_reader_does_not_use_up_the_time_limit() {
    local limit reader began
    for limit in 3 6 12 24; do
        rm -f stalled begun
        mkfifo stalled
        exec {reader}<>stalled
        start bash -c 'exec "$@" >stalled' - clusrun -w n1 -N -u "$limit" \
            "touch $SCRATCH/begun; yes $(printf %0999d 0) | head -c 12000000"
        wait_until has_begun_or_ended
        began=$(uptime_now)
        wait_until uptime_has_passed $((began + limit * 100 + 50))
        cat stalled >/dev/null {reader}<&- &
        finish
        exec {reader}<&-
        ((STATUS != 0)) || break
    done
    assert_status 0
}

has_begun_or_ended() {
    test -e begun || ! process_alive "$RUN_PID"
}

test_endless_output_to_a_slow_reader_is_still_timed_out() {
    run bash -c '"$@" | while [ "$(head -c 1000000 | wc -c)" != 0 ]; do sleep 0.1; done' - \
        clusrun -w n1 -N -u 0.5 "yes $(printf %0999d 0)"
    assert_matches "$ERR" 'timeout +n1'
}

test_stop_spares_what_a_finished_command_left_behind() {
    start clusrun -w n1 -d out "sleep 100 & echo \$\$ \$! >$SCRATCH/pids"
    local shell child
    wait_until test -s pids
    read -r shell child <pids
    wait_until test ! -e "/proc/$shell"
    kill -s INT "$RUN_PID" 2>/dev/null || true
    finish
    assert_equal "$(last_result .state)" '"ok"'
    assert process_alive "$child"
    kill "$child"
}

test_command_outlives_a_killed_controller() {
    start clusrun -w n1 "echo ready; until [ -e $SCRATCH/go ]; do sleep 0.1; done; touch $SCRATCH/done"
    wait_until has "$OUT" ready
    kill -s KILL "$RUN_PID"
    finish
    touch go
    wait_until test -e "done"
}

test_kill_on_disconnect_stops_it_when_the_controller_dies() {
    assert_killed_on_disconnect n1
}

test_kill_on_disconnect_where_a_connection_has_one_session() {
    need_ssh
    start_sshd single 'MaxSessions 1'
    assert_killed_on_disconnect single
}

assert_killed_on_disconnect() {
    write_tree
    start clusrun -w "$1" --kill-on-disconnect "sh $SCRATCH/tree"
    wait_until has "$OUT" planted
    kill -s KILL "$RUN_PID"
    finish
    local pid
    while read -r pid; do
        wait_until not process_alive "$pid"
    done <pids
    assert_tree_is_gone
}

test_kill_on_disconnect_spares_a_daemon_after_a_normal_end() {
    run clusrun -w n1 -N --kill-on-disconnect 'sleep 100 >/dev/null 2>&1 & echo $!; exit 4'
    assert_status 1
    assert_matches "$ERR" 'n1: exit 4'
    assert process_alive "$(<"$OUT")"
    kill "$(<"$OUT")"
}

test_closed_reader_stops_the_command_quietly() {
    run bash -c 'clusrun -w n1 -N "echo \$\$; exec yes" | head -1; exit "${PIPESTATUS[0]}"'
    assert_status 141
    assert not process_alive "$(<"$OUT")"
    assert_lacks "$ERR" 'Broken pipe'
}

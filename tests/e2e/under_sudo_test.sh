# `sudo clusrun` on a head node. With use_pty, the default of Debian 12 and of sudo 1.9.14, every
# call gets a session and a terminal of its own, and signals come to it from sudo.
# shellcheck disable=SC2016 # the shell on the head node expands these

# Logs in to the head node on a new terminal. `sh cr ARGS` there is clusrun, on the test's cluster.
log_in() {
    need_command tmux
    if [[ ! -e cr ]]; then
        SUDOERS=$'Defaults use_pty\ntester ALL=(ALL) NOPASSWD: ALL' start_account_sshd head
        {
            export -p | grep -E ' (HOME|TMPDIR|XDG_[A-Z_]*|CLUSRUN_INVENTORY|LD_LIBRARY_PATH|[A-Z]*SAN_OPTIONS)='
            printf 'cd %q; echo $$ >pid; exec %q -F %q "$@"\n' "$SCRATCH" "$CLUSRUN" "$SSH_CONFIG"
        } >cr
        terminal new-session -d sleep infinity # keeps tmux alive
    fi
    TERMINAL=$(terminal new-session -d -P -x 160 -y 50 ssh -F "$SSH_CONFIG" -tt head bash --norc -i)
    terminal_wait '$'
}

type_sudo_clusrun() {
    terminal_type "sudo bash $SCRATCH/cr $1"
}

start_rolling_run() {
    log_in
    cat >work <<END
cd $SCRATCH
until [ -e go ]; do echo tick; echo tock >&2; echo >>ticks.\$CLUSRUN_NODE; sleep 0.05; done
END
    type_sudo_clusrun "-w 'n[1-3]' --batch 2 -d out sh $SCRATCH/work $1"
    wait_until test -e ticks.n1 -a -e ticks.n2
}

has_left() {
    ! process_alive "$(<pid)"
}

has_left_or_ticked() {
    has_left || (($(wc -l <ticks.n1) >= 20))
}

# Lets the tasks print for longer than clusrun takes to judge a signal, and then end.
assert_ends_with() {
    : >ticks.n1
    wait_until has_left_or_ticked
    touch go
    wait_until has_left
    run clusrun report --format json out
    assert_json "$OUT" '"\(.node) \(.state)"' "$@"
}

test_running_nodes_finish_when_the_terminal_closes() {
    start_rolling_run ''
    terminal kill-session -t "$TERMINAL"
    assert_ends_with 'n1 ok' 'n2 ok' 'n3 skipped'
}

test_running_nodes_finish_when_the_terminal_of_a_pipeline_closes() {
    start_rolling_run '2>&1 | cat'
    terminal kill-session -t "$TERMINAL"
    assert_ends_with 'n1 ok' 'n2 ok' 'n3 skipped'
}

test_first_ctrl_c_lets_the_batch_of_a_pipeline_finish() {
    start_rolling_run '2>&1 | cat'
    terminal_key C-c
    assert_ends_with 'n1 ok' 'n2 ok' 'n3 skipped'
}

test_sent_signals_stop_the_nodes() {
    local signal
    for signal in INT HUP; do
        rm -rf go ticks.* out
        start_rolling_run '2>&1 | cat'
        kill -s $signal "$(<pid)"
        wait_until has_left
        assert_ends_with 'n1 cancelled' 'n2 cancelled' 'n3 skipped'
    done
}

test_last_run_is_that_of_the_terminal_not_another_admins() {
    log_in
    local mine=$TERMINAL
    type_sudo_clusrun '-w n1 false; echo "status=$?"'
    terminal_wait status=1
    log_in
    type_sudo_clusrun '-w n2 false; echo "status=$?"'
    terminal_wait status=1
    TERMINAL=$mine
    type_sudo_clusrun '-w @last:failed -d out true; echo "status=$?"'
    terminal_wait status=0
    assert_json out/results.jsonl 'select(.state == "ok") | .node' n1
}

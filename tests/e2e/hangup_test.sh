# A terminal that goes away, and Ctrl-C typed during a rolling run, under an interactive bash.
# shellcheck disable=SC2016 # the nodes and that bash expand these

# `sh $WORK` notes that it has begun, prints until the file `go` exists, and notes its end.
write_work() {
    export WORK=$SCRATCH/work
    cat >work <<END
cd $SCRATCH
me=\$CLUSRUN_NODE\${1:-}
touch began.\$me
until [ -e go ]; do echo tick; echo tock >&2; echo >>ticks.\$me; sleep 0.05; done
echo done
touch ended.\$me
END
}

# Types the line into a new bash, and waits until the named tasks have begun.
type_in_bash() {
    local line=$1 name
    shift
    need_command tmux
    write_work
    export -p | grep -vE '^declare -x (TERM|OLDPWD)\b' >bashrc
    terminal new-session -d sleep infinity # keeps tmux alive
    TERMINAL=$(terminal new-session -d -P -x 160 -y 50 -c "$PWD" bash --rcfile bashrc -i)
    terminal_type "$line"
    for name; do
        wait_until test -e "began.$name"
    done
}

close_terminal() {
    terminal kill-session -t "$TERMINAL"
}

has_ticked() {
    (($(wc -l <"ticks.$1") >= $2))
}

# Lets the task print for longer than clusrun takes to judge a signal, and then end.
let_finish() {
    : >"ticks.$1"
    wait_until has_ticked "$1" 15
    touch go
}

# The clusrun of the run in `out`, which is the only one with that directory as an argument.
run_pid() {
    pgrep -o -f -- "^$CLUSRUN .*-d $SCRATCH/out"
}

assert_states() {
    wait_until not run_pid
    run clusrun report --format json out
    assert_json "$OUT" '"\(.node) \(.state)"' "$@"
}

assert_two_finished_and_one_skipped() {
    let_finish n1
    assert_states 'n1 ok' 'n2 ok' 'n3 skipped'
    assert_equal "$(tail -n 1 out/n1.out)" 'done'
    assert_equal "$(grep -c tick out/n1.out)" "$(grep -c tock out/n1.err)"
    assert_matches out/output.log '^n2.*: done$'
    assert_has out/summary.txt '2 ok, 1 skipped'
    assert not test -e began.n3
}

TWO_AT_A_TIME='-w "n[1-3]" -f 2 -d $SCRATCH/out sh $WORK'

hang_up_with() {
    type_in_bash "$1" n1 n2
    close_terminal
    assert_two_finished_and_one_skipped
}

test_running_nodes_finish_and_resume_does_the_rest() {
    hang_up_with "clusrun $TWO_AT_A_TIME"
    run clusrun resume out
    assert_status 0
    assert_stdout 'n3: done'
}

test_ssh_and_a_jump_host_outlive_the_terminal() {
    hang_up_with "clusrun -R openssh -J n8 $TWO_AT_A_TIME"
}

test_local_commands_outlive_the_terminal() {
    hang_up_with "exec clusrun -R local $TWO_AT_A_TIME"
}

test_tee_dies_with_the_terminal() {
    hang_up_with "clusrun $TWO_AT_A_TIME 2>&1 | tee copy"
}

test_job_that_gets_no_signal_notices_the_terminal_by_its_writes() {
    hang_up_with "clusrun $TWO_AT_A_TIME & disown"
}

test_files_get_all_the_output_and_the_status_is_129() {
    hang_up_with "(trap : HUP; clusrun $TWO_AT_A_TIME >stdout 2>stderr; echo \$? >status)"
    wait_until test -s status
    assert_file status 129
    assert_has stdout 'n1: done'
    assert_has stderr 'clusrun: the terminal has gone: starting no more nodes, and letting 2 finish'
    assert_has stderr '2 ok, 1 skipped'
}

# Some terminal windows signal the shell, and close once it has left.
test_signal_that_comes_before_the_terminal_closes() {
    type_in_bash "clusrun $TWO_AT_A_TIME" n1 n2
    kill -s HUP "$(terminal display-message -p -t "$TERMINAL" '#{pane_pid}')"
    assert_two_finished_and_one_skipped
}

test_sent_hangup_stops_a_run_whose_terminal_is_still_there() {
    type_in_bash "clusrun -q $TWO_AT_A_TIME; echo status=\$?" n1 n2
    kill -s HUP "$(run_pid)"
    terminal_wait status=129
    assert_states 'n1 cancelled' 'n2 cancelled' 'n3 skipped'
}

test_term_stops_a_run_that_has_lost_its_terminal() {
    type_in_bash "clusrun $TWO_AT_A_TIME 2>stderr" n1 n2
    close_terminal
    wait_until has stderr 'the terminal has gone'
    kill -s TERM "$(run_pid)"
    assert_states 'n1 cancelled' 'n2 cancelled' 'n3 skipped'
}

test_nohup_goes_on_starting_nodes() {
    type_in_bash "nohup clusrun $TWO_AT_A_TIME" n1 n2
    close_terminal
    let_finish n1
    assert_states 'n1 ok' 'n2 ok' 'n3 ok'
}

test_node_goes_through_all_its_steps() {
    hang_up_with "clusrun --after 'touch after.\$CLUSRUN_NODE' $TWO_AT_A_TIME"
    assert_equal "$(echo after.*)" 'after.n1 after.n2'
}

test_no_further_round_index_or_line_starts() {
    type_in_bash 'clusrun -w n1 --every 0.1 -d $SCRATCH/out sh $WORK' n1
    close_terminal
    let_finish n1
    assert_states 'n1 ok'
    assert_json "$OUT" .round 1

    rm -r go out
    type_in_bash 'clusrun -w n1 --sweep 1-3 --per-node 1 -d $SCRATCH/out "sh $WORK .*"' n1.1
    close_terminal
    let_finish n1.1
    assert_states 'n1 ok'
    assert_equal "$(echo began.n1.*)" began.n1.1

    rm -r go out
    printf 'sh %s .%s\n' "$WORK" first "$WORK" second >lines
    type_in_bash 'clusrun shell -w n2 -d $SCRATCH/out <lines' n2.first
    close_terminal
    let_finish n2.first
    assert_states 'n2 ok'
    assert_equal "$(echo began.n2.*)" began.n2.first
}

test_open_password_prompt_ends_with_the_terminal() {
    start_account_sshd a
    type_in_bash 'clusrun -w a --sudo -d $SCRATCH/out true'
    terminal_wait 'sudo password:'
    close_terminal
    wait_until not run_pid
    assert_has out/summary.txt 'no sudo password was typed'
}

ROLLING="clusrun --batch 2 -q $TWO_AT_A_TIME"
FIRST_ANSWER='clusrun: starting no more nodes, and letting 2 finish; a second Ctrl-C stops them'

test_first_ctrl_c_lets_a_batch_finish() {
    type_in_bash "$ROLLING; echo status=\$?" n1 n2
    terminal_key C-c
    terminal_wait "$FIRST_ANSWER"
    assert_two_finished_and_one_skipped
    terminal_wait status=130
    assert_has "$OUT" 'skipped     n3: the run was stopped'
    run clusrun resume out
    assert_status 0
    assert test -e ended.n3
}

test_first_ctrl_c_kills_tee_and_is_still_answered() {
    type_in_bash "clusrun --batch 2 $TWO_AT_A_TIME 2>&1 | tee copy >/dev/null" n1 n2
    terminal_key C-c
    terminal_wait "$FIRST_ANSWER"
    assert_two_finished_and_one_skipped
}

test_first_ctrl_c_does_not_wait_for_a_login() {
    start_silent_listener mute
    type_in_bash 'clusrun -q -w n1,mute -t 100 --batch 2 -d $SCRATCH/out sh $WORK' n1
    terminal_key C-c
    terminal_wait 'letting 1 finish'
    touch go
    assert_states 'n1 ok' 'mute skipped'
}

test_second_ctrl_c_stops_the_nodes_and_a_third_leaves() {
    start_sshd a
    type_in_bash 'clusrun -q -w a,n1,n2 --batch 2 -d $SCRATCH/out sh $WORK' a n1
    terminal_key C-c
    terminal_wait "$FIRST_ANSWER"
    : >ticks.n1
    wait_until has_ticked n1 3
    signal_server STOP a
    terminal_key C-c
    terminal_wait 'a third Ctrl-C leaves at once'
    wait_until has out/results.jsonl cancelled
    sleep 0.1 # a signal that follows another at once counts as its duplicate
    terminal_key C-c
    assert_states 'a lost' 'n1 cancelled' 'n2 skipped'
    signal_server CONT a
}

test_sent_interrupt_and_a_run_that_is_not_rolling_stop_at_once() {
    type_in_bash "$ROLLING" n1 n2
    kill -s INT "$(run_pid)"
    assert_states 'n1 cancelled' 'n2 cancelled' 'n3 skipped'

    rm -r out began.*
    type_in_bash "clusrun $TWO_AT_A_TIME" n1 n2
    terminal_key C-c
    assert_states 'n1 cancelled' 'n2 cancelled' 'n3 skipped'
}

shows_times() {
    terminal_read
    (($(grep -c -- "$1" "$OUT") == $2))
}

test_each_line_of_a_rolling_shell_has_its_own_first_ctrl_c() {
    type_in_bash 'clusrun shell -q -w "n[1-2]" --batch 1'
    local try
    for try in 1 2; do
        wait_until shows_times '^n\[1-2\]>' $try
        rm -f go
        terminal_type "sh $WORK .$try"
        wait_until test -e "began.n1.$try"
        terminal_key C-c
        wait_until shows_times 'letting 1 finish' $try
        touch go
        wait_until shows_times '1 ok, 1 skipped' $try
    done
}

# clusrun waits in a write, so it learns that the reader has died before it learns why.
test_first_ctrl_c_kills_a_reader_that_was_holding_up_the_output() {
    echo "cd $SCRATCH; sh work & until [ -e now ]; do sleep 0.05; done
          seq 99999; touch full; wait" >flood
    type_in_bash 'clusrun --batch 2 -w "n[1-3]" -d $SCRATCH/out sh $SCRATCH/flood | sleep 99' n1 n2
    touch now
    wait_until test -e full
    terminal_key C-c
    terminal_wait "$FIRST_ANSWER"
    assert_two_finished_and_one_skipped
}

test_tee_dies_though_clusrun_is_under_nohup() {
    hang_up_with "nohup clusrun $TWO_AT_A_TIME | tee copy"
}

test_typed_line_of_the_shell_finishes() {
    type_in_bash 'clusrun shell -w "n[1-3]" -f 2 -d $SCRATCH/out'
    terminal_wait 'n[1-3]>'
    terminal_type "sh $WORK"
    wait_until test -e began.n1 -a -e began.n2
    close_terminal
    assert_two_finished_and_one_skipped
}

test_ctrl_c_at_a_password_prompt_counts_as_typed() {
    start_sshd b 'PubkeyAuthentication no' 'PasswordAuthentication yes'
    type_in_bash 'clusrun -q -w n1,b,n2 --batch 2 -d $SCRATCH/out sh $WORK' n1
    terminal_wait 'password:'
    terminal_key C-c
    terminal_wait 'starting no more nodes'
    let_finish n1
    wait_until not run_pid
    assert test -e ended.n1
    assert not test -e began.n2
}

test_input_from_a_terminal_that_closes_is_not_taken_as_whole() {
    type_in_bash 'clusrun -w n1 --stdin - -d $SCRATCH/out "touch $SCRATCH/began.n1; cat"' n1
    terminal_type half
    terminal_wait 'n1: half'
    close_terminal
    wait_until not run_pid
    assert_has out/summary.txt '0 ok'
    assert_has out/summary.txt 'standard input'
}

test_a_run_that_has_lost_its_terminal_can_be_stopped() {
    type_in_bash "clusrun --durable --spool-dir \$SCRATCH $TWO_AT_A_TIME" n1 n2
    close_terminal
    : >ticks.n1
    wait_until has_ticked n1 15
    run clusrun attach --stop -q out
    assert_status 1
    assert_states 'n1 cancelled' 'n2 cancelled' 'n3 skipped'
}

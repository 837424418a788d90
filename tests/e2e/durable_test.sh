# --durable: a command outlives its connection and its controller.
export TRANSPORTS="native openssh"

# shellcheck source=durable/helpers.sh
source "$TOP/tests/e2e/durable/helpers.sh"

test_results_are_those_of_a_plain_run() {
    local command='case $CLUSRUN_NODE in
        n1) printf "no newline"; printf "err\001" >&2;; n2) exit 137;; n3) kill -KILL $$;;
        n4) trap "kill 0" EXIT;; n5) printf "\001";; n6) cat; yes | head -n 1;;
        n7) echo "$spool_name$name $PWD $PATH $(umask)"; grep SigIgn /proc/self/status; ls /proc/self/fd;; esac'
    local words=(-w 'n[1-8]' --format json --env name=mine --workdir "$SCRATCH" "$command")
    local shown='[.node, .state, .exit, .signal, .stdout, .stderr, .error, .output_open]'
    run clusrun "${words[@]}"
    mapfile -t plain < <(jq -c "$shown" "$OUT")
    run durable "${words[@]}"
    assert_status 1
    assert_json "$OUT" "$shown" "${plain[@]}"
    assert has_no_spool
}

test_output_is_live_and_the_spool_is_private() {
    start_durable -w n1 "$(held_command)"
    wait_until has "$OUT" 'n1: one'
    wait_until has "$ERR" 'n1: early'
    assert_equal "$(stat -c %a spools/.clusrun-spool.n1+*)" 700
    touch go
    finish
    assert_status 0
    assert_stdout 'n1: one' 'n1: two'
    assert has_no_spool
}

test_output_goes_on_after_a_cut_with_no_gap_and_no_repeat() {
    LOGIN_SHELL=bash start_sshd server
    echo 'echo from a start-up file' >"$NODE_HOME/.bashrc"
    start_relay server node=down:200000:cut:always
    head -c 900000 /dev/urandom >data
    run durable -w node -d out -q "echo >>$SCRATCH/runs; cat $SCRATCH/data; seq 30000 >&2; exit 7"
    assert_status 1
    assert_json out/results.jsonl 'select(.state != "running") | .exit' 7
    assert cmp data out/node.out
    assert cmp <(seq 30000) <(grep -v start-up out/node.err)
    assert_file runs ''
    assert test "$(wc -l <"$RELAY/faults")" -ge 4
    assert_has "$ERR" 'logging in again'
    assert has_no_spool
}

test_resume_collects_after_the_controller_is_killed() {
    start_durable -w 'n[1-2]' -d out "$(held_command)"
    wait_until has out/n1.out one
    wait_until has out/n2.err early
    kill_controller
    run "$CLUSRUN" report --format json out
    assert_json "$OUT" .state running running
    touch go
    run clusrun resume out
    assert_status 0
    assert_stdout_unordered 'n1: one' 'n1: two' 'n2: one' 'n2: two'
    assert_file out/n1.out one two
    assert_file out/n2.err early late
    assert_equal "$(grep -c '^n1: one' out/output.log)" 1
    assert_equal "$(cat runs.n1 runs.n2 | wc -l)" 2
    assert has_no_spool
    run "$CLUSRUN" report --format json out
    assert_status 0
    assert_json "$OUT" '[.stdout, .output_error]' '["one\ntwo\n",null]' '["one\ntwo\n",null]'
}

test_a_shortened_output_file_is_collected_anew() {
    start_durable -w n1 -d out --script <(held_command)
    wait_until has out/n1.out one
    kill_controller
    : >out/n1.out
    touch go
    run clusrun attach out
    assert_status 0
    assert_file out/n1.out one two
    assert has_no_spool
}

# The record is cut back to how a kill leaves it between the spool's removal and the result.
test_a_result_outlives_its_spool_unless_the_files_do_not() {
    local damage
    for damage in true 'truncate -s 2 out/n1.out'; do
        rm -rf out "$XDG_STATE_HOME"
        run durable -w n1 -d out "echo >>$SCRATCH/runs; echo text"
        sed -i '$d' out/results.jsonl "$XDG_STATE_HOME"/clusrun/runs/*/results.jsonl
        $damage
        run clusrun resume --format json out
        jq -c '[.state, .exit]' "$OUT" >>results
    done
    assert_file results '["ok",0]' '["lost",0]'
    assert_file runs '' ''
}

test_timeout_is_enforced_with_no_controller() {
    start_durable -w n1 -d out --timeout 2 "echo \$\$ >$SCRATCH/pid; echo begun; exec env -i sleep 600"
    wait_until test -s pid
    kill_controller
    wait_until not process_alive "$(<pid)"
    run clusrun resume --format json out
    assert_json "$OUT" '[.state, .error, .stdout]' '["timeout","stopped after 2s","begun\n"]'
    assert has_no_spool
}

test_a_timeout_that_is_not_reached_leaves_no_process() {
    run durable -w n1 --timeout 98765 'sleep 0.3'
    assert_status 0
    wait_until not pgrep -xf 'sleep 98765.000'
}

test_a_signal_stops_the_command() {
    start_durable -w n1 --format json "sleep 600 & echo \$! >$SCRATCH/pid; echo begun; wait"
    wait_until test -s pid
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    assert_json "$OUT" '[.state, .error, .still_running]' '["cancelled","stopped by SIGTERM",null]'
    assert not process_alive "$(<pid)"
    assert has_no_spool
}

test_script_and_input_outlive_the_connection() {
    head -c 300000 /dev/urandom >data
    echo "$(held_command); cat >copy; cat \"\$0\" >script.copy; echo \"\$1\"; echo \"\$0\" >path" >script
    start_durable -w n1 -d out --stdin data --script script 'an argument'
    wait_until has out/n1.out one
    kill_controller
    touch go
    run clusrun resume out
    assert_status 0
    assert_file out/n1.out one two 'an argument'
    assert cmp data copy
    assert cmp script script.copy
    assert test ! -e "$(dirname "$(<path)")"
    assert has_no_spool
}

test_every_login_shell_keeps_its_start_up_files_apart() {
    local shell
    for shell in bash dash zsh tcsh fish; do
        LOGIN_SHELL=$shell start_sshd "$shell"
        echo 'echo noise; cd /; export GIVEN=other' | tee "$NODE_HOME/.bashrc" >"$NODE_HOME/.zshenv"
        echo 'echo noise; cd /; setenv GIVEN other' >"$NODE_HOME/.cshrc"
        mkdir -p "$NODE_HOME/.config/fish"
        cp "$NODE_HOME/.cshrc" "$NODE_HOME/.config/fish/config.fish"
        run durable -w "$shell" --workdir "$SCRATCH" --env 'GIVEN=a  "b' 'printenv GIVEN; pwd; exit 3'
        assert_has "$ERR" 'exit 3'
        assert_stdout "$shell: a  \"b" "$shell: $SCRATCH"
    done
}

test_a_shell_that_never_reaches_the_command_is_no_success() {
    LOGIN_SHELL=bash start_sshd node
    echo '[[ -z $CLUSRUN_RUN ]] || exit 0' >"$NODE_HOME/.bashrc"
    run durable -w node --format json true
    assert_json "$OUT" '[.state, .error]' '["failed","the login shell ended before it reached the command"]'
}

test_remote_stdin_is_read() {
    echo text >file
    run durable -w n1 --remote-stdin "$SCRATCH/file" cat
    assert_stdout 'n1: text'
}

test_sudo_with_a_password_after_a_cut() {
    start_account_sshd server
    start_relay server node=down:100000:cut
    echo "$PASSWORD" >password
    chmod 600 password
    echo input >input
    run clusrun -w node -l "$ACCOUNT" --durable --sudo --password-file password --stdin input -d out -q \
        'id -u; cat; seq 50000'
    assert_status 0
    assert cmp out/node.out <(printf '0\ninput\n' && seq 50000)
    assert_file "$RELAY/faults" node
}

test_a_node_with_nowhere_to_write_runs_nothing() {
    run clusrun -w n1 --durable --spool-dir /proc/none --format json "touch $SCRATCH/ran"
    assert_status 1
    assert_json "$OUT" '[.state, .error]' \
        '["failed","the node cannot keep a durable command: it cannot write in /proc/none"]'
    assert test ! -e ran
}

test_output_past_the_limit_is_no_success_and_the_command_ends() {
    run durable -w n1 --spool-limit 1 -d out -q "head -c 3000000 /dev/zero && touch $SCRATCH/ended"
    assert_status 3
    assert_has "$ERR" --spool-limit
    assert_equal "$(wc -c <out/n1.out)" 1048576
    assert test -e ended
}

# assert_lost CAUSE COMMAND...: the command does to a spool what a node might.
assert_lost() {
    rm -f go runs.n1
    start_durable -w n1 -d out "$(held_command)"
    wait_until has out/n1.out one
    kill_controller
    local pid
    pid=$(fact pid)
    kill -KILL "$(fact keeper)" "$(fact runner)" "$pid"
    "${@:2}"
    run clusrun resume --format json out
    assert_status 1
    assert_json "$OUT" '[.state, .error]' "[\"lost\",\"$1\"]"
    assert_file out/n1.out one
    assert_file runs.n1 ''
    assert has_no_spool
    rm -r out
}

change_boot_id() { sed -i 's/^boot .*/boot other/' spools/.clusrun-spool.*/status; }
remove_spool() { rm -r spools/.clusrun-spool.*; }

test_work_that_the_node_lost_is_lost() {
    assert_lost "the command's process vanished without an exit status" true
    assert_lost 'the node rebooted while the command was running' change_boot_id
    assert_lost 'its spool is gone from the node, which may have rebooted' remove_spool
}

test_nothing_but_a_spool_of_its_own_is_read_or_removed() {
    start_durable -w n1 -d out "$(held_command)"
    wait_until has out/n1.out one
    kill_controller
    local spool=(spools/.clusrun-spool.*)
    touch go
    wait_until has "${spool[0]}/status" closed
    mv "${spool[0]}" other
    ln -s "$SCRATCH/other" "${spool[0]}"
    run clusrun resume --format json out
    assert_json "$OUT" .state lost
    assert test -L "${spool[0]}" -a -e other/status -a -c /dev/null
}

test_steps_on_dropbear_outlive_a_cut() {
    start_dropbear server
    start_relay server node=down:100000:cut
    mkdir spools
    echo 'steps: [{run: seq 50000}, {run: echo last}]' >book.yaml
    run clusrun -w node -d out -q --spool-dir "$SCRATCH/spools" --runbook book.yaml
    assert_status 0
    assert cmp out/node.out <(seq 50000 && echo last)
    assert has_no_spool
}

test_a_node_that_stays_away_is_running_until_it_is_collected() {
    leave_running --durable "$(held_command); seq 50000 >&2"
    assert_has "$ERR" 'not collected'
    run clusrun resume out
    assert_status 4
    resume_directly
    assert_status 0
    assert_file out/node.out one two
    assert_file runs.node ''
}

test_output_that_a_daemon_holds_is_said_to_be_open() {
    run durable -w n1 --format json "sleep 600 & echo \$! >$SCRATCH/pid; echo text"
    assert process_alive "$(<pid)"
    kill "$(<pid)"
    assert_status 0
    assert_json "$OUT" '[.state, .stdout, .output_open]' '["ok","text\n",true]'
    assert has_no_spool
}

test_old_spools_of_the_node_are_removed() {
    local name
    for name in n1+old n1+recent n2+old; do
        mkdir -p "spools/.clusrun-spool.$name"
        touch -d "$([[ $name == *old ]] && echo 31 || echo 28) days ago" "spools/.clusrun-spool.$name/status"
    done
    run durable -w n1 true
    assert_status 0
    assert_file <(ls -A spools) .clusrun-spool.n1+recent .clusrun-spool.n2+old
}

test_a_runbook_goes_on_from_the_step_that_it_collects() {
    mkdir spools
    held_command >held
    cat >book.yaml <<EOF
steps:
  - {name: first, run: echo first}
  - {name: held, script: held, if: 'echo asked'}
  - {name: last, run: echo last}
EOF
    start clusrun -w n1 -d out --spool-dir "$SCRATCH/spools" --runbook book.yaml
    wait_until has out/n1.out one
    kill_controller
    touch go
    run clusrun resume out
    assert_status 0
    assert_stdout 'n1/held: one' 'n1/held: two' 'n1/last: last'
    assert_file out/n1.out first asked one two last
    assert_file runs.n1 ''
    assert has_no_spool
}

test_a_sweep_collects_each_index_on_its_node() {
    start_durable -w 'n[1-2]' --per-node 2 --sweep 1-6 -d out \
        "cd $SCRATCH; echo \$CLUSRUN_INDEX >>runs; echo one; until test -e go; do sleep 0.05; done; echo two"
    wait_until test -s out/n1.1.out -o -s out/n2.1.out
    wait_until awk 'END { exit NR != 4 }' runs
    kill_controller
    touch go
    run clusrun resume out
    assert_status 0
    assert_file <(sort runs) 1 2 3 4 5 6
    assert_equal "$(cat out/*.out | xargs)" 'one two one two one two one two one two one two'
    assert has_no_spool
}

test_what_cannot_be_durable_is_refused() {
    local option
    for option in --pty --raw --kill-on-disconnect --local --every=1 --transport=slurm; do
        run durable -w n1 "$option" "touch $SCRATCH/ran"
        assert_status 2
        assert_has "$ERR" "--durable cannot be used with ${option%=*}"
    done
    run clusrun -w n1 --spool-limit 5 true
    assert_has "$ERR" 'does nothing without --durable'
    run clusrun -w n1 --durable --spool-dir relative true
    assert_has "$ERR" 'absolute path'
    assert test ! -e ran
}

test_a_spool_that_is_half_removed_does_not_run_the_command_again() {
    start_sshd halting
    mkdir bin half-spools
    printf '%s\n' '#!/bin/sh' 'for last; do :; done' \
        "[ ! -e '$SCRATCH/halted' ] || exec '$(command -v rm)' \"\$@\"" \
        "'$(command -v rm)' \"\$last/claim\"; touch '$SCRATCH/halted'; exec sleep 300" >bin/rm
    chmod +x bin/rm
    echo "PATH=$SCRATCH/bin:\$PATH" >"$NODE_HOME/.bashrc"
    start clusrun -w halting -d out --durable --spool-dir "$SCRATCH/half-spools" \
        "echo ran >>$SCRATCH/half-runs"
    wait_until test -e halted
    kill -KILL "$RUN_PID"
    finish
    run clusrun resume out
    assert_status 0
    assert_file half-runs ran
}

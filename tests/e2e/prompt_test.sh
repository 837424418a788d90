# clusrun shell: one command after another, over connections that stay open.

count_is() {
    terminal_read
    [[ $(grep -c -- "$1" "$OUT") == "$2" ]]
}

at_prompt() {
    terminal_read
    [[ $(grep . "$OUT" | tail -n 1) =~ ^$1\>\ *$ ]]
}

use_prompt_with() {
    start_sshd a
    mkdir sub
    terminal_start env LC_ALL=C.UTF-8 clusrun shell -R "$1" -w a
    wait_until at_prompt a
    terminal send-keys -t "$TERMINAL" -l "touch $SCRATCH/never"
    terminal_wait never
    terminal_key C-c
    wait_until at_prompt a
    terminal_type 'echo é$((6 * 7))'
    terminal_wait 'a: é42'
    wait_until at_prompt a

    terminal_type "echo \$\$ >$SCRATCH/pid; exec sleep 100"
    wait_until test -s pid
    terminal_key C-c
    terminal_wait '1 cancelled'
    wait_until at_prompt a
    assert not process_alive "$(<pid)"
    terminal_key Up Up Enter
    wait_until count_is 'a: é42' 2
    wait_until at_prompt a
    terminal_key C-d
    terminal_finish
    assert_status 0
    assert not test -e never
    assert_equal "$(grep -c '^Accepted' "$SERVER_LOG")" 1
}

test_ctrl_c_stops_the_command_and_not_the_shell() {
    use_prompt_with "$NATIVE"
    assert_equal "$(stat -c %a "$XDG_STATE_HOME/clusrun/shell_history")" 600
    terminal_start env LC_ALL=C.UTF-8 "$CLUSRUN" shell -R local -w b
    wait_until at_prompt b
    terminal_key Up Enter
    terminal_wait 'b: é42'
    wait_until at_prompt b
    terminal_type 'kill -s TERM $PPID; sleep 100'
    terminal_finish
    assert_status 143
}

test_ctrl_c_leaves_ssh_connected() {
    use_prompt_with openssh
}

test_password_is_asked_for_again_after_ctrl_c() {
    start_account_sshd a
    terminal_start clusrun shell -w a --sudo
    wait_until at_prompt a
    terminal_type 'id -un'
    terminal_wait 'sudo password:'
    terminal_key C-c
    wait_until at_prompt a
    terminal_type 'id -un'
    wait_until count_is 'clusrun: sudo password:' 2
    terminal_type "$PASSWORD"
    wait_until at_prompt a
    terminal_type 'id -un'
    wait_until count_is 'a: root' 2
}

test_lines_from_a_file_are_runs_of_their_own() {
    mkdir -p top/sub
    printf '\xef\xbb\xbf# steps\r\n\r\ncd %s/top\r\n  cd sub\rpwd; cat\r\n:format json\r\nX=1 printenv X\r\n(exit 3)' \
        "$SCRATCH" >steps
    run "$CLUSRUN" shell -R local -w a --no-summary -d 'out/{run}' <steps
    assert_status 1
    assert_equal "$(head -n 1 "$OUT")" "a: $SCRATCH/top/sub"
    assert_equal "$(tail -n +2 "$OUT" | jq -c '[.exit, .stdout]' | xargs -d '\n')" '[0,"1\n"] [3,""]'
    assert_equal "$(find out -name a.out | wc -l)" 5
    run "$CLUSRUN" resume --dry-run
    assert_has "$OUT" 'command: (exit 3)'
    assert_has "$OUT" "workdir: $SCRATCH/top/sub"
}

test_file_stops_where_later_lines_would_be_misled() {
    local case
    for case in '1 cd /nowhere' '2 cd $DIR' '2 DIR=/tmp/x' '2 DIR="a b"' '2 export DIR=x' '2 :format odd' '2 :what' \
        '2 cd / || exit' '2 A=1 B=2' '2 cat <<EOF' '2 if false; then' '2 true &&' '0 exit 0' '7 exit 7'; do
        printf '%s\n' "${case#* }" "touch $SCRATCH/ran" >steps
        run "$CLUSRUN" shell -R local -w a <steps
        assert_status "${case%% *}"
    done
    assert not test -e ran
}

test_rest_of_a_refused_paste_is_dropped() {
    terminal_start "$CLUSRUN" shell -R local -w a
    wait_until at_prompt a
    terminal send-keys -t "$TERMINAL" -l "$(printf '%s\n' 'cat <<EOF' "touch $SCRATCH/ran" 'EOF')"
    terminal_wait 'the lines after it were dropped'
    wait_until at_prompt a
    terminal_type 'echo $((6 * 7))'
    terminal_wait 'a: 42'
    assert not test -e ran
}

# `late` and `bare` let nobody in until after the cd, and `bare` lacks the directory.
test_cd_passes_over_a_node_that_is_down() {
    start_sshd a
    start_sshd late "AuthorizedKeysFile $SCRATCH/keys"
    start_sshd bare "AuthorizedKeysFile $SCRATCH/keys"
    mkdir "$TEST_DIR"/{a,late}/home/work
    steps() {
        echo 'cd work'
        wait_until has "$ERR" '1 ok'
        cp "$KEYS/authorized_keys" keys
        echo pwd
    }
    run clusrun shell -w a,late,bare,down < <(steps)
    assert_status 1
    assert_stdout_unordered "a: $TEST_DIR/a/home/work" "late: $TEST_DIR/late/home/work"
    assert_has "$ERR" 'bare: cannot enter the working directory'

    run clusrun shell -w a,bare,down <<<$'cd work\npwd'
    assert_stdout
    assert_has "$ERR" 'the directory is still ~'
}

# in_shell 'OPTIONS' LINE...
in_shell() {
    # shellcheck disable=SC2086 # several words
    run clusrun shell $1 < <(printf '%s\n' "${@:2}")
}

test_nodes_are_narrowed_down_and_brought_back() {
    local who='echo $CLUSRUN_RANK/$CLUSRUN_COUNT'
    in_shell '-w n[1-6] -f 1' 'case $TEST_NODE in n2) echo odd;; n5) echo odd; false;; *) echo usual;; esac' \
        ':nodes @last:odd' "$who; test \$TEST_NODE = n2" ':nodes @LAST:failed' "$who" \
        ':nodes @CPU' "$who" :all ':exclude @GPU!n1' ':exclude *6' :nodes "$who; false"
    assert_status 1
    assert_equal "$(tail -n +7 "$OUT" | xargs)" \
        'n2: 0/2 n5: 1/2 n5: 0/1 n5: 0/2 n6: 1/2 n1: 0/2 n5: 1/2'
    assert_has "$ERR" 'clusrun: 2 of 6 nodes: n[2,5]'
    local verb
    for verb in resume rerun; do
        run clusrun $verb -f 1
        assert_stdout 'n1: 0/2' 'n5: 1/2'
    done
    in_shell '-w n[1-3]' ':nodes @last:failed' "$who"
    assert_stdout 'n1: 0/1'
}

test_bad_change_of_nodes_ends_a_file() {
    local line text
    while IFS='|' read -r line text; do
        in_shell '-R local -w n[1-3] -x n3' 'echo $CLUSRUN_NODE' "$line" "touch $SCRATCH/ran"
        assert_status 2
        assert_has "$ERR" "$text"
    done <<'END'
:nodes n[2-3]|did not begin with n3
:exclude n01|did not begin with n01
:exclude m*|matches no node
: nodes n1|the shell itself knows only
:nodes n1 n2|the shell itself knows only
:exclude|the shell itself knows only
:all n1|the shell itself knows only
:nodes n[1|the nodes stay as they were
:nodes @nothing|nothing
:nodes @last:what|it must end in one of
:nodes @last:failed|leaves no node
:exclude @GPU|leaves no node
:nodes @last:odd|no output is the commonest
END
    echo 'n[1-2] rack=a' >hosts
    in_shell '-R local -I hosts -a --max-per rack=1' ':nodes n1' "touch $SCRATCH/ran"
    assert_has "$ERR" 'cannot change under --max-per'
    in_shell '-R local -w n1 --allow-empty' true ':nodes @last:failed' "touch $SCRATCH/ran" :all 'echo back'
    assert_status 0
    assert_stdout 'n1: back'
    assert not test -e ran
}

test_exclusion_finds_a_node_under_another_spelling() {
    local set
    for set in @GPU 'n*!n5'; do
        in_shell '-R local -w ops@n1,n2:2222,n5' ":exclude $set" 'echo ran'
        assert_stdout 'n5: ran'
    done
    in_shell '-R local -w n1.example,n5' ':exclude @GPU' 'echo ran'
    assert_status 2
    assert_stdout
}

test_last_never_means_another_line_than_the_last() {
    in_shell '-R local -w n[1-2] --allow-empty' true ':nodes @last:failed' 'echo mended' \
        ':nodes @last:ok' 'echo rebooted'
    assert_status 0
    assert_stdout
    in_shell '-R local -w n[1-2]' 'test $CLUSRUN_NODE = n1' 'cd /' ':nodes @last:ok' 'echo rebooted'
    assert_status 2
    assert_stdout
    assert_has "$ERR" 'the last line was a cd'
}

test_narrowing_keeps_the_configs_exclusions() {
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    echo 'exclude: n2' >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    in_shell '-R local -w n[1-3] -f 1' ':nodes @GPU' 'echo a' ':nodes n1' :all 'echo b' ':nodes n2'
    assert_status 2
    assert_stdout 'n1: a' 'n3: a' 'n1: b' 'n3: b'
}

test_odd_nodes_among_large_outputs_need_the_record() {
    local large='seq 200000; test $CLUSRUN_NODE = n2 || echo end'
    in_shell '-R local -w n[1-3] -q' "$large" ':nodes @last:odd'
    assert_status 2
    assert_has "$ERR" 'more than 1 MiB; start the shell with --outputdir'
    in_shell '-R local -w n[1-3] -q -d out' "$large" ':nodes @last:odd'
    assert_has "$ERR" '1 of 3 nodes: n2'
}

test_prompt_follows_the_nodes_and_ctrl_c_still_works() {
    terminal_start clusrun shell -w n1,n2
    wait_until at_prompt 'n\[1-2\]'
    terminal_type ':nodes n3'
    terminal_wait 'the nodes stay as they were'
    wait_until at_prompt 'n\[1-2\]'
    terminal_type ':exclude n1'
    wait_until at_prompt n2
    terminal_key C-c
    wait_until count_is '^n2>' 2
    terminal_type 'echo $((6 * 7))'
    terminal_wait 'n2: 42'
    wait_until at_prompt n2
    terminal_key C-d
    terminal_finish
    assert_status 0
}

test_password_outlasts_a_change_of_nodes() {
    start_account_sshd a
    start_account_sshd b
    run clusrun shell -w a,b --sudo --password-file <(echo "$PASSWORD") <<<$':nodes b\nid -un'
    assert_stdout 'b: root'
}

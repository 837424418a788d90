# The link named clush. full/clush_peer_test.sh compares it with the real one.
# shellcheck source=tests/e2e/compat/clush.sh
source "$TOP/tests/e2e/compat/clush.sh"

test_layouts() {
    set_up_clustershell
    local flags status wanted
    while IFS='|' read -r flags status wanted; do
        # shellcheck disable=SC2086
        run "$LINKS/clush" $flags -R exec -w 'n[1-3]' 'echo a; test %h != n3 || { echo b; exit 4; }'
        assert_status "$status"
        assert_equal "$(tr -s - <"$OUT" | paste -sd';')" "$wanted"
    done <<'END'
-f1|0|n1: a;n2: a;n3: a;n3: b
-f1 -NS|4|a;a;a;b
-b|0|-;n[1-2] (2);-;a;-;n3;-;a;b
-bq|0|-;n[1-2];-;a;-;n3;-;a;b
-br|0|-;@web (2);-;a;-;n3;-;a;b
-L|0|n1: a;n2: a;n3: a;n3: b
-bL -O maxrc=yes|4|n[1-3]: a;n3: b
--diff|0|- n[1-2] (2);+++ n3;@@ -1 +1,2 @@; a;+b
END
}

test_groups_stdin_and_statuses_over_ssh() {
    set_up_clustershell
    run "$LINKS/clush" -SBL -g both -X rack2 --outdir out 'cat; exit ${TEST_NODE#n}' <<<input
    assert_status 2
    assert_stdout 'n[1-2]: input'
    assert_stderr 'clush: n1: exited with exit code 1' 'clush: n2: exited with exit code 2'
    assert_file out/n2 input
    run "$LINKS/clush" -nS -w n1,gone cat <<<input
    assert_status 255
    assert_stdout
    assert_has "$ERR" 'clush: gone: exited with exit code 255'
}

test_stdin_that_stays_open_does_not_hold_up_the_end() {
    set_up_clustershell
    mkfifo pipe
    run "$LINKS/clush" -w n1 echo a <>pipe
    assert_stdout 'n1: a'
}

test_copies() {
    set_up_clustershell
    mkdir to back
    echo a >file
    run "$LINKS/clush" -S -w n1 --copy file --dest "$PWD/to"
    assert_status 0
    run "$LINKS/clush" -S -w 'n[1-2]' --rcopy "$PWD/to/file" --dest back
    assert_status 0
    assert_stdout
    assert_equal "$(ls -A back)" $'file.n1\nfile.n2'
    assert_file back/file.n2 a
    ln -s file to/link
    run "$LINKS/clush" -w n1 --copy file --dest "$PWD/to/link"
    assert_has "$ERR" "a symbolic link is replaced, and what it led to is unchanged: $PWD/to/link"
}

test_a_timeout_keeps_the_output_and_leaves_no_process() {
    set_up_clustershell
    run "$LINKS/clush" -SL -u 3 -w n1 "echo \$\$ >$SCRATCH/pid; printf 'a\\rb'; exec sleep 100"
    assert_status 255
    assert_stdout $'n1: a\rb'
    assert_has "$ERR" 'clush: n1: command timeout'
    wait_until not process_alive "$(cat pid)"
}

test_an_interrupt_shows_what_was_gathered() {
    set_up_clustershell
    start "$LINKS/clush" -L -f 1 -R exec -w 'n[1-3]' "echo a; test %h = n1 && exit
        echo \$\$ >$SCRATCH/pid; exec sleep 100"
    wait_until test -s pid
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    assert_stdout 'n1: a' 'n2: a'
    assert_has "$ERR" 'clush: n[2-3]: did not finish'
}

test_a_node_that_our_config_excludes_is_no_success() {
    set_up_clustershell
    printf 'exclude: n2\n' >config.yaml
    CLUSRUN_CONFIG=config.yaml run "$LINKS/clush" -S --diff -R exec -w 'n[1-3]' echo a
    assert_status 255
    assert_stdout
    assert_stderr "clusrun: leaving out n2, as clusrun's config excludes that"
    CLUSRUN_CONFIG=config.yaml run "$LINKS/clush" -S -R exec -w 'n[1-3]' -x n2 true
    assert_status 0
}

test_a_file_that_cannot_be_written_is_a_failure() {
    set_up_clustershell
    mkdir -p out/n1
    run "$LINKS/clush" -R exec -w n1 --outdir out touch ran
    assert_status 1
    assert_has "$ERR" 'cannot create out/n1'
}

test_settings_as_users_save_them() {
    set_up_clustershell
    printf '\xef\xbb\xbf[mode:first]\r\n\r\nCommand_Prefix =\techo 5%%%%\r\n' >etc/clush.conf.d/a.conf
    run "$LINKS/clush" -m first -O command_prefix=false -w n1 more
    assert_stdout 'n1: 5% more'
    run "$LINKS/clush" -O ' fanout = 3 ' -O 'maxrc = yes' -w n1 exit 3
    assert_status 3
}

test_empty_value_runs_nothing() {
    set_up_clustershell
    local flag
    for flag in -x -X -w -g -l -s -f -t -u -R -m --outdir --errdir --hostfile; do
        run "$LINKS/clush" -w n1 "$flag" '' touch "$SCRATCH/ran"
        assert_status 2
        assert_has "$ERR" "$flag: the value is empty"
        assert not test -e ran
    done
    run "$LINKS/clush" -w n1 -o '' --color '' echo a
    assert_stdout 'n1: a'
}

test_refusals_run_nothing() {
    set_up_clustershell
    local flags status message
    while IFS='|' read -r flags status message; do
        # shellcheck disable=SC2086
        run "$LINKS/clush" -w n1 $flags touch "$SCRATCH/ran"
        assert_status "$status"
        assert_stdout
        assert_has "$ERR" "$message"
        assert not test -e ran
    done <<'END'
--topology=file|2|--topology=file is not supported
-bP|2|-P is not supported
--diff -L|2|--diff does not go with -L
-x n1|2|no nodes are selected
-x @broken:a|1|@broken:a
-r -b -s broken -X a|1|@broken:a
-R rsh|1|-R rsh is not supported
-R exec echo %hosts;|1|%hosts is not supported
-R exec echo %%%hx;|1|knows no '%hx'
-R exec echo %x;|1|knows no '%x'
-o -N|1|ssh argument -N
-O ssh_usr=a|1|no such setting
-O ssh_path=/opt/wrapper|1|ssh_path /opt/wrapper is not supported
-O password_prompt=yes|1|password_prompt is not supported
-u soon|1|'soon' is not a number
-f many|1|fanout
-m unknown|1|[mode:unknown]
--conf missing|1|missing
--rcopy --dest missing|1|missing is not a directory
END
}

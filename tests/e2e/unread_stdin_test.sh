# A file on stdin that no node will get is asked about on a terminal, and named elsewhere.

export TRANSPORTS=local
WARNING='stdin is a file, but the command will get no input'

test_terminal_asks_before_the_command_empties_a_file() {
    echo new >file
    echo old >keys
    terminal_start bash -c "clusrun -w n1 'cat >$SCRATCH/keys' <file"
    terminal_wait "$WARNING. Run it all the same? [y/N]"
    terminal_key Enter
    terminal_finish
    assert_status 2
    assert_has "$OUT" "nothing was run; add '--stdin -'"
    assert_file keys old

    terminal_start bash -c "clusrun -w n1 'cat >$SCRATCH/keys' <file"
    terminal_wait '[y/N]'
    terminal_type y
    terminal_finish
    assert_status 0
    assert_file keys
}

test_background_job_and_logged_script_are_not_asked() {
    echo new >file
    terminal_start bash -c 'set -m; clusrun -w n1 true <file & wait $! &&
        clusrun -w n1 true <file 2>log'
    terminal_finish
    assert_status 0
    assert_has "$OUT" "warning: $WARNING"
    assert_has log "warning: $WARNING"
}

test_every_run_that_could_take_the_file_gives_a_notice() {
    echo true >file
    echo true >script
    printf '#PBS -l nodes=1\ntrue\n' >job.pbs
    local line words
    for line in '-w n1 --script script' '-w n1 --sweep 2 true' '-w n1 --dry-run true' \
        'job -w n1 job.pbs' '-w n1 false' resume rerun; do
        read -ra words <<<"$line"
        run clusrun "${words[@]}" <file
        assert_equal "$(grep -cF "warning: $WARNING" "$ERR")" 1
    done
}

test_no_word_where_the_file_is_used_or_declined() {
    echo true >file
    echo n1 >hosts
    printf '#PBS -l nodes=1\ntrue\n' >job.pbs
    : >empty
    local input words
    while read -r input 'words[0]'; do
        read -ra words <<<"${words[0]}"
        run clusrun "${words[@]}" <"$input"
        assert_status 0
        assert_lacks "$ERR" "$WARNING"
    done <<'END'
empty -w n1 true
file -w n1 -n true
file rerun -n
file resume -n
file job -w n1 -n job.pbs
file -w n1 --stdin - true
file -w n1 --stdin hosts true
file -w n1 --remote-stdin /dev/null true
file -w n1 --script -
file -w n1 --script /dev/stdin
hosts --hostfile /dev/stdin true
hosts -I plain:/dev/stdin -a true
file shell -w n1
file put -w n1 hosts copy
file rerun
END
}

test_loop_over_a_file_gets_no_word_and_keeps_its_lines() {
    printf '%s\n' n1 n2 >hosts
    local shell
    for shell in bash sh; do
        run $shell -c 'while read -r node; do clusrun -w "$node" --no-summary echo up; done <hosts'
        assert_stdout 'n1: up' 'n2: up'
        assert_stderr
    done
}

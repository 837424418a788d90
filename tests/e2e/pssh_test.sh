# The program under the name pssh. full/pssh_peer_test.sh compares it with the real one.

# shellcheck source=tests/e2e/compat/pssh.sh
source "$TOP/tests/e2e/compat/pssh.sh"

test_lines_files_and_status() {
    make_links
    printf '\357\273\277# nodes\r\n\tn1 \r\n\r\nn2 # second\r\nm3' >hosts
    mkdir out
    echo stale >out/gone
    run_pssh -h hosts -g 'n*' -H gone -i -o out -e out/errors \
        'printf $PSSH_NODENUM/$PSSH_NUMNODES/$PSSH_HOST; echo bad >&2; test $TEST_NODE = n1'
    assert_status 4
    assert_equal "$(head -n 7 "$OUT")" "$(printf '%s\n' '[1] [SUCCESS] n1' 0/3/n1 'Stderr: bad' \
        '[2] [FAILURE] n2 Exited with error code 1' 1/3/n2 'Stderr: bad' \
        '[3] [FAILURE] gone Exited with error code 255')"
    assert_matches "$OUT" '^Stderr: clusrun: gone: .*refused'
    assert_equal "$(cat out/n1 out/n2 out/gone)" 0/3/n11/3/n2
    assert_file out/errors/n2 bad
    assert_has out/errors/gone refused
}

test_printed_lines_are_whole() {
    make_links
    run_pssh -H n1 -P -I <<<'head -c 300000 /dev/zero | tr "\0" x; echo; printf end'
    assert_status 0
    assert_stdout "n1: $(head -c 300000 /dev/zero | tr '\0' x)" 'n1: end' '[1] [SUCCESS] n1'
}

test_timeout_leaves_nothing_running() {
    make_links
    run_pssh -H n1 -t 3 "echo \$\$ >$SCRATCH/pid; exec sleep 100"
    assert_status 3
    assert_stdout '[1] [FAILURE] n1 Timed out, Killed by signal 9'
    assert not process_alive "$(cat pid)"
}

test_interrupt_names_every_node() {
    make_links
    start "$LINKS/pssh" -X "-F$SSH_CONFIG" -p 1 -H 'n1 n2' -i "echo early; : >$SCRATCH/began; sleep 100"
    wait_until test -e began
    kill -INT "$RUN_PID"
    finish
    assert_status 130
    assert_equal "$(without_times <"$OUT")" $'[1] [FAILURE] n1 Interrupted\nearly\n[2] [FAILURE] n2 Cancelled'
}

test_full_disk_is_no_success() {
    make_links
    mkdir out
    ln -s /dev/full out/n1
    run_pssh -H n1 -o out echo a
    assert_status 1
    assert_stdout '[1] [FAILURE] n1 Output not stored'
    assert_has "$ERR" 'No space left'
}

test_input_reaches_a_terminal() {
    make_links
    printf 'secret\nrest' >input
    local route
    for route in -a -A; do
        run_pssh -H n1 -I --inline-stdout -x "-tt $route" 'read -r word </dev/tty; echo "<$word>"; cat; echo' <input
        assert_status 0
        assert_stdout '[1] [SUCCESS] n1' '<secret>' rest
    done
}

test_ports_are_forwarded_and_x11_is_passed_over() {
    make_links
    DISPLAY=:0 run_pssh -H n1 -i -x "-Y -R $SCRATCH/back:127.0.0.1:$(node_port n2)" \
        -x "-L $SCRATCH/forth:127.0.0.1:$(node_port n2)" "cd $SCRATCH && test -S back && test -S forth"
    assert_status 0
    assert_stderr 'clusrun: X11 forwarding is not supported; going on without it'
}

refused() {
    run_pssh -H n1 "${@:3}" touch "$SCRATCH/ran"
    assert_status "$1"
    assert_has "$ERR" "$2"
    assert_stdout
    assert test ! -e ran
}

test_bad_calls_run_nothing() {
    make_links
    printf 'n2\nn3 a b\n' >hosts
    refused 2 '-z is not supported' -iz
    refused 2 '--recursive is not supported' --recursive
    refused 2 'ssh argument -N: it is not supported' -x -N
    refused 2 '-p: ' -p 0
    refused 2 '-t: ' -t soon
    refused 1 'hosts:2: ' -h hosts
    refused 1 'n1 is named twice' -H n1
    refused 1 "starts with '-'" -H -oProxyCommand=x
    refused 1 hosts -o hosts
}

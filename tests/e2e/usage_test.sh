# Bad input, the questions and the dry run: all that happens before the first connection.

start_watched() {
    start_sshd w1 'LogLevel VERBOSE'
    mkdir lists
    echo w1 >lists/login
    export CLUSRUN_INVENTORY=$SCRATCH/lists
}

# The one good run at the end shows that the log would have told of a connection.
assert_never_connected() {
    run clusrun -w w1 true
    assert_status 0
    assert_equal "$(grep -c '^Connection from' "$SERVER_LOG")" 1
}

# refused STATUS MESSAGE ARGUMENT...
refused() {
    run clusrun "${@:3}"
    assert_status "$1"
    assert_has "$ERR" "$2"
    assert_file "$OUT"
}

test_bad_selection_connects_to_nothing() {
    start_watched
    refused 2 lgoin -w w1 -g lgoin true
    assert_has "$ERR" login
    refused 2 lgoin -w w1 -X lgoin true
    refused 2 backwards -w 'w1,n[9-2]' true
    refused 2 'no node' -w w1 -x w1 true
    refused 2 "starts with '-'" -w w1 -w -oBatchMode true
    refused 2 '-bad' -w w1,-bad true
    refused 2 'a/b' -w w1,a/b true
    refused 2 '\x1b' -w $'w1,a\eb' true
    assert_lacks "$ERR" $'\e'
    refused 2 '-w: the value is empty' -w '' -w w1 true
    refused 2 '-x: the value is empty' -w w1 -x '' true
    refused 2 'missing' -w w1 --hostfile missing true
    assert_never_connected
}

test_huge_set_is_refused_unexpanded() {
    start_watched
    refused 2 'limit of ten million' -w w1 -w 'r[1-999999]n[1-999999]' true
    assert_never_connected
}

test_bad_usage_connects_to_nothing() {
    start_watched
    refused 2 'did you mean --exclude?' -w w1 --exlude n1 true
    refused 2 'did you mean /exclude?' /nodes:w1 /exlude:n1 true
    refused 2 'no command' -w w1
    refused 2 'no command' -w w1 ' '
    refused 2 '--sudo cannot be used with --raw' -w w1 --raw --sudo true
    refused 2 missing -w w1 --stdin missing cat
    refused 2 missing -w w1 --password-file missing true
    refused 2 missing -w w1 -i missing true
    CLUSRUN_NODES=w1 refused 2 'cannot read missing' put missing b
    assert_never_connected
    assert_equal "$(find "$XDG_STATE_HOME" -name run.json | wc -l)" 1
}

test_unwritable_output_directory_connects_to_nothing() {
    start_watched
    touch file
    refused 3 'Not a directory' -w w1 -d file/logs true
    refused 3 /proc -w w1 -d /proc/self true
    assert_never_connected
}

test_command_that_begins_with_a_node_is_refused() {
    touch n1 n2
    refused 2 "begins with 'n2'" -w n[1-2] touch "$SCRATCH/ran"
    assert not test -e ran
    run clusrun -w n1 -- n2
    assert_status 1
    assert_has "$ERR" 'command not found'
}

test_default_selection() {
    refused 2 'no nodes are selected' true
    refused 2 'no nodes are selected' -x n1 true
    echo n3 >hosts
    WCOLL=hosts run clusrun echo hi
    assert_stdout 'n3: hi'
    CLUSRUN_NODES=n2 WCOLL=hosts run clusrun echo hi
    assert_stdout 'n2: hi'
    CLUSRUN_NODES=n2 run clusrun -w n1 echo hi
    assert_stdout 'n1: hi'
    CLUSRUN_NODES='' WCOLL=hosts refused 2 'CLUSRUN_NODES is set but empty' true
}

test_terminal_is_asked_about_all_nodes() {
    terminal_start clusrun -X GPU "touch $SCRATCH/\$TEST_NODE"
    terminal_wait 'Use all 4? [y/N]'
    terminal_type ''
    terminal_finish
    assert_status 2
    assert_equal "$(ls)" ''

    terminal_start clusrun -X GPU "touch $SCRATCH/\$TEST_NODE"
    terminal_wait '[y/N]'
    terminal_type y
    terminal_finish
    assert_status 0
    assert_equal "$(echo *)" 'n5 n6 n7 n8'
}

test_confirm_asks_the_terminal_and_not_stdin() {
    refused 2 'needs a terminal' -w n1 --confirm -d logs "touch $SCRATCH/ran" <<<y

    terminal_start sh -c "echo y | clusrun -w 'n[1-2]' --confirm -d logs touch $SCRATCH/ran"
    terminal_wait 'Run this on 2 nodes? [y/N]'
    assert_has "$OUT" 'nodes: n[1-2] (2)'
    terminal_type n
    terminal_finish
    assert_status 2
    assert_equal "$(ls)" ''

    terminal_start sh -c 'echo payload | clusrun -w n1 --confirm --stdin - cat'
    terminal_wait 'Run this on 1 node? [y/N]'
    terminal_type yes
    terminal_finish
    assert_status 0
    assert_has "$OUT" 'n1: payload'
}

test_dry_run_shows_the_plan_and_touches_nothing() {
    start_watched
    run clusrun --dry-run -w 'w1,m[1-6]' -d "$SCRATCH/logs" --env TOKEN=hidden --canary 1 \
        --batch 60% --pause 1.5 --max-failures 30% --verify true $'echo \e[2J'
    assert_status 0
    head -n 11 "$OUT" >plan
    assert_file plan 'command: echo \x1b[2J' 'env: TOKEN=...' 'nodes: m[1-6],w1 (7)' \
        "outputdir: $SCRATCH/logs" 'fanout: 256' 'canary: w1 (1)' 'batch 1: m[1-4] (4)' \
        'batch 2: m[5-6] (2)' 'pause: 1.5s' 'max failures: 2' 'verify: true'
    assert_matches "$OUT" "^w1: .*@127.0.0.1:$PORT \($NATIVE\)"
    assert not test -e logs
    assert not test -e "$XDG_STATE_HOME/clusrun"
    assert_never_connected
}

test_nodes_start_in_the_order_typed() {
    run clusrun -f 1 -N -w n8 -g GPU -w n6,n1 -x 'n[2-3]' printenv TEST_NODE
    assert_stdout n8 n1 n4 n6
}

test_words_are_joined_unless_argv() {
    run clusrun -w n1 -N printf "'<%s>\n'" 'a b' %h
    assert_stdout '<a>' '<b>' '<%h>'
    run clusrun -w n1 -N --argv printf '<%s>\n' 'a b' '' '*' "it's; \$HOME"
    assert_stdout '<a b>' '<>' '<*>' "<it's; \$HOME>"
}

test_highest_status() {
    run clusrun -w 'n[1-3]' "exit \${TEST_NODE#n}"
    assert_status 1
    run clusrun -S -w 'n[1-3]' "exit \${TEST_NODE#n}"
    assert_status 3
    run clusrun -S -w n1,dead true
    assert_status 255
}

test_version_names_the_libraries() {
    run "$CLUSRUN" --version
    assert_status 0
    assert_matches "$OUT" 'libssh2 [0-9]+\.[0-9]+\.[0-9]+'
    assert_matches "$OUT" 'OpenSSL [0-9]+\.[0-9]+'
}

test_stdout_that_cannot_be_written() {
    run sh -c "$CLUSRUN --help >/dev/full"
    assert_status 3
    assert_has "$ERR" 'cannot write stdout'
    run sh -c "$CLUSRUN --version >&-"
    assert_status 3
    run bash -c "clusrun --dry-run -w 'm[1-20000]' true | head -n 1; exit \${PIPESTATUS[0]}"
    assert_status 141
    assert_file "$ERR"
}

test_closed_descriptors_are_not_reused() {
    run sh -c "clusrun -w n1 -d logs 'echo out; echo err >&2' <&- >&- 2>&-"
    assert_status 3
    assert_file logs/n1.out out
    assert_file logs/n1.err err
    assert_json logs/results.jsonl .state running ok
}

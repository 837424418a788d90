# One verdict: the summary, the JSON, the directory, the history and the exit status agree.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

DETAILS='.exit, .output_error, .output_open'

# The last result of each node or step in a file of JSON lines.
verdicts_in() {
    jq -cs 'group_by(.index // .node)[] | last | [.index // .node, .state, '"$DETAILS]" "$1"
}

counts_in() {
    grep -aoE '[0-9]+ nodes?: [0-9]+ ok.*' "$1" | tail -n 1
}

# Judges the run just made with `-d out --format json`. Its summary is left in the file `summary`.
assert_one_verdict() {
    local live=$STATUS copy verdicts
    verdicts=$(verdicts_in "$OUT")
    cp "$ERR" summary
    assert test "$(counts_in summary)"
    [[ ! -e out/summary.txt ]] || assert_equal "$(counts_in out/summary.txt)" "$(counts_in summary)"
    for copy in out last; do
        run clusrun report --format json $copy
        assert_equal "$(verdicts_in "$OUT" | grep -Fx "$verdicts")" "$verdicts"
        assert_equal "$(counts_in "$ERR")" "$(counts_in summary)"
        assert_equal "$(grep '^  output ' "$ERR" | sort)" "$(grep '^  output ' summary | sort)"
        # Only the run itself knows of a signal, or of a fault that cost no node its output.
        [[ $live == "${LIVE_ONLY_STATUS-}" ]] || assert_status "$live"
    done
    run clusrun history --limit 1
    assert_has "$OUT" "  $(counts_in summary | cut -d: -f2- | cut -c2-)  "
}

# Nodes in all states but cancelled and skipped. n1 goes on until the others have ended, so that its
# output can fill a disk.
run_every_state() {
    start_sshd refusing
    add_host stranger "$PORT" 'HostKeyAlias stranger'
    ssh-keygen -q -t ed25519 -N '' -f unknown_key
    add_host locked "$PORT" "IdentityFile $SCRATCH/unknown_key"
    "$@" clusrun -w 'n[1-4],dead,stranger,locked' -d out --format json "
        case \$TEST_NODE in
        n1) until [ \$(wc -l <$OUT) = 6 ]; do sleep 0.05; done; seq 100000 ;;
        n2) echo oops >&2; exit 3 ;;
        n3) kill -TERM \$\$ ;;
        n4) kill -KILL \$PPID ;;
        esac"
}

assert_every_state_with() {
    assert_json "$OUT" '"\(.node) \(.state)"' "$1" 'n2 failed' 'n3 signaled' 'n4 lost' \
        'dead unreachable' 'stranger untrusted' 'locked denied'
    assert_one_verdict
}

test_every_state() {
    run_every_state run
    assert_status 1
    assert_every_state_with 'n1 ok'

    run clusrun -w n1 -d out --format json --timeout 0.1 sleep 100
    assert_json "$OUT" .state timeout
    assert_one_verdict

    start clusrun -w 'n[1-2]' -f 1 -d out --format json "touch $SCRATCH/begun; sleep 100"
    wait_until test -e begun
    kill -s INT "$RUN_PID"
    finish
    assert_json "$OUT" .state cancelled skipped
    LIVE_ONLY_STATUS=130 assert_one_verdict
}

test_every_state_with_a_full_directory() {
    run_every_state run_with_tmpfs size=128k out
    assert_status 3
    assert_every_state_with 'n1 lost'
    assert_matches summary '^  output +n1: not stored in full: No space left on device'
}

test_a_fault_at_close() {
    build_share
    run "${ON_SHARE[@]}" FAIL_CLOSE=.out clusrun -R local -w 'n[1-2]' -f 1 -d out --format json \
        'echo text; exit 4'
    assert_status 3
    assert_json "$OUT" '[.state, .output_error]' \
        '["failed","not stored in full: Disk quota exceeded"]' '["skipped",null]'
    assert_one_verdict
}

test_no_room_to_hold_output() {
    mkdir held
    run_with_tmpfs size=64k held env "TMPDIR=$SCRATCH/held" \
        clusrun -R local -w n1 -d out --format json seq 100000
    assert_status 3
    assert_json "$OUT" .state lost
    assert_one_verdict
}

test_rounds_with_a_full_directory() {
    run_with_tmpfs size=128k out clusrun -R local -w n1 -d out --format json --every 0.01 --count 5 \
        "[ ! -e $SCRATCH/second ] || seq 100000; touch $SCRATCH/second"
    assert_status 3
    assert_json "$OUT" '[.round, .state]' '[1,"ok"]' '[2,"lost"]'
    assert_one_verdict
    assert_has summary '2 rounds, 1 with a node that was not ok'
}

test_a_sweep_with_a_full_directory() {
    run_with_tmpfs size=128k out clusrun -R local -w n1 -d out --format json --sweep 3 --per-node 1 \
        '[ $CLUSRUN_INDEX = 1 ] || seq 100000'
    assert_status 3
    assert_json "$OUT" '[.index, .state]' '[1,"ok"]' '[2,"lost"]'
    assert_one_verdict
    assert_matches summary '^  output +step 2 on n1: not stored in full'
}

test_a_shell_with_a_full_directory() {
    run_with_tmpfs size=128k out clusrun shell -R local -w n1 -d out --format json \
        <<<$'seq 100000\n'"touch $SCRATCH/went_on"
    assert_status 3
    assert not test -e went_on
    assert_json "$OUT" .state lost
    assert_one_verdict
}

# fill_while_running DIR PREFIX...: 16 nodes start, the first fills the disk of DIR, and then all end.
fill_while_running() {
    mkdir begun
    run_with_tmpfs size=512k "$1" "${@:2}" -R local -w 'node[1-16]' --format json "
        touch $SCRATCH/begun/\$CLUSRUN_RANK
        if [ \$CLUSRUN_RANK = 0 ]; then
            until [ \$(ls $SCRATCH/begun | wc -l) = 16 ]; do sleep 0.05; done
            cat /dev/zero >$1/filler 2>/dev/null; touch $SCRATCH/go
        fi
        $(wait_for_go); exit \$((CLUSRUN_RANK % 2))"
}

test_a_history_that_fills_up_has_room_for_the_running_nodes() {
    fill_while_running "$XDG_STATE_HOME" clusrun -d out
    assert_status 1
    assert_one_verdict
    assert_has summary '16 nodes: 8 ok, 8 failed'
}

test_a_result_that_the_directory_cannot_take_is_lost_everywhere() {
    build_share
    fill_while_running "$SCRATCH/out" "${ON_SHARE[@]}" clusrun -d out
    assert_status 3
    # The directory had no room for their exit statuses.
    DETAILS=.output_error LIVE_ONLY_STATUS=3 assert_one_verdict
    assert_matches summary '^  lost .*no result was recorded'
}

test_a_result_that_the_history_cannot_take_is_lost_everywhere() {
    build_share
    fill_while_running "$XDG_STATE_HOME" "${ON_SHARE[@]}" clusrun -d out
    assert_status 3
    LIVE_ONLY_STATUS=3 assert_one_verdict
    assert_matches summary '^  lost .*no result was recorded'
}

test_no_node_starts_that_a_full_share_would_call_skipped() {
    build_share
    run "${ON_SHARE[@]}" FULL_LATER=/out/results.jsonl \
        clusrun -R local -w n1 -d out --format json "touch $SCRATCH/ran"
    assert_status 3
    assert_json "$OUT" .state skipped
    assert not test -e ran
    assert_states out 'n1 skipped'
}

test_a_resumed_run_that_stops_early_tells_the_earlier_results() {
    run clusrun -R local -w 'n[1-3]' -d out false
    run clusrun resume --canary 1 --format json
    assert_json "$OUT" '[.node, .state, .earlier]' \
        '["n1","failed",null]' '["n2","failed",true]' '["n3","failed",true]'
    assert_one_verdict
    assert_matches summary '^  note +n\[2-3\]: .*earlier try.*a canary did not pass'

    run clusrun -R local -w n1 -d out --sweep 3 --per-node 1 false
    run clusrun resume --canary 1 --format json
    assert_one_verdict
    assert_has summary '0 ok, 3 failed'
}

test_the_date_in_a_path_is_that_of_the_run() {
    local id
    TZ=UTC0 run clusrun -R local -w n1 -d '{date}/{date}' true
    id=$(run_id_of ./*/*)
    set -- "${id:0:4}-${id:4:2}-${id:6:2}_${id:9:6}.$(printf %03d "0x${id:16:3}")"
    assert test -e "$1/$1/n1.out"
}

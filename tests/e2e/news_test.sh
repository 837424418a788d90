# Failures named as they happen, --failures-only and --timestamps.
# shellcheck disable=SC2016 # the nodes expand these

DAY_AND_TIME='[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}'
STAMP="$DAY_AND_TIME\\.[0-9]{3}"

until_go() {
    echo "until [ -e $SCRATCH/go ]; do sleep 0.05; done"
}

without_times() {
    sed -E "s/$DAY_AND_TIME(\\.[0-9]{3})?/TIME/" "$1" >plain
}

test_node_that_fails_or_drops_is_named_while_the_others_are_silent() {
    start_sshd a
    start clusrun -w a,n1,n2 "echo up; test \$TEST_NODE != n2 || exit 3; $(until_go)"
    wait_until has "$ERR" ' n2 failed: exit 3'
    wait_until has "$OUT" 'a: up'
    signal_server KILL a
    wait_until has "$ERR" ' a lost: '
    touch go
    finish
    assert_status 1
    assert_stdout_unordered 'a: up' 'n1: up' 'n2: up'
    assert_matches "$ERR" "^clusrun: $DAY_AND_TIME n2 failed: exit 3\$"
    assert_has "$ERR" '  failed      n2: exit 3'
}

test_many_failures_take_few_lines() {
    start clusrun -w 'n1,closed[1-2000]' "$(until_go)"
    wait_until grep -qE '2000\]? unreachable: ' "$ERR"
    touch go
    finish
    assert_matches "$ERR" "^clusrun: $DAY_AND_TIME closed\\[1"
    assert test "$(wc -l <"$ERR")" -le 8

    run clusrun -w 'closed[1-500]' --batch 500 --no-summary true
    assert_equal "$(grep -cE ' closed[0-9]+ unreachable' "$ERR")" 20
    assert_matches "$ERR" ' closed\[.*\] unreachable'
}

test_run_that_ends_at_once_has_only_its_summary() {
    run clusrun -w 'n[1-2]' -f 1 'test $CLUSRUN_NODE = n1'
    assert_stderr 'clusrun: 2 nodes: 1 ok, 1 failed' '  failed      n2: exit 1'
}

# The last run has no such option, and tells when the others would have spoken.
test_no_summary_and_progress_never_silence_the_news() {
    local command
    command="test \$CLUSRUN_NODE = n1 || { echo failing; exit 3; }; $(until_go)"
    clusrun -w 'n[1-2]' --no-summary "$command" >first.out 2>first &
    clusrun -w 'n[1-2]' --progress never "$command" >second.out 2>second &
    wait_until has first.out failing
    wait_until has second.out failing
    start clusrun -w 'n[1-2]' "$command"
    wait_until has "$ERR" 'n2 failed'
    assert_file first
    assert_file second
    touch go
    finish
}

test_failures_only_is_silent_when_all_are_ok() {
    local options words
    for options in --format={prefix,blocks,gather,diff,stats,json,html,none} '--batch 1 -d out' \
        '--every 0.01 --count 2' '--every 0.01 --count 2 --format json' '--sweep 1-3 -b' \
        '--after true'; do
        read -ra words <<<"$options"
        run clusrun -w 'n[1-2]' --failures-only "${words[@]}" 'echo $$; echo err >&2'
        assert_status 0
        assert_stdout
        assert_stderr
    done
    echo 'failures-only: true' >config.yaml
    CLUSRUN_CONFIG=config.yaml run clusrun report out
    assert_status 0
    assert_stdout
    assert_stderr
}

test_failures_only_shows_the_others_in_each_format() {
    run clusrun -w 'n[1-3]' --failures-only --progress never -d out \
        'echo out-$CLUSRUN_NODE; echo err >&2; test $CLUSRUN_NODE != n2'
    assert_status 1
    assert_stdout 'n2: out-n2'
    assert_stderr 'n2: err' 'clusrun: 3 nodes: 2 ok, 1 failed' '  failed      n2: exit 1' \
        "clusrun: output is in $SCRATCH/out"
    assert_file out/n1.out out-n1

    run clusrun report --failures-only --no-summary --format json out
    assert_json "$OUT" '[.node, .stdout, .stderr]' '["n2","out-n2\n","err\n"]'
    assert_stderr
    local format
    for format in blocks gather html; do
        run clusrun report --failures-only --format $format out
        assert_status 1
        assert_has "$OUT" out-n2
        assert not grep -qE 'out-n[13]' "$OUT"
        assert_has "$ERR" '2 ok, 1 failed'
    done
}

test_failures_only_keeps_steps_and_every_byte() {
    run clusrun -w 'n[1-2]' --failures-only --before 'printf first' \
        'seq 200000; test $CLUSRUN_NODE = n1'
    { echo 'n2/before: first' && seq -f 'n2/command: %.0f' 200000; } >wanted
    assert cmp "$OUT" wanted
}

test_failures_only_names_a_round_only_when_it_has_a_failure() {
    run clusrun -w 'n[1-2]' --failures-only --every 0.01 --count 3 \
        "echo >>$SCRATCH/\$CLUSRUN_NODE; n=\$(wc -l <$SCRATCH/\$CLUSRUN_NODE); echo \$n
         test \$CLUSRUN_NODE\$n != n22"
    assert_status 1
    assert_stdout 'n2: 2'
    without_times "$ERR"
    assert_file plain 'clusrun: round 2, TIME' 'clusrun: changed: n2' \
        'clusrun: 2 nodes: 1 ok, 1 failed' '  failed      n2: exit 1' \
        'clusrun: 3 rounds, 1 with a node that was not ok'
}

test_timestamps_are_on_the_screen_and_in_the_log_alone() {
    local before
    before=$(TZ=EAST-5 date '+%F %T')
    TZ=EAST-5 run clusrun -w n1 --timestamps --no-summary -d out 'echo out; echo err >&2; printf end'
    without_times "$OUT"
    assert_file plain 'TIME n1: out' 'TIME n1: end'
    assert_matches "$ERR" "^$STAMP n1: err\$"
    assert_equal "$(grep -cE "^$STAMP n1: (out|err|end)\$" out/output.log)" 3
    assert cmp out/n1.out <(printf 'out\nend')
    { echo "$before" && cut -c 1-19 "$OUT" && TZ=EAST-5 date '+%F %T'; } >order
    assert sort -c order

    run clusrun -w n1 --timestamps -N echo bare
    assert_matches "$OUT" "^$STAMP bare\$"
    run clusrun -w n1 --timestamps --format json -d json echo text
    assert_json "$OUT" '[.stdout]' '["text\n"]'
    assert_lacks "$ERR" 'does nothing'
    assert_matches json/output.log "^$STAMP n1: text\$"
    run clusrun -w n1 --timestamps -b echo text
    assert_has "$ERR" '--timestamps does nothing with --format gather'
}

test_held_output_has_the_time_of_its_arrival() {
    start clusrun -w n1 --timestamps --failures-only -d out "echo early; $(until_go); false"
    wait_until grep -qs early out/output.log
    local between
    between=$(date '+%F %T.%3N')
    touch go
    finish
    assert_matches "$OUT" "^$STAMP n1: early\$"
    assert test ! "$(cut -c 1-23 "$OUT")" \> "$between"
}

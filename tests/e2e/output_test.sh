# What nodes print arrives whole and exact, in every format.
# shellcheck disable=SC2016 # the nodes expand these
export TRANSPORTS="native openssh"

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

RULE=--------------------------

test_awkward_bytes_are_exact_in_every_format_and_file() {
    printf 'a\0b\r\n\n\377\376\033[2Jlast' >awkward
    run clusrun -w n1 -d out "cat $SCRATCH/awkward; cat $SCRATCH/awkward >&2"
    assert_status 0
    printf 'n1: a\0b\r\nn1: \nn1: \377\376\033[2Jlast\n' >prefixed
    assert cmp prefixed "$OUT"
    assert cmp -n "$(wc -c <prefixed)" prefixed "$ERR"
    assert cmp awkward out/n1.out
    assert cmp awkward out/n1.err

    run clusrun -w n1 -N "cat $SCRATCH/awkward"
    assert cmp <(cat awkward && echo) "$OUT"
    run clusrun -w n1 --format blocks "cat $SCRATCH/awkward"
    assert cmp <(echo "$RULE n1 returns 0 $RULE" && cat awkward && echo) "$OUT"
    run clusrun -w n1 --format json "cat $SCRATCH/awkward; printf 'caf\303\251\000' >&2"
    assert cmp awkward <(jq -r .stdout_base64 "$OUT" | base64 -d)
    assert_json "$OUT" '[has("stdout"), .stderr]' '[false,"café\u0000"]'
}

test_unfinished_lines_get_one_prefix() {
    local sizes=(8191 8192 8193 200000) rank
    run clusrun -w 'n[1-4]' "set -- ${sizes[*]}; shift \$CLUSRUN_RANK; head -c \$1 /dev/zero | tr '\\0' x"
    assert_status 0
    for rank in 0 1 2 3; do
        printf 'n%d: %*s\n' $((rank + 1)) "${sizes[rank]}" '' | sed 's/ /x/2g'
    done >expected
    assert cmp expected <(sort "$OUT")
}

test_pieces_of_a_line_are_joined() {
    run clusrun -w 'n[1-3]' 'printf a; sleep .2; printf b; sleep .2; echo c'
    assert_stdout_unordered 'n1: abc' 'n2: abc' 'n3: abc'
}

has_all_lines() {
    (($(wc -l <"$OUT") == 100000))
}

test_many_lines_keep_their_order_and_arrive_live() {
    start clusrun -w 'm[1-20]' "seq 5000; $(wait_for_go)"
    wait_until has_all_lines
    touch go
    finish
    assert_status 0
    assert awk 'NF != 2 || $1 !~ /^m[0-9]+:$/ || $2 != ++seen[$1] { exit 1 }' "$OUT"
    assert has_all_lines
}

test_one_long_line_on_either_stream_is_whole() {
    head -c 15000000 /dev/urandom | base64 -w 0 >long
    run clusrun -w 'n[1-2]' -d out --no-summary "if [ \$TEST_NODE = n1 ]
        then cat $SCRATCH/long >&2; echo after; else cat $SCRATCH/long; echo after >&2; fi"
    assert_status 0
    assert cmp long out/n1.err
    assert cmp long out/n2.out
    assert cmp <(printf 'n1: after\nn2: ' && cat long && echo) <(LC_ALL=C sort "$OUT")
    assert cmp <(printf 'n1: ' && cat long && printf '\nn2: after\n') <(LC_ALL=C sort "$ERR")
    assert cmp <(LC_ALL=C sort "$OUT" "$ERR") <(LC_ALL=C sort out/output.log)
}

test_summary_folds_each_kind_of_failure() {
    run clusrun -w 'n[1-5],dead' -q 'echo hidden; case $TEST_NODE in n[23]) exit 3;; n4) exit 255;; esac'
    assert_status 1
    assert_stdout
    assert_has "$ERR" 'clusrun: 6 nodes: 2 ok, 3 failed, 1 unreachable'
    assert_has "$ERR" '  failed      n[2-3]: exit 3'
    assert_has "$ERR" '  failed      n4: exit 255'
    assert_matches "$ERR" '^  unreachable dead: .*[Cc]onnection refused'
}

test_blocks_have_one_header_line_a_node() {
    run clusrun -w 'n[1-2]' -f 1 --format blocks --no-summary \
        'echo "$TEST_NODE"; echo aside >&2; printf end; test $TEST_NODE = n1'
    assert_stdout "$RULE n1 returns 0 $RULE" n1 end "$RULE n2 returns 1 $RULE" n2 end
    assert_stderr aside aside
}

test_a_full_stdout_is_exit_3() {
    run bash -c '"$@" >/dev/full' - clusrun -w n1 -d out echo text
    assert_status 3
    assert_has "$ERR" 'cannot write stdout: No space left on device'
    assert_file out/n1.out text
}

test_a_closed_pipe_is_a_quiet_stop() {
    run bash -c 'set -o pipefail; "$@" | head -n 1' - clusrun -w n1 --no-summary yes
    assert_status 141
    assert_stdout 'n1: y'
    assert_stderr
}

test_no_room_to_hold_output_is_exit_3_and_never_passed_off_as_whole() {
    mkdir held
    run_with_tmpfs size=64k held env "TMPDIR=$SCRATCH/held" clusrun -w n1 --format json seq 100000
    assert_status 3
    assert_has "$ERR" 'set TMPDIR'
    assert_json "$OUT" 'has("output_error")' true
}

test_a_terminal_shows_control_sequences_and_obeys_only_colours() {
    printf '\033[2J\033]0;title\007x\rn2: forged\n\033[8m\302\233A\n\033[31mred\nplain\r\n' >tricks
    terminal_start clusrun -w n1 "cat $SCRATCH/tricks"
    terminal_finish
    assert_has "$OUT" 'n1: \x1b[2J\x1b]0;title\x07x\x0dn2: forged'
    assert_has "$OUT" 'n1: \x1b[8m\x9bA'
    terminal capture-pane -p -e -t "$TERMINAL" >colored
    assert_has colored $' \033[31mred'
    assert_matches colored $'^\033\\[36mn1:(\033\\[(0|39|49)m)+ plain$'
}

test_a_stalled_reader_cannot_keep_a_stopped_run_from_ending() {
    local reader redirection='>stalled'
    [[ ${TRANSPORT-} == native ]] || redirection+=' 2>&1'
    mkfifo stalled
    exec {reader}<>stalled
    start bash -c "exec \"\$@\" $redirection" - clusrun -w 'n[1-2]' -d out "
        test \$TEST_NODE = n2 && { touch $SCRATCH/n2; $(wait_for_go); echo done; exit; }
        until test -e $SCRATCH/n2; do sleep .05; done
        seq 100000; touch $SCRATCH/go; sleep 100"
    wait_until test -e go
    kill -TERM "$RUN_PID"
    wait_until not process_alive "$RUN_PID"
    finish
    exec {reader}<&-
    assert_status 143
    assert cmp <(seq 100000) out/n1.out
    assert_matches out/summary.txt '^n1 +cancelled'
    assert_matches out/summary.txt '^n2 +(ok|cancelled)'
    [[ ${TRANSPORT-} != native ]] || assert_has "$ERR" 'stdout is not being read'
    [[ ${TRANSPORT-} != native ]] || assert_has "$ERR" 'clusrun: 2 nodes: '
}

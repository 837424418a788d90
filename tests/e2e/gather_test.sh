# The formats that compare nodes: gather, lines, diff, stats and html.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

RULE=---------------

# compare FORMAT NODES COMMAND: runs it, and demands the same of a later report.
compare() {
    run clusrun -w "$2" --format "$1" --no-summary -d out "$3"
    local live_status=$STATUS
    cp "$OUT" live.out
    cp "$ERR" live.err
    run clusrun report --format "$1" --no-summary out
    assert_status "$live_status"
    assert cmp live.out "$OUT"
    assert cmp live.err "$ERR"
}

MIXED='case $TEST_NODE in
    n1) echo odd;; n2) ;; n3) printf same;; n4) echo same; echo oops >&2; exit 3;;
    n5) echo same; exit 4;; n6) echo same; echo oops >&2;; *) echo same;; esac'

test_gather_puts_the_majority_first_and_keeps_every_difference_apart() {
    compare gather 'dead[1-4],n[1-8]' "$MIXED"
    assert_status 1
    assert_stdout $RULE 'n[6-8] (3)' $RULE same \
        $RULE 'n1 (1)' $RULE odd \
        $RULE 'n2 (1): no output' $RULE \
        $RULE 'n3 (1): no newline at the end' $RULE same \
        $RULE 'n4 (1): failed, exit 3' $RULE same \
        $RULE 'n5 (1): failed, exit 4' $RULE same \
        $RULE 'dead[1-4] (4): unreachable' $RULE
    assert_stderr $RULE 'n[4,6] (2): stderr' $RULE oops
    assert_file out/n1.out odd

    run clusrun report --format diff --no-summary
    assert_stdout '--- n[6-8] (3)' '+++ n1 (1)' '@@ -1 +1 @@' -same +odd \
        '--- n[6-8] (3)' '+++ n2 (1): no output' '@@ -1 +0,0 @@' -same \
        '--- n[6-8] (3)' '+++ n3 (1): no newline at the end' '@@ -1 +1 @@' -same +same \
        '\ No newline at end of file' \
        '--- n[6-8] (3)' '+++ n4 (1): failed, exit 3' \
        '--- n[6-8] (3)' '+++ n5 (1): failed, exit 4' \
        '=== dead[1-4] (4): unreachable'
    assert_stderr "$(taking_the_last_run)" $RULE 'n[4,6] (2): stderr' $RULE oops
}

test_lines_gathers_each_line_by_its_number() {
    compare lines 'dead1,n[1-7]' 'case $TEST_NODE in
        n1) printf "a\nc";; n2) echo;; n3) exit 3;; n4) printf "b\nb\nd\n"; echo oops >&2;;
        n5) printf "a\nb\n"; echo oops >&2; exit 2;; *) printf "a\nb\n";; esac'
    assert_status 1
    assert_stdout 'n[1,5-7]: a' 'n2: ' 'n4: b' 'n[4-7]: b' 'n1: c' 'n4: d'
    assert_stderr 'n[4-5]: oops'
    run clusrun report --format lines -N out
    assert_stdout a '' b b c d
}

test_lines_compares_all_of_a_long_line_wherever_it_starts() {
    local size long
    for size in 1023 1024 1025 2048 70000; do
        long=$(printf "%0${size}d" 0)
        printf '%s\n%s\n' a "$long" >n1
        printf '%s\n%s' bb "$long" >n2
        printf '%s\n%s\n' a "${long%0}1" >n3
        printf '%s\n%s\n' a "1${long%0}" >n4
        run clusrun -w 'n[1-4]' -R local --format lines "cat $SCRATCH/\$CLUSRUN_NODE"
        assert_stdout 'n[1,3-4]: a' 'n2: bb' "n[1-2]: $long" "n3: ${long%0}1" "n4: 1${long%0}"
    done
}

test_gather_is_exact_to_the_last_byte() {
    { head -c 300000 /dev/urandom && printf '\0\r\377'; } >common
    run clusrun -w 'n[1-3]' -b "cat $SCRATCH/common; test \$TEST_NODE = n1 && echo a || echo b"
    assert_status 0
    assert cmp "$OUT" <(printf '%s\n' $RULE 'n[2-3] (2)' $RULE && cat common &&
        printf '%s\n' b $RULE 'n1 (1)' $RULE && cat common && echo a)

    run clusrun -R local -w 'n[1-3]' -b --ok-codes 0,100 'echo x; exit $((CLUSRUN_RANK ? 0 : 100))'
    assert_stdout $RULE 'n[2-3] (2)' $RULE x $RULE 'n1 (1): ok, exit 100' $RULE x
}

test_diff_is_what_diff_u_gives() {
    seq 20000 >usual
    sed '1d; 9000s/$/\r/; 9005s/^/\xff/; 15000,15400d; $s/$/ and more/' usual >odd
    compare diff 'n[1-3]' "cd $SCRATCH; test \$TEST_NODE = n2 && cat odd || cat usual"
    assert_status 0
    assert cmp "$OUT" <(diff -a -u --label 'n[1,3] (2)' --label 'n2 (1)' usual odd)

    run clusrun -R local -w 'n[1-3]' --format diff echo same
    assert_stdout
    assert_has "$ERR" 'no differences in stdout among n[1-3] (3)'
    run clusrun -R local -w 'n[1-2]' --format diff 'echo $CLUSRUN_NODE'
    assert_has "$ERR" 'no output is the commonest, so all are compared with n1 (1)'

    run clusrun -R local -w "$(printf '%0100d-a,%0100d-b,%0100d-c,' 1 2 3)n1,n2" --format diff \
        'echo $((CLUSRUN_RANK < 3 ? 0 : CLUSRUN_RANK))'
    assert_matches "$OUT" '^--- 0.*-c \(3\)$'
    assert_equal "$(tail -n 5 "$OUT" | head -n 2)" $'--- as above (3)\n+++ n2 (1)'
}

test_output_that_was_not_kept_is_never_called_equal_or_empty() {
    run clusrun -R local -w 'n[1-2]' 'echo $CLUSRUN_RANK'
    local format
    for format in gather lines diff stats html; do
        run clusrun report --format $format
        assert_matches "$OUT" 'n\[1-2\].*output: not stored'
        assert_lacks "$OUT" ': no output'
        assert_lacks "$ERR" 'no differences'
    done

    mkdir held
    for format in gather diff; do
        run_with_tmpfs size=64k held env "TMPDIR=$SCRATCH/held" clusrun -R local -w 'n[1-2]' -f 1 \
            --format $format 'seq 100000; echo $CLUSRUN_RANK'
        assert_status 3
        assert_has "$OUT" 'cut short'
        assert_has "$ERR" 'set TMPDIR'
        assert_lacks "$ERR" 'no differences'
    done
}

test_stats_names_the_outliers_and_all_that_it_left_out() {
    compare stats 'm[1-12],dead' 'case $CLUSRUN_NODE in
        m1) echo "sda: 1.5 GB/s";; m2) printf "N/A\033[2J\n";; m3) echo 500 MB/s; exit 1;; m4) ;;
        m5) echo 50%;; m6) echo 20 MB/s;; m7) printf "510 MB/s\n7\n";; m8) echo 490 MB/s;;
        *) echo 500 MB/s;; esac'
    assert_status 1
    assert_stdout 'count   8' 'least     20 MB/s  m6' 'median   500 MB/s' 'most    1500 MB/s  m1' '' \
        '    20  ######                   1  m6' \
        '   490  ######                   1  m8' \
        '   500  ######################## 4  m[9-12]' \
        '   510  ######                   1  m7' \
        '  1500  ######                   1  m1' '' \
        'low outlier   m6: 20 MB/s' 'high outlier  m1: 1500 MB/s' \
        '1 of the outputs had several numbers, and only the first counts' \
        'left out      m2: no number in "N/A\x1b[2J"' 'left out      m4: no output' \
        'left out      m5: 50 % is in another unit' 'left out      m3: failed, exit 1' \
        'left out      dead: unreachable'
}

test_what_has_come_is_shown_after_ctrl_c() {
    start clusrun -R local -w 'n[1-2]' -b -d out 'echo so far; sleep 100'
    wait_until has out/n1.out 'so far'
    wait_until has out/n2.out 'so far'
    kill -INT "$RUN_PID"
    finish
    assert_status 130
    assert_matches "$OUT" '^n\[1-2\] \(2\): cancelled'
    assert_has "$OUT" 'so far'
}

test_a_page_is_the_same_later_and_holds_node_text_as_text() {
    compare html 'n[1-2]' 'echo "<b a='\''&'\''>\"$TEST_NODE"; printf "\377\033\0" >&2'
    assert_has "$OUT" '&lt;b a=&#39;&amp;&#39;&gt;&quot;n2'
    assert_has "$OUT" '\xff\x1b\x00'
    assert_lacks "$OUT" '<b '

    terminal_start clusrun -R local -w n1 --format html "touch $SCRATCH/ran"
    terminal_finish
    assert_status 2
    assert_has "$OUT" "add '> report.html'"
    run clusrun -R local -w n1 --format html --every 1 --count 1 "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" 'cannot show --every'
    assert test ! -e ran
}

test_a_terminal_gets_colour_and_no_control_sequences() {
    terminal_start clusrun -R local -w 'n[1-3]' --format diff \
        'test $CLUSRUN_NODE = n3 && printf "\033[2Jodd\n" || echo usual'
    terminal_finish
    terminal capture-pane -p -e -t "$TERMINAL" >colored
    assert_has colored $'\033[31m-usual'
    assert_has colored $'\033[32m+\\x1b[2Jodd'
}

test_a_slow_reader_gets_everything_after_a_signal() {
    local reader unread
    mkfifo pipe stalled
    "$CLUSRUN" -R local -w a -b "seq 30000; touch $SCRATCH/a; sleep 100" >pipe 2>"$ERR" &
    RUN_PID=$!
    "$CLUSRUN" -R local -w b -b "seq 30000; touch $SCRATCH/b; sleep 100" >stalled 2>stalled.err &
    unread=$!
    exec {reader}<pipe 3<stalled
    wait_until test -e a -a -e b
    kill -s TERM "$RUN_PID"
    dd bs=1 count=1 status=none <&"$reader" >shown
    # Too little to make room, until a reader that stalled later has been given up.
    kill -s TERM "$unread"
    until has stalled.err 'stdout is not being read'; do
        dd bs=1 count=1 status=none <&"$reader" >>shown
        sleep 0.05
    done
    cat <&"$reader" >>shown
    finish
    assert_status 143
    assert cmp <(seq 30000) <(tail -n +4 shown)
}

test_a_page_of_a_sweep_sums_up_its_steps() {
    run clusrun -w 'n1,dead' --sweep 3 -d out --format html "test * != 2 -o -e $SCRATCH/mended"
    assert_status 1
    assert_has "$OUT" '3 steps on 2 nodes: 2 ok, 1 failed'
    assert_has "$OUT" 'step 2 on n1: exit 1'
    touch mended
    run clusrun resume --format html out
    assert_status 0
    assert_has "$OUT" '<title>3 ok - '
}

test_stats_tells_minutes_from_weeks() {
    run "$CLUSRUN" -R local -w 'n[1-5]' --format stats 'case $CLUSRUN_NODE in
        n1) echo up 1 week ;; n2) echo up 5 weeks ;; n3) echo up 5 minutes ;; *) echo up 5 weeks ;; esac'
    assert_status 0
    assert_matches "$OUT" '^count +5$'
    assert_matches "$OUT" '^least +0.00049603 weeks +n3$'
    assert_matches "$OUT" '^ +1 +#+ +1 +n1$'
}

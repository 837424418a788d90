# The runner itself: whatever goes wrong in a test must make it fail.

test_every_kind_of_failure_is_counted() {
    cat >sample_test.sh <<'END'
test_passes() { run echo a; assert_stdout a; }
test_skips() { skip 'no reason'; }
test_wrong_output() { run echo a; assert_stdout b; }
test_wrong_status() { run false; assert_status 0; }
test_wrong_json() { run echo '{"a": 1}'; assert_json "$OUT" .a 2; }
test_failing_command() { false; true; }
test_failure_in_a_subshell() { (assert_equal a b) || true; }
test_not_of_a_missing_command() { assert not no-such-command; }
test_not_of_a_missing_file() { wait_until not grep -q a no-such-file; }
test_sanitizer_report() { echo leak >"${ASAN_OPTIONS#log_path=}.1"; }
END
    printf '%s\n' TIME_LIMIT=1 'test_hangs() { sleep 100; }' >slow_test.sh
    run "$TOP/tests/e2e/run" sample_test.sh slow_test.sh
    assert_status 1
    assert_has "$OUT" 'ok    sample:passes'
    assert_has "$OUT" 'skip  sample:skips: no reason'
    assert_equal "$(tail -n 1 "$OUT")" '1 passed, 9 failed, 1 skipped'
}

test_ci_fails_on_a_skip_that_it_does_not_expect() {
    cat >sample_test.sh <<'END'
test_expected() { skip 'the transport makes no difference'; }
test_missing_tool() { need_command no-such-tool; }
END
    CI=true run "$TOP/tests/e2e/run" sample_test.sh
    assert_status 1
    assert_has "$OUT" 'CI does not expect this skip: no-such-tool is not installed'
    assert_equal "$(tail -n 1 "$OUT")" '0 passed, 1 failed, 1 skipped'

    printf '%s\n' '#!/bin/sh' 'echo "[  SKIPPED ] a_case"' >unit_test
    chmod +x unit_test
    run "$TOP/tests/unit/run" ./unit_test
    assert_status 0
    CI=true run "$TOP/tests/unit/run" ./unit_test
    assert_status 1
}

test_nothing_outlives_a_run() {
    local pid
    cat >sample_test.sh <<END
test_leaves_processes() {
    start_sshd own
    echo \$PID >$SCRATCH/pids
    ssh -F "\$SSH_CONFIG" n1 'setsid sleep 100 >/dev/null 2>&1 & echo \$!' >>$SCRATCH/pids
}
END
    run "$TOP/tests/e2e/run" sample_test.sh
    assert_status 0
    assert_equal "$(wc -l <pids)" 2
    while read -r pid; do
        wait_until not process_alive "$pid"
    done <pids
    assert_equal "$(ls "$TMPDIR")" ''
}

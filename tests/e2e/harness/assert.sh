# Running commands and judging what they did. tests/README.md describes each function.

fail() {
    local frame
    printf 'FAILED: %s\n' "$*"
    for ((frame = 1; frame < ${#FUNCNAME[@]}; frame++)); do
        [[ ${BASH_SOURCE[frame]} != *_test.sh ]] ||
            echo "  at ${BASH_SOURCE[frame]#"$TOP"/}:${BASH_LINENO[frame - 1]}"
    done
    if [[ ${LAST_COMMAND-} ]]; then
        printf 'last run (status %s): %s\n' "${STATUS:-none yet}" "${LAST_COMMAND:0:1000}"
        show_file stdout "$OUT"
        show_file stderr "$ERR"
    fi
    # The mark fails the test even if this exit only ends a subshell.
    touch "$TEST_DIR/failed"
    exit 1
} >>"$TEST_DIR/log"

show_file() {
    [[ -s $2 ]] || return 0
    echo "--- $1"
    head -c 4000 "$2" | head -n 40 | cat -v | awk 1
}

skip() {
    printf '%s\n' "$*" >"$TEST_DIR/skipped"
    exit 0
}

need_command() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

run() {
    LAST_COMMAND=$*
    STATUS=0
    "$@" >"$OUT" 2>"$ERR" || STATUS=$?
}

# A shell starts background commands with SIGINT ignored and no stdin; this undoes both.
start() {
    LAST_COMMAND=$*
    STATUS=
    : >"$OUT"
    : >"$ERR"
    "$TOP/tests/cluster/default-signals" env "$@" <&0 >"$OUT" 2>"$ERR" &
    RUN_PID=$!
}

finish() {
    STATUS=0
    wait "$RUN_PID" || STATUS=$?
}

wait_until() {
    local deadline=$((SECONDS + ${WAIT_LIMIT:-30}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting until: $*"
        sleep 0.05
    done
}

# Only status 1 means "false". Any other is trouble, such as a mistyped command or a missing file.
not() {
    local status=0
    "$@" || status=$?
    ((status <= 1)) || fail "status $status from: $*"
    ((status == 1))
}

assert() {
    "$@" || fail "not true: $*"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

assert_status() {
    [[ $STATUS == "$1" ]] || fail "exit status $STATUS, expected $1"
}

assert_file() {
    local difference
    difference=$({ (($# == 1)) || printf '%s\n' "${@:2}"; } |
        diff -a -u --label expected --label "${1##*/}" - "$1" 2>&1) ||
        fail "unexpected content:"$'\n'"${difference:0:4000}"
}

assert_stdout() {
    assert_file "$OUT" "$@"
}

assert_stderr() {
    assert_file "$ERR" "$@"
}

# The line on stderr of whatever takes the last run, for a run with no name.
taking_the_last_run() {
    echo "clusrun: taking the last run, $(<"$XDG_STATE_HOME/clusrun/runs/last")"
}

assert_stdout_unordered() {
    local lines
    mapfile -t lines < <( (($# == 0)) || printf '%s\n' "$@" | LC_ALL=C sort)
    LC_ALL=C sort "$OUT" >"$OUT.sorted"
    assert_file "$OUT.sorted" "${lines[@]}"
}

has() {
    grep -qsaF -e "$2" -- "$1"
}

assert_has() {
    has "$1" "$2" || fail "${1##*/} lacks '$2'"
}

assert_lacks() {
    [[ -f $1 ]] || fail "$1 does not exist"
    ! has "$1" "$2" || fail "${1##*/} has '$2'"
}

assert_matches() {
    grep -qaE -e "$2" -- "$1" || fail "no line of ${1##*/} matches '$2'"
}

assert_json() {
    local actual
    actual=$(jq -rc "$2" "$1" 2>&1) || fail "jq '$2' on ${1##*/}: $actual"
    assert_equal "$(LC_ALL=C sort <<<"$actual")" "$(printf '%s\n' "${@:3}" | LC_ALL=C sort)"
}

# For the tests of --keep.

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

# kept ARGUMENT...: a call with --keep, which must succeed.
kept() {
    run clusrun --keep 5m "$@"
    assert_status 0
}

# assert_logins SERVER COUNT
assert_logins() {
    assert_equal "$(count "$TEST_DIR/$1/log" '^Accepted ')" "$2"
}

keeper_pid() {
    clusrun connections --format json | jq -r .keeper | sort -u
}

# has_connections IDLE IN_USE
has_connections() {
    [[ $(clusrun connections --format json | jq -sj 'map(.in_use) |
        "\(map(select(not)) | length) \(map(select(.)) | length)"') == "$1 $2" ]]
}

# hold NODES [OPTION...]: starts a call whose commands note each run in ./runs, and wait for ./go.
hold() {
    start clusrun --keep 5m --format json -w "$1" "${@:2}" \
        "echo \$CLUSRUN_NODE >>$SCRATCH/runs; until [ -e $SCRATCH/go ]; do sleep 0.05; done"
}

# beside ARGUMENT...: as kept, while a started call has $OUT and $ERR.
beside() {
    clusrun --keep 5m "$@" >beside.out 2>beside.err || fail "status $?: $(<beside.err)"
}

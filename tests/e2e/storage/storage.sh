# Bad storage for the tests of the output directory and the history, and judges of a record.

# Afterwards "${ON_SHARE[@]}" PROGRAM... runs it as if on a poor network share: see share.c.
build_share() {
    need_command "${CC:-cc}"
    "${CC:-cc}" -D_GNU_SOURCE -shared -fPIC -o "$TMPDIR/share.so" "$TOP/tests/e2e/storage/share.c"
    # shellcheck disable=SC2034 # for the caller
    ON_SHARE=(env "LD_PRELOAD=$TMPDIR/share.so"
        "ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0")
}

# run_with_tmpfs OPTIONS DIR COMMAND...: `run`, with DIR a tmpfs of its own that starts as a copy of
# DIR and is copied back at the end. OPTIONS are such as size=64k or ro.
run_with_tmpfs() {
    local isolate=(unshare --mount) as_user=()
    if ((EUID != 0)); then
        # Mounting needs root in the namespace, but the command must log in under the user's name.
        isolate+=(--map-root-user)
        as_user=(unshare "--map-user=$EUID" "--map-group=$(id -g)")
    fi
    mkdir -p "$2"
    "${isolate[@]}" mount -t tmpfs tmpfs "$2" 2>/dev/null || skip "cannot mount in a namespace"
    cp -a "$2" "$TMPDIR/before"
    # shellcheck disable=SC2016 # the inner shell expands them
    run "${isolate[@]}" bash -c '
        set -e
        mount -t tmpfs -o mode=700 tmpfs "$2"
        cp -a "$TMPDIR/before/." "$2"
        # With a source named, mount does not repeat the old options, whose uid= a user cannot give.
        mount -o "remount,$1" tmpfs "$2"
        status=0
        "${@:3}" || status=$?
        cp -a "$2" "$TMPDIR/after"
        exit "$status"' tmpfs "$1" "$2" "${as_user[@]}" "${@:3}"
    rm -r "$2" "$TMPDIR/before"
    mv "$TMPDIR/after" "$2"
}

run_id_of() {
    jq -r .run "$1/run.json"
}

# assert_listing DIR NAME...: exactly these names, dot files aside.
assert_listing() {
    assert_equal "$(cd "$1" && printf '%s\n' * | LC_ALL=C sort | xargs)" \
        "$(printf '%s\n' "${@:2}" | LC_ALL=C sort | xargs)"
}

# assert_states RUN 'NODE STATE'...: what the record reads as.
assert_states() {
    run clusrun report --format json "$1"
    assert_json "$OUT" '"\(.node) \(.state)"' "${@:2}"
}

# A remote command that waits until the test makes the file `go`.
wait_for_go() {
    echo "until [ -e $SCRATCH/go ]; do sleep 0.05; done"
}

# For a test that writes gigabytes: waits until no other such test runs, so that they do not add up.
claim_the_disk() {
    exec 18>"$CLUSTER/disk.lock"
    flock 18
}

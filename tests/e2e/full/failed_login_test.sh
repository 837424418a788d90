# Staying clear of PerSourcePenalties. Only OpenSSH 9.8 and later can fail these tests.

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

assert_not_locked_out() {
    assert_lacks "$SERVER_LOG" activating
    assert ssh -F "$SSH_CONFIG" "$1" true
}

test_waiting_for_a_node_that_refuses_us_after_a_reboot() {
    cp "$KEYS/authorized_keys" keys
    start_counting_sshd booting "AuthorizedKeysFile $SCRATCH/keys"
    run clusrun -w booting --reboot --verify-timeout 8 --format json "rm $SCRATCH/keys"
    assert_json "$OUT" .state failed
    assert not test -e keys
    cp "$KEYS/authorized_keys" keys
    assert_not_locked_out booting
}

test_rounds_on_a_node_that_refuses_us() {
    start_counting_sshd closed "AuthorizedKeysFile $SCRATCH/keys"
    run clusrun -w closed --every 1ms --count 4 --format json true
    assert_json "$OUT" .state denied denied denied denied
    cp "$KEYS/authorized_keys" keys
    assert_not_locked_out closed
}

test_run_after_run_on_a_node_that_turns_out_to_need_ssh() {
    local _
    start_sshd_that_needs_ssh picky 'KexAlgorithms curve25519-sha256'
    for _ in {1..24}; do
        run clusrun -w picky true
        assert_status 0
    done
    assert_not_locked_out picky
}

test_two_runs_on_an_account_that_pam_bars_without_a_word() {
    local _
    start_account_sshd barred 'LogLevel VERBOSE'
    sed -i 's/^account.*/account required pam_deny.so/' "$SERVER/etc/pam.d/sshd"
    for _ in 1 2; do
        run clusrun -w barred --format json true
        assert_json "$OUT" .state denied
    done
    sed -i 's/^account.*/account required pam_permit.so/' "$SERVER/etc/pam.d/sshd"
    assert_not_locked_out barred
}

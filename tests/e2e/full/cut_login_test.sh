# The slower cases of ../cut_login_test.sh.
export TRANSPORTS="native openssh"

# shellcheck source=../ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

# From the version line to the answer to the offered key.
test_a_cut_or_reset_anywhere_in_the_login_is_tried_again() {
    local offset faults=() expected=()
    start_sshd node
    measure_login node
    for offset in 0 10 100 $(seq $((DOWN - 400)) 50 "$DOWN"); do
        faults+=("c$offset=down:$offset:cut" "r$offset=down:$offset:reset")
        expected+=("c$offset ok" "r$offset ok")
    done
    start_relay node "${faults[@]}"
    assert_states "$(printf '%s\n' "${expected[@]% ok}" | paste -sd,)" "${expected[@]}"
    assert_equal "$(wc -l <"$RELAY/faults")" "${#faults[@]}"
}

test_a_login_that_is_always_cut_is_unreachable() {
    start_sshd node
    measure_login node
    start_relay node "cut=down:$((DOWN - 200)):cut:always"
    OPTIONS=(-t 100)
    assert_states cut 'cut unreachable'
    assert_equal "$(wc -l <"$RELAY/connections")" 4
    OPTIONS+=(--connect-retries 1)
    assert_states cut 'cut unreachable'
    assert_equal "$(wc -l <"$RELAY/connections")" 12
}

test_a_cut_behind_a_jump_host_is_tried_again() {
    start_sshd node
    measure_login node
    start_relay node "behind=down:$((DOWN - 10)):cut"
    OPTIONS=(-J n1)
    assert_states behind 'behind ok'
    assert_file "$RELAY/connections" behind behind
}

test_a_cut_in_the_login_to_a_jump_host_is_tried_again() {
    start_sshd node
    TRANSPORT=openssh measure_login node
    start_relay node "gate=down:$((DOWN - 10)):cut"
    OPTIONS=(-J gate)
    assert_states n1 'n1 ok'
    assert_file "$RELAY/connections" gate gate
}

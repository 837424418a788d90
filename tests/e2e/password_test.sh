# Passwords, passphrases, --sudo and --pty.
export TRANSPORTS="native openssh"

# shellcheck source=ssh/helpers.sh
source "$TOP/tests/e2e/ssh/helpers.sh"

test_password_from_a_file() {
    start_password_nodes 'KbdInteractiveAuthentication no'
    printf '\xef\xbb\xbf%s\r\n' "$PASSWORD" >saved
    run clusrun -w 'p[1-3]' --password-file saved id -un
    assert_status 0
    assert_stdout_unordered p{1..3}": $ACCOUNT"
    assert_equal "$(count "$SERVER_LOG" '^Accepted password')" 3
}

test_keyboard_interactive_is_asked_once_on_the_terminal() {
    start_password_nodes 'PasswordAuthentication no'
    terminal_start clusrun -w 'p[1-4]' id -un
    terminal_wait 'login password: '
    terminal_type "$PASSWORD"
    terminal_finish
    assert_status 0
    assert_equal "$(count "$OUT" password) $(count "$OUT" "^p.: $ACCOUNT")" '1 4'
    assert_lacks "$OUT" "$PASSWORD"
    assert_equal "$(count "$SERVER_LOG" '^Accepted keyboard-interactive')" 4
}

test_a_rejected_password_is_not_tried_on_and_on() {
    start_password_nodes
    run clusrun -w 'p[1-10]' --password-file wrong --format json true
    assert_status 1
    assert_equal "$(count "$OUT" '"state": ?"denied"')" 10
    assert_equal "$(count "$OUT" 'rejected on other nodes')" 8
    assert_equal "$(failed_logins)" 2
}

test_sudo_with_a_password() {
    start_sudo_nodes
    assert_sudo_keeps_input_and_status --password-file secret
}

test_pty() {
    run clusrun -w n1 --pty --format json 'test -t 0 && cat && echo out && echo err >&2; exit 3'
    assert_json "$OUT" '[.exit, .stdout, .stderr]' '[3,"out\nerr\n",""]'
}

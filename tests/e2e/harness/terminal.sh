# A real terminal for one test, from a private tmux. tests/README.md describes each function.
# shellcheck disable=SC2034 # assert.sh reads STATUS and LAST_COMMAND

terminal() {
    tmux -f /dev/null -S "$TEST_DIR/tmux" "$@"
}

terminal_start() {
    need_command tmux
    LAST_COMMAND=$*
    STATUS=
    rm -f "$TEST_DIR/terminal-status"
    # The shell outlives a Ctrl-C, to note the status and keep the screen readable.
    {
        export -p | grep -vE '^declare -x (TERM|OLDPWD)\b'
        printf 'trap : INT\n%s\n' "${*@Q}"
        printf 'echo $? >%q\nexec sleep infinity\n' "$TEST_DIR/terminal-status"
    } >"$TEST_DIR/terminal-script"
    TERMINAL=$(terminal new-session -d -P -x 160 -y 50 -c "$PWD" bash "$TEST_DIR/terminal-script")
}

terminal_read() {
    terminal capture-pane -p -J -S - -t "$TERMINAL" >"$OUT"
}

terminal_shows() {
    terminal_read
    has "$OUT" "$1"
}

terminal_wait() {
    wait_until terminal_shows "$1"
}

terminal_type() {
    terminal send-keys -t "$TERMINAL" -l -- "$1"
    terminal_key Enter
}

terminal_key() {
    terminal send-keys -t "$TERMINAL" "$@"
}

terminal_finish() {
    wait_until test -s "$TEST_DIR/terminal-status"
    STATUS=$(<"$TEST_DIR/terminal-status")
    # An echoed mark follows all that the command wrote, so the screen is whole once it shows.
    printf '[terminal closed]' >"$(terminal display-message -p -t "$TERMINAL" '#{pane_tty}')"
    terminal_wait '[terminal closed]'
    # tmux 3.1 pads the lines with blanks.
    sed -i 's/\[terminal closed\]//; s/ *$//' "$OUT"
}

# For the tests of the program under the name pssh.

# shellcheck source=tests/e2e/compat/helpers.sh
source "$TOP/tests/e2e/compat/helpers.sh"

without_times() { sed -E 's/^(\[[0-9]+\]) [0-9]{2}:[0-9]{2}:[0-9]{2} /\1 /'; }

# Runs the link on one node at a time, and takes the times out of $OUT.
run_pssh() {
    run "$LINKS/pssh" -X "-F$SSH_CONFIG" -p 1 "$@"
    without_times <"$OUT" >"$OUT.plain"
    mv "$OUT.plain" "$OUT"
}

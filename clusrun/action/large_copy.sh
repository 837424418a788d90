# shellcheck disable=SC2016,SC2317 # the dollars are perl's, and dialogue_shell.sh calls `copy`
#: large_copy_script
# As `tee /dev/fd/4`. On Linux, 1031 is F_SETPIPE_SZ; a pipe that cannot grow stays as it is.
wide_tee() {
    perl -e 'open SUM, ">&=4" or exit 1;' \
        -e 'for (STDIN, STDOUT, SUM) { binmode $_; fcntl $_, 1031, 1 << 18 if $^O eq "linux" }' \
        -e 'while ($size = sysread STDIN, $data, 1 << 17) { for $to (STDOUT, SUM) {' \
        -e 'for ($at = 0; $at < $size;) { $at += syswrite($to, $data, $size, $at) || exit 1 } } }'
}
expect_large_copy() {
    [ "$({ printf y | wide_tee 4>&1; } 2>&1)" != yy ] || copy() { wide_tee; }
}

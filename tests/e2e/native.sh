# For tests that need the native transport.

need_native() {
    has_native || skip "this libssh2 is too old for the native transport"
}

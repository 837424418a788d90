# The tools that clusrun replaces. Each with_TOOL runs a command on $NODES nodes, $FANOUT at once.

# Called first, in the section's directory. These are ssh's cheapest safe algorithms; the native
# transport takes AES-CTR, which is its own cheapest.
prepare_peers() {
    printf '%s\n' 'KexAlgorithms curve25519-sha256' 'Ciphers aes128-gcm@openssh.com,aes128-ctr' |
        cat - "$SSH_CONFIG" >ssh_config
    seq -f 'm%.0f' "$NODES" >names
    LOGIN_NAME=$(id -un)
    mapfile -t PORTS < <(cat "$CLUSTER"/n?/port)
}

with_clusrun() {
    "$CLUSRUN" -F ssh_config -f "$FANOUT" -t 120 -w "m[1-$NODES]" "$1"
}

# The floor; see bare.c. It takes the program's libssh2, which tests/setup/with-conda-forge may set.
with_bare() {
    LD_LIBRARY_PATH=${CLUSRUN%/*}/lib "${CLUSRUN%/*}/bench/bare" "$KEYS/id_ed25519" "$LOGIN_NAME" \
        "$FANOUT" "$NODES" "$1" "${PORTS[@]}"
}

with_pdsh() {
    PDSH_SSH_ARGS_APPEND='-F ssh_config' pdsh -S -R ssh -f "$FANOUT" -w "m[1-$NODES]" "$1"
}

with_clush() {
    clush -S -n -o '-F ssh_config' -f "$FANOUT" -t 120 -w "m[1-$NODES]" "$1"
}

with_pssh() {
    "$(command -v parallel-ssh || echo pssh)" -i -x '-F ssh_config' -p "$FANOUT" -t 0 -h names "$1"
}

with_xargs() {
    xargs -a names -P "$FANOUT" -I {} ssh -F ssh_config {} "$1"
}

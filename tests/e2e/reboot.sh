# A node that can be seen to reboot.

# A server whose sessions read the kernel's boot id from $SCRATCH/boot_id. The arguments are lines
# of its config.
# shellcheck disable=SC2120 # the arguments are optional
start_rebooting_node() {
    start_sshd node "$@"
    echo 1111 >boot_id
    mkdir bin
    cat >bin/cat <<EOF
#!/bin/sh
[ "\$1" = /proc/sys/kernel/random/boot_id ] || exec $(command -v cat) "\$@"
echo >>$SCRATCH/asked
exec $(command -v cat) $SCRATCH/boot_id
EOF
    chmod +x bin/cat
    echo "PATH=$SCRATCH/bin:\$PATH" >"$NODE_HOME/.bashrc"
}

asked_at_least() {
    [[ -f asked && $(wc -l <asked) -ge $1 ]]
}

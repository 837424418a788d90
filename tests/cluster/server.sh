# Throw-away SSH servers on loopback. Each lives in a directory of its own, which holds its config,
# `log`, `pid`, `port`, and the `home` of its sessions. Functions that start one set PORT and PID.

# shellcheck source=tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

# When the process started, which tells it from a later one with the same id. Fails once it has ended.
process_birth() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} != Z ]] && printf '%s\n' "${fields[19]}"
}

process_alive() {
    process_birth "$1" >/dev/null
}

# process_tree PID...: those processes and their descendants.
process_tree() {
    ps -e -o pid=,ppid= | awk -v roots="$*" '
        function walk(pid, count, list, i) {
            print pid
            count = split(children[pid], list)
            for (i = 1; i <= count; i++) walk(list[i])
        }
        { children[$2] = children[$2] " " $1 }
        END { total = split(roots, root); for (r = 1; r <= total; r++) walk(root[r]) }'
}

# Ends the servers in DIR's subdirectories, and what their sessions left behind. A process that
# has detached is still known by its HOME, which lies under DIR.
stop_servers() {
    local file pid birth pids=()
    for file in "$1"/*/pid; do
        [[ -f $file ]] || continue
        read -r pid birth <"$file"
        [[ $(process_birth "$pid") != "$birth" ]] || pids+=("$pid")
    done
    while IFS=/ read -r _ _ pid _; do
        pids+=("$pid")
    done < <(grep -lszP "^HOME=\\Q$1/\\E" /proc/[0-9]*/environ)
    ((${#pids[@]})) || return 0
    mapfile -t pids < <(process_tree "${pids[@]}")
    kill -KILL "${pids[@]}" 2>/dev/null || true
}

# launch DIR READY COMMAND...: starts a daemon, and waits until its log has the text READY.
launch() {
    local dir=$1 ready=$2 deadline=$((SECONDS + 60))
    shift 2
    : >"$dir/log"
    setsid env -i PATH="$PATH" "$TOP/tests/cluster/default-signals" env "$@" \
        </dev/null >>"$dir/log" 2>&1 &
    PID=$!
    disown
    echo "$PID $(process_birth "$PID" || echo ended)" >"$dir/pid"
    until [[ $(<"$dir/log") == *"$ready"* ]]; do
        process_alive "$PID" && ((SECONDS < deadline)) || return 1
        sleep 0.01
    done
}

# on_free_port DIR FUNCTION: calls FUNCTION DIR with one PORT after another until a server binds.
# They lie below the ephemeral range, so that no outgoing connection holds them.
on_free_port() {
    local _
    for _ in {1..20}; do
        PORT=$((12000 + RANDOM % 20000))
        if "$2" "$1"; then
            echo "$PORT" >"$1/port"
            return
        fi
        grep -q 'Address already in use' "$1/log" || break
    done
    die "The server in $1 did not start: $(<"$1/log")"
}

can_unshare() {
    ((EUID == 0)) && unshare --mount true 2>/dev/null
}

# write_accounts DIR SHELL: the passwd and group files that give sessions their home and shell.
# There is no tty group, since an ordinary user's sshd may not be allowed to give a terminal to it.
write_accounts() {
    mkdir -p "$1/home"
    chmod 755 "$1/home"
    printf '%s\n' "$(id -un):x:$EUID:$(id -g)::$1/home:$2" \
        'sshd:x:65533:65533::/:/bin/false' >"$1/passwd"
    printf '%s\n' "test:x:$(id -g):" 'sshd:x:65533:' >"$1/group"
}

# Sets LAUNCHER to the words that run a server with the accounts in DIR.
wrap_accounts() {
    LAUNCHER=(env LD_LIBRARY_PATH="$(tool_libraries)" LD_PRELOAD=libnss_wrapper.so
        NSS_WRAPPER_PASSWD="$1/passwd" NSS_WRAPPER_GROUP="$1/group")
}

# sshd_program [DIR]: the sshd that tests/setup/with-conda-forge has put in PATH, unless the server
# in DIR needs PAM; else the system's.
sshd_program() {
    if [[ ${1-} ]] && grep -q '^UsePAM yes' "$1/sshd_config"; then
        tool_path sshd
    else
        command -v clusrun-test-sshd || tool_path sshd
    fi
}

# Root's sshd wants an empty directory that its package would have made. Where a private mount
# namespace cannot supply it, as in most containers, it has to be made for real.
supply_privsep_directory() {
    local missing
    ((EUID == 0)) || return 0
    missing=$("${LAUNCHER[@]}" "$(sshd_program)" -t -f /dev/null -h "$KEYS/host_ed25519" 2>&1 |
        sed -n 's/^Missing privilege separation directory: \([^\r]*\).*/\1/p') || true
    if [[ $missing == /run/* ]] && can_unshare; then
        LAUNCHER=(unshare --mount sh -c 'mount -t tmpfs -o mode=755 run /run && mkdir "$0" && exec "$@"'
            "$missing" "${LAUNCHER[@]}")
    elif [[ $missing ]]; then
        echo "Making the empty directory $missing, which sshd needs when run by root" >&2
        mkdir -p "$missing"
    fi
}

# From OpenSSH 9.8 on, an sshd that is only unpacked has to be told where its other programs are.
modern_sshd_settings() {
    local session auth
    [[ $(sshd_program "$1") == "$TOOLS"/* ]] || return 0
    session=$(first_file "$TOOLS"/usr/lib{,exec}/{openssh,ssh}/sshd-session) || return 0
    echo "SshdSessionPath \"$session\""
    if auth=$(first_file "${session%-session}-auth"); then
        echo "SshdAuthPath \"$auth\""
    fi
}

# write_sshd_config DIR LINE...: the given lines come first, because sshd keeps the first value.
write_sshd_config() {
    local dir=$1 lines
    lines=$(printf '%s\n' "${@:2}")
    {
        sed '/^Match /,$d' <<<"$lines"
        grep -q '^HostKey ' <<<"$lines" || printf 'HostKey "%s"\n' "$KEYS"/host_{ed25519,ecdsa,rsa}
        grep -q '^Subsystem ' <<<"$lines" || echo 'Subsystem sftp internal-sftp'
        grep -q '^MaxStartups ' <<<"$lines" || echo 'MaxStartups 2000'
        cat <<END
ListenAddress 127.0.0.1
PidFile none
AuthorizedKeysFile "$KEYS/authorized_keys"
StrictModes no
PermitRootLogin prohibit-password
PasswordAuthentication no
KbdInteractiveAuthentication no
PrintMotd no
PrintLastLog no
SetEnv TEST_NODE=${dir##*/}
END
    } >"$dir/sshd_config"
    # Before OpenSSH 8.7 that setting has a second name, which overrules it.
    sed -i '/^KbdInteractiveAuthentication /{p;s/^KbdInteractive/ChallengeResponse/}' "$dir/sshd_config"
    {
        modern_sshd_settings "$dir"
        sed -n '/^Match /,$p' <<<"$lines"
    } >>"$dir/sshd_config"
}

launch_sshd() {
    launch "$1" 'Server listening on 127.0.0.1' \
        "${LAUNCHER[@]}" "$(sshd_program "$1")" -D -e -f "$1/sshd_config" -p "$PORT"
}

# sshd_start DIR SHELL LINE...: uses the keys in $KEYS.
sshd_start() {
    write_accounts "$1" "$2"
    write_sshd_config "$1" "${@:3}"
    wrap_accounts "$1"
    supply_privsep_directory
    on_free_port "$1" launch_sshd
}

# port_start DIR closed|silent: holds a port that refuses connections, or takes them and never speaks.
port_start() {
    mkdir -p "$1"
    launch "$1" ready perl -MSocket -e '
        socket(my $s, PF_INET, SOCK_STREAM, 0) or die $!;
        bind($s, sockaddr_in(0, INADDR_LOOPBACK)) or die $!;
        listen($s, SOMAXCONN) if $ARGV[0] eq "silent";
        print STDERR +(sockaddr_in(getsockname($s)))[0] . " ready\n";
        sleep' "$2" || die "Cannot hold a port: $(<"$1/log")"
    read -r PORT _ <"$1/log"
    echo "$PORT" >"$1/port"
}

# known_host PORT PUBLIC_KEY_FILE...: prints known_hosts lines.
known_host() {
    local file type key
    for file in "${@:2}"; do
        read -r type key _ <"$file"
        echo "[127.0.0.1]:$1,[localhost]:$1,[::1]:$1 $type $key"
    done
}

# host_block PATTERN PORT LINE...: prints an ssh_config block.
host_block() {
    echo "Host $1"
    printf '    %s\n' "${@:3}" 'HostName 127.0.0.1' "Port $2"
}

# closing_blocks KNOWN_HOSTS CLOSED_PORT [!NAME...]: prints the end of an ssh_config. It keeps ssh
# away from ~/.ssh, and sends a name that no block knows to a closed port instead of the network.
closing_blocks() {
    host_block '* !127.* !localhost !::1' "$2"
    cat <<END
Host * ${*:3}
    IdentityFile "$KEYS/id_ed25519"
Host *
    UserKnownHostsFile "$1"
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    UpdateHostKeys no
END
}

# put, get and --script on other kinds of node, as other users, and at size.

export APT_PACKAGES="busybox time"
export DNF_PACKAGES="time"
export TIME_LIMIT=300
# shellcheck source=../copy/trees.sh
source "$TOP/tests/e2e/copy/trees.sh"

# round_trip NODE: there and back, new and over an older copy, and a script.
round_trip() {
    local option
    make_tree tree
    for option in --no-summary --checksum --checksum; do
        run clusrun put -w "$1" "$option" tree .
        assert_status 0
        assert_copy tree "$NODE_HOME/tree"
        run clusrun get -w "$1" "$option" tree tree/nothing out
        assert_status 0
        assert_copy tree "out/$1/tree"
        echo more | tee -a tree/data tree/$'new\nline' >>tree/empty/new
    done
    touch -d '2 hours ago' "$NODE_HOME/tree/data"
    for option in --no-summary --checksum; do
        run clusrun get -w "$1" --newer 1h --parents "$option" "$NODE_HOME/tree" /proc/version new
        assert_status 0
        assert_equal "$(diff -rq --no-dereference "$NODE_HOME/tree" "new/$1/$NODE_HOME/tree")" \
            "Only in $NODE_HOME/tree: data"
        assert cmp /proc/version "new/$1/proc/version"
    done
    { seq -f ': %090.0f' 5000 && echo 'echo "$1" "$(cat)"'; } >script
    run clusrun -w "$1" --stdin - --script script $'it\'s!\nid' <<<input
    assert_stdout "$1: it's!" "$1: id input"
    assert_equal "$(leftovers "$NODE_HOME" out)" ''
}

# with_mounts SHELL_TEXT COMMAND...: `run`, in a mount namespace that SHELL_TEXT has set up.
with_mounts() {
    can_unshare || skip "mounting needs root and a mount namespace"
    run unshare --mount sh -ec "$1"'; exec "$@"' sh "${@:2}"
}

test_busybox_node() {
    need_command busybox
    local name
    mkdir tools
    for name in $(busybox --list); do
        ln -s "$(command -v busybox)" "tools/$name"
    done
    start_dropbear small
    echo "PATH=$SCRATCH/tools" >"$NODE_HOME/.bashrc"
    run clusrun -w small 'tar --help 2>&1'
    assert_has "$OUT" BusyBox
    round_trip small

    mkdir -p disk
    with_mounts 'mount -t tmpfs -o size=64k tmpfs disk' \
        env SHELL=/bin/sh PATH="$SCRATCH/tools" "$CLUSRUN" put -R local -w n1 tree "$SCRATCH/disk"
    assert_status 1
    assert_matches "$ERR" '[Nn]o space'

    rm tools/tar
    run clusrun put -w small --format json tree .
    assert_errors 'small failed: the node has no tar'
}

test_other_shells_as_sh() {
    local shell
    make_tree tree
    for shell in busybox bash; do
        need_command "$shell"
        cp "$(command -v "$shell")" sh
        with_mounts 'mount --bind sh /bin/sh' env TRANSPORT=local bash -ec '
            for round in 1 2; do
                clusrun put -w "n[1-3]" --checksum tree "$0"
                clusrun get -w n1 --checksum "$0/*" "$0" out
                rm -rf "$HOME/$0/tree"
            done
            echo "echo \$1" | clusrun -w n1 --script - word' "$shell"
        assert_status 0
        assert_stdout 'n1: word'
        assert diff -r --no-dereference tree "$HOME/$shell"
        assert_copy tree "out/n1/$shell/tree"
    done
}

test_node_without_proc_or_stat() {
    can_unshare || skip "mounting needs root and a mount namespace"
    stand_in stat <<<false
    stand_in node_shell <<<"PATH=$PATH"' exec \
        unshare --mount sh -c '\''mount -t tmpfs none /proc && exec sh "$@"'\'' sh "$@"'
    mkdir tree
    head -c 300000 /dev/urandom | tee tree/data >tree/$'odd\nname'
    export TRANSPORT=local SHELL=$TMPDIR/bin/node_shell
    clusrun put -w n1 tree .
    echo more | tee tree/data >tree/$'odd\nname'
    run clusrun put -w n1 tree .
    assert_has "$ERR" 'written in place: ./tree/data and 1 more'
    clusrun get -w n1 tree out
    assert_copy tree out/n1/tree
    assert_equal "$(leftovers "$HOME" "$TMPDIR")" ''
}

test_get_is_right_or_fails_beside_a_start_up_file_that_prints() {
    local delay
    start_sshd odd
    head -c 200M /dev/urandom >"$NODE_HOME/file"
    for delay in .2 .05; do
        echo "(sleep $delay; echo hi) &" >"$NODE_HOME/.bashrc"
        run clusrun get -w odd file out
        if ((STATUS == 0)); then
            assert cmp "$NODE_HOME/file" out/odd/file
        else
            assert_has "$ERR" 'does a start-up file leave a process that prints?'
            assert not test -e out/odd/file
        fi
        rm -rf out
    done
}

test_csh_node_that_talks_at_login() {
    LOGIN_SHELL=tcsh start_sshd odd
    echo 'echo done; echo ready' >"$NODE_HOME/.cshrc"
    round_trip odd
}

test_sudo_and_the_lack_of_it() {
    start_account_sshd guarded
    echo "$PASSWORD" >password
    local private=$NODE_HOME/private root=(-w guarded --sudo --password-file password)
    mkdir -m 700 "$private"
    make_tree tree
    run clusrun put -w guarded --format json tree private
    assert_errors 'guarded failed: cannot enter the directory private'
    run clusrun put "${root[@]}" tree private
    assert_status 0
    assert_copy tree "$private/tree"
    assert_equal "$(stat -c %u "$private/tree/data")" 0

    chmod 755 "$private"
    run clusrun put -w guarded tree private
    assert_has "$ERR" 'Permission denied'
    run clusrun get -w guarded private/tree partial
    assert_status 1
    assert_matches "$ERR" 'guarded.*tree/(data|empty).*Permission denied'
    assert test -e partial/guarded/tree/nothing -a ! -e partial/guarded/tree/data
    run clusrun get "${root[@]}" --checksum private/tree out
    assert_status 0
    assert_copy tree out/guarded/tree

    echo 'id -u; stat -c "%u %a" "$0"; cat' >script
    run clusrun "${root[@]}" -N --stdin - --script script <<<input
    assert_stdout 0 '0 700' input
    echo wrong >password
    run clusrun "${root[@]}" --format json --script script
    assert_errors 'guarded denied: sudo rejected the password'
}

test_read_only_tree_as_an_ordinary_user() {
    start_account_sshd plain
    mkdir -p tree/sub
    echo one >tree/sub/file
    chmod -R a-w tree
    clusrun put -w plain tree .
    echo two >tree/sub/file
    clusrun put -w plain tree .
    assert_copy tree "$NODE_HOME/tree"
}

test_mount_inside_the_target_takes_its_own_files() {
    mkdir -p tree/volume "$HOME/tree/volume"
    head -c 1000000 /dev/zero >tree/volume/big
    with_mounts 'mount -t tmpfs -o size=64k tmpfs ~/tree; mkdir ~/tree/volume
        mount -t tmpfs tmpfs ~/tree/volume' \
        sh -ec 'clusrun put -R local -w n1 tree . && cmp tree/volume/big ~/tree/volume/big'
    assert_status 0
}

test_script_with_a_noexec_or_full_temporary_directory() {
    mkdir small
    printf '#!/bin/sh\ndirname "$(dirname "$0")"\n' >script
    local node=(clusrun -R local -w n1 -N)
    stand_in node_shell <<<"TMPDIR=$SCRATCH/small exec sh \"\$@\""
    export SHELL=$TMPDIR/bin/node_shell
    with_mounts 'mount -t tmpfs -o noexec tmpfs small' "${node[@]}" --script script
    assert_stdout "$SCRATCH/small"
    with_mounts 'mount -t tmpfs -o noexec tmpfs small' "${node[@]}" --script /bin/echo program
    assert_stdout program

    mkdir spare
    with_mounts 'mount -t tmpfs -o size=4k tmpfs small; echo >small/full; mount --bind spare /var/tmp' \
        "${node[@]}" --script script
    assert_stdout /var/tmp

    seq -f ': %090.0f' 5000 >>script
    with_mounts 'mount -t tmpfs -o size=64k tmpfs small' "${node[@]}" --script script
    assert_status 1
    assert_stdout
    assert_matches "$ERR" 'cannot store the script in .*No space left'
}

test_script_outlasts_an_idle_limit_for_shells() {
    cp "$BASH" sh
    echo 'sleep 3; test -e "$0"' >script
    TMOUT=2 with_mounts 'mount --bind sh /bin/sh' clusrun -R local -w n1 --script script
    assert_status 0
}

test_checksum_of_a_file_that_its_owner_may_not_read() {
    ((EUID == 0)) || skip "giving up capabilities needs root"
    echo secret >"$HOME/shadow"
    stand_in tar <<<'tar --mode=0 "$@"'
    run setpriv --bounding-set=-dac_override,-dac_read_search \
        clusrun get -R local -w n1 --checksum shadow out
    assert_status 0
    assert_file out/n1/shadow secret
    assert_equal "$(stat -c %a out/n1/shadow)" 0
}

is_older_than() {
    (($(date +%s) - $(stat -c %Y "$2") > $1))
}

test_resumed_get_counts_newer_from_the_first_start() {
    touch early
    run clusrun get -w n1 --newer 5s "$SCRATCH"/{early,late} out
    assert_status 1
    rm out/n1/early
    wait_until is_older_than 8 early
    touch late
    clusrun resume
    assert_equal "$(ls out/n1)" $'early\nlate'
    clusrun get -w n2 --newer 5s "$SCRATCH/early" out
    assert not test -e out/n2
}

test_timeout_leaves_nothing() {
    echo "trap '' TERM; echo \$0; sleep 600" >script
    run clusrun -w n1 -N -u 3 --script script
    assert_has "$ERR" timeout
    assert_has "$OUT" /script
    assert not test -e "$(dirname "$(<"$OUT")")"

    head -c 3000000 /dev/zero | tee "$HOME/there" >file
    stand_in tar <<<'[[ $1 = -c* ]] && tar "$@" | head -c 1000000 || head -c 1000000 | tar "$@"; sleep 600'
    run clusrun put -R local -w n1 -u 2 --format json file .
    assert_errors 'n1 timeout: stopped after 2s'
    run clusrun get -R local -w n1 -u 2 --format json there out
    assert_errors 'n1 timeout: stopped after 2s'
    assert_equal "$(find "$HOME" out -name file -o -name '.clusrun-*' -o -name n1)" ''
}

test_broken_connection_leaves_nothing() {
    start_sshd far
    truncate -s 20G file
    start clusrun put -R "$NATIVE" -w far file .
    wait_until compgen -G "$NODE_HOME/.clusrun-*/file"
    kill -KILL "$RUN_PID"
    wait_until not compgen -G "$NODE_HOME/.clusrun-*"
    assert not test -e "$NODE_HOME/file"
}

test_many_files_take_many_pieces() {
    local folder
    for folder in tree/{wide,a/{1..40}}; do
        mkdir -p "$folder"
        echo "$folder" >"$folder/file"
    done
    (cd tree/wide && seq -f '%0200.0f' 2000 | xargs touch)
    run clusrun put -R local -w 'n[1-4]' tree copy
    assert_status 0
    assert_copy tree "$HOME/copy"
    run clusrun put -R local -w 'n[1-2]' tree/. copy
    assert_status 0
    echo changed | tee tree/a/40/file >"tree/wide/$(printf %0200d 1999)"
    run clusrun put -R local -w n1 --checksum tree/. copy
    assert_has "$ERR" 'not sent: 2039 of 2041 files'
    assert_copy tree/wide "$HOME/copy/wide"
    clusrun get -R local -w n1 copy out
    run clusrun get -R local -w n1 --checksum copy out
    assert_has "$ERR" 'not fetched: 2041 of 2041 files'
    assert_copy "$HOME/copy" out/n1/copy
}

test_large_file_goes_through_ssh_in_bounded_memory() {
    start_sshd one 'LogLevel DEBUG1'
    start_sshd two 'Ciphers aes256-ctr'
    head -c 150M /dev/urandom >file
    run command time -o peak -f %M clusrun put -w one,two --format json file .
    assert_json "$OUT" '"\(.state) \(.transport)"' 'ok openssh' 'ok openssh'
    assert_has "$TEST_DIR/one/log" 'cipher: aes128-gcm'
    run command time -a -o peak -f %M clusrun get -w one,two file out
    assert cmp file out/one/file
    assert cmp file out/two/file
    start_sshd three 'LogLevel DEBUG1'
    run command time -a -o peak -f %M clusrun get -R openssh -w three "$PWD/file" out
    assert cmp file out/three/file
    assert_has "$TEST_DIR/three/log" 'cipher: aes128-gcm'
    [[ ${SANITIZER-} ]] || assert test "$(sort -n peak | tail -1)" -lt 60000
}

# put, get and --script on nodes where other processes share the session's input and output, or
# where a forced command replaces the exit status.

# shellcheck source=copy/trees.sh
source "$TOP/tests/e2e/copy/trees.sh"
# shellcheck source=native.sh
source "$TOP/tests/e2e/native.sh"

# start_odd_node BASHRC [SSHD_LINE...]: the node `odd`, which runs the programs of stand_in. Its
# start-up file can wait in the background with `await FILE`.
start_odd_node() {
    export TRANSPORT=$NATIVE
    start_sshd odd "${@:2}"
    cat >"$NODE_HOME/.bashrc" <<END
PATH=$TMPDIR/bin:\$PATH
await() { until [ -e "\$1" ]; do kill -0 \$\$ 2>/dev/null || exit; sleep 0.05; done; }
$1
END
}

# Shell text for a stand-in: lets the background process act, and waits until it has.
ITS_TURN='touch ~/turn; until [[ -e ~/over ]]; do sleep 0.05; done'

test_get_fails_when_another_process_prints_into_a_file() {
    local noise
    start_odd_node '(await ~/turn; cat ~/noise; touch ~/over) &'
    # The zeros at its end leave the archive well-formed, however far they are pushed back.
    { head -c 600000 /dev/urandom && head -c 5000 /dev/zero; } >"$NODE_HOME/file"
    stand_in tar <<<"tar \"\$@\" | { dd bs=1k count=400 iflag=fullblock status=none; $ITS_TURN; cat; }"
    for noise in 3 512; do
        rm -f "$NODE_HOME"/{turn,over}
        printf "%0${noise}d" 0 >"$NODE_HOME/noise"
        run clusrun get -w odd file out
        assert_status 1
        assert_has "$ERR" 'damaged on the way here: does a start-up file leave a process that prints?'
        assert not test -e out/odd
    done
}

test_filter_that_keeps_the_size_is_noticed_both_ways() {
    start_odd_node '' 'ForceCommand stdbuf -o0 tr "\376" x | bash -c "$SSH_ORIGINAL_COMMAND" | stdbuf -o0 tr "\375" x'
    printf '# \376 \375\ntouch ran\n' | tee file >"$NODE_HOME/there"
    run clusrun get -w odd there out
    assert_has "$ERR" 'damaged on the way here'
    run clusrun put -w odd file .
    assert_has "$ERR" 'damaged on the way there'
    run clusrun -w odd --script file
    assert_has "$ERR" 'damaged on the way there'
    assert_equal "$(find out "$NODE_HOME" -name there -o -name file -o -name ran)" "$NODE_HOME/there"
}

# make_large_file: `file`, here and as `there` on the node; zeros with two odd bytes in the middle.
make_large_file() {
    { head -c 5M /dev/zero && printf '\376\375' && head -c 5M /dev/zero; } |
        tee file >"$NODE_HOME/there"
}

test_large_copy_is_summed_without_tee() {
    start_odd_node '' 'ForceCommand bash filter'
    make_large_file
    stand_in tee <<<false
    echo 'bash -c "$SSH_ORIGINAL_COMMAND"' >"$NODE_HOME/filter"
    clusrun put -w odd file whole
    clusrun get -w odd there whole
    assert cmp file "$NODE_HOME/whole"
    assert cmp file whole/odd/there

    cat >"$NODE_HOME/filter" \
        <<<'stdbuf -o0 tr "\376" x | bash -c "$SSH_ORIGINAL_COMMAND" | stdbuf -o0 tr "\375" x'
    run clusrun put -w odd file .
    assert_has "$ERR" 'damaged on the way there'
    run clusrun get -w odd there out
    assert_has "$ERR" 'damaged on the way here'
    assert not test -e "$NODE_HOME/file" -o -e out/odd
}

test_large_copy_does_without_a_perl_that_fails_or_prints() {
    local perl
    start_odd_node ''
    make_large_file
    for perl in 'exit 127' 'echo hello; perl "$@"'; do
        stand_in perl <<<"$perl"
        clusrun put -w odd file .
        clusrun get -w odd file out
        assert cmp file out/odd/file
        rm -r out "$NODE_HOME/file"
    done
}

test_chatter_is_not_taken_for_an_answer() {
    start_odd_node '(while kill -0 $$ 2>/dev/null; do
        printf "done\nhas 1\nready\nfound nothing\nat /\nno newline"; printf half >&2; sleep 0.01
    done) &'
    make_tree tree
    clusrun put -w odd tree . 2>/dev/null
    echo changed >tree/data
    run clusrun put -w odd --checksum --format json tree .
    assert_json "$OUT" '"\(.state): \(.note)"' 'ok: equal already, and not sent: 30 of 31 files'
    assert_copy tree "$NODE_HOME/tree"
    run clusrun put -w odd --format json tree absent/deep
    assert_errors 'odd failed: there is no directory absent/'
    run clusrun -w odd --script - <<<'touch ran'
    assert test -e "$NODE_HOME/ran"
}

test_copy_ends_though_another_process_prints_for_ever() {
    start_odd_node '(while echo tick >&2; do sleep 0.1; done) &'
    touch file
    run clusrun put -w odd file .
    assert_status 0
}

test_put_fails_when_whole_blocks_of_the_archive_are_taken() {
    start_odd_node ''
    mkdir tree
    seq 9 | split -l 1 - tree/
    # Each file is a header and one block. Without the second and third, tar finds no fault.
    stand_in tee <<<'take() { dd bs=512 count=$1 iflag=fullblock status=none; }
        { take 2; take 2 >/dev/null; cat; } | tee "$@"'
    run clusrun put -w odd tree .
    assert_status 1
    assert_has "$ERR" 'damaged on the way there: does a start-up file leave a process that reads'
    assert_equal "$(find "$NODE_HOME" -name tree -o -name '.clusrun-*')" ''
}

test_input_that_another_process_takes_fails_the_node_and_hangs_nothing() {
    start_odd_node '(await ~/turn; dd bs=1 count=5 of=/dev/null 2>&1; touch ~/over) <&0 &'
    seq -f ': %.0f' 100 >file
    echo 'touch ran' >>file
    stand_in head <<<"[[ \$1 != -c ]] || { $ITS_TURN; }; head \"\$@\""
    run clusrun put -w odd file .
    assert_has "$ERR" 'damaged on the way there'

    rm "$NODE_HOME"/{turn,over}
    stand_in head <<<"[[ \$2 != $(wc -c <file) ]] || { $ITS_TURN; }; head \"\$@\""
    run clusrun -w odd --script file
    assert_has "$ERR" 'damaged on the way there'
    assert_equal "$(find "$NODE_HOME" -name file -o -name ran)" ''
}

test_slow_node_skips_the_filler() {
    echo 'echo whole' >script
    # The filler's first line is the first thing to come after the piece.
    stand_in head <<<'head "$@"; [[ -e ~/slow ]] || { touch ~/slow; until read -rt 0; do sleep 0.05; done; }'
    TRANSPORT=local run clusrun -w n1 --script script
    assert_stdout 'n1: whole'
}

test_full_disk_fails_put_under_a_forced_command() {
    unshare --mount true 2>/dev/null || skip "needs root, to mount in a namespace"
    start_odd_node '' 'ForceCommand unshare --mount sh wrapper; true'
    mkdir "$NODE_HOME/disk"
    echo 'mount -t tmpfs -o size=64k tmpfs disk && echo old >disk/file
        sh -c "$SSH_ORIGINAL_COMMAND"; { ls -A disk; cat disk/file; } >after' >"$NODE_HOME/wrapper"
    head -c 100000 /dev/urandom >file
    run clusrun put -w odd file disk
    assert_status 1
    assert_has "$ERR" 'cannot write in disk: no space is left'
    assert_lacks "$ERR" './tar:'
    wait_until has "$NODE_HOME/after" old
    assert_file "$NODE_HOME/after" file old
}

test_status_of_a_forced_command_counts_for_nothing() {
    start_odd_node '' \
        'ForceCommand echo $$ >wrapper; bash -c "$SSH_ORIGINAL_COMMAND"; echo bye; exit $(cat status)'
    head -c 100000 /dev/urandom >file
    echo 7 >"$NODE_HOME/status"
    clusrun put -w odd file .
    clusrun get -w odd file out
    assert cmp file out/odd/file

    echo 0 >"$NODE_HOME/status"
    TRANSPORT=openssh run clusrun get -w odd --format json absent file out
    assert_errors 'odd failed: cannot find absent'
    stand_in tar <<<'cat >/dev/full'
    run clusrun put -w odd file other
    assert_status 1
    assert_has "$ERR" 'No space left on device'
    stand_in tar <<<'kill -KILL "$(ps -o pid= --ppid "$(cat ~/wrapper)" | xargs)"'
    run clusrun put -w odd --format json file other
    assert_errors "odd failed: the node's shell ended without confirming its work"
}

test_large_get_logs_in_again_through_ssh_or_does_without() {
    need_native
    start_sshd big
    { head -c 65M /dev/zero && echo end; } >"$NODE_HOME/file"
    KEEP_FOR='' TRANSPORT=auto clusrun get -w big file faster
    assert cmp "$NODE_HOME/file" faster/big/file
    assert_equal "$(grep -c '^Accepted ' "$SERVER_LOG")" 2

    mkdir bin
    printf '%s\n' '#!/bin/sh' 'exit 255' >bin/ssh
    chmod +x bin/ssh
    PATH=$SCRATCH/bin:$PATH KEEP_FOR='' TRANSPORT=auto clusrun get -w big file slower
    assert cmp "$NODE_HOME/file" slower/big/file
    assert_equal "$(grep -c '^Accepted ' "$SERVER_LOG")" 3
}

# The link named parallel-ssh beside the real pssh.
export APT_PACKAGES=pssh DNF_PACKAGES=pssh

# shellcheck source=tests/e2e/compat/pssh.sh
source "$TOP/tests/e2e/compat/pssh.sh"
# shellcheck source=tests/e2e/native.sh
source "$TOP/tests/e2e/native.sh"

# Debian has it under the longer name.
peer_name() { if command -v parallel-ssh >/dev/null; then echo parallel-ssh; else echo pssh; fi; }

alike() {
    NORMALIZE=${NORMALIZE:-without_times} assert_like_peer "$(peer_name)" -X "-F$SSH_CONFIG" -p 1 "$@"
}

test_output() {
    make_links
    local both='echo $TEST_NODE; echo; echo bad >&2'
    alike -H 'n1 n2' "$both"
    alike -H n2 -H n1 -i "$both"
    alike --host=n1 --inline-s "$both"
    alike -PH n1 seq 3
    alike -H n1 -iP echo "'a  b'" -n
    alike -H n1 -i -- "printf 'a\\0\\377'"
    PSSH_INLINE=1 PSSH_PRINT=1 alike -H n1 echo a
}

test_statuses() {
    make_links
    alike -H 'n1 n2' 'test $TEST_NODE = n1 || exit 7'
    assert_status 5
    alike -H 'gone n1' false
    assert_status 4
    alike -H n1 exit 255
    alike -H n1 'kill -9 $$'
    alike -H n1 -l nobody-here -O PreferredAuthentications=none -O "Port=$CLOSED_PORT" true
}

# pssh names the signal only if it sees its ssh end in time.
without_signal() { without_times | sed 's/, Killed by signal 9//'; }

test_timeout() {
    make_links
    start_silent_listener silent
    NORMALIZE=without_signal alike -H 'n1 gone' -t 1 'while echo; do sleep 0.1; done'
    assert_status 3
    NORMALIZE=without_signal PSSH_TIMEOUT=1 alike -H silent true
    assert_status 3
}

test_bad_calls() {
    make_links
    : >empty
    alike -H n1
    alike true
    alike -H n1 -z true
    alike -H n1 -p many true
    alike -H n1 -l
    assert_status 2
    alike -h missing true
    assert_status 1
    alike -h empty true
    assert_status 0
}

test_hosts_users_and_ports() {
    make_links
    local me n1_port
    me=$(id -un)
    n1_port=$(node_port n1)
    printf '%s\n' '# all' "$me@n2" "n3 $me" '' "n1:$n1_port" >hosts
    alike -h hosts -H n4 -i 'echo $TEST_NODE'
    assert_status 0
    alike -h hosts -l "$me" -g 'n[12]' -H n5 true
    PSSH_HOSTS=hosts PSSH_USER=$me alike -g n3 true
    alike -H "nobody-here@n1:$CLOSED_PORT" -O "User=$me" -O "Port $n1_port" -i 'echo $TEST_NODE'
    assert_status 0
    alike -H "$me@n1:$n1_port" -x "-l nobody-here -p $CLOSED_PORT" true
    assert_status 0
}

test_ssh_arguments() {
    make_links
    alike -H n1 -i -x "-q -4 -C -o 'ConnectTimeout 20' -c aes128-ctr" -X "-i$KEYS/id_rsa" echo a
    alike -H n1 -i -x '-J n2 -a -x' 'echo $TEST_NODE'
    assert_status 0
    alike -H n1 -i -X '-o StrictHostKeyChecking=no' -x "-q cd $SCRATCH;" pwd
    assert_has "$OUT" "$SCRATCH"
    alike -H n1 --inline-stdout -x -t 'test -t 1'
    alike -H n1 --inline-stdout -x -tt 'test -t 1 && printf terminal'
    assert_status 0
    echo 'exit 3' >input
    INPUT=input alike -H n1 -I -x -tt sh
    assert_status 5
}

test_only_what_needs_ssh_goes_through_it() {
    need_native
    make_links
    start_agent "$KEYS/id_rsa"
    alike -H n1 -iv -x "-q -C -i $KEYS/id_rsa" -O BatchMode=yes -O StrictHostKeyChecking=no true
    assert_lacks "$ERR" 'through ssh'
    alike -H n1 -iv -x -A ssh-add -l
    assert_status 0
    assert_has "$ERR" 'through ssh'
}

test_input_and_variables() {
    make_links
    start_sshd accepting 'AcceptEnv PSSH_*' 'PrintMotd no'
    seq 100000 >numbers
    INPUT=numbers alike -H 'n1 n2' -iI cksum
    INPUT=numbers alike -H n1 -i wc -c
    seq 3 >few
    INPUT=few alike -H n1 -iI -x -n wc -c
    echo 'echo $PSSH_NODENUM $PSSH_NUMNODES $PSSH_HOST; exit 3' >script
    INPUT=script alike -H "accepting $(id -un)@accepting:$PORT" -iI
    assert_has "$OUT" '1 2 accepting'
}

test_output_that_stays_open_gets_a_notice() {
    make_links
    run_pssh -t 3 -H n1 -i "echo early; sleep 100 & echo \$! >$SCRATCH/pid"
    kill "$(cat pid)"
    assert_status 3
    assert_stdout '[1] [FAILURE] n1 Timed out, Killed by signal 9' early
    assert_has "$ERR" 'n1: output: may be cut short'
}

test_password_is_asked_once() {
    make_links
    start_account_sshd locked 'PubkeyAuthentication no' 'PasswordAuthentication yes'
    terminal_start "$LINKS/pssh" -X "-F$SSH_CONFIG" -A -i -l "$ACCOUNT" -H "locked locked:$PORT" id -un
    terminal_wait assword
    terminal_type "$PASSWORD"
    terminal_finish
    assert_status 0
    assert_equal "$(grep -cx "$ACCOUNT" "$OUT")" 2
}

test_files() {
    make_links
    local command='seq 50000; test $TEST_NODE = n1 || echo bad >&2'
    local hosts
    hosts="n1 $(id -un)@n2:$(node_port n2)"
    "$(peer_name)" -X "-F$SSH_CONFIG" -H "$hosts" -o theirs/out -e theirs/err "$command"
    PSSH_ERRDIR=ours/err "$LINKS/pssh" -X "-F$SSH_CONFIG" -H "$hosts" -o ours/out "$command"
    assert test -s ours/out/n1
    find theirs -type f -empty -delete # in case this release makes one for no output
    assert diff -r theirs ours
}

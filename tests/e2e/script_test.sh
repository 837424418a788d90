# --script: the local file runs on the node as it would here, and is gone afterwards.

export TRANSPORTS=local

test_arguments_stdin_and_status_over_ssh() {
    {
        echo '#!/bin/bash -u'
        echo 'printf "<%s>" "${0##*/}" "$@" "${-//[^u]/}" "$CLUSRUN_NODE" "$PWD" "$(cat)"; echo'
        echo 'echo "$0" >"$PLACE"'
        seq -f ': %090.0f' 5000
        echo 'exit 7'
    } >'my script'
    echo input >input
    local transport
    for transport in ${NATIVE#openssh} openssh; do
        TRANSPORT=$transport run clusrun -w n1 --stdin input --env "PLACE=$SCRATCH/place" --workdir /usr -S \
            --script 'my script' 'a b' '$HOME' '' --flag
        assert_status 7
        assert_stdout 'n1: <my script><a b><$HOME><><--flag><u><n1></usr><input>'
        assert not test -e "$(dirname "$(<place)")"
    done
}

# The session that runs the script starts before the directory is known, unless a newline forbids.
test_every_login_shell_finds_the_script_in_any_directory() {
    local shell place
    mkdir "a 'b' \$c!" $'tab\001'
    echo 'printf "%s|" "${0%/*/*}" "$@"; echo' >script
    for shell in bash zsh tcsh fish; do
        for place in "a 'b' \$c!" $'tab\001'; do
            LOGIN_SHELL=$shell start_sshd "$shell${#place}" "SetEnv \"TMPDIR=$SCRATCH/$place\""
            mkdir -p "$NODE_HOME/.config/fish"
            echo 'echo noise' | tee "$NODE_HOME"/{.bashrc,.cshrc,.zshenv} >"$NODE_HOME/.config/fish/config.fish"
            TRANSPORT=$NATIVE run clusrun -w "$shell${#place}" -N --no-summary --script script 'x !y'
            assert_stdout "$SCRATCH/$place|x !y|"
            assert_stderr noise
        done
        TRANSPORT=$NATIVE run clusrun -w "$shell${#place}" -N --script script $'x\ny'
        assert_stdout "$SCRATCH/$place|x" 'y|'
    done
}

test_the_two_sessions_read_the_start_up_files_in_turn() {
    start_sshd locking
    echo 'echo begin >>~/order; sleep 0.3; echo end >>~/order' >"$NODE_HOME/.bashrc"
    echo 'echo ran' >script
    TRANSPORT=$NATIVE run clusrun -w locking -N --no-summary --script script
    assert_stdout ran
    assert_file "$NODE_HOME/order" begin end begin end
}

test_script_stays_for_a_process_that_it_leaves_running() {
    local start
    for start in setsid 'env -i' 'setsid env -i'; do
        echo "$start /bin/sh -c 'sleep 0.5; tail -c 5 \"\$0\"' \"\$0\" & # kept" >script
        TRANSPORT=$NATIVE run clusrun -w n1 -N --script script
        assert_stdout kept
        assert_lacks "$ERR" "not confirmed"
    done
}

test_script_as_people_save_it() {
    runs() {
        printf '%b' "$1" >script
        run clusrun -w n1 -N --script script
        assert_status 0
        assert_stdout "$2"
    }
    runs 'echo plain' plain
    runs '\xef\xbb\xbf#! /usr/bin/env  bash \r\nif [[ a ]]; then\r\necho windows\r\nfi\r\n' windows
    runs '\n#!/usr/bin/awk -f\nBEGIN { print "awk" }\n' awk
    runs "#!/bin/sh\r\n$(printf '\\r\\n%.0s' {1..70000})echo 'a\rb' | wc -c\r" 4
    runs '#!/bin/sh\nprintf "a\r\n" | wc -c\n' 3
    assert_has "$ERR" 'only some lines of script end in CRLF'

    run clusrun -w n1 --script /bin/echo a program
    assert_stdout 'n1: a program'
    run clusrun -w n1 --pty --script - <<<'test -t 1 && echo terminal'
    assert_stdout 'n1: terminal'
}

test_unusable_script_runs_nothing() {
    refused() {
        run clusrun -w n1 "${@:2}"
        assert_status 2
        assert_has "$ERR" "$1"
    }
    printf '\xff\xfee\0c\0' >wide
    printf '#!/bin/sh\recho\r' >mac
    printf '#! \necho\n' >nameless
    refused 'cannot read absent' --script absent
    refused 'Is a directory' --script .
    refused 'is empty' --script /dev/null
    refused 'save it as UTF-8' --script wide
    refused 'lone CR' --script mac
    refused 'names no interpreter' --script nameless
    refused 'cannot be used with --raw' --raw --script mac
    refused 'cannot both read standard input' --script - --stdin -
}

test_nothing_is_left_after_a_stop_or_a_kill() {
    echo "trap '' TERM; echo \$\$ >$SCRATCH/pid; echo \$0; exec sleep 600" >script
    start clusrun -w n1 -N --script script
    wait_until has "$OUT" /script
    kill -KILL "$(<pid)"
    finish
    assert_has "$ERR" signaled
    assert not test -e "$(dirname "$(<"$OUT")")"

    echo 'echo $0; exec sleep 600' >script
    start clusrun -w n1 -N --script script
    wait_until has "$OUT" /script
    kill -INT "$RUN_PID"
    finish
    assert not test -e "$(dirname "$(<"$OUT")")"

    TRANSPORT=$NATIVE start clusrun -w n1 -N --kill-on-disconnect --script script
    wait_until has "$OUT" /script
    kill -KILL "$RUN_PID"
    wait_until not test -e "$(dirname "$(<"$OUT")")"
}

test_resume_runs_the_same_script_unless_told() {
    echo 'echo first "$@"; test -e ~/mended' >script
    run clusrun -w n1 --script script 'a  b'
    run bash -c 'cd / && clusrun resume'
    assert_stdout 'n1: first a  b'
    echo 'echo second "$@"' >script
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'has changed since the run began'
    run clusrun resume --script script
    assert_stdout 'n1: second a  b'
}

test_script_runs_and_is_stopped_where_a_connection_has_one_session() {
    start_sshd single 'MaxSessions 1'
    echo 'echo $0; [ $# = 0 ] || exec sleep 600' >script
    local transport
    for transport in ${NATIVE#openssh} openssh; do
        TRANSPORT=$transport run clusrun -w single -N --no-summary --script script --verify true
        assert_status 0
        assert not test -e "$(dirname "$(<"$OUT")")"

        TRANSPORT=$transport start clusrun -w single -N --script script stay
        wait_until has "$OUT" /script
        kill -INT "$RUN_PID"
        finish
        assert_lacks "$ERR" 'not confirmed'
        assert not test -e "$(dirname "$(<"$OUT")")"
    done
}

test_a_wrapper_that_swallows_the_status_hides_no_fault() {
    mkdir bin
    start_sshd wrapped "ForceCommand ulimit -f 8; TMPDIR=$SCRATCH PATH=$SCRATCH/bin:\$PATH \
        sh -c \"\$SSH_ORIGINAL_COMMAND\"; true"
    echo "touch $SCRATCH/ran" | tee short >long
    seq -f ': %090.0f' 500 >>long
    TRANSPORT=$NATIVE run clusrun -w wrapped --script long
    assert_status 1
    assert_has "$ERR" 'cannot store the script'
    assert not test -e ran

    ln -s /bin/false bin/rm
    TRANSPORT=$NATIVE run clusrun -w wrapped --script short
    assert test -e ran
    assert_has "$ERR" 'removal of the script from the node was not confirmed'
}

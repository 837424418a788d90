# The links named pdsh, pdcp and rpdcp. full/pdsh_peer_test.sh compares them with the real programs;
# here is the main path, and where they differ on purpose.

# shellcheck source=tests/e2e/compat/pdsh.sh
source "$TOP/tests/e2e/compat/pdsh.sh"

pdsh() { "$LINKS/pdsh" "$@"; }

test_listing_names_the_hosts_and_runs_nothing() {
    prepare_pdsh
    printf '\xef\xbb\xbfn1\r\n#include windows\r\nops@n2\r\nn3' >windows
    local wanted words
    while read -r wanted words; do
        read -ra words <<<"$words"
        WCOLL=lists/hosts run pdsh -R exec "${words[@]}" touch ran
        assert_status 0
        assert_equal "$(tail -n 1 "$OUT")" "$wanted"
    done <<'END'
n[3,1-2],login -q -w n3,n[1-2],login,n3
n1,n4,n8,n5 -Q -x n2,/6/
n1,n3 -Q -w ^windows -x n2
n2 -Q -w n[1-2],n1 -x ops@n1
r1n2 -Q -w r1n[1-2] -x r[1-2]n1
mn2,mn3,n10 -Q -g compute -x mn1
n4 -Q -g all
n10 -Q -g GPU
n[1-4,10],z -q -a -i
END
    assert test ! -e ran
    run pdsh -Q -w 'n[1-1000]'
    assert_matches "$OUT" ',n999,n1000$'
}

test_refusals_run_nothing() {
    prepare_pdsh
    printf 'n1\nn2;reboot\n' >bad
    echo first@n1 >users
    local message words
    while IFS='|' read -r message words; do
        read -ra words <<<"$words"
        WCOLL=lists/hosts run pdsh "${words[@]}" touch "$PWD/ran"
        assert_status 1
        assert_stdout
        assert_has "$ERR" "$message"
    done <<'END'
-v is not supported|-v
--help is not supported|--help
'mrsh' is not supported|-R mrsh
'rsh' is not supported|-w n1,rsh:n2
'netgroup' is not supported|-M slurm,netgroup -g compute
cannot be mixed|-w n1,exec:n2
two users|-w a@n1,b@n1
also given the user|-l second -w ^users
no remote hosts|-w ,
no remote hosts|-g ,
no remote hosts|-w ^/dev/null
bad:2: |-w ^bad
missing|-x ^missing
-w: |-w n*
-w: |-w @GPU
lacks its ']'|-w n[2-
past the limit|-w n[1-9999]x[1-9999]
-f: |-f 0
-u: |-u soon
-l: |-l -oProxyCommand=x
END
    PDSH_SSH_ARGS=%h-ib run pdsh -w n1 touch "$PWD/ran"
    assert_has "$ERR" "'%h-ib' is not supported"
    run pdsh -w n1 ''
    assert_status 1
    run pdsh -w - <last
    assert_has "$ERR" 'a command is needed'
    run pdsh -w n1 <<<$'!ls\n'"touch $PWD/ran"
    assert_status 1
    assert test ! -e ran
}

test_dsh_groups() {
    prepare_pdsh
    export DSHGROUP_PATH=$PWD/missing:$PWD/lists
    mkdir -p ~/.dsh/group
    printf '%s\r\n' n9 '#include more' 'n[1-2]' >~/.dsh/group/compute
    echo n7 >lists/compute
    echo n2 >lists/down
    run pdsh -Q -w n1,n2 -X down
    assert_status 1
    assert_has "$ERR" "'down' could be a dsh group or a genders query"
    local wanted words
    while read -r wanted words; do
        [[ $words ]] || { rm genders && continue; }
        read -ra words <<<"$words"
        WCOLL=last run pdsh -Q "${words[@]}"
        assert_equal "$(tail -n 1 "$OUT")" "${wanted#none}"
    done <<'END'
mn1,mn2,mn3,n10 -M genders,dshgroup -g compute
mn1,mn2,mn3,n10 -F genders -g compute
n1,n2,n4,n8,n9 -M slurm,dshgroup -g compute
without-genders
n1,n4,n8,n9 -g compute -X down
n2,n4,n8 -g more,down
n1 -w n1,n2 -X down
none -g compute -X typo
none -g compute,typo
none -g down -w n1
none -M dshgroup -g ,
END
}

test_output_and_status() {
    prepare_pdsh
    run pdsh -w n2,n1,gone 'printf %s "%n %h $TEST_NODE %%h"; exit 3'
    assert_status 0
    assert_stdout_unordered 'n2: 0 n2 n2 %h' 'n1: 1 n1 n1 %h'
    assert_matches "$ERR" '^pdsh@.*: n1: ssh exited with exit code 3$'
    assert_matches "$ERR" '^pdsh@.*: gone: ssh exited with exit code 255$'
    run pdsh -S -N -w n1,n2 'head -c 300000 /dev/zero | tr "\0" x; echo; exit ${TEST_NODE#n}'
    assert_status 2
    assert_equal "$(wc -L <"$OUT") $(wc -l <"$OUT")" '300000 2'
    run pdsh -S -R exec -w n1 sh -c 'kill -9 $$'
    assert_status 255
    run pdsh -S -R exec -w n1 <<<$'exit 4\necho %h\r'
    assert_status 4
    assert_equal "$(cat "$OUT")" $'pdsh> exit 4\npdsh> echo %h\nn1: n1\npdsh> '
}

test_user_is_left_to_ssh_config_unless_given() {
    prepare_pdsh
    start_sshd own
    add_host own "$PORT" 'User nosuch'
    run pdsh -S -w own true
    assert_status 255
    PDSH_SSH_ARGS='-l%u %h' run pdsh -S -w own true
    assert_status 0
    run pdsh -S -l second -w own true
    run pdsh -S -l second -w third@own true
    assert_equal "$(grep -o 'Invalid user [a-z]*' "$SERVER_LOG" | cut -d' ' -f3 | uniq | xargs)" \
        'nosuch second third'
}

test_timeout_leaves_no_process() {
    prepare_pdsh
    run pdsh -S -u 2 -w n1 "sleep 100 & echo \$! >$PWD/pid; wait"
    assert_status 255
    assert_has "$ERR" 'n1: command timeout'
    [[ ! -s pid ]] || wait_until not process_alive "$(cat pid)"
}

test_fail_fast_stops_the_others() {
    prepare_pdsh
    run pdsh -k -f 2 -w 'n[1-3]' "cd $PWD; case %h in n1) echo \$\$ >pid; exec sleep 100 ;;
        n2) until test -s pid; do sleep 0.05; done; exit 7 ;; n3) touch ran ;; esac"
    assert_status 1
    assert_has "$ERR" 'terminating all processes'
    wait_until not process_alive "$(cat pid)"
    assert test ! -e ran
}

# Else `pkill -f` would find its own pattern in the shell above it.
test_placeholders_leave_no_shell_as_parent() {
    prepare_pdsh
    run pdsh -N -w n1 "sh -c 'ps -o comm= -p \$PPID' '%h' \"%n\" %u"
    assert_matches "$OUT" '^sshd'
}

test_placeholders_with_csh() {
    need_command tcsh
    prepare_pdsh
    LOGIN_SHELL=tcsh start_sshd own
    run pdsh -S -w own "echo '%h  a!' %n \$?tcsh"
    assert_stdout 'own: own  a! 0 1'
    run pdsh -S -w own "echo '(%h  a!)' %n \$?tcsh"
    assert_stdout 'own: (own  a!) 0 1'
    run pdsh -S -w own $'echo %h\necho %n $?tcsh'
    assert_stdout 'own: own' 'own: 0 1'
}

test_ctrl_c_returns_to_the_prompt() {
    prepare_pdsh
    terminal_start "$LINKS/pdsh" -S -w n1
    terminal_wait 'pdsh>'
    terminal_type 'echo began on %h; sleep 100'
    terminal_wait 'n1: began on n1'
    terminal_key C-c
    terminal_wait interrupted
    terminal_type 'echo again on %h'
    terminal_wait 'n1: again on n1'
    terminal_type quit
    terminal_finish
    assert_status 0
}

test_exclusions_of_the_config_hold() {
    prepare_pdsh
    echo 'exclude: n2' >config.yaml
    CLUSRUN_CONFIG=config.yaml run pdsh -S -k -w 'n[1-3]' echo %n
    assert_status 254
    assert_stdout_unordered 'n1: 0' 'n3: 2'
    assert_has "$ERR" 'leaving out n2'
    CLUSRUN_CONFIG=config.yaml run pdsh -R exec -w N1,N2,n3,N3 echo %h
    assert_stdout_unordered 'N1: N1' 'n3: n3' 'N3: N3'
}

test_config_excludes_a_host_under_either_name() {
    prepare_pdsh
    export CLUSRUN_CONFIG=config.yaml CLUSRUN_INVENTORY=inventory
    printf '%s\n' 'n1 rack=2' 'n[2-3] rack=1' >inventory
    local config wanted words
    while IFS='|' read -r config wanted words; do
        echo "$config" >config.yaml
        read -ra words <<<"$words"
        run pdsh -R exec -N -f 1 "${words[@]}" echo %h
        assert_equal "$(paste -sd, "$OUT")" "$wanted"
        assert_has "$ERR" 'leaving out'
        run pdsh -Q "${words[@]}"
        assert_equal "$(tail -n 1 "$OUT")" "$wanted"
        assert_has "$ERR" 'leaving out'
    done <<'END'
exclude: n1|mn2,mn3,n10|-g compute
exclude: n1|mn2,mn3|-a -x n10,n4,z
exclude: n1|n2|-w mn1,n2
exclude: n1|n2|-w n1,n2
exclude: mn1|n2|-w n1,n2
exclude: n1|n2|-w MN1,n2
exclude: mn1|n2|-w N1,n2
exclude: MN1|n2|-w n1,n2
where: rack=1|n2|-w n1,n2
where: rack!=2|n2|-w mn1,n2
END
}

test_rerun_fills_in_the_hosts_again() {
    prepare_pdsh
    run pdsh -w n1,n2 'echo %h; false'
    run clusrun rerun last
    assert_stdout_unordered 'n1: n1' 'n2: n2'
}

test_copies() {
    prepare_pdsh
    mkdir there back
    install -m 600 /dev/null there/last
    run "$LINKS/pdcp" -r -w n1 lists last "$PWD/there"
    assert_status 0
    assert_stderr
    assert_equal "$(stat -c %a there/last) $(cat there/last)" '600 n8'
    mkdir linked
    ln -s ../genders linked/last
    run "$LINKS/pdcp" -w n1 last "$PWD/linked"
    assert_has "$ERR" "a symbolic link is replaced, and what it led to is unchanged: $PWD/linked/last"
    run "$LINKS/rpdcp" -r -w n1,n2,gone "$PWD/there/*" back
    assert_status 0
    assert_matches "$ERR" '^rpdcp@.*: gone: ssh exited with exit code 255$'
    assert_equal "$(find back -mindepth 1 -maxdepth 1 | sort | xargs)" \
        'back/last.n1 back/last.n2 back/lists.n1 back/lists.n2'
    assert diff -r lists back/lists.n2
    rm -r back/*.n2
    echo new >there/last
    run clusrun rerun -x gone --checksum --format json
    assert_status 0
    assert_has "$OUT" 'equal already, and not fetched: 2 of 3 files'
    assert_equal "$(cat back/last.n1 back/last.n2 | xargs) $(find back -name '.*')" 'new new '
    assert diff -r lists back/lists.n2
    run "$LINKS/rpdcp" -w n1,late "$PWD/genders" back
    add_host late "$(node_port n1)" 'StrictHostKeyChecking no'
    run clusrun resume last
    assert_status 0
    assert cmp genders back/genders.late
    run "$LINKS/pdcp" -w n1 last "$PWD/there/%h"
    assert_status 1
    assert test ! -e there/%h
}

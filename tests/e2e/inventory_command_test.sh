# Inventories that commands print, ClusterShell's command sources, and nodes on stdin.

# selects NODES ARGUMENT...
selects() {
    run clusrun nodes "${@:2}"
    assert_status 0
    assert_stdout "$1"
}

# refuses MESSAGE ARGUMENT...: and nothing has run on a node.
refuses() {
    run clusrun -R local "${@:2}" 'touch ran'
    assert_status 2
    assert_has "$ERR" "$1"
    assert test ! -e ran
}

# program PATH LINE...
program() {
    printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
    chmod 755 "$1"
}

# write_sources DEFAULT: every command notes its call in $SCRATCH/calls.
write_sources() {
    mkdir -p site/groups.conf.d site/groups.d site/racks
    printf '%s\n' '[Main]' "default: $1" 'confdir: $CFGDIR/groups.conf.d' >site/groups.conf
    cat >site/groups.conf.d/racks.conf <<'END'
[racks,r]
map: echo "map $GROUP" >>../../calls; cat ../racks/$GROUP
list: echo list >>../../calls; ls ../racks
END
    echo 'n[1-2]' >site/racks/a1
    printf '%s\n' n3 'n4 n5!n1' >site/racks/a2
    printf '%s\n' 'roles:' '  login: n8' "  work: '@racks:a[1-2]!n5'" >site/groups.d/site.yaml
    : >calls
    export CLUSRUN_INVENTORY=clustershell:$SCRATCH/site
}

test_exec_gives_the_address_that_is_connected_to() {
    local list='{"web": {"hosts": ["a"]}, "_meta": {"hostvars": {"a": {"ansible_host": "127.0.0.1"}}}}'
    add_host a "$(node_port n2)"
    run clusrun -I "exec:echo '$list'" -g web 'echo $TEST_NODE'
    assert_stdout 'a: n2'
    run clusrun --hostfile 'exec:echo n1; echo n3' -N 'echo $TEST_NODE'
    assert_stdout_unordered n1 n3
}

test_exec_reads_back_what_nodes_prints() {
    printf '%s\n' 'n[1-2] cores=8 gpus=1 load=100%% addr=%n-eth' 'n3 role=head port=2201 user=ops' >site
    clusrun nodes -I site -w '*' --format json >saved
    run clusrun nodes -I 'exec:cat saved' -w '*' --format json
    assert diff saved "$OUT"
    selects 'n[1-2]' -I 'exec:cat saved' -a
}

test_failed_command_is_never_a_shorter_list() {
    local command message
    while IFS='#' read -r command message; do
        refuses "$message" -I "exec:$command" -a --allow-empty
    done <<'END'
echo n1; exit 3#`echo n1; exit 3` failed with exit status 3
(echo n1; exit 3) | sort#failed with exit status 3
echo n1; kill -9 $$#was ended by signal 9
echo cannot connect >&2#printed a message on stderr and nothing else
echo n1; echo Service Temporarily Down#:2: 'Service Temporarily Down' looks like a message
echo null#looks like a message
echo '{"errors": ["Unauthorized"]}'#'Unauthorized' looks like a message
echo '{"web": ["n1", "null"]}'#'null' looks like a message
echo '{"node": "n1"} {"node": "None"}'#'None' looks like a message
timeout 0.1 sleep 100; echo n1#has a part that failed with exit status 124
echo '<html>'#<html>
printf 'n1\0n2'#NUL
echo '{"node": "n1"} {"node": "n'#bad JSON
echo '{"detail": "Invalid token"}'#'detail': a group must be
END
}

test_hanging_command_is_ended_with_its_children() {
    refuses 'did not finish within 0.5s' --inventory-timeout 0.5s -a \
        -I 'exec:echo n1; sleep 100 & echo $! >child; wait'
    [[ ! -s child ]] || wait_until not process_alive "$(<child)"
    start clusrun -a -I 'exec:sleep 100 & echo $! >second; wait' true
    wait_until test -s second
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    wait_until not process_alive "$(<second)"
}

test_command_runs_once_a_call_and_only_for_a_selection() {
    program list 'echo >>calls' 'echo "n[1-2] rack=a"'
    run clusrun -R local -I exec:./list -a 'test -e "$SCRATCH/mended"'
    assert_status 1
    assert_file calls ''

    : >calls
    "$CLUSRUN" --complete 'clusrun -I exec:./list -g ' >/dev/null
    mkdir elsewhere
    cd elsewhere || return
    run clusrun rerun
    assert_status 1
    touch ../mended
    run clusrun resume
    assert_status 0
    assert_file ../calls
    run clusrun rerun -w @all -x n1 -- echo again
    assert_stdout 'n2: again'
    assert_file ../calls ''
}

test_checks_that_name_groups_use_the_same_answer() {
    program list 'echo >>calls' 'echo "n[1-2]"'
    printf '%s\n' 'checks:' "  - {name: up, run: 'true', nodes: '@all'}" >checks.yaml
    echo 'steps: [{check: checks.yaml}]' >book.yaml
    run clusrun -R local -I exec:./list -a --runbook book.yaml
    assert_status 0
    assert_file calls ''
    run clusrun check -R local -I exec:./list -a checks.yaml
    assert_status 0
    assert_file calls '' ''
}

test_run_that_a_command_starts_is_not_the_last() {
    run clusrun -R local -w n1 true
    selects n2 -a -I "exec:'$CLUSRUN' -I /dev/null -R local -N -w n7 echo n2"
    assert_file "$XDG_STATE_HOME/clusrun/runs/last" "$(clusrun history -w n1 | awk 'NR == 2 {print $1}')"
}

test_command_may_call_a_link_that_would_need_the_inventory() {
    unset CLUSRUN_INVENTORY
    ln -s "$CLUSRUN" pdsh
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    printf '%s\n' "inventory: 'exec:pdsh -S -N -R exec -w n[1-3] echo %h'" 'exclude: n2' \
        >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    PATH=$SCRATCH:$PATH run clusrun nodes -a --format count
    assert_status 0
    assert_stdout 2
}

test_config_command_runs_in_its_folder_unless_others_could_write_it() {
    unset CLUSRUN_INVENTORY
    mkdir etc
    program etc/list 'echo n7'
    echo 'inventory: exec:./list' >etc/config.yaml
    selects n7 --config etc/config.yaml
    chmod o+w etc/config.yaml
    refuses 'others may write to' --config etc/config.yaml -a
    echo 'inventory: ansible:list' >etc/config.yaml
    refuses 'others may write to' --config etc/config.yaml -a
    echo n7 >etc/list
    selects n7 --config etc/config.yaml
}

test_program_that_others_could_write_is_not_run() {
    program list 'touch ran' 'echo n1'
    chmod o+w list
    local source
    for source in exec:./list 'exec:A=1 sh -e list' 'exec:true | ./list' ansible:list \
        'exec:$SCRATCH/list' 'exec:cd /; cd ${SCRATCH} && ./list' 'exec:echo `./list`'; do
        refuses 'others may write to' -I "$source" -a
    done
    PATH=$PATH:$SCRATCH refuses 'others may write to' -I exec:list -a
    echo n1 >data
    chmod o+w data
    selects n1 -I 'exec:cat ./data'
}

test_program_is_found_wherever_the_line_names_it() {
    program list 'touch ran' 'echo n1'
    echo 'touch ran' >script
    echo n1 >data
    touch lock log python.txt
    chmod o+w list script data lock log
    local line
    while read -r line; do
        refuses 'others may write to' -I "exec:$line" -a
    done <<'END'
echo "$(./list)"
echo "`./list`"
sh -c 'true; sh script'
bash -o pipefail script
bash -e -o pipefail 2>log script
sh <script
python3 -W ignore script
sudo -u root ./list
env -u X ./list
time ./list
time . ./script
flock lock ./list
flock lock sh script
stdbuf -oL ./list
2>/dev/null ./list
END
    PATH=$PATH:$SCRATCH refuses 'others may write to' -I 'exec:flock lock list' -a
    echo 'cat "$1"' >own
    chmod 644 own
    while read -r line; do
        selects n1 -I "exec:$line"
    done <<'END'
flock ./lock cat ./data 2>>./log
echo "$(cat ./data)"
bash -o pipefail own ./data 2>./log
sh -c 'cat "$0"' ./data
grep . ./data
cat python.txt ./data
END
    chmod +x data
    selects n1 -I 'exec:cat <./data'
}

test_ansible_script_runs_only_where_it_is_named() {
    mkdir folder folder/group_vars
    program folder/script 'echo "$*" >>calls' \
        'test $1 = --list && echo "{\"web\": [\"n1\", \"n2\"]}" || echo "{\"slots\": ${2#n}}"'
    echo 'gpus: 2' >folder/group_vars/web
    refuses 'is a script, which is not run' -I ansible:folder -a
    CLUSRUN_INVENTORY='' ANSIBLE_INVENTORY=folder/script refuses 'is not run' -a
    assert test ! -e calls
    run clusrun nodes -I ansible:folder/script -g GPU --format mpich
    assert_stdout n1:1 n2:2
    assert_file calls --list '--host n1' '--host n2'
    echo n4 >hosts
    chmod +x hosts
    selects n4 -I ansible:hosts
}

test_only_named_variables_become_attributes() {
    echo '{"all": ["n1"], "_meta": {"hostvars": {"n1": {"bmc": "b1", "login": "hunter2"}}}}' >list
    local inventory=(-I 'exec:cat list' -a)
    run clusrun "${inventory[@]}" --attribute BMC -d logs 'echo $CLUSRUN_ATTR_BMC'
    assert_stdout 'n1: b1'
    assert not grep -rq hunter2 logs "$XDG_STATE_HOME"
    run clusrun "${inventory[@]}" 'echo $CLUSRUN_ATTR_BMC'
    assert_has "$ERR" 'needs --attribute bmc'
    run clusrun "${inventory[@]}" true
    run clusrun rerun --attribute bmc
    assert_has "$ERR" 'the recorded nodes keep their attributes'
    run clusrun rerun -a --attribute bmc -- 'echo $CLUSRUN_ATTR_BMC'
    assert_stdout 'n1: b1'
    refuses 'named like a secret' "${inventory[@]}" --attribute bmc,bmc_password
    selects n1 "${inventory[@]}" --attribute rakc
    assert_has "$ERR" "no node has the attribute 'rakc'"
}

test_source_is_asked_only_for_the_groups_that_are_used() {
    write_sources roles
    selects 'n[1,8]' -w n1,@login
    assert_file calls
    run "$CLUSRUN" --complete 'clusrun -w @ra'
    assert_stdout @racks:
    selects 'n[2-5]' -w '@racks:a1,@r:a1,@racks:*' -x n1 -X login
    assert_file calls 'map a1' list 'map a2'
    selects 'n[1-4]' -g work
    selects 'n[1-4,8]' -w '@roles:*'
    selects 'n[3-4]' -g 'work&&racks:a2'
}

test_default_source_gives_the_bare_names_and_all() {
    write_sources racks
    selects 'n[1-5]' -a
    selects 'n[1-2]' -g a1
    selects 'n[1-5]' -w 'n?' -x n8
    run clusrun nodes --groups --format count
    assert_matches "$OUT" '^a2 +3$'
    echo 'n6' >spare
    selects 'n[1-2,6]' -I spare -I clustershell:site/groups.conf -g spare,a1
    selects 'n[1-6]' -I spare -I clustershell:site -a
}

test_host_list_may_refer_to_a_command() {
    write_sources roles
    mkdir lists
    echo 'n7 @racks:a1!n2' >lists/mixed
    echo 'n6 @mixed' >lists/outer
    local inventory=(-I lists -I clustershell:site)
    selects n8 "${inventory[@]}" -g login
    assert_file calls
    selects 'n[1,6-7]' "${inventory[@]}" -g outer
    selects n2 -w - <<<'@racks:a1!n1'
    echo '@racks:a1 rack=a1' >lists/racks
    refuses 'it cannot be given attributes' "${inventory[@]}" -w n1 --where rack
}

test_usual_sources_work_beside_an_inventory_that_was_found() {
    write_sources roles
    unset CLUSRUN_INVENTORY
    mkdir -p "$XDG_CONFIG_HOME/clusrun/hostlists"
    echo 'n[1-8] slots=3' >"$XDG_CONFIG_HOME/clusrun/hostlists/all"
    export CLUSTERSHELL_CFGDIR=$SCRATCH/site
    run clusrun nodes -w @racks:a1 --format mpich
    assert_stdout n1:3 n2:3
    refuses "unknown group 'racks:a1'" -I /dev/null -w @racks:a1
}

test_bad_source_stops_the_run() {
    write_sources roles
    refuses 'failed with exit status 1' -w n1 -x @racks:gone
    refuses 'is not passed to a command' -w '@racks:a1;>ran'
    refuses 'is not passed to a command' -w '@racks:$(id)'
    echo 'No such rack' >site/racks/text
    refuses 'looks like a message' -w @racks:text
    echo @loop >site/racks/loop
    refuses 'form a cycle' -w @racks:loop
    : >site/racks/empty
    selects n1 -w n1 -x @racks:empty
    assert_has "$ERR" 'the command for @racks:empty gave no nodes'
    chmod o+w site/groups.conf.d
    refuses 'others may write to' -w @racks:a1
    selects n8 -g login
}

test_each_part_of_a_line_is_judged() {
    write_sources roles
    local line result
    while IFS='#' read -r line result; do
        printf '%s\n' '[s]' "map: $line" >site/groups.conf.d/s.conf
        case $result in
        n[0-9[]*) selects "$result" -w 'n[1-3]' -x @s:head ;;
        *) refuses "$result" -w 'n[1-3]' -x @s:head ;;
        esac
    done <<'END'
(echo n1; exit 7) | sort#exit status 7
(echo n1; exit 7) | grep n | sort#exit status 7
(echo n1; exit 1) | grep x | sort#exit status 1
(echo n1; exit 7) | head -1#exit status 7
echo n1 | grep -h n - gone | sort#exit status 2
echo n1 | grep x#exit status 1
cat gone; echo n1#has a part that failed
for rack in gone a1; do cat ../racks/$rack; done | sort#has a part that failed
echo n1 $(cat gone)#has a part that failed
(exit 22); echo n1#has a part that failed with exit status 22
echo n1; (exit 7) | sort; echo n2#has a part that failed with exit status 7
(exit 7) | grep n; echo n1#has a part that failed with exit status 7
for status in 7 0; do sh -c "exit $$status"; done; echo n1#has a part that failed with exit status 7
echo n1 $(sh -c 'exit 7')#has a part that failed with exit status 7
(exit 7) || true; echo n1#n[2-3]
yes n1 | sed 1q; echo n1#n[2-3]
echo n2 | grep -q x; echo n1#n[2-3]
echo n1; echo Connection timed out#looks like a message
echo n1 | LC_ALL=C /bin/grep 'x|y' 2>&1 | sort#n[1-3]
seq -f n%g 99999 | head -2#n3
seq 99999 | grep -q 1 && echo n1#n[2-3]
echo n1 | grep x || echo n2#n[1,3]
case $GROUP in login|head) echo n1;; esac#n[2-3]
test -e gone; echo n1#n[2-3]
cat gone || true; echo n1#n[2-3]
END
}

test_bare_name_that_the_default_source_lacks_is_not_an_empty_group() {
    write_sources racks
    selects n1 -w n1,n8 -X login
    assert_file calls list
    printf '%s\n' '[racks]' 'map: true' 'list: echo spare' >site/groups.conf.d/racks.conf
    refuses "the source 'racks' does not list" -w n1,n8 -X logn
    selects n1 -w n1 -X spare,racks:other
    printf '%s\n' '[racks]' 'map: true' >site/groups.conf.d/racks.conf
    selects n1 -w n1,n8 -X login
    echo 'more: {login: n7}' >site/groups.d/more.yaml
    refuses 'several sources have this group' -w n1,n8 -X login
}

test_listed_groups_are_those_of_their_source() {
    write_sources roles
    echo n6 >site/racks/roles:login
    selects 'n[1-6]' -w '@racks:*'
    printf '%s\n' '[s]' 'map: true' 'list: echo error: 503' >site/groups.conf.d/s.conf
    refuses 'looks like a message' -w n1 -x '@s:*'
}

test_bad_groups_conf_fails_what_it_could_have_defined() {
    write_sources racks
    echo 'no setting' >site/groups.conf.d/racks.conf
    refuses racks.conf:1 -w @racks:a1
    refuses racks.conf:1 -g login
    selects n8 -g roles:login
}

test_nodes_from_stdin() {
    printf '\xef\xbb\xbfn1 n2\r\n# spare\r\n\r\n@CPU!n[6-8]' >list
    selects 'n[1-2,5]' -w - <list
    selects 'n[1-2,5]' --hostfile - -w - < <(cat list)
    selects n3 --hostfile mpi:- <<<n3:4
    selects n3 --hostfile ansible:- <<<$'[web]\nn3'
    run clusrun -w - -N 'echo $TEST_NODE; cat' <list
    assert_stdout_unordered n1 n2 n5
    assert_lacks "$ERR" 'stdin is a file'
    refuses "'-' is empty" -w - </dev/null
    run clusrun -w - --allow-empty false </dev/null
    assert_status 0
}

test_stdin_is_not_both_the_nodes_and_an_input() {
    refuses '--stdin reads stdin' -w - --stdin - <<<n1
    refuses '--stdin reads stdin' --hostfile /dev/stdin --stdin - < <(echo n1)
    refuses '--script reads stdin' --hostfile pssh:- --script - <<<n1
    run clusrun shell -w - <<<n1
    assert_status 2
    assert_has "$ERR" 'the shell reads its commands from stdin'
}

test_resume_and_rerun_do_not_read_stdin_again() {
    run clusrun -R local -w - -N 'echo $CLUSRUN_NODE; false' <<<'n[1-2]'
    run clusrun rerun <<<n7
    assert_stdout_unordered n1 n2
    run clusrun resume <<<n7
    assert_stdout_unordered n1 n2
    run clusrun resume -w - <<<n2
    assert_stdout n2
}

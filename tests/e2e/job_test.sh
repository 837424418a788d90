# `clusrun job`: the slots that a job file gets, and how it runs on the first of its nodes.

export TRANSPORTS=local
# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

use_inventory() {
    mkdir site
    echo 'n[1-4] cores=4 gpus=2 gpu=h100 cpu=genoa' >site/fast
    echo 'n[5-8] cores=8 cpu=westmere' >site/wide
    export CLUSRUN_INVENTORY=$SCRATCH/site
}

# pbs OPTIONS [COMMAND]
pbs() {
    printf '#!/bin/sh\n#PBS %s\n%s\n' "$1" "${2-echo \$CCP_NODES}" >job.pbs
}

# jsdl APPLICATION [REST]
jsdl() {
    cat >job.jsdl <<END
<?xml version="1.0" encoding="UTF-8"?>
<j:JobDefinition xmlns:j="http://schemas.ggf.org/jsdl/2005/11/jsdl"><j:JobDescription>
<j:Application><p:POSIXApplication xmlns:p="http://schemas.ggf.org/jsdl/2005/11/jsdl-posix">
$1
</p:POSIXApplication></j:Application>
${2-}
</j:JobDescription></j:JobDefinition>
END
}

shell_program() {
    echo "<Executable>sh</Executable><Argument>-c</Argument><Argument>$1</Argument>"
    echo "<WorkingDirectory>$SCRATCH/work</WorkingDirectory>"
}

# staging NAME Source|Target URI [REST]
staging() {
    echo "<DataStaging><FileName>$1</FileName><$2><URI>$3</URI></$2>${4-}</DataStaging>"
}

refused() {
    run clusrun job "${@:2}"
    assert_status 2
    assert_has "$ERR" "$1"
    assert_stdout
}

test_pbs_script_over_ssh_is_recorded_with_all_its_nodes() {
    use_inventory
    cat >job.pbs <<'END'
#!/bin/bash
#PBS -N "two words" -A physics -r n
#PBS -l nodes=2:ppn=3:wide+1:gpus=1,mem=64000mb
#PBS -v GREETING='a, $b',FROM_HERE
cd "$PBS_O_WORKDIR"
echo "$TEST_NODE|$PWD|$PBS_JOBNAME|$PBS_NP|$CCP_NODES|$GREETING|$FROM_HERE"
paste -s "$PBS_NODEFILE"
echo "$PBS_NODEFILE" >place
#PBS -l walltime=1
exit 7
END
    for transport in ${NATIVE#openssh} openssh; do
        TRANSPORT=$transport FROM_HERE=here run clusrun job -a -S -d out job.pbs
        assert_status 7
        assert_stdout "n5: n5|$SCRATCH|two words|7|3 n5 3 n6 3 n1 1|a, \$b|here" \
            $'n5: n5\tn5\tn5\tn6\tn6\tn6\tn1'
        assert_has "$ERR" 'job.pbs:2: not acted on: -r n'
        assert_has "$ERR" 'job.pbs:3: not acted on: -l mem=64000mb'
        assert_has "$ERR" 'job.pbs:9: not acted on: #PBS -l walltime=1, as it follows'
        assert_has "$ERR" 'the job gets 7 slots on n[1,5-6]'
        assert not test -e "$(dirname "$(<place)")"
    done
    assert_json out/run.json '.format, .project, (.held[] | [.name, .slots, .gpus, .attributes.cpu])' \
        1 physics '["n5",3,0,"westmere"]' '["n6",3,0,"westmere"]' '["n1",1,1,"genoa"]'

    echo 'n[1-8] cores=1' | tee site/fast >site/wide
    run clusrun resume
    assert_has "$OUT" '3 n5 3 n6 3 n1 1'
    run clusrun rerun -x n6
    assert_status 2
    echo '# changed' >>job.pbs
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'has changed'
}

test_queues_are_templates_or_groups() {
    use_inventory
    echo 'templates: {Long: {nodes: "n[3-6]", max_timeout: 1h, max_nodes: 3, env: A=long}}' >config
    export CLUSRUN_CONFIG=config
    gets() {
        pbs "$1" 'echo $CCP_NODES $A'
        run clusrun job -N "${@:3}" job.pbs
        assert_stdout "$2"
    }
    gets '-q WIDE -l procs=10' '2 n5 8 n6 2'
    gets '-q wide -l nodes=2' '2 n6 1 n8 1' -w 'n[1,6,8]'
    gets '-q long -l procs=10' '3 n3 4 n4 4 n5 2 long'
    gets '-q long -l nodes=1' '1 n4 1 long' -a -x n3
    gets '-q wide' '1 n3 1 long' --template long
    assert_has "$ERR" 'not acted on: the queue wide'
    gets '-l nodes=n7:ppn=2+n2' '2 n7 2 n2 1'

    refused 'the host n7, which is not among' -g fast job.pbs
    pbs '-q long -l walltime=2:00:00'
    refused "the job's wall time: --timeout 7200s is past the limit of 1h" job.pbs
    pbs '-q long -l nodes=4'
    refused 'allows at most 3' job.pbs
    refused 'none of the selected nodes is in n[3-6]' -w n1 job.pbs
    pbs '-q wode'
    refused 'the queue wode, which is no template' -a job.pbs
    pbs '-q wide,fast'
    refused 'is not a plain name' job.pbs
    pbs '-l nodes=5:ppn=8'
    refused 'needs 5 nodes with 8 slots, but the 8 nodes that it may use can give only 4' -a job.pbs
    refused 'no cores=N in the inventory' -w 'm[1-9]' job.pbs
    refused 'no nodes are selected' job.pbs
}

test_shipped_example_routes_by_size() {
    local queues=$TOP/hostlists/examples/queues
    unset CLUSRUN_INVENTORY
    export CLUSRUN_CONFIG=$queues/config.yaml
    holds() {
        pbs "-l $1"
        run clusrun job --dry-run job.pbs
        assert_has "$OUT" "holds: $2"
    }
    holds nodes=2:ppn=8 '16 slots on node[65-66]'
    holds procs=64 '64 slots on node[65-72]'
    holds procs=65 '65 slots on node[01-09]'
    holds procs=513 '513 slots on node[01-65]'
    pbs '-l procs=15'
    refused 'no route for a job of 15 slots, only for 16 to 64, 65 to 512, 513 or more' job.pbs
    pbs '-l procs=577'
    refused 'can give only 576' job.pbs
    run clusrun job --dry-run "$queues/hello.pbs"
    assert_has "$OUT" 'holds: 512 slots on node[01-64]'
    assert_has "$OUT" 'timeout: 300s'
    pbs '-q batch -l nodes=64:ppn=8' 'wc -l <$PBS_NODEFILE; sort -u $PBS_NODEFILE | wc -l'
    run clusrun job job.pbs
    assert_stdout 'node01: 512' 'node01: 64'

    echo 'templates: {default: {routes: [{nodes: n1, max_cores: 4}]}}' >config
    refused 'max_cores: unknown key' --config config job.pbs
}

test_streams_go_to_files() {
    mkdir work logs
    pbs '-N name -o logs -e host:err.$PBS_JOBNAME.$(id)' 'echo out; echo err >&2'
    run clusrun job -w n1 job.pbs
    assert_stdout
    assert_file logs/name.o2* out
    assert_file 'err.name.$(id)' err
    assert_has "$ERR" 'not acted on: the host in -e'
    pbs '-j oe -o both' 'echo out; echo err >&2'
    run clusrun job -w n1 job.pbs
    assert_file both out err
    pbs '-o absent/out' "touch $SCRATCH/ran"
    run clusrun job -w n1 job.pbs
    assert_status 1
    pbs '-N elsewhere' "cd \$PBS_O_WORKDIR; touch $SCRATCH/ran"
    run clusrun job -w n1 --env PBS_O_WORKDIR=/absent job.pbs
    assert_status 1
    assert_has "$ERR" 'has no directory /absent'
    assert not test -e ran

    echo input >work/in
    jsdl "$(shell_program 'cat; echo "$0|$A|$CCP_NODES" >&amp;2; echo end')
        <Argument> \$(id) 'x' </Argument><Environment name='A'>a &lt; b</Environment>
        <Input>in</Input><Output>log</Output><Error>./log</Error>" \
        '<Resources><TotalCPUCount><Exact>10.0</Exact></TotalCPUCount></Resources>'
    use_inventory
    run clusrun job -a job.jsdl
    assert_status 0
    assert_file work/log input " \$(id) 'x' |a < b|3 n1 4 n2 4 n3 2" end
    refused 'gives the job an Input' -a --stdin work/in job.jsdl
}

test_staging_in_and_out_over_ssh() {
    mkdir -p work tree/sub
    echo data >'in put'
    echo leaf >tree/sub/leaf
    echo old | tee work/kept work/grown >sum
    printf '#!/bin/sh\ncat deep/data tree/sub/leaf kept grown | tee result >more\n' >program
    chmod +x program
    jsdl "<Executable>program</Executable><WorkingDirectory>$SCRATCH/work</WorkingDirectory>" "
        $(staging program Source program '<DeleteOnTermination>true</DeleteOnTermination>')
        $(staging deep/data Source "file://$SCRATCH/in%20put")
        $(staging tree Source tree)
        $(staging kept Source 'in put' '<CreationFlag>dontOverwrite</CreationFlag>')
        $(staging grown Source 'in put' '<CreationFlag>append</CreationFlag>')
        $(staging far Source ftp://me:secret@example.invalid/far)
        $(staging result Target work/result '<DeleteOnTermination>true</DeleteOnTermination>')
        $(staging tree Target back)
        $(staging more Target "file:$SCRATCH/sum" '<CreationFlag>append</CreationFlag>')"
    TRANSPORT=$NATIVE run clusrun job -w n1 job.jsdl
    assert_status 0
    assert_file work/result data leaf old old data
    assert_file sum old data leaf old old data
    assert_file back/sub/leaf leaf
    assert not test -e work/program
    assert_has "$ERR" 'kept is there already'
    assert_has "$ERR" 'not acted on: Source (ftp)'
    assert_lacks "$ERR" secret
    assert_equal "$(find . -name '.staged-*')" ''
}

test_failed_staging_is_no_success_and_loses_nothing() {
    mkdir -p work/folder
    echo data >data
    jsdl "$(shell_program 'touch ran')" "$(staging folder Source data) $(staging b Source data)"
    run clusrun job -w n1 job.jsdl
    assert_status 1
    assert_equal "$(ls -A work)" folder

    jsdl "$(shell_program 'echo a >a')" "$(staging absent Target x)
        $(staging a Target a '<DeleteOnTermination>1</DeleteOnTermination>')"
    run clusrun job -w n1 --format json job.jsdl
    assert_status 1
    assert_json "$OUT" '.state, .exit, .error' failed 0 \
        "staging out absent: cannot find $SCRATCH/work/absent"
    assert_file a a
    assert_file work/a a

    jsdl "$(shell_program 'echo new >a; echo other >../late')" \
        "$(staging a Target late '<CreationFlag>dontOverwrite</CreationFlag>')"
    run clusrun job -w n1 job.jsdl
    assert_status 1
    assert_file late other
    assert_file .staged-*/a new
    refused 'is there already' -w n1 job.jsdl
    jsdl "$(shell_program true)" "$(staging a Source absent)"
    refused 'staging in a: ' -w n1 job.jsdl
    jsdl "$(shell_program true)" "$(staging a Target absent/a)"
    refused 'cannot write in' -w n1 job.jsdl
}

test_what_staging_in_replaces_keeps_its_owner_and_acl() {
    ((EUID == 0)) || skip "needs root, to give files to other users"
    need_command setfacl
    local before odd=$'tree/a\n* \'b'
    mkdir -p {.,work}/tree
    mkdir -m 1777 work/tmp
    echo new | tee key "$odd" tree/fresh >tree/plain
    echo old | tee work/{key,"$odd",tmp/planted} >work/tree/plain
    chmod 600 {.,work}/{key,"$odd"}
    chown 4242:4343 work/{key,tree,"$odd",tmp/planted}
    setfacl -m u:4444:r work/{key,"$odd"} -m d:u:4444:rx work/tree
    before=$(getfacl -n work/{key,tree,"$odd",tree/plain})
    jsdl "$(shell_program true)" \
        "$(staging key Source key) $(staging tree Source tree) $(staging tmp/planted Source key)"
    run clusrun job -w n1 --no-summary job.jsdl
    assert_status 0
    assert_lacks "$ERR" 'may lose'
    assert diff -r tree work/tree
    assert_file work/key new
    assert_equal "$(getfacl -n work/{key,tree,"$odd",tree/plain})" "$before"
    assert_equal "$(stat -c %u work/tmp/planted)" 0
}

test_staging_out_onto_a_full_disk_exits_3() {
    local size
    mkdir work disk
    echo old >disk/sum
    # The larger does not arrive. The smaller does, and then cannot be appended.
    for size in 200000 40000; do
        jsdl "$(shell_program "head -c $size /dev/zero >result")" \
            "$(staging result Target disk/sum '<CreationFlag>append</CreationFlag>')"
        run_with_tmpfs size=64k disk clusrun job -w n1 --format json job.jsdl
        assert_status 3
        assert_json "$OUT" '.state, .exit, (.error | test("No space left"))' failed 0 true
    done
}

test_staging_destroys_no_original() {
    local delete='<DeleteOnTermination>true</DeleteOnTermination>'
    mkdir work
    ln -s work link
    echo data | tee work/in >"$HOME/in"
    jsdl "$(shell_program true)" "$(staging in Source link/in "$delete") $(staging copy Source work/in "$delete")"
    run clusrun job -w n1 job.jsdl
    assert_status 0
    assert_has "$ERR" 'not acted on: DeleteOnTermination of in,'
    assert_equal "$(ls -A work)" in
    jsdl '<Executable>true</Executable>' "$(staging in Source "$HOME/in" "$delete")"
    run clusrun job -w n1 job.jsdl
    assert_has "$ERR" 'not acted on: DeleteOnTermination of in,'
    assert_file "$HOME/in" data

    jsdl "$(shell_program true)" "$(staging in Target link)"
    refused 'link is a symbolic link' -w n1 job.jsdl
    jsdl "$(shell_program true)" "$(staging a Target work/same) $(staging b Target link/same)"
    refused 'is the Target of an earlier file too' -w n1 job.jsdl
    jsdl "$(shell_program 'touch in; echo b >b')" \
        "$(staging in Target both) $(staging b Target both '<CreationFlag>append</CreationFlag>')"
    run clusrun job -w n1 job.jsdl
    assert_file both data b
    jsdl "$(shell_program true)" "$(staging in Target x "${delete/true/yes}")"
    refused 'DeleteOnTermination: write true or false' -w n1 job.jsdl
}

test_wall_time_and_a_signal_stop_the_job() {
    mkdir work
    local seconds=1
    until [[ -s pid ]]; do # on a slow machine, the time may be up before the job has started
        assert test $seconds -le 64
        jsdl "$(shell_program 'echo $$ >pid; echo up; exec sleep 600')
            <WallTimeLimit>$seconds</WallTimeLimit>" "$(staging pid Target pid)"
        run clusrun job -w n1 --format json job.jsdl
        assert_json "$OUT" .state timeout
        seconds=$((seconds * 4))
    done
    assert not process_alive "$(<pid)"

    rm pid
    start clusrun job -w n1 -u 1h job.jsdl
    wait_until has "$OUT" up
    kill -INT "$RUN_PID"
    finish
    assert_status 130
    assert_has "$ERR" "not acted on: the job's wall time"
    assert_has "$ERR" 'staging out pid: not done'
    assert not process_alive "$(<work/pid)"
}

# ./job.pbs leaves a process on each of three nodes, by plain ssh. The third has tcsh.
write_job_for_three_nodes() {
    start_sshd a
    start_sshd b
    LOGIN_SHELL=tcsh start_sshd c
    echo 'echo $$ >"$0.$TEST_NODE"; exec sleep 600' >stray
    pbs '-l nodes=3' "ssh -F $SSH_CONFIG a 'nohup sh $SCRATCH/stray >/dev/null 2>&1 &'
        ssh -nF$SSH_CONFIG $(id -un)@b -x sh $SCRATCH/stray &
        ssh -F $SSH_CONFIG -- c sh $SCRATCH/stray"
}

strays_have_started() {
    [[ -s stray.a && -s stray.b && -s stray.c ]]
}

test_a_stop_reaches_every_node_of_the_job() {
    write_job_for_three_nodes
    ssh -F "$SSH_CONFIG" b "echo \$\$ >$SCRATCH/bystander; exec sleep 600" &
    start_agent "$KEYS/id_ecdsa"
    { echo "IdentityFile $KEYS/id_ecdsa.absent" && grep -v IdentityFile "$SSH_CONFIG"; } >agent-only
    start "$CLUSRUN" job -F agent-only -w a,b,c --format json job.pbs
    wait_until strays_have_started
    wait_until test -s bystander
    kill -INT "$RUN_PID"
    finish
    assert_json "$OUT" '[.state, .error, .still_running // false]' '["cancelled","interrupted",false]'
    for node in a b c; do
        assert not process_alive "$(<"stray.$node")"
    done
    assert process_alive "$(<bystander)"
    assert_equal "$(find "$TEST_DIR/a/home" -name '.clusrun*')" ''
}

test_the_ssh_wrapper_keeps_the_arguments() {
    mkdir bin
    printf '%s\n' '#!/bin/sh' 'printf "<%s>" "$@" | sed "s/<test [^;]*;>/MARK/"; echo' >bin/ssh
    chmod +x bin/ssh
    pbs '-l nodes=2' "ssh -p 22 me@b -t 'x  y' '' '*' -n; ssh other ls; ssh -s b sftp; ssh b ''"
    run clusrun job -w a,b -N --env "PATH=$SCRATCH/bin:$PATH" job.pbs
    assert_stdout '<-p><22><me@b><-t>MARK<x  y><><*><-n>' '<other><ls>' '<-s><b><sftp>' '<b><>'
}

# The job looks for ssh as Open MPI does, by the mode alone.
test_a_home_that_cannot_hold_the_ssh_wrapper_gets_none() {
    pbs '-l nodes=2' 'IFS=:; "$(find -L $PATH -maxdepth 1 -name ssh -perm -100 | head -n 1)" -V'
    local option
    for option in noexec ro; do
        run_with_tmpfs $option "$SCRATCH/home" clusrun job -w a,b --env "HOME=$SCRATCH/home" job.pbs
        assert_status 0
        assert_equal "$(ls -A home)" ''
    done
}

test_wall_time_names_the_nodes_where_the_stop_is_not_confirmed() {
    pbs '-l nodes=4,walltime=1' 'sleep 600'
    TRANSPORT=$NATIVE run clusrun job -w 'n[1-2],down[1-2]' --format json job.pbs
    assert_json "$OUT" '[.state, .still_running]' '["timeout",true]'
    assert_has "$OUT" 'not confirmed on down[1-2] ('
}

test_a_file_that_the_job_did_not_write_is_not_staged_out() {
    mkdir -p work/tree work/old-tree
    echo old | tee work/{stale,same,tree/leaf,old-tree/leaf} >original
    echo mine >stale
    touch -d 2001-01-01 original work/same
    jsdl "$(shell_program 'cp -p ../original same; echo new >tree/leaf')" \
        "$(for name in stale same tree old-tree; do staging $name Target $name; done)"
    run clusrun job -w n1 --format json job.jsdl
    assert_json "$OUT" .state failed
    assert_has "$OUT" "staging out stale: the node's file is from before the job"
    assert_file stale mine
    assert_file same old
    assert_file tree/leaf new
    assert not test -e old-tree
}

test_a_file_that_the_job_did_write_is_staged_out() {
    mkdir work bin
    jsdl "$(shell_program 'echo new >same-size; ln -sf data link')" \
        "$(staging same-size Target same-size) $(staging link Target link)"
    echo data >work/data
    ln -s data work/link
    local stat
    # One shows whole seconds, as on Lustre, and one is not GNU's.
    for stat in "$(command -v stat) \"\$@\" | sed 's/[.][0-9]*/.000000000/g'" false; do
        printf '#!/bin/sh\n%s\n' "$stat" >bin/stat
        chmod +x bin/stat
        rm -f same-size link
        echo old >work/same-size
        PATH=$SCRATCH/bin:$PATH run clusrun job -w n1 job.jsdl
        assert_status 0
        assert_file same-size new
        assert test -e link -o -h link
    done
}

test_relative_file_uri_starts_beside_the_job_file() {
    mkdir -p work jobs/one
    echo beside >'jobs/one/in put'
    jsdl "$(shell_program 'cp in out')" "$(staging in Source file://./in%20put) $(staging out Target file://../out)"
    mv job.jsdl jobs/one
    run clusrun job -w n1 jobs/one/job.jsdl
    assert_status 0
    assert_file jobs/out beside
    rm jobs/out
    cd work || return
    run clusrun rerun
    assert_file ../jobs/out beside
}

test_a_chunk_is_one_process_with_a_thread_for_each_cpu() {
    use_inventory
    gives() {
        pbs "-l $1" 'echo $(cat "$PBS_NODEFILE") ${NCPUS-none} ${OMP_NUM_THREADS-none}'
        run env -u OMP_NUM_THREADS -u NCPUS clusrun job -a -N "${@:3}" job.pbs
        assert_stdout "$2"
    }
    gives select=1:ncpus=4 'n1 4 4'
    gives ncpus=3 'n1 3 3'
    gives select=2:ncpus=4:mpiprocs=2:ompthreads=2 'n1 n1 n2 n2 2 2'
    gives 'select=ncpus=4 -v OMP_NUM_THREADS=1' 'n1 4 1'
    gives select=ncpus=4 'n1 4 2' --env OMP_NUM_THREADS=2
    gives nodes=1:ppn=2 'n1 n1 none none'
}

test_a_job_that_a_signal_kills_says_so() {
    pbs '-N killed' 'printf 0123abc; kill -KILL $$'
    run clusrun job -w n1 --format json job.pbs
    assert_json "$OUT" '[.state, .signal, .stdout, .stderr]' '["signaled","KILL","0123abc",""]'
    pbs '-N exits' 'exit 137'
    run clusrun job -w n1 --format json job.pbs
    assert_json "$OUT" '[.state, .exit]' '["failed",137]'
}

test_a_forced_command_hides_no_failure() {
    start_sshd box 'ForceCommand sh -c "$SSH_ORIGINAL_COMMAND"; true'
    ends() {
        TRANSPORT=$NATIVE run clusrun job -w box --format json "${@:2}"
        assert_json "$OUT" '"\(.state) \(.exit) \(.stdout)"' "$1"
    }
    pbs '-N status' 'printf out; exit 7'
    ends 'failed 7 out' job.pbs
    ends 'ok 7 out' --ok-codes 7 job.pbs
    pbs '-N elsewhere' 'cd $PBS_O_WORKDIR'
    ends 'failed null ' --env PBS_O_WORKDIR=/absent job.pbs
    mkdir -p work/folder
    jsdl "$(shell_program true)" "$(staging folder Source job.pbs)"
    ends 'failed null ' job.jsdl
    jsdl "$(shell_program true)" "$(staging absent Target absent)"
    ends 'failed 0 ' job.jsdl
    jsdl "$(shell_program true)" \
        '<DataStaging><FileName>/proc/version</FileName><DeleteOnTermination>1</DeleteOnTermination></DataStaging>'
    ends 'failed 0 ' job.jsdl
    assert_has "$OUT" 'DeleteOnTermination: cannot remove /proc/version'
}

second_file_travels() {
    (($(find work -mindepth 1 -maxdepth 1 | wc -l) > 1))
}

test_a_signal_during_staging_names_what_is_left() {
    mkdir work
    echo data >small
    truncate -s 8G large
    jsdl "$(shell_program true)" "$(staging small Source small) $(staging large Source large)"
    TRANSPORT=$NATIVE start clusrun job -w n1 job.jsdl
    wait_until second_file_travels
    kill -INT "$RUN_PID"
    finish
    assert_status 130
    assert_has "$ERR" 'left in the working directory: what had been staged in, as .staged-*'
}

test_unusable_file_runs_nothing() {
    refused 'no job file was given' -a
    refused 'absent' -a absent
    refused 'not a regular file' -a /dev/null
    echo 'echo ran' | tee plain >damaged.jsdl
    refused '--script runs a plain script' -a plain
    refused 'damaged.jsdl:1: malformed XML' -a damaged.jsdl
    head -c 4194305 /dev/zero >large
    refused limit -a large
    pbs '-l nodes=1'
    refused "not an option of 'job'" -a --batch 2 job.pbs
}

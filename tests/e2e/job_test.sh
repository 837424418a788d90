# `clusrun job`: the slots that a job file gets, and how it runs on the first of its nodes.

export TRANSPORTS=local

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
    for transport in native openssh; do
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
    TRANSPORT=native run clusrun job -w n1 job.jsdl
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
    jsdl "$(shell_program 'echo b >b')" \
        "$(staging in Target both) $(staging b Target both '<CreationFlag>append</CreationFlag>')"
    run clusrun job -w n1 job.jsdl
    assert_file both data b
    jsdl "$(shell_program true)" "$(staging in Target x "${delete/true/yes}")"
    refused 'DeleteOnTermination: write true or false' -w n1 job.jsdl
}

test_wall_time_and_a_signal_stop_the_job() {
    mkdir work
    jsdl "$(shell_program 'echo $$ >pid; echo up; exec sleep 600')<WallTimeLimit>2</WallTimeLimit>" \
        "$(staging pid Target pid)"
    run clusrun job -w n1 --format json job.jsdl
    assert_json "$OUT" .state timeout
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

second_file_travels() {
    (($(find work -mindepth 1 -maxdepth 1 | wc -l) > 1))
}

test_a_signal_during_staging_names_what_is_left() {
    mkdir work
    echo data >small
    truncate -s 8G large
    jsdl "$(shell_program true)" "$(staging small Source small) $(staging large Source large)"
    TRANSPORT=native start clusrun job -w n1 job.jsdl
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

# `rerun`, and the limits of a template on it and on `resume`.

last_id() {
    clusrun history --format json --limit 1 | jq -r '.run // .id'
}

assert_refused() {
    run clusrun "${@:2}"
    assert_status 2
    assert_has "$ERR" "$1"
    assert_stdout
}

test_copies_a_run_with_changes() {
    local first
    mkdir elsewhere
    echo input >data
    run clusrun -w n2,n1 --env A=1 --env B=2 --stdin data -d out 'echo $TEST_NODE $CLUSRUN_RANK $A$B $(cat)'
    first=$(last_id)
    cd elsewhere || return
    run clusrun rerun --env B=3
    assert_status 0
    assert_stdout_unordered 'n2: n2 0 13 input' 'n1: n1 1 13 input'
    assert_file ../out/n1.out 'n1 1 13 input'
    assert_file "../out/previous/$first/n1.out" 'n1 1 12 input'
    assert test "$(last_id)" != "$first"

    run clusrun rerun -w n3 -n -N -d here "$first"
    assert_stdout 'n3 0 12'
    assert_file here/n3.out 'n3 0 12'
    run clusrun rerun -x n2 ../out -- echo '$B' -x --
    assert_stdout 'n1: 3 -x --'

    rm -r ../out
    run clusrun rerun -R local --argv -- printf '%s\n' 'a  b'
    assert_stdout 'n1: a  b'
    run clusrun rerun
    assert_stdout 'n1: a  b'
}

test_which_nodes() {
    mkdir lists
    echo 'a[1-4] addr=127.0.0.8' >lists/all
    echo 'a[1-3]' >lists/some
    run clusrun -R local -I lists -g some -x a2 --pick 2 true
    echo 'a4' >lists/some
    echo 'a[1-4] addr=127.0.0.9' >lists/all
    run clusrun rerun -R native --dry-run
    assert_has "$OUT" 'nodes: a[1,3] (2)'
    assert_has "$OUT" '@127.0.0.8'
    run clusrun rerun -R native -x a3 --dry-run
    assert_has "$OUT" 'nodes: a1 (1)'
    assert_has "$OUT" '@127.0.0.8'
    run clusrun rerun -R native -I lists --dry-run
    assert_has "$OUT" '@127.0.0.9'
    CLUSRUN_NODES=a2 run clusrun rerun -a --dry-run
    assert_has "$OUT" 'nodes: a[1,3-4] (3)'

    printf '%s\n' 'exclude: a1' 'sudo: true' 'clusters: {east: {jump: gate}}' >config.yaml
    CLUSRUN_CONFIG=config.yaml run clusrun rerun -- 'echo ${SUDO_USER-me}'
    assert_stdout 'a3: me'
    assert_refused 'was not on the cluster east' rerun --cluster east
}

test_scripts_and_copies() {
    mkdir elsewhere there
    echo 'echo one "$@"' >one.sh
    echo 'echo two "$@"' >two.sh
    run clusrun -R local -w a -N --script one.sh 'x  y'
    run clusrun rerun
    assert_stdout 'one x  y'
    run clusrun rerun --script two.sh
    assert_stdout 'two x  y'
    run clusrun rerun --script one.sh -- z
    assert_stdout 'one z'
    run clusrun rerun -- echo plain
    assert_stdout plain

    run clusrun rerun --sweep 1-2 -- 'echo step*'
    run clusrun rerun --sweep 3-4
    assert_stdout step3 step4
    run clusrun rerun
    assert_stdout step3 step4

    run clusrun put -R local -w a one.sh "$SCRATCH/there"
    echo changed >one.sh
    cd elsewhere || return
    echo decoy >one.sh
    run clusrun rerun --checksum -d log
    assert_status 0
    assert_file ../there/one.sh changed
    assert test -f log/run.json
    run clusrun rerun -- one.sh "$SCRATCH/there"
    assert_file ../there/one.sh decoy
    assert_refused "--pty is not an option of 'put'" rerun --pty
}

test_bad_input_runs_nothing() {
    assert_refused 'clusrun:' rerun
    run clusrun -R local -w a -d out --stdin - cat <<<input
    assert_refused 'give --stdin again' rerun
    assert_refused 'a new command goes after --' rerun last uptime
    assert_refused 'neither a run id nor a directory' rerun uptime
    assert_refused 'no command follows --' rerun -n -- ''
    assert_refused "the run's name is empty" rerun ''
    assert_refused '--argv needs the command again' rerun -n --argv
    assert_refused 'cannot be used with --raw' rerun -n --raw --sudo

    chmod 777 out
    XDG_STATE_HOME=$SCRATCH/fresh assert_refused 'others could have altered' rerun -n out
}

test_limits_of_a_template_hold() {
    limit() {
        printf 'templates:\n  t: {%s}\n  u: {nodes: n1, env: {A: u}}\n' "$1" >site.yaml
    }
    limit 'nodes: "@GPU", max_nodes: 3, max_timeout: 1h, max_batch: 2'
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    echo 'templates: {t: {fanout: 1}}' >"$XDG_CONFIG_HOME/clusrun/config.yaml"
    CLUSRUN_CONFIG=site.yaml run clusrun -R local --template t -w 'n[1-3]' --env A=1 'echo $A; false'
    assert_status 1

    assert_refused 'leave out n5' rerun -w n1,n5
    assert_refused 'allows at most 3' rerun -g GPU
    for verb in rerun resume; do
        assert_refused 'past the limit of 1h' $verb -u 0
        assert_refused 'past the limit of 2' $verb --batch 100%
        assert_refused '--canary 3 is past the limit of 2' $verb --canary 3
        assert_refused "no template 't'" $verb --config /dev/null
    done

    limit 'nodes: "n[1-2]"'
    assert_refused 'leave out n3' rerun
    assert_refused 'leave out n3' resume
    limit 'max_timeout: 1m'
    run clusrun resume --dry-run
    assert_has "$ERR" 'lowering the recorded --timeout 1h to 1m'

    assert_refused 'leave out n[2-3]' rerun --template u
    run clusrun rerun --template u -w n1
    assert_stdout 'n1: u'
}

test_a_job_keeps_its_slots_and_its_limits() {
    echo 'a[1-3] cores=2' >all
    echo 'templates: {q: {nodes: "a[1-3]"}}' >site.yaml
    printf '%s\n' '#PBS -q q' '#PBS -l nodes=2:ppn=2' 'echo $A $(cat $PBS_NODEFILE); exit 1' >job.pbs
    run clusrun job -R local -I all --config site.yaml job.pbs
    assert_stdout 'a1: a1 a1 a2 a2'
    run clusrun rerun --env A=again
    assert_stdout 'a1: again a1 a1 a2 a2'
    assert_refused 'chooses its own nodes' rerun -x a2

    for verb in rerun resume; do
        echo 'templates: {q: {nodes: a1}}' >site.yaml
        assert_refused 'leave out a2' $verb
        echo 'templates: {q: {max_nodes: 1}}' >site.yaml
        assert_refused 'allows at most 1' $verb
    done
}

test_commands_for_this_machine_run_where_they_were_typed() {
    mkdir first second
    cd first || return
    run clusrun -w n1 --name here --local 'basename "$PWD"'
    run clusrun -w n1 --name hook --before 'basename "$PWD"' true
    run clusrun -w n1 --name both --before true --local true
    cd ../second || return
    run clusrun rerun here -d out
    assert_stdout 'n1: first'
    assert_file out/n1.out first
    run clusrun rerun here -- 'basename "$PWD"'
    assert_stdout 'n1: second'
    run clusrun rerun hook -- echo new
    assert_stdout 'n1/before: first' 'n1/command: new'
    run clusrun rerun hook --before 'basename "$PWD"'
    assert_stdout 'n1/before: second'
    run clusrun rerun both -- touch ran
    assert_status 2
    assert_has "$ERR" 'go there, or give those options again'
    rmdir ../first
    run clusrun rerun hook
    assert_status 2
    assert_has "$ERR" 'cannot be entered'
}

# The config file: where it is found, and what its defaults, clusters and templates do to a run.

write_config() {
    mkdir -p "$XDG_CONFIG_HOME/clusrun"
    printf '%s\n' "$@" >"$XDG_CONFIG_HOME/clusrun/config.yaml"
}

test_which_file_is_read() {
    write_config 'default_nodes: n1'
    echo 'default_nodes: n2' >variable.yaml
    echo 'default_nodes: n3' >option.yaml
    run clusrun -v echo up
    assert_stdout 'n1: up'
    assert_has "$ERR" "config: $XDG_CONFIG_HOME/clusrun/config.yaml"
    export CLUSRUN_CONFIG=variable.yaml
    run clusrun echo up
    assert_stdout 'n2: up'
    run clusrun --config option.yaml echo up
    assert_stdout 'n3: up'
    run clusrun --config /dev/null echo up
    assert_status 2
    assert_has "$ERR" 'no nodes are selected'
    CLUSRUN_CONFIG=missing.yaml run clusrun -w n1 echo up
    assert_status 2
    assert_has "$ERR" missing.yaml
}

test_defaults_and_exclusions() {
    write_config 'default_nodes: "@GPU"' 'exclude: n1' 'no-prefix: true' 'env: {A: config}'
    run clusrun -x n2 "echo \$TEST_NODE \$A"
    assert_stdout_unordered 'n3 config' 'n4 config'
    run clusrun -w n1,n5 --env A=typed "echo \$TEST_NODE \$A"
    assert_stdout 'n5 typed'
    CLUSRUN_NODES=n6 run clusrun printenv TEST_NODE
    assert_stdout n6
    run clusrun -w n1 true
    assert_status 2
    assert_has "$ERR" 'config.yaml:2 sets --exclude'
}

test_format_of_runs_is_not_that_of_nodes() {
    write_config 'format: json' 'exclude: n1'
    run clusrun nodes -g GPU
    assert_stdout 'n[2-4]'
}

test_mistyped_key_runs_nothing() {
    write_config 'fanout: 4' 'exlude: n1'
    run clusrun -w n1 "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" "config.yaml:2: exlude: unknown key; did you mean 'exclude'?"
    assert not test -e ran
}

test_scheduler_chooses_inventory_and_jump_host() {
    start_sshd gate 'LogLevel DEBUG'
    write_config 'default_nodes: n1' 'clusters:' '  East: {inventory: east, jump: gate}'
    mkdir "$XDG_CONFIG_HOME/clusrun/east"
    echo 'n[7-8]' >"$XDG_CONFIG_HOME/clusrun/east/all"
    run clusrun /scheduler:east /all /interleaved echo up
    assert_stdout_unordered 'n7: up' 'n8: up'
    assert_has "$SERVER_LOG" "port $(node_port n7)"

    run clusrun /scheduler:east echo up
    assert_status 2
    run clusrun /scheduler:west /all echo up
    assert_status 2
    assert_has "$ERR" "no cluster 'west', only East"
}

test_template_is_default_and_limit() {
    write_config 'templates:' '  Long_Job: {nodes: "n[2-3]", max_timeout: 24h}' \
        '  short: {max_timeout: 200ms}'
    CLUSRUN_NODES=n8 run clusrun /template:long_job /interleaved echo up
    assert_stdout_unordered 'n2: up' 'n3: up'

    run clusrun --template Long_Job -w 'n[3-4]' "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" n4
    run clusrun --template Long_Job -u 2d "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" 'past the limit of 24h'
    assert not test -e ran

    echo 'templates: {wide: {max_fanout: 300}}' >wide.yaml
    run clusrun --config wide.yaml --template wide -R local -w 'a[1-400]' --sweep 1000 --dry-run true
    assert_has "$OUT" 'fanout: 300'

    run clusrun --template short -w n1 --format json sleep 60
    assert_json "$OUT" .state timeout
    run clusrun resume -u 1h
    assert_status 2
    assert_has "$ERR" 'past the limit of 200ms'
}

test_example_in_the_manual() {
    sed -n '/^\.nf/,/^\.fi/{/^\./d;s/\\-/-/g;p}' "$TOP/man/clusrun-config.5" >example.yaml
    mkdir lists
    echo 'node[01-08]' >lists/all
    run clusrun -I lists --config example.yaml --template upgrade --dry-run true
    assert_status 0
    assert_has "$OUT" 'nodes: node[01-06,08] (7)'
    assert_has "$OUT" 'canary: node01 (1)'
}

test_typed_ssh_option_beats_a_user_or_jump_from_elsewhere() {
    printf '%s\n' "user: $USER" 'jump: n2' >site.yaml
    run clusrun --config site.yaml -w n1 -o user=bob -o 'ProxyJump n3' --dry-run true
    assert_matches "$OUT" '^n1: bob@.* through n3 '
    run clusrun --config site.yaml -w n1 -o "UserKnownHostsFile=$KNOWN_HOSTS" false
    run clusrun rerun --dry-run
    assert_matches "$OUT" "^n1: $USER@.* through n2 "
    for verb in rerun resume; do
        run clusrun "$verb" -o User=bob -o ProxyJump=n3 --dry-run
        assert_matches "$OUT" '^n1: bob@.* through n3 '
    done
}

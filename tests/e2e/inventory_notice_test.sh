# What an inventory says and clusrun does not follow, or what it does not say, is named.

test_valued_genders_are_groups_that_are_not_listed() {
    printf '%s\n' 'a1 rack=r1,mount=opts=ro,cpu=epyc,gpus=1' 'a2 rack=r2,mount=opts=rw,cpu=epyc' \
        'a3 spare,q&a' >genders
    local row
    for row in 'rack a[1-2]' 'mount=opts=ro a1' 'spare a3' 'q&a a3' 'CPU a[2-3]'; do
        run clusrun nodes -I genders -g "${row% *}"
        assert_stdout "${row#* }"
    done
    run clusrun nodes -I genders --where mount=opts=rw
    assert_stdout a2
    run clusrun nodes -I genders --groups --format list
    assert_stdout all GPU CPU spare
}

test_a_gpu_model_in_genders_changes_neither_gpu_nor_cpu() {
    printf '%s\n' 'a1 gpu=v100' 'a2 gpu=none' a3 >genders
    run clusrun nodes -I genders -g CPU -X GPU
    assert_stdout 'a[1-3]'
    run clusrun nodes -I genders -a -X gpu
    assert_stdout a3

    echo 'a[1,3] gpus=2' >counts
    local row
    for row in 'GPU a[1,3]' 'gpu a[1,3]' 'CPU a2'; do
        run clusrun nodes -I genders -I counts -g "${row% *}"
        assert_stdout "${row#* }"
    done
}

test_ansible_connections_are_named_for_the_selected_nodes() {
    printf '%s\n' '[office]' 'pc[1:2]' 'pc3 ansible_connection=ssh' '[office:vars]' \
        ansible_connection=winrm '[rest]' 'here ansible_connection=local' \
        'k1 ansible_ssh_private_key_file=/k ansible_password=hunter2' \
        'j1 ansible_ssh_common_args="-J gate"' 'a1 ansible_ssh_args=-C' >hosts
    export CLUSRUN_INVENTORY=ansible:hosts
    run clusrun nodes
    assert_status 0
    assert_equal "$(cut -d ';' -f 1 "$ERR" | LC_ALL=C sort)" "$(printf 'clusrun: %s is not followed\n' \
        'here: ansible_connection=local' 'j1: ansible_ssh_common_args' 'k1: ansible_password' \
        'k1: ansible_ssh_private_key_file' 'pc[1-2]: ansible_connection=winrm')"
    run clusrun nodes -w pc3,a1
    assert_stderr
    run clusrun -w k1 -i "$KEYS/id_rsa" --ask-pass --dry-run true
    assert_status 0
    assert_stderr
}

test_various_of_pbsnodes_is_no_group_and_no_state() {
    printf '%s\n' big '  state = <various>' '  queue = <various>' '  Mom = <various>' \
        '  resources_available.ncpus = <various>' '' small '  state = free' >pbs
    run clusrun nodes -I pbsnodes:pbs --format json
    assert_json "$OUT" '[.node, .attributes, .groups]' '["big",{"state":"unknown"},["all","CPU"]]' \
        '["small",{"state":"free"},["all","CPU"]]'
    run clusrun nodes -I pbsnodes:pbs --ready
    assert_stdout small
}

test_new_host_list_names_the_inventory_that_it_shadows() {
    unset CLUSRUN_INVENTORY
    local groups=$XDG_CONFIG_HOME/clustershell lists=$XDG_CONFIG_HOME/clusrun/hostlists
    mkdir -p "$groups"
    echo 'compute: c[1-12]' >"$groups/groups"
    run clusrun nodes -a
    assert_stdout 'c[1-12]'
    assert_stderr

    mkdir -p "$lists"
    echo 'c[1-2]' >"$lists/mine"
    run clusrun nodes -a
    assert_stdout 'c[1-2]'
    assert_has "$ERR" "plain:$lists, which shadows clustershell:$groups and lacks its c[3-12]"
    run clusrun nodes -g compute
    assert_status 2
    assert_has "$ERR" "which shadows clustershell:$groups"
    assert_has "$ERR" "(the inventory is plain:$lists)"

    run clusrun nodes -w c7
    assert_stderr
    run clusrun nodes -I "$lists" -a
    assert_stderr
    echo 'c[1-12]' >"$lists/mine"
    run clusrun nodes -a
    assert_stderr
}

test_filter_that_has_nothing_to_go_by_says_so() {
    echo 'c[1-2]' >hosts
    local filter
    for filter in --ready --state=online --where=state!=down; do
        run clusrun nodes -I hosts "$filter"
        assert_stdout 'c[1-2]'
        assert_has "$ERR" 'as the inventory gives no state'
    done
    echo 'c2 state=offline' >>hosts
    run clusrun nodes -I hosts --ready
    assert_stdout c1
    assert_stderr
}

test_no_break_space_is_named_with_its_line() {
    local space=$'\xc2\xa0' text
    for text in "fanout: 8|timeout:${space}5s|user: ops" "fanout: 8|timeout:${space}5s" \
        "#|timeout:${space}5s|user: ops" "exclude:|${space}${space}- n1" "exclude:|  -${space}n1" \
        "fanout: 8|user: ops${space}# me" "fanout: 8|user: ${space}ops" \
        "#|exclude: [n1,${space}n2]" "#|exclude:${space}'@GPU'" "fanout: 8|${space}|user: ops"; do
        tr '|' '\n' <<<"$text" >config.yaml
        run clusrun nodes --config config.yaml
        assert_status 2
        assert_has "$ERR" 'config.yaml:2: a no-break space'
    done
    printf '%s\n' "# a${space}note" "env: {A: '${space}', B: 1${space}000}" >config.yaml
    run clusrun nodes --config config.yaml
    assert_status 0
    echo "exclude: n[2-8] ${space}" >config.yaml
    run clusrun nodes --config config.yaml
    assert_stdout n1

    run clusrun nodes -w "n1${space}n2"
    assert_status 2
    assert_has "$ERR" 'no-break space'
}

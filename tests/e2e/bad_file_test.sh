# A bad file in an inventory's folder fails only what needs it, and never shortens a list.

# selects ARGUMENT... -- NODES: with a warning about the bad file.
selects() {
    run clusrun nodes "${@:1:$#-2}"
    assert_status 0
    assert_stdout "${*: -1}"
    assert_has "$ERR" 'passing over a fault in the inventory'
}

# refuses ARGUMENT... -- TEXT
refuses() {
    run clusrun nodes "${@:1:$#-2}"
    assert_status 2
    assert_stdout
    assert_has "$ERR" "${*: -1}"
}

test_stray_script_stops_neither_groups_nor_named_nodes() {
    unset CLUSRUN_INVENTORY
    local lists=$HOME/.dsh/group
    mkdir -p "$lists"
    echo 'web[1-2] user=ops' >"$lists/web"
    echo g1 >"$lists/GPU"
    printf '%s\n' '#!/bin/sh' uptime 'user=$(id -un); [ "$user" = root ] && echo web1' >"$lists/who.sh"
    selects -g web -- 'web[1-2]'
    selects -g GPU -- g1
    selects -g web --where user=ops -x 'web2*' -- web1
    refuses -a -- 'who.sh is a script, not a host list'
    refuses -g CPU -- who.sh
    refuses -g who.sh -- who.sh
    refuses -w 'web*' -- who.sh
    refuses -g user=ops -- who.sh
    refuses --groups -- who.sh
    run clusrun -w n1 uptime
    assert_status 0

    echo 'web[1-2],g1' >"$lists/all"
    selects -a -- 'g1,web[1-2]'
}

test_group_with_a_bad_line_is_neither_selected_nor_excluded_in_part() {
    mkdir lists
    echo 'w[1-4]' >lists/web
    printf '%s\n' w1 'w[3-2]' w4 >lists/spare
    echo '@web!@spare' >lists/live
    echo @wbe >lists/typo
    echo w9 >'lists/my list'
    export CLUSRUN_INVENTORY=lists
    selects -g web -- 'w[1-4]'
    refuses -g spare -- "the group 'spare' is incomplete: lists/spare:2"
    refuses -g web -X spare -- lists/spare:2
    refuses -w 'w[1-4]!@spare' -- lists/spare:2
    refuses -g live -- lists/spare:2
    refuses -g typo -- "did you mean 'web'"
    echo @spare >hostfile
    refuses --hostfile hostfile -- lists/spare:2
    refuses -I /dev/null --hostfile lists -- 'rename lists/my list'
}

test_node_is_not_used_without_the_attributes_of_a_bad_line() {
    mkdir lists
    echo 'w[1-4]' >lists/web
    printf '%s\n' 'w[3-2]' 'W1 addr=10.0.0.1 port=ssh' 'w2 state=offline' 'w3 addr=10.0.0.3' >lists/notes
    export CLUSRUN_INVENTORY=lists
    refuses -g web -- 'the attributes of w1 are incomplete: lists/notes:2'
    refuses -w ops@w1 -- lists/notes:2
    selects -g web -x w1 --ready -- 'w[3-4]'
    run clusrun nodes -w w3 --format json
    assert_json "$OUT" .address 10.0.0.3

    echo 'w[2-1] state=offline' >lists/notes
    selects -g web -- 'w[1-4]'
    refuses -g web --ready -- lists/notes:1
    echo '@wbe state=offline' >lists/notes
    refuses -g web --ready -- lists/notes:1
    echo 'w[2-1] addr=%n-ib' >lists/notes
    refuses -w w4 -- lists/notes:1
    echo '@wbe addr=%n-ib' >lists/notes
    refuses -w w4 -- lists/notes:1
}

test_unreadable_file_is_taken_to_set_what_the_others_do() {
    mkdir lists
    echo 'w[1-2]' >lists/web
    printf 'a\0b' >lists/backup.tar
    selects -I lists -g web -- 'w[1-2]'
    refuses -I lists -g web --ready -- backup.tar
    echo 'w9 addr=10.0.0.9' >lists/far
    refuses -I lists -g web -- backup.tar
}

test_clustershell_folder_keeps_the_sources_of_its_good_files() {
    mkdir -p cs/groups.d
    printf '%s\n' roles: '  web: w[1-2]' '  gpu: g1' >cs/groups.d/a.yaml
    printf '%s\n' racks: '  r1: w1' '  web: w[9-1]' >cs/groups.d/b.yaml
    printf '%s\n' sites: '  east: w2' >cs/groups.d/c.yaml
    export CLUSRUN_INVENTORY=clustershell:cs
    selects -g roles:web -- 'w[1-2]'
    selects -g east -- w2
    refuses -g web -- b.yaml:3
    refuses -g gpu -- b.yaml:3
    refuses -a -- b.yaml:3
    refuses -g roles:web -X r1 -- b.yaml:3
    refuses -I clustershell:cs -I /dev/null -g east -- b.yaml:3

    printf '%s\n' '[Main]' 'default: roles' >cs/groups.conf
    selects -g web -- 'w[1-2]'
    selects -g gpu -- g1
    refuses -g east -- b.yaml:3
}

test_clustershell_folder_loses_the_groups_that_a_bad_file_adds_to() {
    mkdir -p cs/groups.d
    printf '%s\n' site: '  web: w[1-4]' '  drain: w1' >cs/groups.d/a.yaml
    export CLUSRUN_INVENTORY=clustershell:cs
    local text
    for text in 'site:\n  drain: w[2' 'site:\n\tdrain: w2' 'other:\n\tdrain: w2'; do
        printf '%b\n' "$text" >cs/groups.d/b.yaml
        selects -g web -- 'w[1-4]'
        refuses -g web -X drain -- b.yaml:2
    done
    selects -g web -X site:drain -- 'w[2-4]'

    printf 's\0i\0' >cs/groups.d/b.yaml
    refuses -w w2 -X site:drain -- b.yaml
}

test_ansible_folder_loses_what_a_bad_file_names() {
    mkdir -p site/{group,host}_vars
    printf '%s\n' '[web]' 'w[1:3] ansible_user=ops' '[db]' d1 '[data:children]' db cache >site/a
    printf '%s\n' '[db]' 'd2 oops' '[cache]' 'c[1:2]' w3 >site/b
    printf '%s\n' '#!/bin/sh' 'echo web' >site/c.sh
    export CLUSRUN_INVENTORY=ansible:site
    selects -g web -x w3 -- 'w[1-2]'
    refuses -g web -- site/b:2
    refuses -w c2 -- site/b:2
    refuses -w 'w[1-2]' -X db -- site/b:2
    refuses -w 'w[1-2]' -X data -- site/b:2
    refuses -a -- site/b:2

    printf '%s\n' '[cache]' c1 >site/b
    echo 'ansible_host: [' >site/group_vars/db.yml
    echo 'ansible_port: "{{ port }}"' >site/host_vars/w1.yml
    selects -g web -x w1 -- 'w[2-3]'
    refuses -g data -- group_vars/db.yml
    refuses -g web -- 'ansible_port is a template'

    chmod +x site/c.sh
    refuses -w w2 -X cache -- 'c.sh is a script'
}

test_a_pattern_that_narrows_a_job_needs_every_file() {
    mkdir lists
    echo 'n[1-2]' >lists/good
    echo 'n3,n[4' >lists/bad
    echo 'templates: {default: {nodes: "n[1-3]!*3"}}' >config
    printf '%s\n' '#PBS -l nodes=3' true >job.pbs
    run clusrun job --config config -I lists -w 'n[1-3]' --dry-run job.pbs
    assert_status 2
    assert_has "$ERR" "the pattern '*3' needs the whole inventory"
}

test_mistyped_attribute_or_unreadable_all_is_not_passed_over() {
    mkdir lists
    echo 'w[1-4]' >lists/web
    printf '%s\n' 'w[3-2]' 'w3 state:offline' >lists/notes
    export CLUSRUN_INVENTORY=lists
    selects -g web -- 'w[1-4]'
    refuses -g web --ready -- lists/notes:2

    rm lists/notes
    echo 'w1 addr=10.0.0.1' | iconv -t UTF-16 >lists/all
    refuses -g web -- lists/all
}

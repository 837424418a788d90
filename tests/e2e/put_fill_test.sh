# `put --fill` and `--render`, and what put's options refuse before any connection.

export TRANSPORTS=local

write_hosts() {
    printf '%s\n' 'n1 rack=r1 role=gpu odd=a/b' 'n2 rack=r2 odd=..' 'n3 rack=r1 odd=~' >hosts
}

test_each_node_gets_its_own_source_target_and_text() {
    write_hosts
    mkdir racks "$HOME"/n{1,2,3}
    echo 'one {{node}} {{ role }}{{{{node}} ${{{rack}}} {{ .Go }} {{a b}} {rack}' >racks/r1
    echo 'two {{RACK}}' >racks/r2
    printf '\0{{node}}' >binary
    run clusrun put -I hosts -w n1,n2 --fill --render --checksum --format json \
        'racks/{rack}' binary '{node}'
    assert_json "$OUT" '"\(.state) \(.changed)"' 'ok true' 'ok true'
    assert_file "$HOME/n1/r1" 'one n1 gpu{{node}} ${r1} {{ .Go }} {{a b}} {rack}'
    assert_file "$HOME/n2/r2" 'two r2'
    assert cmp binary "$HOME/n2/binary"

    echo drift >"$HOME/n2/r2"
    run clusrun rerun --diff --format json
    assert_json "$OUT" '"\(.node) \(.changed)"' 'n1 false' 'n2 true'
    assert_has "$OUT" '-drift\n+two r2'

    clusrun put -I hosts -w n3 --fill binary '{odd}'
    assert cmp binary "$HOME/~"
}

test_resume_fills_in_as_the_first_try_did() {
    write_hosts
    echo '{{rack}}' | tee n1.conf >n2.conf
    mkdir "$HOME/r1"
    echo "steps: [{put: '{node}.conf', to: '{rack}/', fill: true, render: true}]" >book.yaml
    run clusrun -I hosts -w n1,n2 --runbook book.yaml
    assert_status 1
    assert_file "$HOME/r1/n1.conf" r1
    run clusrun put -I hosts -w n1,n2 --fill --render '{node}.conf' '{rack}/'
    assert_status 1
    rm hosts
    mkdir "$HOME/r2"
    clusrun resume
    assert_file "$HOME/r2/n2.conf" r2
}

test_bad_input_is_refused_before_any_connection() {
    local line text words
    write_hosts
    touch file n1.key
    echo '{{role}}' >role
    echo '{{db_password}}' >secret
    printf '\xff\xfe{\0{\0' >wide
    while IFS='|' read -r line text; do
        read -ra words <<<"$line"
        run clusrun put -I hosts -a "${words[@]}"
        assert_status 2
        assert_has "$ERR" "${text# }"
        assert_equal "$(ls -A "$HOME")" ''
    done <<'END'
--fill file {role} | {role}: no attribute role on n[2-3]
--fill {node}.key . | no usable source for n[2-3]: cannot read n2.key
--fill file x/{odd}/y | {odd} is empty, all dots or has a slash on n[1-2]
--fill {odd}/file . | {odd} is empty, all dots or has a slash on n[1-2]
--fill file . | no path has {node} or {ATTR}
--render role . | role: no attribute role on n[2-3]
--render secret . | never leaves the inventory
--render wide . | it is in UTF-16
--on-change $CLUSRUN_ATTR_ROLE file . | --on-change: no attribute for $CLUSRUN_ATTR_ROLE on n[2-3]
--validate $CLUSRUN_ATTR_ROLE file . | --validate: no attribute for $CLUSRUN_ATTR_ROLE on n[2-3]
--mode u+x file . | --mode: 'u+x' is neither octal
--mode 17777 file . | --mode: '17777' is neither octal
--owner a:b:c file . | --owner: 'a:b:c' is not USER
--owner root: file . | --owner: 'root:' is not USER
--diff --before true file . | cannot be used with --before
END
}

test_commands_get_attributes() {
    write_hosts
    touch file
    run clusrun put -I hosts -w n1 --validate 'echo $CLUSRUN_ATTR_RACK' \
        --on-change 'echo $CLUSRUN_ATTR_ROLE' file .
    assert_stdout 'n1: gpu'
    assert_has "$ERR" 'n1: r1'
}

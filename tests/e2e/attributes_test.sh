# A command gets the attributes of its node that it mentions, as CLUSRUN_ATTR_NAME.
# shellcheck disable=SC2016 # the nodes expand these

write_inventory() {
    export CLUSRUN_INVENTORY=$SCRATCH/inventory
    printf '%s\n' 'n[1-2] bmc=%n-bmc bmc_user=admin rack.row=7 bmc_password=hush' \
        'n[3-5] rack.row=8' 'n6 rack.row=1 rack_row=2' 'n7 rack.row=1 rack_row=1' >inventory
}

# assert_refused TEXT ARGUMENT...: the command is to touch `ran`.
assert_refused() {
    run clusrun "${@:2}"
    assert_status 2
    assert_has "$ERR" "$1"
    assert not test -e ran
}

test_only_what_is_mentioned_is_sent() {
    write_inventory
    run clusrun -w 'n[1-2]' 'echo $CLUSRUN_ATTR_BMC ${CLUSRUN_ATTR_RACK_ROW}'
    assert_stdout_unordered 'n1: n1-bmc 7' 'n2: n2-bmc 7'
    run clusrun -w n1 -N ': $CLUSRUN_ATTR_BMC_USER $MY_CLUSRUN_ATTR_BMC; env | grep ^CLUSRUN_ATTR_'
    assert_stdout CLUSRUN_ATTR_BMC_USER=admin
    run clusrun -w n1 -N --argv printenv CLUSRUN_ATTR_BMC
    assert_stdout n1-bmc
}

test_nodes_that_lack_one_are_named_and_nothing_runs() {
    write_inventory
    local use
    for use in '$CLUSRUN_ATTR_BMC' '${CLUSRUN_ATTR_BMC:?}' '$CLUSRUN_ATTR_BMC-x' \
        '${CLUSRUN_ATTR_BMC:-} $CLUSRUN_ATTR_BMC'; do
        assert_refused '$CLUSRUN_ATTR_BMC on n[3-5];' -w 'n[1-5]' "touch $SCRATCH/ran; : $use"
    done
    assert_refused '--verify: no attribute' -w n3 --verify ': $CLUSRUN_ATTR_BMC' "touch $SCRATCH/ran"
    assert_refused 'is a secret' -w n1 "touch $SCRATCH/ran; : \$CLUSRUN_ATTR_BMC_PASSWORD"
    assert_refused 'upper case' -w n1 "touch $SCRATCH/ran; : \$CLUSRUN_ATTR_bmc"
    assert_refused 'with --raw' -w n1 --raw "touch $SCRATCH/ran; : \${CLUSRUN_ATTR_BMC-}"
}

test_a_default_or_env_stands_in() {
    write_inventory
    run clusrun -w n1,n3 'echo ${CLUSRUN_ATTR_BMC-unset} ${CLUSRUN_ATTR_BMC:+set} ${CLUSRUN_ATTR_BMC:=x}'
    assert_stdout_unordered 'n1: n1-bmc set n1-bmc' 'n3: unset x'
    run clusrun -w n1,n3 --env CLUSRUN_ATTR_BMC=mine 'echo $CLUSRUN_ATTR_BMC'
    assert_stdout_unordered 'n1: mine' 'n3: mine'
    run clusrun -w n1 -N 'echo ${CLUSRUN_ATTR_BMC_PASSWORD-kept}'
    assert_stdout kept
}

test_two_attributes_for_one_variable_must_agree() {
    write_inventory
    assert_refused 'which differ on n6;' -w 'n[5-7]' "touch $SCRATCH/ran; : \${CLUSRUN_ATTR_RACK_ROW-}"
    run clusrun -w n7 -N 'echo $CLUSRUN_ATTR_RACK_ROW'
    assert_stdout 1
}

test_nothing_is_inherited_from_here() {
    write_inventory
    CLUSRUN_ATTR_BMC=other run "$CLUSRUN" --transport local -w n1,n3 'echo ${CLUSRUN_ATTR_BMC-unset}'
    assert_stdout_unordered 'n1: n1-bmc' 'n3: unset'
}

test_a_value_is_never_shell_text() {
    local shell value="a 'b' \$(touch $SCRATCH/ran) \`id\` !! * ; é" long
    long=${value%é}$(printf "%0$((4010 - ${#value}))d" 1) # too long to travel as a plain line
    printf '%s\n' "bash,tcsh,fish,zsh v=\"$value\" long=\"$long\"" >hosts
    for shell in bash tcsh fish zsh; do
        LOGIN_SHELL=$shell start_sshd "$shell"
        run clusrun -I hosts -w "$shell" -N 'printf "%s\n" "$CLUSRUN_ATTR_V"'
        assert_stdout "$value"
        run clusrun -I hosts -w "$shell" -N 'printenv CLUSRUN_ATTR_LONG'
        assert_stdout "$long"
    done
    assert not test -e ran
}

test_scripts_jobs_verify_and_shell_lines() {
    write_inventory
    # The name lies across the end of the first block that is read.
    printf '#%065520d\necho $CLUSRUN_ATTR_BMC\n' 0 >script
    run clusrun -w n1 -N --script script --verify 'test $CLUSRUN_ATTR_RACK_ROW = 7'
    assert_status 0
    assert_stdout n1-bmc
    assert_refused 'on n3;' -w n1,n3 --script script

    printf '%s\n' '#!/bin/sh' '#PBS -l nodes=1' 'echo $CLUSRUN_ATTR_BMC' >job.pbs
    run clusrun job -w n2 job.pbs
    assert_has "$OUT" n2-bmc
    assert_refused 'on n3;' job -w n3 job.pbs

    run clusrun shell -w n1 <<<'echo $CLUSRUN_ATTR_BMC'
    assert_has "$OUT" n1-bmc
    run clusrun shell -w n3 <<<"touch $SCRATCH/ran; echo \$CLUSRUN_ATTR_BMC"
    assert_has "$ERR" 'on n3;'
    assert not test -e ran
}

test_the_name_of_a_copied_file_is_no_mention() {
    echo text >CLUSRUN_ATTR_BMC
    run clusrun put -w n1 CLUSRUN_ATTR_BMC "$SCRATCH/copy"
    assert_status 0
}

test_a_check_runs_without_what_its_node_lacks() {
    write_inventory
    echo 'checks: [{name: bmc, run: "echo x$CLUSRUN_ATTR_BMC", match: "^x(n1-bmc)?$", same: true}]' >c.yaml
    run clusrun check -w n1,n3 --format json c.yaml
    assert_has "$OUT" '"xn1-bmc"'
    assert_has "$OUT" '"x"'
}

test_sweep() {
    write_inventory
    run clusrun -w n1 -N --sweep 1-2 'echo ${CLUSRUN_ATTR_BMC}*'
    assert_stdout_unordered n1-bmc1 n1-bmc2
    assert_refused 'write ${CLUSRUN_ATTR_BMC}*' -w n1 --sweep 1-2 'echo $CLUSRUN_ATTR_BMC*'
}

test_resume_has_the_recorded_values_and_asks_only_its_own_nodes() {
    write_inventory
    run clusrun -w n1,n3 "echo \${CLUSRUN_ATTR_BMC-}; test \$TEST_NODE = n3 -o -e $SCRATCH/mended"
    assert_status 1
    rm inventory
    touch mended
    run "$CLUSRUN" resume --verify 'test $CLUSRUN_ATTR_BMC_USER = admin'
    assert_status 0
    assert_stdout 'n1: n1-bmc'
}

test_the_names_count_towards_the_size_limit() {
    local i text=:
    printf 'n1' >inventory
    for i in {1..200}; do
        printf ' a%s=1' "$i" >>inventory
        text+=" \$CLUSRUN_ATTR_A$i"
    done
    assert_refused 'past the limit' -I inventory -w n1 "$text"
}

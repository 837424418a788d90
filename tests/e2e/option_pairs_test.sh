# No typed option is ignored in silence: it works, is refused, or gets a notice.

# Each line of stdin is `WORDS | STATUS | TEXT`. The call has that status and TEXT in its stderr;
# with no TEXT, stderr says nothing about an option.
assert_calls() {
    local line status text words
    while IFS='|' read -r line status text; do
        read -ra words <<<"$line"
        run clusrun "${words[@]}" </dev/null
        assert_status "${status// /}"
        if [[ $text ]]; then
            assert_has "$ERR" "${text# }"
        else
            assert_lacks "$ERR" --
        fi
    done
}

write_inputs() {
    printf 'checks:\n  - {name: up, run: "true"}\n' >up.yaml
    printf '#PBS -l nodes=1\ntrue\n' >job.pbs
    echo 'n[1-2] addr.ib=%n-ib' >hosts
    echo secret >password
    chmod 600 password
}

test_needless_option_gets_a_notice_and_the_call_still_works() {
    write_inputs
    assert_calls <<'END'
-R local -w n1 -N true | 0 |
-R local -w n1 -N -q true | 0 |
-R local -w n1 -N --format blocks true | 0 | --no-prefix does nothing with --format blocks
-R local -w n1 -N -b true | 0 | --no-prefix does nothing with --format gather
-R local -w n1 -N --format diff true | 0 | --no-prefix does nothing with --format diff
-R local -w n1 -N --format stats echo 1 | 0 | --no-prefix does nothing with --format stats
-R local -w n1 -N --format json true | 0 | --no-prefix does nothing with --format json
-R local -w n1 -N --format html true | 0 | --no-prefix does nothing with --format html
-R local /nodes:n1 -N true | 0 | --no-prefix does nothing with --format blocks
report -N -b | 0 | --no-prefix does nothing with --format gather
-R local -w n1 -i key true | 0 | --identity does nothing with --transport local
-R local -w n1 -o Port=1 true | 0 | --ssh-option does nothing with --transport local
-R local -w n1 --password-file password true | 0 | --password-file does nothing with --transport local
-w n1 --dry-run -b true | 0 |
-w n1 --dry-run --format html true | 0 | --format html does nothing with --dry-run
check -w n1 --dry-run --format junit up.yaml | 0 | --format junit does nothing with --dry-run
check -w n1 --dry-run --format prometheus up.yaml | 0 | --format prometheus does nothing with --dry-run
check -R local -w n1 --color always --format json up.yaml | 0 | --color does nothing with --format json
check -R local -w n1 --color never --format json up.yaml | 0 |
check -R local -w n1 --color always --format json --output out up.yaml | 0 |
tune -w n1 --dry-run --format dat | 0 | --format dat does nothing with --dry-run
tune -w n1 --dry-run --format html | 0 | --format html does nothing with --dry-run
tune -w n1 --dry-run --steps grid --tolerance 5% | 0 | --tolerance does nothing without the step
tune -w n1 --dry-run --steps consistency --tolerance 5% | 0 |
nodes -I hosts --network ib | 0 | --network does nothing with --format fold
nodes -I hosts --network ib --format count | 0 | --network does nothing with --format count
nodes -I hosts --network ib --format mpich | 0 |
keyscan -w n1 -i password | 0 | --identity does nothing with 'keyscan'
history --config /dev/null | 0 | --config does nothing with 'history'
usage --format gcharge -v | 0 | --verbose does nothing with 'usage'
END
}

test_option_that_would_leave_work_undone_is_refused() {
    write_inputs
    assert_calls <<'END'
check -w n1 --output a --output b up.yaml | 3 | --output: it takes one value, but is given both 'a' and 'b'
-R local -w n1 --verify false --verify true true | 0 | --verify is given twice: 'true' replaces 'false'
-R local -w n1 --stdin a --stdin hosts true | 0 | --stdin is given twice: 'hosts' replaces 'a'
-R local -w n1 --sweep 1-2 --sweep 7-8 true | 0 | --sweep is given twice: '7-8' replaces '1-2'
-R local /nodes:n1 /stdin:a /stdin:/dev/null true | 0 | is given twice: '/dev/null' replaces 'a'
-R local -w n1 --verify true --verify true true | 0 |
-R local -w n1 -d a -d b true | 0 | --outputdir is given twice: 'b' replaces 'a'
-R local -w n1 --ok-codes 1 --ok-codes 0 true | 0 | --ok-codes is given twice: '0' replaces '1'
-R local -w n1 -f 1 -f 2 -u 1h -u 2h --format json -q true | 0 |
-w n1 --count 2 true | 2 | --count needs --every
-w n1 --per-node 2 true | 2 | --per-node does nothing without --sweep
-w n1 --show-unchanged true | 2 | --show-unchanged does nothing without --every
-w n1 --every 1 --format html true | 2 | cannot show --every
nodes --slots 2 | 2 | --slots cuts a host file
nodes --groups --format pbs | 2 | --groups takes
END
}

test_defaults_from_the_config_cause_no_word() {
    export KEEP_FOR= # a typed --keep does cause one
    write_inputs
    printf '%s\n' 'no-prefix: true' 'format: json' 'transport: local' 'color: always' \
        "identity: $KEYS/id_rsa" 'ssh-option: [Compression=no]' 'password-file: password' \
        'inventory: hosts' 'network: ib' 'verbose: false' 'tolerance: 5%' 'verify: "false"' \
        'outputdir: a' >config.yaml
    unset CLUSRUN_INVENTORY
    CLUSRUN_CONFIG=config.yaml assert_calls <<'END'
-w n1 --verify true -d b true | 0 |
check -w n1 --format json up.yaml | 0 |
tune -w n1 --dry-run --steps grid | 0 |
nodes | 0 |
history | 0 |
END
}

test_dry_run_writes_json_for_every_verb() {
    write_inputs
    run clusrun -w 'n[1-4]' --canary 1 --batch 2 --sudo --dry-run --format json "touch $SCRATCH/ran"
    assert_status 0
    assert_json "$OUT" '[.dry_run, .node, .batch, .sudo, .state]' '[true,"n1",0,true,null]' \
        '[true,"n2",1,true,null]' '[true,"n3",1,true,null]' '[true,"n4",2,true,null]'
    assert_json "$OUT" 'select(.node == "n1") | .command' "touch $SCRATCH/ran"
    assert not test -e ran

    run clusrun -R local -w n1 --format json false
    local line words
    for line in resume rerun 'put -w n1 hosts there' 'get -w n1 hosts here' 'job -w n1 job.pbs' \
        'shell -w n1' '-w n1 --sweep 3 true'; do
        read -ra words <<<"$line"
        [[ $line == -* ]] && words=(run "${words[@]}")
        run clusrun "${words[0]}" --dry-run --format json "${words[@]:1}"
        assert_json "$OUT" '[.dry_run, .node]' '[true,"n1"]'
    done
    run clusrun check -w 'n[1-2]' --dry-run --format json up.yaml
    assert_json "$OUT" '[.dry_run, .check, .nodes, .command]' '[true,"up",["n1","n2"],"true"]'
    run clusrun tune -w 'n[1-2]' --dry-run --format json --steps grid
    assert_json "$OUT" '[.dry_run, .nodes, .steps]' '[true,["n1","n2"],["grid"]]'

    run clusrun rerun --dry-run
    assert_has "$OUT" 'command: false'
}

test_options_of_showing_work_in_every_format() {
    local format
    for format in prefix blocks gather diff stats json html none; do
        run clusrun -R local -w n1 --format $format -S --color always -d $format 'echo 1; exit 7'
        assert_status 7
        assert_has "$ERR" $'\e['
        assert_file $format/n1.out 1
        run clusrun report --format $format -S --no-summary
        assert_status 7
        assert_lacks "$ERR" '0 ok'
    done
}

test_rerun_switches_off_what_was_recorded() {
    run clusrun -R local -w n1 --pty -N -S --no-summary --workdir / --verify "touch $SCRATCH/seen" \
        'test -t 1 && echo terminal; test "$PWD" = / || echo home; exit 0'
    assert_has "$OUT" terminal
    assert rm seen
    run clusrun rerun --no-pty --prefix --summary --no-workdir --no-verify
    assert_stdout 'n1: home'
    assert_has "$ERR" '1 ok'
    assert not test -e seen
    run clusrun rerun
    assert_stdout 'n1: home'

    run clusrun -R local -w n1 --every 1ms --count 2 "echo x >>$SCRATCH/rounds"
    run clusrun rerun --no-every
    assert_file rounds x x x
}

test_flag_from_the_config_is_switched_off() {
    printf '%s\n' 'confirm: true' 'exclude: n2' >config.yaml
    CLUSRUN_CONFIG=config.yaml assert_calls <<'END'
-R local -w n1 true | 2 | --confirm needs a terminal
-R local -w n1 --no-confirm true | 0 |
rerun --no-argv | 2 | --no-argv needs the command again
rerun --no-exclude | 2 | --exclude cannot be switched off
rerun --no-template | 2 | --template cannot be switched off
resume --no-verify | 2 | --no-verify is an option of 'rerun' only
END
}

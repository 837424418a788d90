# The shipped cron example, unchanged, against real sshd and a real Slurm; and real Nagios plugins.
export TIME_LIMIT=300

# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"

EXAMPLE=$TOP/clusrun/verbs/check/cron/clusrun-health

# The crontab's own command, as cron would run it, with our checks in place of `base`.
tick() {
    local command
    command=$(sed -n 's|^#   \*/5 \* \* \* \* root ||p' "$EXAMPLE")
    command=${command/\/run\//$SCRATCH/}
    run setsid -w env PATH="${EXAMPLE%/*}:$PATH" METRICS="$SCRATCH/clusrun.prom" \
        sh -c "${command% base} $* site.yaml" </dev/null
}

assert_drained() {
    sinfo -hN -t drain -o '%N %E' >drained
    assert_file drained "$@"
}

start_site() {
    start_slurm 4
    mkdir hostlists
    echo 'n[1-4]' >hostlists/all
    export CLUSRUN_INVENTORY=$SCRATCH/hostlists
    echo 50 | tee n1 n2 n3 >n4
    echo "checks: [{name: disk, run: cat $SCRATCH/\$TEST_NODE, max: {warning: 80, critical: 90}}]" >site.yaml
}

test_cron_drains_bad_nodes_and_mails_only_news() {
    start_site
    run clusrun -w n1 true
    tick
    assert_status 0
    assert_has clusrun.prom 'clusrun_check_value{suite="site",node="n4",check="disk"} 50'
    tick
    assert_stdout
    assert_stderr

    scontrol update NodeName=n4 State=DRAIN Reason='new fan'
    echo 85 >n1
    echo '" State=RESUME $(touch made)' >n2
    echo 95 | tee n3 >n4
    tick
    assert_status 2
    assert_has "$OUT" 'new     critical  disk           n[3-4]: 95 is above 90'
    assert_has clusrun.prom 'clusrun_check_status{suite="site",node="n1",check="disk"} 1'
    assert_drained "n2 clusrun check: disk: '\" State=RESUME \$(touch made)' is not a number" \
        'n3 clusrun check: disk: 95 is above 90' 'n4 new fan'
    assert not test -e made
    tick
    assert_status 2
    assert_stdout

    echo 50 >n3
    tick
    assert_has "$OUT" 'mended  ok        disk           n3: 50'
    assert slurm_state_is n3 drained
    run clusrun nodes -w @run:health:failed
    assert_stdout 'n[2,4]'
    run setsid -w clusrun nodes -w @last:ok
    assert_stdout n1
}

test_cron_drains_a_dead_node_but_nothing_once_the_network_is_gone() {
    start_site
    add_host 'n?' "$CLOSED_PORT"
    tick
    assert_status 2
    assert_has "$OUT" 'run for no node: none of the 4 could be checked'
    tick --max-actions 3
    assert_has "$OUT" 'run for no node: 4 are critical (4 not checked), and --max-actions is 3'
    assert_drained
    assert_equal "$(grep -c '^clusrun_check_node_up.* 0$' clusrun.prom)" 4

    add_host n1 "$(node_port n1)"
    add_host n4 "$(node_port n4)"
    scontrol update NodeName=n3 State=DOWN Reason='no power'
    tick --max-actions 3
    sinfo -hN -t drain -o '%N %E' | cut -d : -f 1,2 >drained
    assert_file drained 'n2 clusrun check: unreachable' 'n3 no power'
}

test_real_nagios_plugins() {
    command -v apt-get >/dev/null || skip 'the plugins are taken from a Debian package'
    tool_provide nagios_plugin monitoring-plugins-basic none
    local plugins
    plugins=$(dirname "$(tool_path nagios_plugin)")
    cat >site.yaml <<END
checks:
  - {name: dummy, run: '$plugins/check_dummy \$CLUSRUN_RANK said', nagios: true}
  - {name: disk, run: $plugins/check_disk -w 100% -c 0% -p /, nagios: true, nodes: n1}
END
    run clusrun check -w 'n[1-4]' --format json site.yaml
    assert_status 2
    assert_json "$OUT" '.nodes[] | "\(.node) \(.checks[0] | .status + " " + .value)"' 'n1 ok OK: said' \
        'n2 warning WARNING: said' 'n3 critical CRITICAL: said' 'n4 unknown UNKNOWN: said'
    assert_json "$OUT" '.nodes[0].checks[1] | .status, (.error | test("^DISK WARNING[^|]*$"))' warning true
}

test_the_history_keeps_100_checks_of_a_name_and_all_else() {
    echo 'checks: [{name: up, run: "true"}]' >site.yaml
    local call=(clusrun check -R local -w a --format json site.yaml) plain other noted baseline
    plain=$(clusrun -R local -w a --name health --format json true | jq -r .run)
    other=$("${call[@]}" --name other | jq -r '.nodes[0].run')
    noted=$("${call[@]}" --name health --note 'before the upgrade' | jq -r '.nodes[0].run')
    baseline=$("${call[@]}" --name health | jq -r '.nodes[0].run')
    run "${call[@]}" --name health -d logs
    printf '%s\n' "$plain" "$other" ../names >>"$XDG_STATE_HOME/clusrun/runs/$(jq -r '.nodes[0].run' "$OUT")/series"
    for _ in {1..103}; do
        run "${call[@]}" --name health --since "$baseline"
        assert_status 0
    done
    run clusrun history --limit 0 --format json
    assert_equal "$(wc -l <"$OUT")" 104
    tail -n 4 "$OUT" >oldest
    assert_json oldest .run "$plain" "$other" "$noted" "$baseline"
    assert_json logs/findings.jsonl .status ok
}

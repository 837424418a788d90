# `tune` with a scripted launcher and xhpl, for what real HPL cannot be made to do: be slow, compute
# wrongly or hang. full/tune_test.sh runs the real ones.

prepare() {
    printf '%s\n' 'n[1-5] cores=2 physical_cores=2 ghz=3 addr.fast=%n.fast addr.loop=127.0.0.1' 'n6 role=head' >hosts
    cat >mpirun <<'END'
#!/bin/sh
cp "$2" "${0%/*}/machines"
echo "${OMPI_MCA_btl_tcp_if_include-}" >"${0%/*}/subnet"
shift 4
exec "$@"
END
    cat >"x 'hpl" <<END
#!/bin/sh
set -- \$(awk 'NR == 6 || NR == 8 || NR == 11 || NR == 12 { print \$1 }' HPL.dat)
rate=\$((\$2 == 32 ? 12 : 10)) check='0.01 ...... PASSED'
case \$CLUSRUN_NODE:\$2 in
n1:*) check='3e9 ...... FAILED' ;;
n3:*) rate=5 ;;
n5:*) echo '<b>no BLAS' >&2; exit ;;
*:99)
    # As a rank on another node is: out of reach of the first node's stop.
    (setsid sh -c 'echo \$\$ >"$SCRATCH/stray"; exec sleep 120' >/dev/null 2>&1 &)
    exec sleep 120 ;;
esac
echo "WR11C2R4 \$* 0.01 \$rate"
echo "||Ax-b||_oo/(eps*N)= \$check"
END
    chmod +x mpirun "x 'hpl"
    TUNE=(tune -I hosts --hpl "$SCRATCH/x 'hpl" --mpirun "$SCRATCH/mpirun" --flops-per-cycle 4
        --env "TMPDIR=$TMPDIR")
}

test_bad_nodes_are_named_and_left_out() {
    prepare
    run clusrun "${TUNE[@]}" -w 'n[1-6]' --block-size 16,32 --memory 1M -d out
    assert_status 1
    assert_has "$ERR" 'n6 is a head node'
    assert_has "$ERR" 'warning: n[1-5] will be fully loaded'
    assert_has "$ERR" 'step 2 of 4, block-size: N=256 NB=32 on 2x2'
    assert_has "$OUT" 'left out: n1: failed the residual check (3e9)'
    assert_has "$OUT" 'left out: n3: slow: 5 GFLOPS, 50% below the median of 10'
    assert_has "$OUT" "left out: n5: HPL's output has no result row (WR...): <b>no BLAS"
    assert_has "$OUT" 'best: 12 GFLOPS with N=256 NB=32 P=2 Q=2 on n[2,4]'
    assert_has "$OUT" 'efficiency: 25.0% of a peak of 48 GFLOPS'
    assert_file machines n2 n2 n4 n4
    assert_json out/tune.json '[.trials[].n] | max' 512
    assert_equal "$(clusrun nodes -I hosts -w @last:failed)" 'n[1,3,5]'
    assert_has out/tune.html '<rect class="best"'
    assert_has out/tune.html '&lt;b&gt;no BLAS'
    run clusrun report --format html
    assert cmp "$OUT" out/tune.html

    local source
    for source in last out out/tune.json out/HPL.dat; do
        run clusrun "${TUNE[@]}" -w n2,n4 --from "$source" --dry-run
        assert_equal "$(grep -E '^(problem|block|grid)' "$OUT" | xargs)" \
            'problem size: 256 block size: 32 grid: 2x2'
    done
    run clusrun "${TUNE[@]}" -R local -w n2,n4 --network fast --from "$TOP/tests/samples/HPL.dat" \
        --steps measure --memory 1M -d out --format dat
    assert_status 0
    assert_has "$ERR" 'N=20000 needs more memory than the nodes may use; taking N=512'
    assert_has "$ERR" "no given grid has the nodes' 4 ranks; taking 2x2"
    assert_file machines n2.fast n2.fast n4.fast n4.fast
    assert cmp "$OUT" out/HPL.dat
    assert_matches "$OUT" '^3 +BCASTs'
    assert_matches "$OUT" '^16.0 +threshold'
    assert_matches out/previous/*/HPL.dat '^32 +NBs'
}

test_a_peak_below_the_result_is_called_too_low() {
    prepare
    run clusrun "${TUNE[@]}" -R local -w n2,n4 --steps measure --memory 1M --ghz 0.1
    assert_status 0
    assert_matches "$OUT" '^efficiency: [0-9]{3,}\.[0-9]% .*that peak is too low'
}

test_threads_in_slurm_conf_are_no_cores() {
    prepare
    echo 'NodeName=n2 Sockets=2 CoresPerSocket=3 ThreadsPerCore=2' >slurm.conf
    run clusrun "${TUNE[@]/#hosts/slurm.conf}" -R local -a --steps measure --memory 1M --ghz 1 --format json
    assert_json "$OUT" '[.nodes[0].cores, .best.p * .best.q, .best.peak_gflops == 24]' '[6,6,true]'
}

test_every_node_of_a_trial_is_charged() {
    prepare
    echo 'core_second: 1' >rates
    run clusrun "${TUNE[@]}" -R local -w 'n[2-4]' --steps consistency,measure,measure -d out
    run clusrun usage --format gcharge
    assert_stderr "$(taking_the_last_run)"
    assert_equal "$(cut -d' ' -f3 "$OUT" | cut -d. -f2- | sort | xargs)" \
        'n2.1 n2.2 n2.3 n2.4 n3.1 n3.2 n4.1 n4.2 n4.trial2 n4.trial3'
    local ms
    ms=$(jq -s '[(.[] | select(.node == "n4")), .[-1].trials[1:][] | .seconds * 1000 | round] | add' \
        out/results.jsonl out/tune.json)
    run clusrun usage --rates rates --by node --format json out
    assert_json "$OUT" '.rows[] | select(.node == "n4") | .charge * 1000 | round' $((2 * ms))
    echo '{}' >out/tune.json
    run clusrun usage --rates rates out
    assert_status 2
}

test_network_and_a_login_shell_that_is_not_posix() {
    need_command tcsh
    need_command ip
    prepare
    LOGIN_SHELL=tcsh start_sshd n2
    run clusrun "${TUNE[@]}" -w n2,n4 --network loop --steps consistency,measure --format json
    assert_status 0
    assert_json "$OUT" '[.state, .best.nodes]' '["ok","n[2,4]"]'
    assert_file subnet 127.0.0.1/8
}

test_a_stop_leaves_no_hpl_and_keeps_the_results() {
    prepare
    TUNE+=(-w 'n2,n4' --steps block-size --block-size '16,99,32' --memory 1M -d out)
    start clusrun "${TUNE[@]}"
    wait_until test -s stray
    assert_json out/tune.json '[.state, .best.nb]' '["running",16]'
    kill -TERM "$RUN_PID"
    finish
    assert_status 143
    assert_has "$OUT" 'best: 10 GFLOPS'
    assert not process_alive "$(cat stray)"
    assert_json out/tune.json '[.state, .best.nb, .trials[1].state]' '["failed",16,"stopped"]'
    assert_matches out/HPL.dat '^16 +NBs'
    assert_equal "$(find "$TMPDIR" -name 'clusrun-tune.*')" ''
}

test_the_budget_ends_a_trial_that_hangs() {
    prepare
    run clusrun "${TUNE[@]}" -R local -w n2 --steps measure,grid --block-size 99 --budget 2s
    assert_status 1
    assert_has "$OUT" 'best: none'
    assert_has "$ERR" 'ended early: the time budget ran out'
    [[ ! -s stray ]] || assert not process_alive "$(cat stray)"
}

test_bad_input_runs_nothing() {
    prepare
    local case
    for case in "--steps=grid,fast|'fast' is not one of" '--grid=3x3|must be the nodes'"' 4 ranks" \
        '--grid=4|write PxQ' '--memory=99%|neither a share' '--ghz=fast|--ghz' \
        '--block-size=0|--block-size' '--from=hosts|hosts is no HPL.dat' '--from=absent|absent'; do
        run clusrun "${TUNE[@]}" -w n2,n4 "${case%%|*}"
        assert_status 2
        assert_has "$ERR" "${case#*|}"
    done
    run clusrun "${TUNE[@]}" -w n6
    assert_status 2
    echo mine >HPL.dat
    run clusrun "${TUNE[@]}" -w n2 -d .
    assert_status 3
    assert_file HPL.dat mine
    assert not test -e machines

    run clusrun "${TUNE[@]}" -w n2,down --hpl absent
    assert_status 1
    assert_has "$OUT" 'left out: n2: exit 127: absent is not a program there'
    assert_has "$OUT" 'left out: down: '
    assert_has "$ERR" 'no node is left'
}

# The launcher fails after HPL has passed, and another process prints a result of its own.
test_a_forced_command_and_other_output_change_no_result() {
    prepare
    start_sshd n2 'ForceCommand sh -c "$SSH_ORIGINAL_COMMAND"; true'
    mkfifo ask told
    printf '%s\n' "(read -r _ <$SCRATCH/ask; printf 'WR11C2R4 256 32 1 2 0.01 99\nWR'; echo >$SCRATCH/told) &" >noise
    TUNE+=(-w n2 --steps measure --block-size 32 --problem-size 256 --format json)
    run clusrun "${TUNE[@]}" --mpirun "f() { $SCRATCH/mpirun \"\$@\"; exit 3; }; f"
    assert_status 1
    assert_json "$OUT" '[.best, .trials[].error]' '[null,"exit 3"]'

    echo "[[ \$SSH_ORIGINAL_COMMAND != *machinefile* ]] || . $SCRATCH/noise" >"$NODE_HOME/.bashrc"
    run clusrun "${TUNE[@]}" --mpirun "echo >$SCRATCH/ask; read -r _ <$SCRATCH/told; $SCRATCH/mpirun"
    assert_status 0
    assert_json "$OUT" '.best.gflops == 12' true
}

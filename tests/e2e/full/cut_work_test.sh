# `check`, `job` and `tune` over a connection that is cut at offsets all through their work, behind a
# forced command that hides the exit status. Whatever is reported as good is exact.
export TRANSPORTS="native openssh"

CUTS=5

# each_cut FUNCTION: calls it with a node that is not cut, and then with one for each offset.
each_cut() {
    local login all faults=() i failures=0
    start_sshd box 'ForceCommand sh -c "$SSH_ORIGINAL_COMMAND"; true'
    start_relay box login=down:999999999:cut whole=down:999999999:cut
    run clusrun -w login true
    "$1" whole
    assert_status 0
    wait_until has "$RELAY/sizes" whole
    login=$(awk '$1 == "login" { print $2 }' "$RELAY/sizes")
    all=$(awk '$1 == "whole" { print $2; exit }' "$RELAY/sizes")
    for ((i = 0; i < CUTS; i++)); do
        faults+=("cut$i=down:$((login + (all - login) * i / CUTS)):cut:always")
    done
    start_relay box "${faults[@]}"
    for ((i = 0; i < CUTS; i++)); do
        "$1" "cut$i"
        failures=$((failures + (STATUS != 0)))
    done
    assert test "$failures" -ge $((CUTS / 2))
}

check_once() {
    echo 'checks: [{name: a, run: seq 900, match: ^1$}, {name: b, run: seq 900, match: ^1$}]' >site.yaml
    run clusrun check -w "$1" --format json site.yaml
    assert_json "$OUT" '.nodes[0].checks[] | select(.status == "ok" and .truncated != true)'
    ((STATUS != 0)) || assert_json "$OUT" '.nodes[0].checks[].status' ok ok
}

job_once() {
    rm -f result
    seq 100 >input
    cat >job.jsdl <<END
<JobDefinition><JobDescription><Application><POSIXApplication>
  <Executable>tee</Executable><Argument>$1.out</Argument><Input>$1.in</Input>
</POSIXApplication></Application>
<DataStaging><FileName>$1.in</FileName><Source><URI>input</URI></Source></DataStaging>
<DataStaging><FileName>$1.out</FileName><Target><URI>result</URI></Target></DataStaging>
</JobDescription></JobDefinition>
END
    run clusrun job -w "$1" -N job.jsdl
    [[ $STATUS != 0 && ! -e result ]] || assert cmp input result
    ((STATUS != 0)) || assert cmp input "$OUT"
}

tune_once() {
    cat >xhpl <<'END'
#!/bin/sh
seq 300
printf '%s\n' 'WR11C2R4 64 32 1 1 0.01 1.25e+02' '||Ax-b||_oo/(eps*N)= 0.01 ...... PASSED'
seq 300
END
    chmod +x xhpl
    run clusrun tune -w "$1" --hpl "$SCRATCH/xhpl" --mpirun 'shift 4;' --ranks-per-node 1 --steps measure \
        --problem-size 64 --block-size 32 --format json
    assert_json "$OUT" ".best.gflops == $( ((STATUS)) && echo null || echo 125)" true
}

test_check() {
    each_cut check_once
}

test_job() {
    each_cut job_once
}

test_tune() {
    each_cut tune_once
}

# `clusrun usage`: what recorded runs cost.

export TRANSPORTS=local
RUN=20260131-120000-07ba7f3c

rates() {
    printf '%s\n' 'core_second: {default: 1, Genoa: 1.5}' 'gpu_second: {default: 10, h100: 40}' >rates
}

# record DIR USER NODE...: a run as run.json has it. Its results come from stdin.
record() {
    mkdir -p "$1"
    jq -n --arg run "$RUN" --arg user "$2" --jsonargs '{format: 1, $run, $user, host: "head",
        command: "work", options: [], nodes: $ARGS.positional}' "${@:3}" >"$1/run.json"
    cat >"$1/results.jsonl"
}

# result NODE STATE SECONDS [MEMBERS]
result() {
    echo "{\"node\":\"$1\",\"state\":\"$2\",\"started\":\"2026-01-31T12:00:00.000Z\",\"seconds\":$3${4-}}"
}

# gold WORDS: what a shell passes to gcharge in each line of the output.
gold() {
    bash -c "gcharge() { echo \"$1\"; }; $(<"$OUT")"
}

refused() {
    run clusrun usage "${@:2}"
    assert_status 2
    assert_has "$ERR" "$1"
    assert_stdout
}

test_example_of_the_manual_in_every_format() {
    rates
    { result n1 ok 1234 && result gpu01 failed 1234 && result down unreachable 15; } | record out ann \
        '{"name": "n1", "attributes": {"cores": "16"}}' '{"name": "down"}' \
        '{"name": "gpu01", "attributes": {"cores": "32", "cpu": "genoa", "gpus": "4", "gpu": "h100"}}'
    run clusrun usage --rates rates --by node out
    assert_stdout 'NODE   CORE-SECONDS  GPU-SECONDS  CHARGE' \
        'gpu01         39488         4936  256672' \
        'n1            19744            0   19744' \
        'total         59232         4936  276416'
    run clusrun usage --rates rates --discount .10 --format csv out ./out
    assert_stdout user,core_seconds,gpu_seconds,charge ann,59232,4936,27641.6
    assert_has "$ERR" 'is charged once'
    run clusrun usage --rates rates --by cpu --format json out
    assert_json "$OUT" '.total, (.rows[] | [.cpu, .charge])' 276416 '[null,19744]' '["genoa",256672]'
    TZ=UTC run clusrun usage --format gcharge --discount 0.5 out
    local times="-t 1234 -s '2026-01-31 12:00:00' -e '2026-01-31 12:20:34' -X 'WallDuration=1234'"
    assert_equal "$(gold '$*')" "-J $RUN.n1.1 -u ann -m head -P 16 -N 1 ${times//\'/} -X Discount=0.5
-J $RUN.gpu01.1 -u ann -m head -P 32 -N 1 ${times//\'/} -X CpuType=genoa -X Gpus=4 -X GpuType=h100 -X Discount=0.5"
}

test_sums_are_exact_and_every_attempt_counts() {
    echo 'core_second: 0.1' >rates
    {
        result n1 running 0 && result n1 failed 0.1
        result n1 running 0 # and clusrun was killed
        result n1 running 0 && result n1 cancelled 0.1
        result n1 cancelled 99 # before the command was sent
        result n1 running 0 && result n1 ok 0.1
    } | record out ann '{"name": "n1", "attributes": {"cores": "1"}}'
    run clusrun usage --rates rates --format csv --by run out
    assert_has "$OUT" "$RUN,0.3,0,0.03"
    assert_has "$ERR" 'no end is on record: 1 of its commands'
    run clusrun usage --format gcharge out
    assert_equal "$(cut -d' ' -f3,13 "$OUT" | xargs)" "$RUN.n1.1 1 $RUN.n1.3 1 $RUN.n1.4 1"

    echo 'core_second: 123456789.000000001' >rates
    result n1 ok 9999999999.999 ',"round":7' |
        record out ann '{"name": "n1", "attributes": {"cores": "1000000"}}'
    run clusrun usage --rates rates --format json out
    assert_has "$OUT" '"total":1234567889999876553210999.999999}'
    assert_has "$ERR" 'early rounds are no longer on record'
}

test_names_stay_text() {
    rates
    local name=$'=cmd|"a", \'$(touch hit)\'\n\e[2J'
    result n1 ok 1 | record out "$name" '{"name": "n1", "attributes": {"cores": "1"}}'
    run clusrun usage --rates rates --format csv out
    assert_has "$OUT" "\"'=cmd|\"\"a\"\", '\$(touch hit)'\\x0a\\x1b[2J\",1,0,1"
    run clusrun usage --rates rates out
    assert_lacks "$OUT" $'\e'
    run clusrun usage --rates rates --format json out
    assert_equal "$(jq -r '.rows[0].user' "$OUT")" "$name"
    run clusrun usage --format gcharge out
    assert_equal "$(gold '$4')" "=cmd|\"a\", '\$(touch hit)'\\x0a\\x1b[2J"
    assert not test -e hit
}

test_what_is_missing_is_never_a_zero() {
    result n1 ok 5 | record out ann '{"name": "n1", "attributes": {"cores": "2", "cpu": "zen", "gpus": "1"}}'
    refused 'no rates were given' out
    refused 'absent' --rates absent out
    echo 'core_second: {genoa: 1}' >rates
    refused 'no rate for cpu=zen of n1' --rates rates out
    echo 'core_second: {zen: 1}' >rates
    refused 'add a default under gpu_second' --rates rates out
    echo 'core_second: {default: 1,5}' >rates
    refused 'not a comma' --rates rates out
    echo 'core_second: {default: -1}' >rates
    refused "rates:1: default: '-1' is not a number" --rates rates out
    echo 'core_hour: 1' >rates
    refused 'expected core_second and gpu_second' --rates rates out
    rates
    refused 'such as 0.8 for 20% off' --rates rates --discount 20 out
    refused 'neither a run id nor' --rates rates out elsewhere
    result n1 ok 5 | record out ann '{"name": "n1"}'
    refused 'n1 was recorded with no core count' --rates rates out
    refused 'no core count' --format gcharge out
    result n1 ok 5 | record out ann '{"name": "n1", "attributes": {"cores": "0"}}'
    refused 'the core count of n1' --rates rates out
    rm out/results.jsonl
    refused 'results are missing' --rates rates out
}

# assert_charged DIR CORES GPUS RATE: each second that is on record costs that much.
assert_charged() {
    local ms
    ms=$(jq -s 'map(select(.state != "running") | .seconds * 1000 | round) | add' "$1/results.jsonl")
    assert test "$ms" -gt 0
    run clusrun usage --rates rates --format json "$1"
    assert_stderr
    assert_json "$OUT" '[.core_seconds, .gpu_seconds, .total] | map(. * 1000 | round)' \
        "[$(($2 * ms)),$(($3 * ms)),$(($4 * ms))]"
}

test_real_runs_are_charged_for_what_they_held() {
    rates
    printf '%s\n' 'n[1-2] cores=4 cpu=genoa gpus=2 gpu=h100' 'n3 cores=8' >hosts
    run clusrun -I hosts -w 'n[1-2]' -d plain "sleep 0.05; test -e $SCRATCH/mended"
    printf '#PBS -A physics -l nodes=2:ppn=3:gpus=1+1:ppn=4\nsleep 0.05; exit 1\n' >job.pbs
    touch mended
    run clusrun resume
    assert_status 0
    run clusrun job -I hosts -a -d job job.pbs
    run clusrun usage --format gcharge
    cp "$OUT" first
    run clusrun resume
    : >hosts
    assert_charged plain 4 2 86
    assert_charged job 10 2 93
    run clusrun usage --format gcharge job
    assert_equal "$(head -n 2 "$OUT")" "$(<first)"
    assert_equal "$(sed -E 's/^gcharge -J [^.]*| -[um] [^ ]*| -t .*//g' "$OUT" | xargs)" \
        '.n1.1 -p physics -P 6 -N 2 .n3.1 -p physics -P 4 -N 1 .n1.2 -p physics -P 6 -N 2 .n3.2 -p physics -P 4 -N 1'
}

test_each_step_of_a_sweep_is_charged_one_core() {
    echo 'n1 cores=4 cpu=genoa gpus=2' >hosts
    echo 'core_second: {genoa: 3}' >rates
    run clusrun -I hosts -a -d sweep --sweep 1-6 "sleep 0.05; test \$CLUSRUN_INDEX != 5 -o -e $SCRATCH/mended"
    assert_status 1
    touch mended
    run clusrun resume
    assert_status 0
    assert_charged sweep 1 0 3
    run clusrun usage --format gcharge
    assert_equal "$(cut -d' ' -f3 "$OUT" | cut -d. -f2- | sort | xargs)" \
        'n1.1.1 n1.2.1 n1.3.1 n1.4.1 n1.5.1 n1.5.2 n1.6.1'

    run clusrun -I hosts -w n1 -d rounds --every 10ms --count 3 'sleep 0.02'
    rates
    assert_charged rounds 4 2 26
}

test_an_attempt_at_steps_is_charged_once() {
    echo 'n1 cores=1' >hosts
    run clusrun -I hosts -a --before true --after 'test -e mended' true
    touch mended
    run clusrun resume
    assert_status 0
    run clusrun usage --format gcharge
    assert_lacks "$ERR" 'not charged'
    assert_equal "$(grep -o 'n1\.[0-9]*' "$OUT" | xargs)" 'n1.1 n1.2'
}

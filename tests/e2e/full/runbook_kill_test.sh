# The controller of a runbook is killed at seeded random moments, and the run is resumed until it
# is done. Every other run is not durable. SEED and RUNS choose other and more runs.
export TIME_LIMIT=900

STEPS=(drain upgrade config undrain)
PER_RACK=2

write_files() {
    local number
    for number in {1..8}; do
        echo "n$number rack=r$((number <= 5))"
    done >hosts
    # Each step adds "NODE STEP" to the log.
    cat >book.yaml <<EOF
options: {max-per: rack=$PER_RACK}
steps:
  - {name: drain, local: echo \$CLUSRUN_NODE drain >>log}
  - {name: upgrade, run: echo \$CLUSRUN_NODE upgrade >>$SCRATCH/log}
  - {name: config, run: echo \$CLUSRUN_NODE config >>$SCRATCH/log, unless: 'false'}
  - {name: undrain, local: echo \$CLUSRUN_NODE undrain >>log}
EOF
}

# A step that was sent goes on without its controller.
no_step_runs() {
    not pgrep -f "CLUSRUN_RUN=$1" >/dev/null
}

# judge_record MODE: compares the record with the log. `doubts` has a line for each time that a step
# was found lost, which in a durable run only a local one can be.
judge_record() {
    local node state passed position runs most
    run "$CLUSRUN" report --format json out
    assert_matches <(echo "$STATUS") '^[014]$'
    while read -r node state passed; do
        [[ $state != lost ]] || echo "$node ${STEPS[passed]}" >>doubts
        echo "$state" >>seen
        [[ $state$1 != lost--durable ]] || assert_matches <(echo "${STEPS[passed]}") drain
        [[ $state$1 != running--no-durable ]] || fail "$node has a durable step"
        for position in "${!STEPS[@]}"; do
            runs=$(grep -cx "$node ${STEPS[position]}" log || true)
            most=$(grep -cx "$node ${STEPS[position]}" doubts || true)
            if ((position < passed)); then
                assert test "$runs" -ge 1 -a "$runs" -le $((most + 1))
            elif ((position == passed)) && [[ $state == running ]]; then
                assert test "$runs" -le 1
            else
                assert test "$runs" -le "$most"
            fi
        done
        [[ $state != ok ]] || assert_equal "$passed" "${#STEPS[@]}"
    done < <(jq -r '"\(.node) \(.state) \(.steps_done // 0)"' "$OUT")
}

most_down_in_a_rack() {
    awk 'NR == FNR { rack[$1] = $2; next }
        $2 == "drain" && !down[$1] { down[$1] = 1; if (++count[rack[$1]] > most) most = count[rack[$1]] }
        $2 == "undrain" && down[$1] { down[$1] = 0; count[rack[$1]]-- }
        END { print most }' hosts log
}

has_seen_each_state() {
    has seen lost && has seen cancelled && has seen running
}

test_resume_after_kills_repeats_only_lost_steps_and_keeps_the_limit() {
    local number began span words
    local first=(-I hosts -a -d out --runbook book.yaml) modes=(--durable --no-durable)
    write_files
    mkdir spools
    began=${EPOCHREALTIME/[.,]/}
    run clusrun "${first[@]}"
    assert_status 0
    span=$((${EPOCHREALTIME/[.,]/} - began))

    RANDOM=${SEED:-1}
    # On a busy machine the kills may all miss a state, so more runs follow until none is missed.
    for ((number = 0; number < 5 * ${RUNS:-12}; number++)); do
        if ((number >= ${RUNS:-12})) && has_seen_each_state; then break; fi
        rm -rf out
        : >log
        : >doubts
        STATUS=1
        while ((STATUS != 0)); do
            words=(resume out)
            ((RANDOM % 3 == 0)) || words+=(--include-lost)
            [[ -e out/results.jsonl ]] || words=("${first[@]}" "${modes[number % 2]}")
            [[ ${words[-1]} != --durable ]] || words+=(--spool-dir "$SCRATCH/spools")
            start clusrun "${words[@]}"
            sleep "$((span * RANDOM / 32768 / 2))e-6"
            kill -KILL "$RUN_PID" 2>/dev/null || true
            finish
            assert_matches <(echo "$STATUS") '^(0|1|137)$'
            [[ -e out/results.jsonl ]] || continue
            wait_until no_step_runs "$(jq -r .run out/run.json)"
            judge_record "${modes[number % 2]}"
        done
        assert test "$(most_down_in_a_rack)" -le "$PER_RACK"
    done
    assert_has seen lost
    assert_has seen cancelled
    assert_has seen running
}

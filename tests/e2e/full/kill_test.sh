# The controller is killed at seeded random moments. Its record opens, and claims only what is true.
# shellcheck disable=SC2016 # the nodes expand these
export TIME_LIMIT=900

# shellcheck source=../storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

judge_record() {
    local node state
    run clusrun report -q "$1"
    assert test "$STATUS" -le 1
    assert_lacks "$ERR" 'in progress'
    run clusrun report --format json "$1"
    while read -r node state; do
        case $state in
        ok) assert cmp expected "out/$node.out" ;;
        skipped) assert not test -e "marks/$2-$node" ;;
        *) assert_equal "$state" lost ;;
        esac
        echo "$state" >>seen
    done < <(jq -r '"\(.node) \(.state)"' "$OUT")
}

test_200_kills() {
    local round began span delay id=
    local command=(clusrun -w 'n[1-6]' -f 2 -q -d out "touch $SCRATCH/marks/\$CLUSRUN_RUN-\$TEST_NODE; seq 20000")
    mkdir marks
    seq 20000 >expected
    began=${EPOCHREALTIME/[.,]/}
    run "${command[@]}"
    assert_status 0
    span=$((${EPOCHREALTIME/[.,]/} - began))

    RANDOM=1
    for ((round = 0; round < 200; round++)); do
        # Every fourth kill falls early, where the earlier run is moved and the record is made.
        delay=$((span * RANDOM / 32768 / (round % 4 ? 1 : 16)))
        start "${command[@]}"
        sleep "${delay}e-6"
        kill -KILL "$RUN_PID" 2>/dev/null || true
        finish
        assert_matches <(echo "$STATUS") '^(0|137)$'
        [[ -e out/run.json && $(run_id_of out) != "$id" && ! -e out/previous/$(run_id_of out) ]] || continue
        id=$(run_id_of out)
        judge_record out "$id"
        [[ ! -e $XDG_STATE_HOME/clusrun/runs/$id/run.json ]] || judge_record "$id" "$id"
    done
    assert_equal "$(sort -u seen | xargs)" 'lost ok skipped'

    run "${command[@]}"
    assert_status 0
    for id in out/previous/*; do
        run clusrun report -q "$id"
        assert test "$STATUS" -le 1
    done
}

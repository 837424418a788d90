# Every kind of work, in every mode, as a first run, resumed and rerun: it works or is refused.

# The cells of one kind and mode follow each other: `resume` and `rerun` take up the first run. Where
# that is refused, they take up a plain run and are given the mode's options themselves.
cells() {
    cat <<'END'
command  plain    first   works
command  plain    resume  works
command  plain    rerun   works
command  rolling  first   works
command  rolling  resume  works
command  rolling  rerun   works
command  sweep    first   works
command  sweep    resume  works
command  sweep    rerun   works
command  every    first   works
command  every    resume  run ID repeated its command (--every), so it has nothing to resume: start it again
command  every    rerun   works

script   plain    first   works
script   plain    resume  works
script   plain    rerun   works
script   rolling  first   works
script   rolling  resume  works
script   rolling  rerun   works
script   sweep    first   works
script   sweep    resume  works
script   sweep    rerun   works
script   every    first   works
script   every    resume  run ID repeated its command (--every), so it has nothing to resume: start it again
script   every    rerun   works

put      plain    first   works
put      plain    resume  works
put      plain    rerun   works
put      rolling  first   works
put      rolling  resume  works
put      rolling  rerun   works
put      sweep    first   --sweep is not an option of 'put'; see 'clusrun put --help'
put      sweep    resume  --sweep is not an option of 'resume'; see 'clusrun resume --help'
put      sweep    rerun   --sweep is not an option of 'put', which made that run
put      every    first   --every is not an option of 'put'; see 'clusrun put --help'
put      every    resume  --every is not an option of 'resume'; see 'clusrun resume --help'
put      every    rerun   --every is not an option of 'put', which made that run

job      plain    first   works
job      plain    resume  works
job      plain    rerun   works
job      rolling  first   --canary is not an option of 'job'; see 'clusrun job --help'
job      rolling  resume  --canary is not an option of 'job'
job      rolling  rerun   --canary is not an option of 'job', which made that run
job      sweep    first   --sweep is not an option of 'job'; see 'clusrun job --help'
job      sweep    resume  --sweep is not an option of 'resume'; see 'clusrun resume --help'
job      sweep    rerun   --sweep is not an option of 'job', which made that run
job      every    first   --every is not an option of 'job'; see 'clusrun job --help'
job      every    resume  --every is not an option of 'resume'; see 'clusrun resume --help'
job      every    rerun   --every is not an option of 'job', which made that run
END
}

# Sets OPTIONS to those of a mode.
choose_mode() {
    case $1 in
    plain) OPTIONS=() ;;
    rolling)
        OPTIONS=(--canary 1 --batch 2 --max-failures 1
            --verify "echo \$TEST_NODE >>$PWD/verified")
        ;;
    sweep) OPTIONS=(--sweep 4) ;;
    every) OPTIONS=(--every 1ms --count 3) ;;
    esac
}

# What "works" means. `fails` names the nodes or indexes on which the work fails, and `runs` all
# those on which it is started, as often as it is.
check_effects() {
    case $KIND:$MODE:$PHASE in
    # A job runs on the first of its nodes only.
    job:plain:first) expect fails n1 runs n1 ;;
    job:plain:resume | job:plain:rerun) expect runs n1 ;;

    *:plain:first) expect fails n1 runs n1 n2 ;;
    *:plain:resume) expect runs n1 ;;
    *:plain:rerun) expect runs n1 n2 ;;

    # The canary passes and the next batch fails. Without any one of the rules, more nodes would run.
    *:rolling:first) expect fails n2 n3 runs n1 n2 n3 verifies n1 ;;
    *:rolling:resume)
        # The canary has passed, so n2 is none, and the other rules still hold.
        expect fails n2 n3 runs n2 n3
        expect fails n2 runs n2 n3 n4 n5 verifies n3 n4 n5
        expect runs n2 verifies n2
        ;;
    *:rolling:rerun)
        expect fails n2 n3 runs n1 n2 n3 verifies n1
        expect runs n1 n2 n3 n4 n5 verifies n1 n2 n3 n4 n5
        ;;

    *:sweep:first) expect fails 3 runs 1 2 3 4 ;;
    *:sweep:resume) expect runs 3 ;;
    *:sweep:rerun) expect runs 1 2 3 4 ;;

    *:every:first) expect fails n1 runs n1 n1 n1 n2 n2 n2 ;;
    *:every:rerun) expect runs n1 n1 n1 n2 n2 n2 ;;
    *) fail "no effects are listed for this cell" ;;
    esac
    [[ $MODE != every ]] ||
        assert_equal "$(new_results '"\(.node).\(.round)"' | sort | xargs)" 'n1.1 n1.2 n1.3 n2.1 n2.2 n2.3'
}

# The work succeeds for the node or index NAME if there is a directory good/NAME, and that is where
# `put` copies to: by one relative name, which is a link in each node's home.
prepare() {
    local node
    WORK="who=\${CLUSRUN_INDEX:-\$TEST_NODE}; echo \$who >>$PWD/ran; test -d $PWD/good/\$who"
    echo "$WORK" >script
    printf '%s\n' '#PBS -l nodes=2' "$WORK" >job.pbs
    echo data >file
    export XDG_STATE_HOME=$PWD/state
    mkdir -p state/clusrun/runs
    [[ $KIND == put ]] || return 0
    for node in n{1..5}; do
        ln -s "$PWD/good/$node" "$CLUSTER/$node/home/matrix-$MODE"
    done
}

# launch PHASE [OPTION...]
launch() {
    local nodes='n[1-2]'
    [[ $MODE != rolling ]] || nodes='n[1-5]'
    : >ran
    : >verified
    case $1:$KIND in
    first:command) run clusrun -w "$nodes" "${@:2}" "$WORK" ;;
    first:script) run clusrun -w "$nodes" "${@:2}" --script script ;;
    first:put) run clusrun put -w "$nodes" "${@:2}" file "matrix-$MODE/file" ;;
    first:job) run clusrun job -w "$nodes" "${@:2}" job.pbs ;;
    *) run clusrun "$@" ;;
    esac </dev/null
    [[ $KIND != put ]] || note_copies
}

# A copy that arrived is seen by its file; one that failed leaves nothing but its error.
note_copies() {
    local node
    for node in n{1..5}; do
        [[ -e good/$node/file ]] || continue
        assert_file "good/$node/file" data
        rm "good/$node/file"
        echo "$node" >>ran
    done
    [[ $STATUS != 1 ]] || new_results 'select(.error // "" | test("no directory")) | .node' >>ran
}

make_good_but() {
    rm -rf good
    mkdir -p good/{n{1..5},{1..4}}
    (($# == 0)) || rmdir "${@/#/good/}"
}

last_id() {
    cat state/clusrun/runs/last 2>/dev/null || true
}

record() {
    echo "state/clusrun/runs/$(last_id)/results.jsonl"
}

# new_results FILTER: of the results after the record's first $RECORDED lines.
new_results() {
    tail -n "+$((RECORDED + 1))" "$(record)" |
        jq -r "select(.state == \"ok\" or .state == \"failed\") | $1"
}

count_records() {
    find state -name run.json | wc -l
}

stored_files() {
    find state -type f -exec cksum {} + | sort
}

# expect [fails NAME...] runs NAME... [verifies NODE...]: launches the cell and judges it.
expect() {
    local word list id records
    local -A names=([fails]='' [runs]='' [verifies]='')
    for word; do
        if [[ -v names[$word] ]]; then list=$word; else names[$list]+=" $word"; fi
    done
    # shellcheck disable=SC2086 # several names
    make_good_but ${names[fails]}
    id=$(last_id) records=$(count_records) RECORDED=0
    case $PHASE in
    first) launch first "${OPTIONS[@]}" ;;
    resume) RECORDED=$(wc -l <"$(record)") && launch resume ;;
    rerun) launch rerun ;;
    esac

    assert_status "$((${#names[fails]} > 0))"
    assert_equal "$(sort ran | xargs)" "${names[runs]# }"
    assert_equal "$(sort verified | xargs)" "${names[verifies]# }"
    if [[ $PHASE == resume ]]; then
        assert_equal "$(last_id) $(count_records)" "$id $records"
    else
        assert test "$(last_id)" != "$id"
        assert_equal "$(count_records)" $((records + 1))
    fi
    # The record has a new result for each start, and the latest of each tells what is still to mend.
    assert_equal "$(new_results '.index // .node' | sort | xargs)" "${names[runs]# }"
    assert_equal "$(jq -rs 'group_by(.index // .node) | map(last | select(.state == "failed") |
        .index // .node | tostring) | join(" ")' "$(record)")" "${names[fails]# }"
}

# check_refusal MESSAGE [OPTION...]
check_refusal() {
    local before
    make_good_but
    before=$(stored_files)
    launch "$PHASE" "${@:2}"
    assert_status 2
    assert_equal "$(tail -n 1 "$ERR")" "clusrun: ${1/ID/$(last_id)}"
    assert_stdout
    assert_file ran
    assert_file verified
    assert_equal "$(stored_files)" "$before"
}

check_cells_of() {
    local outcome first checked=0
    while read -r -u 3 KIND MODE PHASE outcome; do
        [[ $KIND == "$1" ]] || continue
        echo "cell: $KIND $MODE $PHASE"
        checked=$((checked + 1))
        if [[ $PHASE == first ]]; then
            first=$outcome
            mkdir "$SCRATCH/$MODE"
            cd "$SCRATCH/$MODE" || return
            choose_mode "$MODE"
            prepare
        fi

        if [[ $outcome == works ]]; then
            check_effects
        elif [[ $first == works ]]; then
            check_refusal "$outcome"
        else
            check_refusal "$outcome" "${OPTIONS[@]}"
        fi

        if [[ $PHASE == first && $outcome != works ]]; then
            # A plain run that failed, so that there would be something to resume.
            make_good_but n1
            RECORDED=0 launch first
            assert_status 1
        fi
    done 3< <(cells)
    assert_equal "$checked" 12
}

test_command() {
    check_cells_of command
}

test_script() {
    check_cells_of script
}

test_put() {
    check_cells_of put
}

test_job() {
    check_cells_of job
}

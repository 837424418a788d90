# Runs have names: --name, --note, the groups of a run, and whose run is the last.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

state() {
    echo "$XDG_STATE_HOME/clusrun"
}

newest_id() {
    clusrun history --limit 1 --format json | jq -r .run
}

# A command that notes each node it runs on, and fails where there is a file broken.NODE.
noting() {
    echo "echo \$TEST_NODE | tee -a $SCRATCH/ran; test ! -e $SCRATCH/broken.\$TEST_NODE"
}

assert_ran() {
    assert_equal "$(sort ran | xargs)" "$*"
    : >ran
}

assert_group() {
    run clusrun nodes --allow-empty -w "$1"
    assert_status 0
    assert_stdout "${@:2}"
}

assert_refused() {
    run clusrun "${@:2}"
    assert_status 2
    assert_has "$ERR" "$1"
}

test_a_named_run_keeps_its_output_and_resumes() {
    local id
    touch broken.n2
    run clusrun -w 'n[1-2]' --name upgrade --note $'ticket 7\033[2J' "$(noting)"
    assert_ran n1 n2
    id=$(newest_id)
    run clusrun -w n3 true
    run clusrun report upgrade
    assert_status 1
    assert_stdout 'n1: n1' 'n2: n2'
    assert_has "$ERR" 'note: ticket 7\x1b[2J'
    assert_json "$(state)/runs/$id/run.json" '[.format, .name, any(.options[]; .name == "name")]' \
        '[1,"upgrade",false]'
    run clusrun history
    assert_matches "$OUT" '\[upgrade\] echo.*  # ticket 7\\x1b'
    run clusrun history --format json
    assert_json "$OUT" .name upgrade null

    rm broken.n2
    run clusrun resume upgrade
    assert_status 0
    assert_ran n2
    assert_equal "$(find "$(state)" -type d -perm /077)" ''
    mv "$XDG_STATE_HOME" moved
    XDG_STATE_HOME=$SCRATCH/moved run clusrun report upgrade
    assert_status 0
    assert_stdout 'n1: n1' 'n2: n2'
}

test_a_name_means_the_newest_run_that_was_given_it() {
    run clusrun -w n1 --name a echo first
    run clusrun -w n1 --name a -d out echo second
    assert_file out/n1.out second
    assert not test -e "$(state)/runs/$(newest_id)/output"
    run clusrun rerun a -- echo third
    assert_status 0
    run clusrun report a
    assert_stdout 'n1: second'
    run clusrun rerun --name a a -- echo fourth
    run clusrun report a
    assert_stdout 'n1: fourth'
    run clusrun -w n1 --name a --dry-run echo fifth
    run clusrun report a
    assert_stdout 'n1: fourth'
}

test_a_name_is_confused_with_nothing_else() {
    local name
    for name in last LAST 20260101-000000-00000000 ../up .hidden -x a:b a,b 'a b' $'a\033' \
        "$(printf 'a%.0s' {1..65})"; do
        assert_refused '--name: ' -w n1 "--name=$name" "$(noting)"
    done
    assert not test -e ran

    run clusrun -w n1 -d logs echo directory
    run clusrun -w n1 --name logs echo named
    assert_refused "name of run $(newest_id)" report logs
    assert_refused './logs' nodes -w @run:logs:ok
    run clusrun report ./logs
    assert_stdout 'n1: directory'
    run clusrun -w n1 --name logs -d logs echo both
    run clusrun report logs
    assert_stdout 'n1: both'
    mkdir scripts
    run clusrun -w n1 --name scripts echo named
    run clusrun report scripts
    assert_stdout 'n1: named'
}

test_a_named_run_needs_the_history() {
    mkdir -p "$(state)/runs"
    chmod 777 "$(state)/runs"
    run clusrun -w n1 --name a -d out "$(noting)"
    assert_status 3
    assert_has "$ERR" '--name needs the history'
    assert not test -e out
    chmod 700 "$(state)/runs"
    run clusrun -w n2 false
    touch "$(state)/names"
    run clusrun -w n1 --name a "$(noting)"
    assert_status 3
    assert not test -e ran
    assert_equal "$(clusrun history --format json | jq -r .command)" false
}

test_pruning_spares_the_newest_run_of_a_name() {
    local older=20200101-000000-00000000 newer=20200101-000000-00000001
    umask 077
    mkdir -p "$(state)"/{names,sessions,runs/{$older,$newer}/output/previous/x} elsewhere
    touch elsewhere/file
    ln -s "$SCRATCH/elsewhere" "$(state)/runs/$older/output/link"
    touch -d '91 days ago' "$(state)"/{sessions/ended,runs/{$older,$newer}/results.jsonl}
    echo "$newer" >"$(state)/names/a"
    run clusrun -w n1 true
    assert_listing "$(state)/runs" "$newer" "$(newest_id)" last pruned
    assert not test -e "$(state)/sessions/ended"
    assert test -e elsewhere/file
}

test_groups_by_state() {
    run clusrun -w 'n[1-3],dead' --name a 'case $TEST_NODE in n2) exit 3;; n3) kill -9 $$;; esac'
    run clusrun -w n5 true
    assert_group @run:a:ok n1
    assert_group @run:a:failed 'dead,n[2-3]'
    assert_group @run:a:unreachable dead
    assert_group @run:a:lost
    assert_group '@last:OK,@run:a:ok' 'n[1,5]'
    assert_group "@run:$(newest_id):ok" n5
    assert_refused 'one of skipped, ok, failed' nodes -w @run:a:fine
    assert_refused '@run:RUN:WHICH' nodes -w @run:a
    assert_refused 'clusrun history' nodes --allow-empty -w @run:b:ok
    assert_refused 'run a had no --jump' -J n8 -w @run:a:ok true
}

test_nodes_are_not_taken_from_a_record_that_others_could_have_altered() {
    mkdir -m 777 out
    run clusrun -w n1 -d out true
    assert_group @run:out:ok n1
    XDG_STATE_HOME=$SCRATCH/elsewhere assert_refused 'not yours alone' -w @run:out:ok true
}

test_changed() {
    local journal
    run clusrun -w 'n[1-3]' true
    assert_refused 'do not say what changed' nodes --allow-empty -w @last:changed
    journal=$(state)/runs/$(newest_id)/results.jsonl
    jq -c '.changed = (.node == "n2")' "$journal" >marked
    cat marked >"$journal"
    assert_group @last:changed n2
}

test_odd() {
    run clusrun -w 'n[1-5],dead' --name a 'case $TEST_NODE in n[24]) echo old;; *) echo new;; esac'
    assert_group @run:a:odd 'n[2,4]'
    run clusrun -w 'n[1-8]' -d out \
        'case $TEST_NODE in n3) echo 9 GB;; n4) echo none;; *) echo 10${TEST_NODE#n} MB;; esac'
    assert_group @last:odd 'n[3-4]'
    rm out/n1.out
    assert_refused 'is not whole' nodes -w @last:odd
    run clusrun -w 'n[1-3]' --name a echo same
    assert_group @last:odd
    run clusrun -w 'n[1-3]' --name a 'echo $TEST_NODE'
    assert_refused 'no output is the commonest' nodes -w @last:odd
    run clusrun -w 'n[1-3]' echo same
    assert_refused 'kept no output' nodes -w @last:odd
}

test_allow_empty_does_nothing_in_every_verb() {
    local id call
    printf '%s\n' '#PBS -l nodes=1' "$(noting)" >job.pbs
    run clusrun -w n1 true
    id=$(newest_id)
    for call in 'run true' 'run --ready -d out --name a true' 'put job.pbs x' 'get x out' shell tune \
        'check base' 'job job.pbs' keyscan nodes 'nodes --format openmpi' rerun; do
        read -ra call <<<"$call"
        run clusrun "${call[0]}" -w @last:failed --allow-empty "${call[@]:1}" </dev/null
        assert_status 0
        assert_stdout
    done
    run clusrun rerun -x n1 --allow-empty
    assert_status 0
    run clusrun -g GPU -X GPU --allow-empty true
    assert_status 0
    run clusrun nodes -w @last:failed --allow-empty --format count
    assert_stdout 0
    assert_refused nope -g nope --allow-empty true
    assert_refused nope -w @last:failed -X nope --allow-empty true
    assert_refused 'is empty' -w @last:failed true
    assert_equal "$(newest_id)" "$id"
    assert not test -e out
    assert not test -e ran
}

test_history_of_some_nodes() {
    run clusrun -w n1 echo one
    run clusrun -w 'n[5-6]' -f 1 --max-failures 0 false
    run clusrun history --format json -w @GPU
    assert_json "$OUT" .command 'echo one'
    run clusrun history --format json -w n5 -w n1
    assert_json "$OUT" .command 'echo one' false
    run clusrun history --format json -w n6
    assert_status 0
    assert_stdout
    assert_refused nope history -w @nope
}

test_each_terminal_or_script_has_its_own_last_run() {
    local mine other
    run clusrun -w n1 false
    mine=$(newest_id)
    run setsid --wait bash -c 'clusrun -w n2 false; clusrun nodes -w @last:failed'
    assert_stdout n2
    other=$(newest_id)
    run clusrun nodes -w @last:failed,@last:ok
    assert_stdout n1
    assert_stderr "clusrun: taking the last run, $mine"
    run setsid --wait clusrun nodes -w @last:failed
    assert_stdout n2
    assert_stderr "clusrun: taking the last run, $other, from another terminal or script"
    run clusrun report --no-summary
    assert_stderr "clusrun: taking the last run, $mine"

    # As if an earlier session had had this one's id.
    sed -i 's/ .*/ 0/' "$(state)"/sessions/*
    assert_group @last:failed n2
    # As the first release left it.
    rm -r "$(state)/sessions"
    assert_group @last:failed n2
}

test_a_script_keeps_its_last_run_when_its_terminal_is_closed() {
    cat >script <<'END'
clusrun -w n1 false
touch ready
until [ -e go ]; do sleep 0.05; done
clusrun nodes -w @last:failed >unfinished
mv unfinished answer
END
    setsid --wait bash -c 'timeout --foreground 60 bash script & until [ -e ready ]; do sleep 0.05; done' \
        >/dev/null 2>&1
    run clusrun -w n2 false
    touch go
    wait_until test -e answer
    assert_file answer n1
}

test_a_run_that_was_not_kept_leaves_its_terminal_no_last_run() {
    run clusrun -w n1 false
    chmod 777 "$(state)/runs"
    run clusrun -w n2 false
    assert_has "$ERR" 'not kept in the history'
    chmod 700 "$(state)/runs"
    run setsid --wait clusrun -w n3 false
    assert_refused 'no last run' resume
}

test_a_run_inside_another_is_nobodys_last() {
    run clusrun -R local -w outer "XDG_STATE_HOME=$XDG_STATE_HOME '$CLUSRUN' -R local -w inner true"
    assert_status 0
    assert_equal "$(clusrun history --format json | wc -l)" 2
    assert_group @last:ok outer
    run setsid --wait clusrun nodes -w @last:ok
    assert_stdout outer
}

test_a_look_at_a_named_run_does_not_hide_it_from_resume() {
    local rollout
    touch broken.n2
    run clusrun -w 'n[1-2]' --name up "$(noting)"
    rollout=$(newest_id)
    run clusrun -w @run:up:failed --name look true
    assert_refused "'clusrun resume $rollout'" resume
    run clusrun resume look
    assert_status 0
    run clusrun -g run:up:failed --name up true
    assert_refused "'clusrun resume $rollout'" resume up
    assert_ran n1 n2
}

test_resume_only_some() {
    touch broken.n{2..6}
    run clusrun -w 'n[1-6]' "$(noting)"
    assert_ran n{1..6}
    rm broken.*
    assert_refused '-w names n7, which run' resume -w n2,n7
    assert_refused nope resume -x @nope
    assert_refused n02 resume -x n02
    assert_ran

    run clusrun resume -w n1
    assert_status 1
    assert_ran
    run clusrun resume -w @CPU -x n6
    assert_status 1
    assert_has "$ERR" 'leaving n[2-4,6] out this time'
    assert_has "$ERR" '2 ok, 4 failed'
    assert_ran n5
    run clusrun resume -w '@last:failed&@GPU' -x 'N[3-4]'
    assert_status 1
    assert_ran n2
    run clusrun resume
    assert_status 0
    assert_ran n3 n4 n6
}

test_a_pattern_matches_nodes_that_only_the_run_has() {
    run clusrun -R local -w a1,a2,b1 'echo ran; false'
    run clusrun resume -w 'a*' -x '*2'
    assert_stdout 'a1: ran'
    run clusrun -R local -w @last:ok -x 'a*' --allow-empty true
    assert_status 0
}

test_resume_of_a_sweep_without_a_node() {
    touch broken.n{1,2}
    run clusrun -w 'n[1-2]' --sweep 4 "$(noting)"
    rm broken.* ran
    run clusrun resume -x 'n[1-2]'
    assert_status 1
    run clusrun resume -x n1
    assert_status 0
    assert_ran n2 n2 n2 n2
}

test_resume_cannot_take_a_node_from_a_job() {
    printf '%s\n' '#PBS -l nodes=2' false >job.pbs
    run clusrun job -w 'n[1-2]' --name a job.pbs
    assert_status 1
    assert_refused 'a job needs all the nodes' resume a -x n2
}

test_names_are_completed() {
    run clusrun -w n1 --name upgrade true
    assert_equal "$("$CLUSRUN" --complete 'clusrun report up')" upgrade
    assert_equal "$("$CLUSRUN" --complete 'clusrun tune --from up')" upgrade
    assert_equal "$("$CLUSRUN" --complete 'clusrun -w n1,@run:u')" n1,@run:upgrade:
    assert_equal "$("$CLUSRUN" --complete 'clusrun resume -x @run:upgrade:ti')" @run:upgrade:timeout
}

test_taking_the_name_of_an_unfinished_run_is_warned_of() {
    local first
    echo 'n[1-2] rack=a' >racks
    run clusrun -w n1 --name up false
    first=$(newest_id)
    run clusrun -I racks -a --name up --max-per rack=1 --dry-run true
    assert_has "$ERR" "takes the name 'up' from run $first, which is unfinished; --max-per does not"
    run clusrun resume up
    assert_lacks "$ERR" warning
    run clusrun -w n1 --name up true
    assert_status 0
    assert_has "$ERR" "from run $first, which is unfinished"

    start clusrun -w n1 --name up --local 'touch began; until [ -e go ]; do sleep 0.05; done'
    wait_until test -e began
    clusrun -w n2 --name up true 2>second
    touch go
    finish
    assert_lacks "$ERR" warning
    assert_has second 'which is still in progress'
}

test_a_script_inside_a_run_never_takes_another_run_for_its_own() {
    run clusrun -w n1 false
    run env CLUSRUN_RUN=outer setsid --wait bash -c \
        'clusrun nodes -w @last:failed; clusrun -w n2 false; clusrun nodes -w @last:failed'
    assert_status 2
    assert_stdout n1
    assert_has "$ERR" "are nobody's last: give them a --name"
    # The session's own last run is not touched.
    run env CLUSRUN_RUN=outer clusrun -w n3 false
    assert_group @last:failed n1
}

# The output directory keeps its promises on storage that is shared, full or failing.
# shellcheck disable=SC2016 # the nodes expand these

# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

PREFIX=()

# Refused with exit 3 and these words, before the command reaches a node.
assert_refused() {
    run "${PREFIX[@]}" clusrun -w n1 -d "$1" "touch $SCRATCH/ran"
    assert_status 3
    assert_has "$ERR" "$2"
    assert not test -e ran
}

test_layout() {
    run clusrun -w 'n[1-3],dead' -d deep/out --env TOKEN=hush \
        'case $TEST_NODE in n1) echo one;; n2) echo two >&2; exit 3;; esac'
    assert_status 1
    cd deep/out || return
    assert_listing . n1.out n2.out n2.err n3.out output.log summary.txt run.json results.jsonl
    assert_file n3.out
    assert_equal "$(sort output.log)" $'n1: one\nn2: two'
    assert_has summary.txt '4 nodes: 2 ok, 1 failed, 1 unreachable'
    assert_matches summary.txt '^n2 +failed +3 '
    assert_json run.json '[.format, .user, [.nodes[].name]]' "[1,\"$(id -un)\",[\"n1\",\"n2\",\"n3\",\"dead\"]]"
    assert_json results.jsonl '"\(.node) \(.state) \(.exit) \(.stdout_bytes)"' \
        n{1,2,3}' running null null' 'n1 ok 0 4' 'n2 failed 3 0' 'n3 ok 0 0' 'dead unreachable null null'
    assert not grep -r hush .
}

test_one_address_on_two_ports_gets_two_files() {
    local one two
    start_sshd first && one=$PORT
    start_sshd second && two=$PORT
    run clusrun -o StrictHostKeyChecking=accept-new -w "127.0.0.1:$one,127.0.0.1:$two" -d out 'echo $TEST_NODE'
    assert_status 0
    assert_file "out/127.0.0.1:$one.out" first
    assert_file "out/127.0.0.1:$two.out" second
}

test_a_second_run_leaves_nothing_stale_and_loses_nothing() {
    local first
    run clusrun -w 'n[1-2]' -d out 'echo old; echo old >&2'
    first=$(run_id_of out)
    echo mine >out/notes.out
    run clusrun -w n1 -d out echo new
    assert_status 0
    assert_listing out n1.out notes.out output.log summary.txt run.json results.jsonl previous
    assert_listing "out/previous/$first" n{1,2}.{out,err} output.log summary.txt run.json results.jsonl
    assert_file out/output.log 'n1: new'
    run clusrun report "$first"
    assert_stdout 'n1: old' 'n2: old'
}

test_a_busy_directory_is_refused_and_a_killed_run_frees_it() {
    start clusrun -w n2 -d out "echo started; $(wait_for_go)"
    wait_until has out/n2.out started
    assert_refused out 'is in use by another run'
    kill -KILL "$RUN_PID"
    finish
    run clusrun -w n1 -d out true
    assert_status 0
    assert_file out/previous/*/n2.out started
    touch go
}

test_placeholders_give_each_run_its_own_directory() {
    run clusrun -w n1 -d 'by-run/{run}' 'echo $CLUSRUN_RUN'
    assert_listing by-run "$(cat by-run/*/n1.out)"
    run clusrun -R local -w n1 -d 'by-date/{date}' true
    run clusrun -R local -w n1 -d 'by-date/{date}' true
    assert_equal "$(find by-date -mindepth 1 -type d | wc -l)" 2
}

test_nothing_planted_is_followed_or_replaced() {
    local name plant
    echo precious >victim
    for name in n1.out n1.err output.log summary.txt run.json results.jsonl .clusrun.lock; do
        for plant in 'ln -s ../victim' 'ln -s ../absent' 'ln victim' mkfifo mkdir 'cp victim'; do
            [[ $name != .clusrun.lock || $plant != cp* ]] || continue
            rm -rf out && mkdir out
            $plant "out/$name"
            assert_refused out "out/$name"
            [[ $plant != cp* ]] || assert_file "out/$name" precious
        done
    done
    assert_file victim precious
    assert not test -e absent
}

test_a_refusal_leaves_the_earlier_run_in_place() {
    run clusrun -R local -w n1 -d out echo old
    echo mine >out/n1.err
    assert_refused out 'n1.err is a file that no run wrote'
    rm out/n1.err
    mkdir elsewhere
    ln -s ../elsewhere out/previous
    assert_refused out out/previous
    assert_file out/n1.out old
    assert rmdir elsewhere
}

test_a_link_planted_during_the_run_is_not_followed() {
    echo precious >victim
    run clusrun -w n1 -d out "ln -s ../victim $SCRATCH/out/n1.err; echo text >&2"
    assert_status 3
    assert_file victim precious
    assert_states out 'n1 lost'
    assert_lacks "$OUT" precious
}

test_a_planted_record_moves_no_other_file() {
    run clusrun -R local -w n1 -d out echo old
    cp out/run.json genuine
    jq '.run = "../../escaped"' genuine >out/run.json
    assert_refused out '"run" is not a run id'
    jq '.nodes += [{name: "../victim"}]' genuine >out/run.json
    assert_refused out 'node 2'
    jq '.format = 2' genuine >out/run.json
    assert_refused out 'it has format 2'

    echo precious | tee out/thesis.out >out/notes
    jq '.nodes[0].file = "notes" | .nodes += [{name: "thesis"}]' genuine >out/run.json
    if ((EUID == 0)); then
        echo '{"node":"thesis","state":"running"}' >>out/results.jsonl
        chown 65534 out/{n1.out,run.json,results.jsonl,output.log,summary.txt}
    fi
    run clusrun -R local -w n1 -d out echo new
    assert_status 0
    assert_file out/thesis.out precious
    assert_file out/notes precious
}

test_what_cannot_be_a_directory_is_refused() {
    touch file
    assert_refused file/out 'Not a directory'
    run clusrun -w n1 -d '\\nowhere\share\dir' "touch $SCRATCH/ran"
    assert_status 2
    assert_has "$ERR" 'is not mounted here'
    run_with_tmpfs ro out clusrun -w n1 -d out "touch $SCRATCH/ran"
    assert_status 3
    assert_has "$ERR" 'Read-only file system'
    assert not test -e ran
}

test_a_full_disk_starts_no_more_nodes_and_lets_running_ones_finish() {
    run_with_tmpfs size=128k out clusrun -w 'n[1-4]' -f 2 -d out "
        if [ \$TEST_NODE = n1 ]; then
            until [ -e $SCRATCH/ran-n2 ]; do sleep 0.05; done; seq 100000; touch $SCRATCH/go
        fi
        touch $SCRATCH/ran-\$TEST_NODE; $(wait_for_go)
        until grep -q 'No space' $ERR; do sleep 0.05; done; echo finished"
    assert_status 3
    assert_matches "$ERR" 'cannot write .*/out/.*: No space left on device'
    assert_has "$OUT" 'n2: finished'
    assert_equal "$(grep -c ^n1: "$OUT")" 100001
    assert_equal "$(echo ran-*)" 'ran-n1 ran-n2'
    assert_states out 'n1 lost' 'n2 lost' 'n3 skipped' 'n4 skipped'
    assert_states last 'n1 lost' 'n2 lost' 'n3 skipped' 'n4 skipped'
    assert_status 3
}

test_an_error_that_shows_only_at_close_is_not_recorded_as_ok() {
    local name
    build_share
    run "${ON_SHARE[@]}" FAIL_CLOSE=/n2.out clusrun -w 'n[1-3]' -f 1 -d out echo text
    assert_status 3
    assert_has "$ERR" 'out/n2.out: Disk quota exceeded'
    assert_matches out/summary.txt '^n2 +lost '
    assert_states out 'n1 ok' 'n2 lost' 'n3 skipped'
    for name in output.log results.jsonl; do
        run "${ON_SHARE[@]}" "FAIL_CLOSE=/out/$name" clusrun -R local -w n1 -d out echo text
        assert_status 3
        assert_has "$ERR" "out/$name: Disk quota exceeded"
    done
}

test_a_share_without_locks_needs_a_directory_for_each_run() {
    build_share
    PREFIX=("${ON_SHARE[@]}" NO_LOCKS=1)
    assert_refused out 'put {run} in the path'
    run "${PREFIX[@]}" clusrun -w n1 -d 'out/{run}' echo text
    assert_status 0
    assert_file out/*/n1.out text
}

test_a_kill_while_moving_to_previous_loses_nothing() {
    local step first
    build_share
    for step in 1 2 3 4 5 6 7 8 9; do
        rm -rf out
        run "${ON_SHARE[@]}" clusrun -R local -w 'n[1-2]' -d out 'echo old; echo err >&2'
        first=$(run_id_of out)
        run "${ON_SHARE[@]}" "KILL_AT_RENAME=$step" clusrun -R local -w n1 -d out echo new
        assert_status 137
        run clusrun report "$first"
        assert_status 0
        assert_stdout 'n1: old' 'n2: old'
        run "${ON_SHARE[@]}" clusrun -R local -w n1 -d out echo new
        assert_status 0
        assert_listing out n1.out output.log summary.txt run.json results.jsonl previous
        assert_listing "out/previous/$first" n{1,2}.{out,err} output.log summary.txt run.json results.jsonl
    done
}

test_colleagues_can_follow_one_another_in_a_shared_directory() {
    mkdir -m 2770 out
    umask 022
    run clusrun -R local -w n1 -d out true
    run clusrun -R local -w n1 -d out true
    assert_equal "$(stat -c %a out/.clusrun.lock out/previous out/run.json | xargs)" '660 2770 640'
}

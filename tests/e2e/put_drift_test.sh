# `put` that knows what changed: --diff, --owner, --mode, --backup, --validate and --on-change.

# shellcheck source=copy/trees.sh
source "$TOP/tests/e2e/copy/trees.sh"

# Each test has two nodes of its own, a and b, whose homes are $A and $B.
two_nodes() {
    start_sshd a
    A=$NODE_HOME
    start_sshd b
    B=$NODE_HOME
}

# changes 'NODE STATE CHANGED'...: of a run with --format json.
assert_changes() {
    assert_json "$OUT" '"\(.node) \(.state) \(.changed)"' "$@"
}

# put_here CHANGED PUT_ARGUMENT...: a put on this machine is ok, and has changed something or not.
put_here() {
    run clusrun put -R local -w n1 --format json "${@:2}"
    assert_json "$OUT" '"\(.state) \(.changed) \(.error)"' "ok $1 null"
}

inodes_and_times() {
    find "$@" -printf '%p %i %C@\n' | sort
}

test_changed_covers_content_mode_and_existence() {
    local drift before
    make_tree tree
    put_here true --checksum tree .
    before=$(inodes_and_times "$HOME/tree")
    put_here false --checksum tree .
    assert_equal "$(inodes_and_times "$HOME/tree")" "$before"
    for drift in 'echo >>data' 'chmod 640 data' 'chmod 700 empty' 'rmdir empty' 'rm nothing' \
        'ln -sfn nothing link' 'rm link; cp data link' $'echo >>"new\nline"'; do
        (cd "$HOME/tree" && eval "$drift")
        put_here true --checksum tree .
        assert_copy tree "$HOME/tree"
    done
    touch "$HOME/tree/data"
    chmod ug+s "$HOME/tree/empty" # which a numeric chmod does not take from a directory
    put_here false --checksum tree .
    put_here null tree .
}

test_equal_tree_is_known_without_a_survey_and_any_difference_is_found() {
    local drift
    mkdir -p tree/deep
    echo new | tee tree/{a,deep/b} >/dev/null
    put_here true --checksum tree .
    for drift in 'echo old >a; touch -r "$SCRATCH/tree/a" a' 'chmod 700 deep' \
        'mv a ..; ln -s ../a a; touch -hr ../a a; touch -r "$SCRATCH/tree" .'; do
        (cd "$HOME/tree" && eval "$drift")
        put_here true --checksum tree .
        assert_copy tree "$HOME/tree"
    done
    stand_in ls <<<"touch $SCRATCH/surveyed; ls \"\$@\""
    put_here false --checksum --owner "$(id -un):$(id -g)" tree .
    put_here false --diff tree/. tree
    assert not test -e surveyed
}

test_on_change_runs_only_where_something_changed() {
    two_nodes
    echo new | tee conf >"$A/conf"
    echo old >"$B/conf"
    run clusrun put -w a,b,absent --format json --on-change 'echo "$CLUSRUN_NODE has $(cat conf)"' conf .
    assert_changes 'a ok false' 'b ok true' 'absent unreachable false'
    assert_json "$OUT" 'select(.stdout != "").stdout | rtrimstr("\n")' 'b has new'
    assert_equal "$(clusrun nodes -w @last:changed 2>/dev/null)" b
    run clusrun put -w a,b --on-change 'echo again' conf .
    assert_status 0
    assert_stdout
}

test_resume_runs_an_on_change_that_has_failed() {
    two_nodes
    echo new >conf
    run clusrun put -w a,b --canary 1 --format json --on-change 'echo >>ran; test -e mended' conf .
    assert_status 1
    assert_changes 'a failed true' 'b skipped false'
    assert_json "$OUT" 'select(.on_change_due).error' '--on-change: exit 1'

    # A try that never reaches the node forgets nothing.
    run clusrun resume -o "Port=$CLOSED_PORT"
    assert_changes 'a unreachable true' 'b skipped false'
    touch "$A/mended"
    cp -p conf "$B"
    run clusrun resume
    assert_status 0
    assert_changes 'a ok true' 'b ok false'
    assert_file "$A/ran" '' ''
    assert not test -e "$B/ran"
}

test_resume_runs_an_on_change_that_was_interrupted() {
    local signal
    for signal in TERM KILL; do
        rm -f "$HOME/begun"
        echo "$signal" >conf
        start "$CLUSRUN" put -R local -w n1 --on-change \
            "[ -e begun ] && touch ended.$signal || { touch begun; until [ -e ended.$signal ]; do sleep 0.1; done; }" conf .
        wait_until test -e "$HOME/begun"
        kill "-$signal" "$RUN_PID"
        finish
        assert test "$STATUS" != 0
        run clusrun resume --include-lost --format json
        assert_changes 'n1 ok true'
        assert test -e "$HOME/ended.$signal"
    done
}

test_runbook_step_keeps_its_on_change_due() {
    echo new | tee first second >/dev/null
    cat >book.yaml <<'END'
steps:
  - {put: first, to: ., on-change: echo first >>log}
  - {put: second, to: ., on-change: echo second >>log; test -e mended, unless: test -e second,
     mode: 0640, validate: test -s $CLUSRUN_FILE, backup: true}
  - {name: equal, put: first, to: ., on-change: echo equal >>log}
on_failure:
  - {name: also, put: first, to: ., on-change: echo on_failure >>log}
END
    run clusrun -R local -w n1 --format json --runbook book.yaml
    assert_changes 'n1 failed true'
    touch "$HOME/mended"
    run clusrun resume
    assert_changes 'n1 ok true'
    assert_file "$HOME/log" first second second
    assert_equal "$(stat -c %a "$HOME/second")" 640

    echo 'steps: [{put: first, to: third, on-change: "[ -e once ] || ! touch once && touch twice",
        retry_for: 1m}]' >book.yaml
    run clusrun -R local -w n1 --format json --runbook book.yaml
    assert_changes 'n1 ok true'
    assert test -e "$HOME/twice"
}

test_rerun_refuses_a_due_on_change_and_resume_takes_a_mended_one() {
    echo new >conf
    run clusrun put -R local -w n1 --name first --on-change 'touhc ran' conf .
    assert_status 1
    run clusrun rerun first
    assert_status 2
    assert_has "$ERR" '--on-change is still due on n1'
    run clusrun resume --on-change 'touch ran; test -e mended' first
    assert_status 1
    rm "$HOME/ran"
    touch "$HOME/mended"
    run clusrun resume first
    assert_status 0
    assert test -e "$HOME/ran"
    run clusrun rerun first
    assert_status 0

    run clusrun -R local -w n1 false
    run clusrun resume --on-change true
    assert_status 2
    assert_has "$ERR" 'no --on-change to replace'
}

test_step_whose_on_change_is_due_keeps_its_place() {
    echo new >conf
    local step='{name: conf, put: conf, to: ., on-change: test -e mended}'
    echo "steps: [$step]" >book.yaml
    run clusrun -R local -w n1 --runbook book.yaml
    assert_status 1
    echo "steps: [{name: other, put: conf, to: ., on-change: 'true'}, $step]" >book.yaml
    run clusrun resume --runbook book.yaml
    assert_status 2
    assert_has "$ERR" "step 1 is no longer 'conf'"
}

test_copy_steps_get_the_variables_of_the_run() {
    echo new >conf
    cat >book.yaml <<'END'
steps:
  - {put: conf, to: ., if: test "$V" = "a b", validate: echo "validate $V" >>log,
     on-change: echo "on-change $V" >>log, verify: echo "verify $V" >>log}
  - {get: conf, to: back, if: test "$V" = "a b"}
END
    run clusrun -R local -w n1 --env 'V=a b' --runbook book.yaml
    assert_status 0
    assert_file "$HOME/log" {validate,on-change,verify}' a b'
    assert_file back/n1/conf new
}

test_killed_runbook_keeps_its_on_change_due() {
    local book put='put: conf, to: ., on-change: "[ -e begun ] && touch ended ||
        { touch begun; until [ -e ended ]; do sleep 0.1; done; }"'
    echo new >conf
    for book in "steps: [{$put, unless: test -e conf}]" \
        "steps: [{$put, retry_for: 1m, validate: test -e tried || ! touch tried}]" \
        "{steps: [{run: test -e begun}], always: [{$put}]}"; do
        echo "$book" >book.yaml
        rm -f "$HOME"/{conf,begun,ended}
        start "$CLUSRUN" -R local -w n1 --runbook book.yaml
        wait_until test -e "$HOME/begun"
        kill -KILL "$RUN_PID"
        finish
        run clusrun resume --include-lost --format json
        assert_changes 'n1 ok true'
        assert test -e "$HOME/ended"
    done
}

test_always_step_keeps_its_on_change_due_after_a_failure() {
    echo new >conf
    cat >book.yaml <<'END'
steps: [{run: test -e second}]
always: [{put: conf, to: ., on-change: echo >>ran; test -e first}]
END
    run clusrun -R local -w n1 --format json --runbook book.yaml
    assert_json "$OUT" .always_on_change_due true
    touch "$HOME/first"
    run clusrun resume
    assert_json "$OUT" '[.state, .always_on_change_due]' '["failed",null]'
    touch "$HOME/second"
    run clusrun resume
    assert_changes 'n1 ok true'
    assert_file "$HOME/ran" '' ''
}

test_validate_leaves_all_old_files_for_one_bad_one() {
    local before validator='echo "$CLUSRUN_TARGET $(stat -c %a "$CLUSRUN_FILE")" >>seen; ! grep bad "$CLUSRUN_FILE"'
    mkdir -p tree/new "$HOME/tree"
    echo good | tee tree/{a,same,mode} "$HOME"/tree/{same,mode} >tree/new/z
    echo bad >"tree/it's"
    echo old | tee "$HOME/tree/a" >"$HOME/tree/it's"
    chmod 640 tree/{a,mode,it*,new/z}
    before=$(inodes_and_times "$HOME"/tree/*)
    run clusrun put -R local -w n1 --format json --backup --validate "$validator" \
        --on-change 'touch ran' tree .
    assert_changes 'n1 failed false'
    assert_json "$OUT" '.error, (.stderr | rtrimstr("\n"))' "--validate refused ./tree/it's: exit 1" bad
    assert_equal "$(inodes_and_times "$HOME"/tree/*)" "$before"
    assert_equal "$(leftovers "$HOME")" ''
    assert not test -e "$HOME/ran"

    rm "$HOME/seen"
    echo mended >"tree/it's"
    put_here true --validate "$validator" tree .
    assert_copy tree "$HOME/tree"
    assert_file "$HOME/seen" "$HOME"/tree/{a,"it's",new/z}' 640'
}

test_validate_that_changes_the_new_file_leaves_the_old_one() {
    local name validator
    for name in conf 'back\slash'; do
        echo new >"$name"
        echo old >"$HOME/$name"
        for validator in 'rm "$CLUSRUN_FILE"' 'echo more >>"$CLUSRUN_FILE"'; do
            run clusrun put -R local -w n1 --format json --validate "$validator" "$name" .
            assert_changes 'n1 failed false'
            assert_has "$OUT" '--validate changed or removed a new file'
            assert_file "$HOME/$name" old
            assert_equal "$(leftovers "$HOME")" ''
        done
    done
}

test_validate_sees_the_owner_that_a_replaced_file_keeps() {
    ((EUID == 0)) || skip "needs root, to give files to other users"
    local validator='stat -c "%u:%g %a" "$CLUSRUN_FILE" >seen'
    echo old >"$HOME/conf"
    chown 4001:4002 "$HOME/conf"
    echo new >conf
    put_here true --mode 2750 --validate "$validator" conf .
    assert_file "$HOME/seen" '4001:4002 2750'
    echo newer >conf
    put_here true --mode 640 --owner :4003 --validate "$validator" conf .
    assert_file "$HOME/seen" '4001:4003 640'
    assert_equal "$(stat -c '%u:%g %a' "$HOME/conf")" '4001:4003 640'
}

# A validator such as `nginx -t` makes files that the service needs later.
test_validate_has_the_umask_of_the_login() {
    echo new >conf
    umask 027
    put_here true --validate 'mkdir cache' conf .
    assert_equal "$(stat -c %a "$HOME/cache")" 750
}

test_validate_leaves_a_read_only_directory_so() {
    mkdir tree "$HOME/tree"
    echo new >tree/conf
    chmod 555 tree "$HOME/tree"
    run clusrun put -R local -w n1 --format json --validate false tree .
    assert_changes 'n1 failed false'
    assert_equal "$(stat -c %a "$HOME/tree")" 555
    put_here true --validate true tree .
    assert_copy tree "$HOME/tree"
    chmod u+w tree "$HOME/tree"
}

test_stop_during_validate_leaves_the_old_file() {
    start_sshd a
    echo old >"$NODE_HOME/conf"
    echo new >conf
    start "$CLUSRUN" put -F "$SSH_CONFIG" -w a --format json --validate 'touch begun; sleep 100' conf .
    wait_until test -e "$NODE_HOME/begun"
    kill -TERM "$RUN_PID"
    finish
    assert_changes 'a cancelled false'
    assert_file "$NODE_HOME/conf" old
    assert_equal "$(leftovers "$NODE_HOME")" ''
}

test_backup_keeps_what_is_replaced() {
    local id
    mkdir tree "$HOME/tree"
    echo new | tee tree/{a,fresh,same,link} >"$HOME/tree/same"
    echo old >"$HOME/tree/a"
    chmod 600 "$HOME"/tree/{a,same}
    ln -s same "$HOME/tree/link"
    put_here true --backup tree .
    id=$(jq -r .run "$OUT")
    put_here false --backup tree .
    assert_equal "$(cd "$HOME/tree" && stat -c '%N %a' ./*~)" \
        "'./a.~$id~' 600"$'\n'"'./link.~$id~' -> 'same' 777"
    assert_file "$HOME/tree/a.~$id~" old
    assert diff -r -x '*~' tree "$HOME/tree"
}

test_backup_is_no_more_open_than_the_new_file() {
    local modes old new kept
    echo new >conf
    for modes in '644 600 600' '4755 755 755' '2775 750 750' '600 444 600' '666 4711 600'; do
        read -r old new kept <<<"$modes"
        rm -f "$HOME"/conf*
        echo old >"$HOME/conf"
        chmod "$old" "$HOME/conf"
        put_here true --backup --mode "$new" conf .
        assert_equal "$(stat -c %a "$HOME"/conf.~*)" "$kept"
    done
}

test_mode() {
    mkdir -m 750 tree
    echo new | tee tree/{a,b} >/dev/null
    put_here true --checksum --mode 0400 tree .
    assert_equal "$(stat -c %a "$HOME"/tree{,/*} | xargs)" '750 400 400'
    put_here false --checksum --mode 400 tree .
    chmod 700 "$HOME/tree"
    put_here false --checksum --mode keep tree .
    echo newer | tee tree/{a,c} >/dev/null
    chmod 664 tree/*
    put_here true --checksum --mode keep tree .
    assert_equal "$(stat -c %a "$HOME"/tree{,/*} | xargs)" '700 400 400 664'
    assert diff -r tree "$HOME/tree"
}

owners() {
    find "$1" -printf '%U:%G\n' | sort -u | xargs
}

test_owner_with_any_tools() {
    ((EUID == 0)) || skip "needs root, to give files to other users"
    need_command busybox
    local tools drift nobody
    nobody=$(id -u nobody):$(id -g nobody)
    mkdir -p tree/deep
    echo new | tee tree/{a,deep/b} >/dev/null
    ln -s a tree/link
    chmod 4755 tree/a
    for tools in gnu busybox; do
        [[ $tools == gnu ]] || use_busybox
        rm -rf "$HOME/tree"
        for drift in : 'chown 7 tree/a; chmod 4755 tree/a' 'chgrp 7 tree/deep' 'chown -h 7 tree/link' \
            'echo >>tree/a; chown 7:7 tree/a' 'echo >>tree/deep/b; chown 7 tree/deep/b; chmod 660 tree/deep/b'; do
            (cd && eval "$drift")
            put_here true --checksum --owner "nobody:$(id -gn nobody)" tree .
            assert_equal "$(owners "$HOME/tree")" "$nobody"
            assert_copy tree "$HOME/tree"
        done
        put_here false --checksum --owner "$nobody" tree .
    done
    put_here true --checksum --owner :7 tree .
    assert_equal "$(owners "$HOME/tree")" "${nobody%:*}:7"
    run clusrun put -R local -w n1 --format json --owner no-such-user tree .
    assert_errors 'n1 failed: there is no user no-such-user'
}

test_all_with_sudo_and_nothing_without() {
    SUDOERS='tester ALL=(ALL) NOPASSWD: ALL' start_account_sshd plain
    local options=(-w plain --format json --owner 7:7 --mode 600 --backup
        --validate 'id -u >validated' --on-change 'id -u')
    echo secret >"$NODE_HOME/conf"
    chmod 600 "$NODE_HOME/conf"
    echo new >conf
    run clusrun put -w plain --diff --format json conf .
    assert_errors 'plain failed: cannot read, and so cannot compare, ./conf'
    assert_lacks "$OUT" secret
    mkdir -m 700 closed "$NODE_HOME/closed"
    run clusrun put -w plain --diff --format json closed .
    assert_errors 'plain failed: cannot enter the directory ./closed'
    run clusrun put "${options[@]}" conf .
    assert_changes 'plain failed false'
    assert_has "$OUT" 'cannot set the owner 7:7'
    assert_file "$NODE_HOME/conf" secret

    run clusrun put "${options[@]}" --sudo --diff conf .
    assert_has "$OUT" '-secret\n+new'
    run clusrun put "${options[@]}" --sudo conf .
    assert_json "$OUT" '[.state, .changed, .stdout]' '["ok",true,"0\n"]'
    assert_equal "$(stat -c '%u:%g %a' "$NODE_HOME"/conf{,.~*} | xargs)" '7:7 600 0:0 600'
    assert_file "$NODE_HOME/validated" 0
}

test_diff_shows_equal_differences_once_and_changes_nothing() {
    two_nodes
    local before
    mkdir tree
    seq 9 >tree/text
    printf '\0new' >tree/binary
    head -c 1100000 /dev/zero | tr '\0' x >tree/large
    echo same | tee tree/mode >tree/was_link
    chmod -R u=rwX,go=rX tree
    clusrun put -w a,b tree . 2>/dev/null
    run clusrun put -w a,b --diff tree .
    assert_status 0
    assert_stdout

    sed -i s/5/five/ "$A/tree/text" "$B/tree/text"
    printf '\0old' >"$B/tree/binary"
    echo >>"$B/tree/large"
    chmod 600 "$B/tree/mode"
    echo secret >secret
    ln -sf "$SCRATCH/secret" "$B/tree/was_link"
    mkdir -m 755 tree/new
    printf last >tree/new/file
    chmod 600 tree/new/file
    before=$(inodes_and_times "$A" "$B")
    run clusrun put -w a,b --diff --backup --validate 'touch ran' --on-change 'touch ran' tree .
    assert_status 1
    assert_stdout '=== a,b (2)' \
        './tree/new: new directory, mode 755' \
        './tree/text: content differs' '--- ./tree/text' '+++ ./tree/text' \
        '@@ -2,7 +2,7 @@' ' 2' ' 3' ' 4' -five +5 ' 6' ' 7' ' 8' \
        './tree/new/file: new file, mode 600' '--- /dev/null' '+++ ./tree/new/file' \
        '@@ -0,0 +1 @@' +last '\ No newline at end of file' \
        '=== b (1)' \
        './tree/binary: binary content differs' \
        './tree/large: large content differs' \
        './tree/mode: mode 600 to 644' \
        "./tree/was_link: new file in place of a link to $SCRATCH/secret, mode 644" \
        '--- /dev/null' '+++ ./tree/was_link' '@@ -0,0 +1 @@' +same
    assert_matches "$ERR" 'differs +a,b'
    assert_equal "$(inodes_and_times "$A" "$B")" "$before"
    assert_equal "$(clusrun nodes -w @last:changed 2>/dev/null)" a,b
}

test_diff_names_a_change_of_line_ends() {
    printf 'a\r\n' | tee dos fresh >"$HOME/unix"
    printf 'a\n' | tee unix >"$HOME/dos"
    run clusrun put -R local -w n1 --diff --mode 644 dos fresh unix .
    assert_matches "$OUT" '^./dos: content differs.*, line ends LF to CRLF$'
    assert_matches "$OUT" '^./unix: content differs.*, line ends CRLF to LF$'
    assert_matches "$OUT" '^./fresh: new file, mode 644$'
}

test_resumed_diff_forgets_what_has_been_mended() {
    echo new | tee first >second
    stand_in head <<<'case $* in *first) exit 1;; esac; head "$@"'
    echo old | tee "$HOME/first" >"$HOME/second"
    run clusrun put -R local -w n1 --diff --format json second first .
    assert_changes 'n1 failed true'
    cp first second "$HOME"
    run clusrun resume
    assert_status 0
    assert_changes 'n1 ok false'
}

test_diff_is_stored_only_where_asked() {
    echo "outputdir: '$SCRATCH/shared/{run}'" >config.yaml
    echo secret >"$HOME/conf"
    echo new >conf
    echo 'steps: [{put: conf, to: ., diff: true}]' >book.yaml
    run clusrun put --config config.yaml -R local -w n1 --diff conf .
    assert_has "$OUT" -secret
    run clusrun --config config.yaml -R local -w n1 --runbook book.yaml
    assert_status 1
    assert_has "$OUT" './conf: content differs'
    assert not grep -r secret shared "$XDG_STATE_HOME"
    run clusrun put --config config.yaml -R local -w n1 --diff -d asked conf .
    assert grep -rq secret asked
}

# `put`: where files go, and that none is ever there in part. The local transport's nodes all share
# one file system, and start in $HOME.

export TRANSPORTS=local
# shellcheck source=copy/trees.sh
source "$TOP/tests/e2e/copy/trees.sh"
# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

test_tree_arrives_over_ssh_and_is_brought_up_to_date() {
    make_tree tree
    mkdir there
    TRANSPORT=$NATIVE run clusrun put -w n1 tree "$SCRATCH/there"
    assert_status 0
    assert_stdout
    assert_copy tree there/tree
    assert_equal "$(stat -c %a there/tree/.hidden/deep)" 2775

    echo more | tee tree/new tree/data tree/empty/new >tree/$'new\nline'
    TRANSPORT=openssh run clusrun put -w n1 tree/ "$SCRATCH/there/"
    assert_status 0
    assert_copy tree there/tree
    assert_equal "$(leftovers there)$(find . "$CLUSTER" -name pwned)" ''
}

test_target_is_named_as_by_cp() {
    mkdir -p tree/sub "$HOME"/{dir,into,both}
    echo a >a
    echo b >tree/sub/b
    ln -s a link
    chmod 700 tree
    chmod 755 "$HOME/into"
    clusrun put -w n1 a renamed
    clusrun put -w n1 a link tree \~/dir
    clusrun put -w n1 tree fresh/
    clusrun put -w n1 tree fresh
    clusrun put -w n1 tree/. into
    clusrun put -w n1 tree/. a both
    assert_equal "$(cd && find renamed dir fresh into both -type f | sort | xargs)" \
        'both/a both/sub/b dir/a dir/link dir/tree/sub/b fresh/sub/b fresh/tree/sub/b into/sub/b renamed'
    assert_equal "$(stat -c %a "$HOME"/{fresh,into} | xargs)" '700 755'
}

test_nodes_that_share_the_target_make_one_copy() {
    local fanout
    make_tree tree
    for fanout in 1 6; do
        run clusrun put -w 'n[1-6]' -f "$fanout" tree "new$fanout"
        assert_status 0
        assert_copy tree "$HOME/new$fanout"
    done
}

test_shared_copy_is_known_after_verify_has_added_to_it() {
    mkdir tree
    touch -d 1960-01-01 tree/file
    clusrun put -w 'n[1-2]' --canary 1 --verify 'touch new/log' tree new
    assert_listing "$HOME/new" file log
}

test_two_directories_that_are_one_on_the_node() {
    mkdir -p root/{bin,usr/bin} "$HOME/usr/bin"
    touch root/bin/one root/usr/bin/two
    ln -s usr/bin "$HOME/bin"
    clusrun put -w n1 root/. .
    assert_equal "$(ls -A "$HOME/usr/bin")" $'one\ntwo'
}

test_node_that_loses_the_race_for_a_directory_merges_into_it() {
    make_tree tree
    stand_in tar <<<'tar "$@" && mkdir -p tree/.hidden && echo old >tree/data'
    run clusrun put -w n1 tree .
    assert_status 0
    assert_copy tree "$HOME/tree"
}

test_checksum_skips_equal_files_and_mends_the_rest() {
    make_tree tree
    clusrun put -w n1 --checksum tree .
    local copy=$HOME/tree kept
    kept=$(stat -c %i "$copy"/{nothing,new?line,.hidden/deep/program})
    printf XXXXXXXX | dd of="$copy/data" conv=notrunc status=none
    touch -r tree/data "$copy/data"
    echo wrong >"$copy/back\\slash"
    chmod 600 "$copy/.hidden/deep/program"
    touch -d 1999-01-01 "$copy/nothing"
    run clusrun put -w n1 --checksum --format json tree .
    assert_json "$OUT" '.note | split("; ")[]' 'equal already, and not sent: 29 of 31 files' \
        'the copied mode allows more than the old one: tree/.hidden/deep/program (600 to 751)'
    assert_copy tree "$copy"
    assert_equal "$(stat -c %i "$copy"/{nothing,new?line,.hidden/deep/program})" "$kept"
}

test_damaged_or_short_archive_leaves_the_old_file() {
    echo new-content >file
    echo old >"$HOME/file"
    stand_in tar <<<'sed s/new-content/bad-content/ | tar "$@"'
    run clusrun put -w n1 --checksum --format json file .
    assert_errors 'n1 failed: the checksum is wrong after the copy: ./file: FAILED'

    stand_in tar <<<'head -c 1024 | tar "$@"'
    run clusrun put -w n1 --format json file .
    assert_errors 'n1 failed: the copy was cut short'
    assert_file "$HOME/file" old
    assert_equal "$(leftovers "$HOME")" ''
}

test_interruption_leaves_the_old_file() {
    head -c 3000000 /dev/zero >file
    echo old >"$HOME/file"
    stand_in tar <<<"{ head -c 1000000; touch $SCRATCH/midway; $(wait_for_go); cat; } | tar \"\$@\""
    start clusrun put -w n1 --format json file .
    wait_until test -e midway
    kill -INT "$RUN_PID"
    wait_until has "$ERR" stopping
    touch go
    finish
    assert_status 130
    assert_errors 'n1 cancelled: interrupted'
    assert_file "$HOME/file" old
    assert_equal "$(leftovers "$HOME")" ''
}

test_source_that_changes_on_the_way_is_not_kept() {
    head -c 3000000 /dev/zero >file
    stand_in tar <<<"echo more >>$SCRATCH/file; tar \"\$@\""
    run clusrun put -w n1 --format json file .
    assert_errors 'n1 failed: file changed while it was being sent'
    assert_equal "$(find "$HOME" -name file)" ''
}

test_full_or_read_only_target_gets_nothing() {
    mkdir -p tree disk
    echo old | tee disk/small >tree/other
    echo new >small
    head -c 300000 /dev/urandom >tree/big
    run_with_tmpfs size=128k disk clusrun put -w n1 small tree "$SCRATCH/disk"
    assert_status 1
    assert_matches "$ERR" "cannot write in $SCRATCH/disk: .*[Nn]o space"
    run_with_tmpfs ro disk clusrun put -w n1 small tree "$SCRATCH/disk"
    assert_status 1
    assert_has "$ERR" 'Read-only file system'
    assert_equal "$(ls -A disk)" small
    assert_file disk/small old
}

test_what_is_in_the_way_is_left_alone() {
    mkdir -p tree "$HOME/file"
    touch file other "$HOME/tree"
    mkfifo "$HOME/pipe"
    mkdir "$HOME/links"
    ln -s ../file "$HOME/links/other"
    ln -s ../pipe "$HOME/links/file"
    fails() {
        run clusrun put -w n1 --format json "${@:2}"
        assert_errors "n1 failed: $1"
    }
    fails './file is a directory or a special file, and is left alone' other file .
    fails './pipe is a directory or a special file, and is left alone' file pipe
    fails 'links/other is a directory or a special file, and is left alone' other links
    fails 'links/file is a directory or a special file, and is left alone' file links
    fails './tree is in the way of a directory' tree .
    fails 'there is no directory absent/' file absent/file
    fails 'there is no directory absent/' file absent/
    fails 'there is no directory tree' file other tree
    assert not test -e "$HOME/other"
}

test_bad_source_is_refused_before_any_node() {
    mkdir -p one two with_pipe
    touch {one,two}/same n2
    mkfifo with_pipe/pipe
    refused() {
        run clusrun put -w n1,n2 "${@:2}"
        assert_status 2
        assert_has "$ERR" "$1"
    }
    refused 'cannot read absent: No such file' one absent .
    refused 'needs a source and a target' one
    refused 'is empty' one ''
    refused 'one/same and two/same would have the same name' {one,two}/same .
    refused 'with_pipe/pipe: it is a device, a pipe or a socket' with_pipe .
    refused "'n2', is a node's name" n2 one .
    refused "another user's home directory" one \~alice
    refused "--pty is not an option of 'put'" --pty one .
    assert not test -e "$HOME/one"
}

test_resume_sends_the_same_files_or_none() {
    mkdir -p tree/sub elsewhere
    echo first >tree/sub/file
    cp -a tree elsewhere/original
    stand_in tar <<<"[[ \$CLUSRUN_NODE = n1 || -e $SCRATCH/mended ]] && tar \"\$@\""
    run clusrun put -w 'n[1-3]' -f 1 --max-failures 0 -d out tree new
    assert_states out 'n1 ok' 'n2 failed' 'n3 skipped'
    touch mended
    (cd elsewhere && clusrun resume ../out)
    assert_states out 'n1 ok' 'n2 ok' 'n3 ok'
    assert_copy tree "$HOME/new"

    rm mended
    run clusrun put -w n2 --checksum tree other
    echo later >tree/sub/file
    touch -r elsewhere/original/sub/file tree/sub/file
    run clusrun resume
    assert_status 2
    assert_has "$ERR" 'the source has changed since the run began'
}

test_progress_counts_bytes_but_not_those_of_a_dead_node() {
    head -c 3000000 /dev/zero >file
    start_sshd slow
    stand_in tar <<<"tar \"\$@\"; $(wait_for_go)"
    echo "PATH=$PATH" >"$NODE_HOME/.bashrc"
    TRANSPORT=$NATIVE terminal_start clusrun put -w slow,dead file .
    terminal_wait '3.0/3.0 MB'
    touch go
    terminal_finish
    assert_status 1
}

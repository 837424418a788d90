# `get`: whole files, and only inside DIR/NODE. The local transport's nodes start in $HOME.

export TRANSPORTS=local
# shellcheck source=copy/trees.sh
source "$TOP/tests/e2e/copy/trees.sh"
# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

test_tree_arrives_over_ssh_and_is_brought_up_to_date() {
    make_tree tree
    ln tree/data tree/twin
    TRANSPORT=$NATIVE run clusrun get -w 'n[1-2]' "$SCRATCH/tree" out/new
    assert_status 0
    assert_stdout
    assert_copy tree out/new/n1/tree
    assert_copy tree out/new/n2/tree

    echo more | tee tree/new tree/data >tree/empty/new
    TRANSPORT=openssh run clusrun get -w n1 "$SCRATCH/tree/" out/new
    assert_status 0
    assert_copy tree out/new/n1/tree
    assert_equal "$(leftovers out)" ''
}

test_patterns_links_and_the_kernels_files() {
    mkdir "$HOME/logs" "$HOME/real"
    echo text | tee "$HOME"/{'logs/a b.log',logs/c.log,logs/d.txt,real/e,'[x]',x} >"$HOME/setuid"
    chmod 6755 "$HOME/setuid"
    ln -s real "$HOME/linked"
    ln -s x "$HOME/alias"
    mkfifo "$HOME/real/pipe"
    run clusrun get -w n1 'logs/*.log' linked \~/alias '[x]' setuid /proc/version out
    assert_status 0
    assert_has "$ERR" 'devices and pipes left out: 1'
    assert_equal "$(cd out/n1 && find . -type f | LC_ALL=C sort | paste -sd,)" \
        './[x],./a b.log,./alias,./c.log,./linked/e,./setuid,./version'
    assert cmp /proc/version out/n1/version
    assert_equal "$(stat -c %a out/n1/setuid)" 755
    assert_equal "$(leftovers "$TMPDIR")" ''
}

test_pattern_never_matches_a_parent() {
    mkdir -p "$HOME"/{skel,bare}
    touch "$HOME"/{beside,skel/.profile,skel/plain}
    clusrun get -w n1 'bare/../skel/.*' out
    assert_equal "$(ls -A out/n1)" .profile
    run clusrun get -w n1 --format json 'bare/.*' out
    assert_errors 'n1 failed: cannot find bare/.*'
}

test_directory_in_the_way_leaves_all_the_old_files() {
    mkdir -p "$HOME/tree" out/n1/tree/5
    touch "$HOME"/tree/{1..9}
    run clusrun get -w n1 --format json tree out
    assert_errors 'n1 failed: cannot store 5: a directory here has that name'
    assert_listing out/n1/tree 5
}

test_copy_into_its_own_source_is_stopped() {
    mkdir "$HOME/tree"
    stand_in tar <<<"until compgen -G '$HOME/tree/out/n1/.clusrun-*' >/dev/null; do sleep 0.05; done; tar \"\$@\""
    run clusrun get -w n1 tree "$HOME/tree/out"
    assert_status 1
    assert_has "$ERR" 'out is inside the source'
    assert_equal "$(ls -A "$HOME/tree/out")" ''
}

test_missing_source_fails_the_node_and_the_rest_arrives() {
    mkdir "$HOME"/{one,two}
    touch "$HOME"/{one,two}/same
    run clusrun get -w n1 --format json absent one/same out
    assert_errors 'n1 failed: cannot find absent'
    assert_listing out/n1 same
    run clusrun get -w n2 --format json 'absent*' out
    assert_errors 'n2 failed: cannot find absent*'
    run clusrun get -w n2 --format json '*/same' out
    assert_errors 'n2 failed: two of the sources are named same'
    assert_listing out n1
    run clusrun get -w n1 \~alice/file out
    assert_status 2
    assert_has "$ERR" "another user's home directory"
    run clusrun get -w n1 one out/n1/same/below
    assert_status 2
    assert_has "$ERR" 'cannot write in out/n1/same/below: Not a directory'
}

test_checksum_skips_equal_files_and_mends_the_rest() {
    make_tree "$HOME/tree"
    echo top | tee "$HOME/data" >"$HOME/same"
    clusrun get -w n1 --checksum tree data same out
    local copy=out/n1/tree kept
    kept=$(stat -c %i "$copy"/{nothing,.hidden/deep/program} out/n1/{data,same})
    printf XXXXXXXX | dd of="$copy/data" conv=notrunc status=none
    echo wrong >"$copy/back\\slash"
    chmod 600 "$copy/.hidden/deep/program"
    touch -d 1999-01-01 "$copy/nothing"
    run clusrun get -w n1 --checksum --format json tree data same out
    assert_json "$OUT" .note 'equal already, and not fetched: 11 of 33 files'
    assert_copy "$HOME/tree" "$copy"
    assert_equal "$(stat -c %i "$copy"/{nothing,.hidden/deep/program} out/n1/{data,same})" "$kept"
}

test_checksum_skips_many_sources_in_a_row() {
    touch "$HOME"/{01..40}.log
    clusrun get -w n1 '*.log' out
    echo more >"$HOME/39.log"
    run clusrun get -w n1 --checksum --format json '*.log' out
    assert_json "$OUT" .note 'equal already, and not fetched: 39 of 40 files'
    assert_file out/n1/39.log more
}

test_damaged_short_or_padded_file_is_not_kept() {
    { echo new-content && head -c 200000 /dev/zero; } >"$HOME/file"
    mkdir -p out/n1
    echo old >out/n1/file
    fails() {
        run clusrun get -w n1 "${@:2}" file out
        assert_status 1
        assert_has "$ERR" "$1"
        assert_equal "$(ls -A out/n1)" file
        assert_file out/n1/file old
    }
    stand_in tar <<<'tar "$@" | sed s/new-content/bad-content/'
    fails 'file has the wrong checksum' --checksum
    stand_in tar <<<'tar "$@" | head -c 102400'
    fails 'the node sent a damaged archive'
    stand_in tar <<<'tar "$@"; echo "tar: file: File shrank by 9 bytes; padding with zeros" >&2; exit 1'
    fails 'File shrank'
    stand_in tar <<<'true'
    fails "the node's tar did not send file"
    stand_in tar <<<'tar -cf - -T /dev/null'
    fails "the node's tar did not send file"
    stand_in tar <<<'tar --transform s/file/other/ "$@"'
    fails 'other, which was not asked for'

    stand_in tar <<<'tar "$@"; echo "tar: file: file changed as we read it" >&2; exit 1'
    run clusrun get -w n1 file out
    assert_status 0
    assert_has "$ERR" 'n1: tar: file: file changed as we read it'
    assert cmp "$HOME/file" out/n1/file
}

test_full_disk_and_interruption_leave_nothing() {
    head -c 3000000 /dev/urandom >"$HOME/file"
    run_with_tmpfs size=128k out clusrun get -w 'n[1-3]' -f 1 --format json file out
    assert_status 3
    assert_errors 'n1 failed: cannot write file: No space left on device' 'n2 skipped: the run was stopped' \
        'n3 skipped: the run was stopped'
    assert_json "$OUT" 'select(.output_error).node' n1
    assert_equal "$(ls -A out)" ''

    stand_in tar <<<'tar "$@" | head -c 1000000; sleep 600'
    start clusrun get -w n1 --format json file out
    wait_until compgen -G 'out/n1/.clusrun-*/file'
    kill -INT "$RUN_PID"
    finish
    assert_errors 'n1 cancelled: interrupted'
    assert_equal "$(ls -A out)" ''
}

test_names_and_links_from_a_node_stay_inside_its_directory() {
    mkdir outside parts
    echo precious >outside/file
    echo planted >parts/file
    mkdir "$HOME/wanted"
    ln -s "$SCRATCH/outside" parts/link
    ln -s "$SCRATCH/outside/file" parts/pointer
    ln parts/file parts/twin
    sends() {
        stand_in tar <<<"tar -cPf - -C $SCRATCH/parts ${*:2}"
        run clusrun get -w n1 wanted/. out
        assert_has "$ERR" "$1"
        assert_equal "$(ls -A outside)" file
        assert_file outside/file precious
        assert_equal "$(stat -c %h outside/file)$(leftovers out)" 1
    }
    sends 'leads out' --transform 's,^,../../../outside/,' file
    sends 'leads out' --transform "s,^,$SCRATCH/outside/," file
    sends 'as if a link or a file were a directory' --transform 's,^file,link/file,' link file
    sends 'two things named pointer' --transform 's,^file,pointer,' pointer file
    sends 'leads out' --transform "s,^file,$SCRATCH/outside/file,RSh" file twin
    sends 'as if a link' --transform 's,^file,link/file,RSh' link file twin

    # Links that one run has stored are replaced by the next, and not followed.
    sends '1 ok' link pointer
    sends '1 ok' --transform 's,^file,link/file,' file
    sends '1 ok' --transform 's,^file,pointer,' file
    assert_file out/n1/link/file planted
    rm -r out/n1
    ln -s ../outside out/n1
    sends 'out/n1 is a symbolic link' file
}

test_resume_fetches_into_the_same_directory() {
    run clusrun get -w 'n[1-2]' --checksum late out
    assert_status 1
    echo here >"$HOME/late"
    (cd / && clusrun resume)
    assert_file out/n2/late here
}

test_date_and_run_in_the_directory_are_those_of_the_run_when_it_is_resumed_too() {
    stand_in tar <<<"[[ \$CLUSRUN_NODE = n1 || -e $SCRATCH/mended ]] && tar \"\$@\""
    touch "$HOME/file"
    run clusrun get -w 'n[1-2]' -d record file 'out/{date}/{run}/{other}'
    assert_status 1
    touch mended
    clusrun resume record
    find out -type f -printf '%h\n' | sort | xargs >found
    local place
    place="out/[0-9]{4}-[0-9_.-]+/$(run_id_of record)/[{]other[}]"
    assert_matches found "^($place)/n1 \\1/n2\$"
}

# assert_files DIR PATH...: exactly these files and links, in sorted order.
assert_files() {
    assert_equal "$(find "$1" ! -type d -printf '%P\n' | LC_ALL=C sort | paste -sd' ')" "${*:2}"
}

test_parents_keeps_whole_paths() {
    local option
    make_tree "$HOME/deep/tree"
    mkdir "$HOME"/{a,b}
    echo a >"$HOME/a/same"
    echo b | tee "$HOME/b/same" >"$HOME/"'b/tab\t'
    for option in --no-summary --checksum --checksum; do
        run clusrun get -w n1 --parents $option '?/same' 'b/tab\t' \~/deep//./tree/ "/$HOME/a" \
            /proc/sys/kernel/ostype /proc/version out
        assert_status 0
        assert_copy "$HOME/deep/tree" out/n1/deep/tree
        assert_file out/n1/a/same a
        assert_file out/n1/b/same b
        assert_file 'out/n1/b/tab\t' b
        assert_files "out/n1/$HOME" a/same
        assert_files out/n1/proc sys/kernel/ostype version
        assert_file out/n1/proc/sys/kernel/ostype Linux
    done
    assert_has "$ERR" 'equal already'
    assert_equal "$(stat -c %a out/n1/deep)" 700

    run clusrun get -w n2 --parents --format json a/same a out
    assert_errors 'n2 failed: a/same is inside another source'
    run clusrun get -w n2 --parents --format json a/same a//same out
    assert_errors 'n2 failed: two of the sources are named a/same'
    run clusrun get -w n2 --parents a/../b out
    assert_status 2
    assert_listing out n1
    assert_equal "$(leftovers out "$TMPDIR")" ''
}

test_newer_fetches_only_what_was_modified() {
    local option
    make_tree tree
    mkdir -p logs/{quiet,busy}
    touch -d '61 minutes ago' logs/{old,quiet/old,busy/old}
    touch -d '59 minutes ago' logs/busy/recent
    ln -s busy/recent logs/current
    for option in --no-summary --checksum --checksum; do
        TRANSPORT=$NATIVE run clusrun get -w n1 --newer 1h $option "$SCRATCH"/{tree,logs,logs/old} \
            /proc/version out
        assert_status 0
        assert_files out/n1/logs busy/recent current
        assert_listing out/n1 logs tree version
        assert_equal "$(diff -rq --no-dereference tree out/n1/tree)" $'Only in tree: data\nOnly in tree: empty'
    done
    assert_equal "$(stat -c %Y out/n1/logs/busy/recent)" "$(stat -c %Y logs/busy/recent)"

    run clusrun get -w n2 --newer 30m --format json "$SCRATCH/logs/busy" out
    assert_json "$OUT" '"\(.state): \(.note)"' 'ok: no file is new enough'
    assert_listing out n1
    clusrun get -w n2 --newer 1h --parents "$SCRATCH/logs/"{current,quiet} out
    assert_files "out/n2/$SCRATCH" logs/current
    assert not test -L "out/n2/$SCRATCH/logs/current"
    clusrun get -w n3 --newer 1h "$TMPDIR" out
}

test_newer_goes_by_the_nodes_clock() {
    mkdir "$HOME/logs"
    touch -d '2001-02-03 04:00' "$HOME/logs/old"
    touch -d '2001-02-03 04:50' "$HOME/logs/new"
    stand_in date <<<'date -d "2001-02-03 05:00" "$@"'
    clusrun get -w n1 --newer 30m logs out
    assert_files out/n1 logs/new
}

test_newer_is_not_ok_when_find_or_tar_fails() {
    mkdir "$HOME/logs"
    touch "$HOME/logs/new"
    stand_in tar <<<'echo "tar: x: file changed as we read it" >&2; kill -9 $$'
    run clusrun get -w n1 --newer 1h logs out
    assert_status 1
    assert_has "$ERR" 'tar ended with 137'
    rm "$TMPDIR/bin/tar"
    stand_in find <<<"find \"\$@\"; echo \"find: './logs/./private': Permission denied\" >&2; exit 1"
    run clusrun get -w n1 --newer 1h logs out
    assert_status 1
    assert_has "$ERR" "logs/private': Permission denied"
    assert test -e out/n1/logs/new
}

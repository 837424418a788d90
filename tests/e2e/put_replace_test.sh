# `put` over files that exist: what they keep, and those that can be written but not replaced.

export TRANSPORTS=local
# shellcheck source=copy/trees.sh
source "$TOP/tests/e2e/copy/trees.sh"
# shellcheck source=storage/storage.sh
source "$TOP/tests/e2e/storage/storage.sh"

need_root() {
    ((EUID == 0)) || skip "needs root, to give files to other users"
}

# put_gives NOTE PUT_ARGUMENT...: the put is ok, with this note.
put_gives() {
    run clusrun put -w "${NODE:-n1}" --format json "${@:2}"
    assert_json "$OUT" '"\(.state): \(.error // .note)"' "ok: $1"
}

# As for a mount point, so that files are written in place.
refuse_renames() {
    stand_in mv <<<'[ "$1" != -f ] && mv "$@"'
}

test_file_keeps_its_acl_and_attributes_and_is_still_renamed() {
    need_command setfacl
    need_command setfattr
    local name before
    mkdir tree "$HOME/tree"
    for name in key $'odd\nname' bare; do
        echo new >"tree/$name"
        echo old >"$HOME/tree/$name"
    done
    setfattr -n user.origin -v site "$HOME/tree/key" || skip "this file system has no attributes"
    chmod 400 {.,"$HOME"}/tree/*
    setfacl -m u:4242:r "$HOME"/tree/{key,odd*}
    setfacl -d -m u:4343:rw "$HOME/tree"
    before=$(cd && getfacl -n tree tree/* && getfattr -d tree/*)
    exec 5<"$HOME/tree/key"
    put_gives null tree .
    assert diff -r tree "$HOME/tree"
    assert_equal "$(cd && getfacl -n tree tree/* && getfattr -d tree/*)" "$before"
    assert_equal "$(cat <&5)" old
    put_gives null tree/bare tree
    put_gives 'equal already, and not sent: 3 of 3 files' --checksum tree .
    assert_equal "$(cd && getfacl -n tree tree/* && getfattr -d tree/*)" "$before"
}

test_file_keeps_its_owner_and_group_with_any_cp() {
    need_root
    need_command busybox
    need_command setfacl
    local round
    mkdir tree "$HOME/tree"
    touch {.,"$HOME"}/tree/{secret,shared}
    chmod 600 {.,"$HOME"}/tree/secret
    chmod 640 {.,"$HOME"}/tree/shared
    chown 4242:4343 "$HOME"/tree/*
    setfacl -m u:4444:r "$HOME/tree/shared"
    for round in null 'written in place: ./tree/shared'; do
        [[ $round = null ]] || use_busybox
        echo "$round" | tee tree/secret >tree/shared
        put_gives "$round" tree .
        assert_copy tree "$HOME/tree"
        assert_equal "$(stat -c %u:%g "$HOME"/tree/* | xargs)" '4242:4343 4242:4343'
        assert_equal "$(getfacl -cnp "$HOME/tree/shared" | grep 4444)" user:4444:r--
    done
}

test_root_takes_over_a_file_that_anyone_could_have_made() {
    need_root
    mkdir -m 1777 "$HOME/tmp"
    echo new | tee installer >"$HOME/tmp/installer"
    chown 4242 "$HOME/tmp/installer"
    put_gives 'taken over from another user, in a directory that all may write in: installer' \
        installer tmp
    assert_equal "$(stat -c %u "$HOME/tmp/installer")" 0
}

test_other_hard_links_keep_the_old_bytes() {
    mkdir tree "$HOME/tree"
    echo 'longer and old' >"$HOME/tree/a"
    ln "$HOME/tree/a" "$HOME/twin"
    echo new >tree/a
    touch -d 2001-02-03 tree/a
    put_gives "a new file, which may lack the old one's owner, ACL or hard links: ./tree/a" tree .
    assert_copy tree "$HOME/tree"
    assert_file "$HOME/twin" 'longer and old'

    ln "$HOME/tree/a" "$HOME/tree/b"
    echo other >tree/b
    run clusrun put -w n1 --checksum tree .
    assert_has "$ERR" "a new file, which may lack the old one's owner, ACL or hard links: ./tree/b"
    assert_copy tree "$HOME/tree"
}

test_running_program_with_hard_links_is_replaced() {
    cp "$BASH" "$HOME/program"
    ln "$HOME/program" "$HOME/twin"
    install -m 755 /dev/null program
    run "$HOME/program" -c 'clusrun put -w n1 program . && true'
    assert_status 0
    assert_has "$ERR" 'a new file, which may lack'
    assert cmp program "$HOME/program"
}

test_mode_that_opens_a_file_or_changes_a_directory_is_named() {
    mkdir tree "$HOME/tree"
    touch {.,"$HOME"}/tree/{a,b,closed,script}
    chmod 600 "$HOME"/tree/{a,b} tree/closed
    chmod 644 tree/{a,b} "$HOME"/tree/{closed,script}
    chmod 755 tree tree/script
    chmod 700 "$HOME/tree"
    put_gives 'the copied mode allows more than the old one: tree/a (600 to 644) and 1 more; the copied mode changes a directory: tree (700 to 755)' \
        tree .
    assert_copy tree "$HOME/tree"
    put_gives null tree .
    chmod 600 "$HOME/tree/a"
    put_gives 'equal already, and not sent: 1 of 1 files; the copied mode allows more than the old one: a (600 to 644)' \
        --checksum tree/a tree
}

test_ordinary_user_updates_what_it_may_write_but_not_replace() {
    start_account_sshd plain
    local home=$NODE_HOME
    mkdir -p tree/{closed,sticky,open}
    echo new | tee tree/{closed,sticky,open}/file >tree/open/fresh
    chmod 666 tree/*/file
    chmod 1777 tree/sticky
    cp -a tree "$home"
    rm "$home/tree/open/fresh"
    echo 'longer and old' | tee "$home"/tree/*/file >/dev/null
    chown "$(stat -c %u:%g "$home")" "$home/tree/open"
    TRANSPORT=$NATIVE run clusrun put -w plain tree .
    assert_status 0
    assert_has "$ERR" 'written in place: ./tree/closed/file and 2 more; a mode or time is not set'
    assert diff -r tree "$home/tree"
    assert_equal "$(stat -c %u "$home"/tree/*/file | xargs)" '0 0 0'

    echo newer | tee tree/closed/{file,added} >tree/open/file
    TRANSPORT=$NATIVE run clusrun put -w plain tree .
    assert_status 1
    assert_matches "$ERR" 'closed.*Permission denied'
    assert_equal "$(cat "$home"/tree/*/file | xargs)$(leftovers "$home")" 'new new new'
}

test_mounted_file_and_file_on_a_read_only_disk() {
    local isolate=(unshare --mount)
    ((EUID == 0)) || isolate+=(--map-root-user)
    "${isolate[@]}" true 2>/dev/null || skip "needs root, to mount in a namespace"
    mkdir "$HOME"/{etc,frozen}
    touch "$HOME"/{etc,frozen}/hosts
    echo old | tee one >two
    echo new >hosts
    run "${isolate[@]}" sh -ec '
        mount --bind ~/frozen ~/frozen; mount -o remount,bind,ro ~/frozen
        mount --bind one ~/etc/hosts; mount --bind two ~/frozen/hosts
        clusrun put -w n1 hosts etc; clusrun put -w n1 --checksum hosts frozen/hosts'
    assert_status 0
    assert_equal "$(cat one two | xargs)$(leftovers "$HOME" "$TMPDIR")" 'new new'
}

test_file_written_in_place_gets_its_bytes_back_on_a_full_disk() {
    mkdir disk
    seq 5000 | tee old >disk/file
    refuse_renames
    # There is room for the new file and the old one's copy, but not for the old one to grow.
    head -c 100000 /dev/urandom >file
    chmod 600 file
    chmod 644 disk/file
    run_with_tmpfs size=192k disk clusrun put -w n1 file "$SCRATCH/disk"
    assert_status 1
    assert_matches "$ERR" "cannot write $SCRATCH/disk/file: .*No space left"
    assert cmp old disk/file
    assert_equal "$(stat -c %a disk/file)" 644
    assert_equal "$(leftovers disk)" ''
}

test_checksum_starts_no_program_for_each_time() {
    local number
    mkdir tree
    for number in {1..20}; do
        touch -d "@$((1000000000 + number))" "tree/$number"$' \xff'
    done
    clusrun put -w n1 tree .
    touch "$HOME"/tree/*
    stand_in touch <<<"echo >>$SCRATCH/calls; touch \"\$@\""
    put_gives 'equal already, and not sent: 20 of 20 files' --checksum tree .
    assert_copy tree "$HOME/tree"
    stand_in perl <<<false
    put_gives 'equal already, and not sent: 20 of 20 files' --checksum tree .
    assert not test -e calls

    find "$HOME/tree" -type f -exec /usr/bin/env -i touch {} +
    put_gives 'equal already, and not sent: 20 of 20 files' --checksum tree .
    assert_copy tree "$HOME/tree"
}

test_file_written_in_place_is_closed_before_it_gets_the_new_bytes() {
    echo old >"$HOME/key"
    refuse_renames
    echo secret >key
    chmod 705 "$HOME/key"
    chmod 640 key
    stand_in dd <<<"stat -c %a ~/key >>$SCRATCH/modes; dd \"\$@\""
    put_gives 'the copied mode allows more than the old one: key (705 to 640); written in place: ./key' key .
    assert_equal "$(sort -u modes)" 700
    assert_equal "$(stat -c %a "$HOME/key")" 640
}

test_default_acl_opens_no_file_while_it_waits() {
    need_command setfacl
    echo secret | tee "$HOME/key" >key
    echo more >>key
    chmod 600 key "$HOME/key"
    refuse_renames
    setfacl -d -m u:4242:rwx,o:rx "$HOME" || skip "this file system has no ACLs"
    stand_in dd <<<"stat -c %a ~/.clusrun-* >>$SCRATCH/modes; dd \"\$@\""
    put_gives 'written in place: ./key' key .
    assert_equal "$(sort -u modes)" 700
}

test_root_takes_over_such_a_file_though_it_is_equal() {
    need_root
    local name
    mkdir -m 1777 "$HOME/tmp"
    for name in installer $'odd\nname'; do
        echo new | tee "$name" >"$HOME/tmp/$name"
        chown 4242 "$HOME/tmp/$name"
        put_gives "taken over from another user, in a directory that all may write in: $name" \
            --checksum "$name" tmp
        assert_equal "$(stat -c %u "$HOME/tmp/$name")" 0
    done
}

test_set_id_bit_of_roots_file_lends_out_no_other_user_or_group() {
    need_root
    local option
    echo new >program
    chmod 6755 program
    for option in --no-summary --checksum; do
        install -m 755 -o 4242 -g 4343 program "$HOME/program"
        run clusrun put -w n1 --format json "$option" program .
        assert_equal "$(stat -c '%a %u:%g' "$HOME/program")" '755 4242:4343'
        assert_has "$OUT" 'a mode or time is not set: the set-ID bit of program'
    done
    install -m 2755 -g 4343 program "$HOME/program"
    clusrun put -w n1 program .
    assert_equal "$(stat -c '%a %u:%g' "$HOME/program")" '6755 0:4343'
}

# Who did it: the record, and the lines that `audit: syslog` asks for.

# Makes `private`, which runs a program with a /dev/log and an /etc/clusrun of this test's own.
start_syslog() {
    can_unshare || skip "a private /dev/log needs root"
    mkdir -p dev real-dev etc-changes/clusrun "$TEST_DIR/listener"
    ln -s "$SCRATCH"/real-dev/{null,zero,urandom} dev/
    touch syslog
    launch "$TEST_DIR/listener" ready perl -MSocket -e '
        socket(my $socket, PF_UNIX, SOCK_DGRAM, 0) or die $!;
        bind($socket, sockaddr_un("dev/log")) or die $!;
        print STDERR "ready\n";
        while (defined recv($socket, my $line, 65536, 0)) {
            open(my $out, ">>", "syslog") or die $!;
            print $out "$line\n";
        }' || fail "$(<"$TEST_DIR/listener/log")"
}

private() {
    rm -rf etc
    cp -a /etc etc
    cp -r etc-changes/. etc
    unshare --mount sh -ec 'mount --rbind /dev real-dev; mount --bind dev /dev
        mount --bind etc /etc; exec "$@"' - "$@"
}

# fields EVENT: prints the JSON of those lines.
fields() {
    sed -n "s/^<85>.* clusrun\[[0-9]*\]: $1 //p" syslog
}

test_the_record_has_the_person_and_the_folded_nodes() {
    SUDO_USER=alice run clusrun -w n1,n2,n3 -d out --note 'ticket 7' true
    assert_json out/run.json '.nodeset, .note, .command' 'n[1-3]' 'ticket 7' true
    local login person=alice
    login=$(</proc/self/loginuid)
    [[ $login == @("$EUID"|4294967295) ]] || person=$(id -nu "$login" || echo "$login")
    assert_json out/run.json .person "$person"
    run "$CLUSRUN" history --format json
    assert_json "$OUT" .person "$person"
}

test_the_users_config_cannot_turn_the_systems_off() {
    start_syslog
    echo 'Audit: SYSLOG' >etc-changes/clusrun/config.yaml
    echo 'audit: none' >config.yaml
    run private clusrun --config config.yaml -w 'n[1-2]' --env KEY=secret -d out \
        --note $'one\n<85>clusrun[1]: end {}' $'test $CLUSRUN_NODE = n1\n#%n\e'
    assert_status 1
    wait_until has syslog '"states"'
    assert_equal "$(wc -l <syslog)" 2
    assert_lacks syslog secret
    assert_json <(fields start) '[.run, .verb, .user, .nodes, .count]' \
        "[$(jq .run out/run.json),\"run\",\"root\",\"n[1-2]\",2]"
    assert_equal "$(fields start | jq -c '[.note, .command]')" "$(jq -c '[.note, .command]' out/run.json)"
    assert_json <(fields end) .states '{"ok":1,"failed":1}'

    run private clusrun resume out
    wait_until awk 'END { exit NR != 4 }' syslog
    assert_json <(fields start) '[.verb, .nodes]' '["run","n[1-2]"]' '["resume","n2"]'
}

test_only_what_runs_is_logged_and_only_when_asked() {
    start_syslog
    echo 'audit: syslog' >config.yaml
    run private clusrun -w n1 echo unlogged
    assert_status 0
    run private clusrun --config config.yaml -w n1 --dry-run echo unlogged
    assert_status 0
    run private clusrun --config config.yaml -w n1 ": $(seq -s ' ' 3000)"
    wait_until has syslog '"states"'
    assert_lacks syslog unlogged
    assert_json <(fields start) '.command | [length, endswith("...")]' '[1503,true]'
}

test_a_bad_value_is_named() {
    echo 'audit: yes' >config.yaml
    run clusrun --config config.yaml -w n1 true
    assert_status 2
    assert_has "$ERR" 'config.yaml:1: audit: write syslog or none'
}

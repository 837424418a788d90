# The link named clush beside the real one.
export APT_PACKAGES=clustershell DNF_PACKAGES=clustershell TIME_LIMIT=300

# shellcheck source=tests/e2e/compat/clush.sh
source "$TOP/tests/e2e/compat/clush.sh"

# Three nodes agree, one differs in a line, one is silent, and one fails with the usual output.
MIXED='case $TEST_NODE in n5) exit;; esac; echo a; test $TEST_NODE = n2 && echo x || echo b
    echo; printf end; test $TEST_NODE != n6 || exit 3'

alike() { assert_like_peer clush "$@"; }
alike_unordered() { NORMALIZE="sort" assert_like_peer clush "$@"; }

# A slow run of clush writes its progress there, too.
assert_same_stderr() {
    assert_equal "$(sort "$ERR")" "$(sed -E 's,clush: +[0-9]+/[0-9]+ *,,g; s/ *\r//g' "$ERR.peer" | sort)"
}

test_layouts() {
    set_up_clustershell
    local flags
    for flags in -b -bN -bq -bS -bqS -L -LN -bL -bLN --diff -br '-b -O node_count=no'; do
        # shellcheck disable=SC2086
        alike $flags -R exec -w 'n[1-6]' "TEST_NODE=%h; $MIXED"
        assert_same_stderr
    done
    for flags in -n -N -S -qS -bv; do
        # shellcheck disable=SC2086
        alike_unordered $flags -w 'n[1-6]' "$MIXED"
        assert_same_stderr
    done
}

test_streams() {
    set_up_clustershell
    alike -b -w 'n[1-2]' 'echo bad >&2'
    assert_same_stderr
    alike -B -w 'n[1-2]' 'echo bad >&2'
    alike -BL -w 'n[1-2]' 'echo bad >&2'
    alike -w n1 'printf "a\r\nb\n\n  d"'
    alike -b -w n1 'printf "a\r\nb\n\n  d"'
    alike -b -w 'n[1-2]' seq 20000
    alike -w n1 echo "'a  b'" -n -w n2
    alike -w n1 -- echo a
    WORD=a alike -R exec -w a 'pwd; echo $WORD'
    alike -b -w 'm[8-12],n1' 'echo $TEST_NODE'
}

test_stdin() {
    set_up_clustershell
    seq 100000 >input
    INPUT=input alike -b -w 'n[1-3]' cksum
    INPUT=input alike -b -f 1 -w 'n[1-3]' cksum
    INPUT=input alike -nb -w 'n[1-3]' cksum
    INPUT=input alike -b -R exec -w a,b cksum
    echo 'echo $TEST_NODE' >input
    INPUT=input alike -b -w 'n[1-2]' sh
    INPUT=input alike -b -w 'n[1-2]'
}

test_statuses() {
    set_up_clustershell
    alike -S -w 'n[1-3]' 'exit ${TEST_NODE#n}'
    assert_status 3
    alike -O maxrc=yes -w n1 exit 7
    alike -w n1,gone echo a
    alike -S -w n1,gone echo a
    alike -S -w n1 'kill -9 $$'
    alike -S -R exec -w a 'kill -9 $$'
    alike -S -R exec -w a 'kill -XCPU $$'
    alike -S -R exec -u 0.5 -w a 'echo a; exec sleep 5'
    alike -b -R exec -u 0.5 -w a,b 'exec sleep 5'
    assert_same_stderr
    alike -w n1 -x n1 true
    alike -w 'n[1-' true
    alike --diff -L -w n1 true
    alike -m unknown -w n1 true
    alike -O fanout -w n1 true
}

test_selection() {
    set_up_clustershell
    printf 'n1 n[3-4]\n@rack10\n' >hosts
    local words
    while read -ra words; do
        alike -L -R exec "${words[@]}" echo %h %n '%{host}x' 100%%
    done <<'END'
-w n10,n9 -w a -x n9
-a -X rack[2,10]
-g web,Web -x n1
-s roles -g web
-g roles:far
--hostfile hosts -x @rack2
-w @both&*[2-3]
-w n1 -x @broken:a
-w @unknown
END
}

test_settings() {
    set_up_clustershell
    printf '[mode:loud]\ncommand_prefix: echo "a  b"\nmaxrc: yes\n' >etc/clush.conf.d/loud.conf
    alike -m loud -w n1 'c; exit 4'
    assert_status 4
    printf '[Main]\nssh_options = -F %s\n  -oSetEnv=LC_A=1\nNode_Count = off\n' "$SSH_CONFIG" >other
    alike --conf other -b -w 'n[1-2]' echo a
    alike -o "-F $SSH_CONFIG -p $(node_port n2) -oStrictHostKeyChecking=no -oHostKeyAlias=%%h" \
        -l "$(id -un)" -t 5 -w n1 'echo $TEST_NODE'
    assert_stdout 'n1: n2'
}

# alike_files ARGUMENT...: both leave the same files in the directory `to`.
alike_files() {
    rm -rf to to.peer
    mkdir to
    run clush "$@" </dev/null
    local peer_status=$STATUS
    mv to to.peer
    mkdir to
    run "$LINKS/clush" "$@" </dev/null
    assert_status "$peer_status"
    assert diff -r to.peer to
}

test_files() {
    set_up_clustershell
    mkdir -p tree/below
    echo a >tree/below/a
    echo b >file
    alike_files -w 'n[1-6]' --outdir to/out --errdir to/err "echo bad >&2; $MIXED"
    alike_files -w n1 --copy file tree --dest "$PWD/to"
    alike_files -w n1 -c file --dest "$PWD/to/renamed" -p
    alike_files -w n1 -c tree/ --dest "$PWD/to/new"
    alike_files -w n1 -c missing --dest "$PWD/to"
    alike_files -w n1 -c file --dest "$PWD/to/no/such"
    alike_files -S -w n1 -c file --dest "$PWD/to/no/such"
    alike_files -w 'n[1-2]' --rcopy "$PWD/file" "$PWD/tree" --dest to
    alike_files -S -w n1 --rcopy "$PWD/missing" --dest to
    alike_files -w n1 --rcopy "$PWD/file" --dest to/missing
    alike_files -w n1 -o "-F $SSH_CONFIG -P $(node_port n1) -p" --rcopy "$PWD/file" --dest to
}

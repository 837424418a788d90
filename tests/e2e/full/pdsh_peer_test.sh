# The links named pdsh, pdcp and rpdcp beside the real programs.
export APT_PACKAGES=pdsh DNF_PACKAGES="pdsh pdsh-rcmd-ssh pdsh-mod-genders"

# shellcheck source=tests/e2e/compat/pdsh.sh
source "$TOP/tests/e2e/compat/pdsh.sh"

alike() {
    echo "pdsh $*" >&2
    NORMALIZE=${NORMALIZE:-sort} assert_like_peer pdsh "$@"
}

without_paths() { grep -av -e '^Full program' -e '^Remote program' || true; }

# Each line is the words of one call, which -q and -Q are to list alike.
list_alike() {
    local words
    while read -ra words; do
        NORMALIZE=without_paths alike -q "${words[@]}"
        NORMALIZE=without_paths alike -Q "${words[@]}"
    done
}

test_hosts() {
    prepare_pdsh
    list_alike <<'END'
-w n3,n1,n2,a01,a02,a3,b[1-2]x,c[1-2]d[1-2],q9,q10,n099,n100,x1,x3,x2,login
-w n[08-11] -w n[5,1-2] -x n09,n[1-2]
-w n[1-20],-n[3-5],-/1$/
-w n[1-20] -w /n1[0-3]/ -x /2
-w n[1-20],/n[1,2]$/
-w ^lists/hosts
-w ^lists/hosts,n7,-n1 -x ^last
-w n[1-8],-^lists/more
-w ssh:ops@n[1-2],ops@n3,exec:n4 -x n1
-w ops@a.example,b.example,10.0.0.[1-3]
-w n1 -l ops -t 3 -u 4 -f 5 -b -N -S echo a -b
-w n1 -x n1
-w ^missing
-w n1,/(/
-x n1
END
    WCOLL=lists/hosts list_alike <<<$'-x n1\n-w -n2\n-w /[12]/\n-w n7\n-g gpu'
    FANOUT=7 PDSH_CONNECT_TIMEOUT=8 PDSH_COMMAND_TIMEOUT=9 DSHPATH=/bin list_alike <<<$'-w n1\n-f 2 -w n1'
    INPUT=lists/more list_alike <<<$'-w - true\n-w n[1-5] -x ^- true'
    NORMALIZE=without_paths alike -Q -w 'n1 n2, n3'
}

test_genders() {
    prepare_pdsh
    list_alike <<'END'
-a
-A
-a -i
-A -X compute
-A -X nosuch -x n4
-A -w /n/
-g compute
-g compute -i
-g compute -x n1
-g all
-g GPU
-g gpu,GPU
-g rack
-g rack=2
-g altname=mn2
-g nosuch
-g compute&&rack=1
-g compute--rack=1
-g ~compute
-g ~(compute||gpu)
-g gpu||compute&&rack=2
-g gpu||(compute&&rack=1)
-g compute&&
-g compute -a
-w n4,n3,other,mn1 -g compute
-w n4,n3,other,mn1 -X compute
-w n4,n3,other,mn1 -i
-w n4 -a
-F missing -a
-F ./genders -M genders -g gpu
END
    echo 'other gpu' >lists/second
    PDSH_GENDERS_FILE=lists/second list_alike <<<$'-g gpu\n-F genders -g gpu'
    echo 'n[1-2] pdsh_rcmd_type=ops@exec' >genders
    alike -a echo %u on %h
    assert_stdout_unordered 'n1: ops on n1' 'n2: ops on n2'
}

test_commands() {
    prepare_pdsh
    alike -w 'n[1-3]' 'echo $TEST_NODE; echo; echo bad >&2; exit 3'
    assert_equal "$(sort "$ERR")" "$(sort "$ERR.peer")"
    alike -Nw n1,n2 echo "'a  b'" -n '$TEST_NODE'
    alike -w n1 printf "'a\\nb'"
    alike -w n2,n1 "echo %h %n %u '%h' \"%n\" %%h %%%n %z; echo \$TEST_NODE"
    alike -w n1 "printf '%s %%s\\n' a b"
    alike -w n2,n1 $'cat <<"END"\n%h \'is\' $not %n!\nEND'
    local text
    while read -r text; do
        alike -w n2,n1 "A0=a A1=b A=c; $text"
    done <<'END'
echo "it's %h" 'a "%h%n" b' x%hy "$A-%h" '%%h' 50% %h.*
echo $A%n
echo ~%u
B%n=1; echo $B0
echo a %n</dev/null b
echo {0..%n} $((%n + 1)) "$(echo '%h')" \%h # it's
case %h in n1) echo first ;; esac; exit %n
END
    DSHPATH=/usr/bin:/bin:/opt alike -w n1 'echo $PATH'
    alike -w "$(id -un)@n1,ssh:n2" id -un
    PDSH_SSH_ARGS='-x -l %u %h' alike -w n1 id -un
    add_host '*.site *.other' "$(node_port n1)" 'StrictHostKeyChecking no' 'LogLevel ERROR'
    alike -w a.site,b.site,n2 echo %h
    alike -K -w a.site echo %h
    alike -w a.site,a.other echo %h
    printf '%s\n' 'echo $TEST_NODE %n' '' false quit 'echo late' >lines
    INPUT=lines NORMALIZE=cat alike -f 1 -w n1,n2
    head -n 1 lines >line
    INPUT=line NORMALIZE=cat alike -R exec -w n1
}

# A plain clusrun stops reading after four silent seconds.
test_background_processes_are_awaited() {
    prepare_pdsh
    alike -S -w n1 '(sleep 7; echo late) & echo early'
    assert_stdout 'n1: early' 'n1: late'
    alike -S -R exec -w n1 sh -c '(sleep 7; echo late) &'
    assert_stdout 'n1: late'
    alike -S -u 3 -w n1 "sleep 100 & echo \$! >>$PWD/pid"
    assert_status 255
    assert_has "$ERR" 'n1: output: may be cut short'
    xargs kill <pid
}

test_statuses() {
    prepare_pdsh
    alike -S -w 'n[1-3]' 'exit ${TEST_NODE#n}'
    assert_status 3
    alike -S -w n1,gone true
    assert_status 255
    alike -w n1,gone echo up
    alike -S -w n1 'kill -9 $$'
    alike -S -u 1 -R exec -w n1 sleep 10
    assert_status 254
    alike -S -R exec -w n1,n2 sh -c 'exit 1%n'
    alike -R exec -w ops@n1,n2 printf '<%s>\n' 'a  b' '$HOME;' %u@%h:%n
    alike -R nosuch -w n1 true
    alike -Y -w n1 true
    alike -h
}

# The forms of call in DeepSpeed's launcher, Ceph's CBT and Lustre's test framework.
test_callers() {
    prepare_pdsh
    PDSH_SSH_ARGS_APPEND+="             -p $(node_port n1)" \
        alike -S -f 1024 -w n1,m1 'export A=1; export B="x y"; ' "cd $PWD;" \
        printf "'<%s>\\n'" '$A' '"$B"' --world_info=eyJ9== --node_rank=%n "'an argument'" '&& false'
    assert_status 1
    alike -S -f 2 -R ssh -w "$(id -un)@n1,^last" "mkdir -p -m0755 -- $PWD/out; echo \$TEST_NODE"
    alike -t 120 -S -Rssh -w n1,n2 \
        "(PATH=\$PATH:/sbin;   cd $PWD; LUSTRE=\"/l\" bash -c \"echo \\\$LUSTRE; exit 22\")"
    assert_status 22
    alike -t 120 -S -Rssh -w n1 -N cat "$PWD/last"
}

# copy_alike TOOL ARGUMENT...: both leave the same names and bytes in the folder `to`.
copy_alike() {
    local tool statuses=()
    for tool in "$1" "$LINKS/$1"; do
        rm -rf to.peer
        [[ ! -e to ]] || mv to to.peer
        mkdir to
        run "$tool" "${@:2}"
        assert_stdout
        statuses+=("$STATUS")
    done
    assert_equal "${statuses[1]}" "${statuses[0]}"
    assert diff -r to.peer to
}

test_copies() {
    prepare_pdsh
    copy_alike pdcp -w n1 last "$PWD/to/new"
    assert_file to/new n8
    copy_alike pdcp -f 1 -R ssh -w n1,n2 -r lists last "$PWD/to"
    copy_alike pdcp -w n1 -r lists "$PWD/to"
    copy_alike pdcp -w n1 -r lists/ "$PWD/to/"
    copy_alike pdcp -w n1 lists "$PWD/to"
    copy_alike pdcp -w n1 missing "$PWD/to"
    copy_alike pdcp -w gone last "$PWD/to"
    copy_alike pdcp -w n1 last
    touch -d 2001-02-03 last
    chmod 750 last
    copy_alike pdcp -p -w n1 last "$PWD/to"
    assert_equal "$(stat -c '%a %Y' to/last)" "$(stat -c '%a %Y' to.peer/last)"
    local program
    for program in pdcp "$LINKS/pdcp"; do
        chmod 600 to/last
        "$program" -w n1 last "$PWD/to"
        assert_equal "$program $(stat -c %a to/last)" "$program 600"
        "$program" -p -w n1 last "$PWD/to"
        assert_equal "$program $(stat -c %a to/last)" "$program 750"
    done

    copy_alike rpdcp -w n1,n2 "$PWD/last" "$PWD/genders" to
    assert_file to/last.n2 n8
    copy_alike rpdcp -f 10 -R ssh -w "$(id -un)@n1,n2" -r "$PWD/lists/*" to
    copy_alike rpdcp -w n1,n2 -r "$PWD/lists" to
    copy_alike rpdcp -w n1,gone "$PWD/last" to
    copy_alike rpdcp -w n1 "$PWD/missing" to
    copy_alike rpdcp -w n1 "$PWD/last" to/missing
    NORMALIZE=without_paths assert_like_peer pdcp -q -rp -w 'n[1-2]' last lists /tmp
}

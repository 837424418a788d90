# The `clusrun ...` examples of README.md, the man pages, --help and the shipped runbooks still work.
#
# The nodes are this machine, so only the examples in HARMLESS reach one, or a shell. Any other is
# run with --dry-run while every name leads to a closed port. Absolute paths are moved into $SCRATCH.

export APT_PACKAGES=groff-base DNF_PACKAGES=groff-base
export TIME_LIMIT=300

# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"

# The exit status, then the example. The last run has failed on n2, which `report` passes on.
HARMLESS=$(
    cat <<'END'
0 clusrun -w 'n[01-16]' uptime
0 clusrun -w 'n[1-4]' uptime
0 clusrun /nodegroup:GPU /interleaved uptime
0 clusrun -a -b uname -r
0 clusrun -a --format stats df --output=pcent /scratch
0 clusrun --hostfile file uptime
0 clusrun -I genders:file -a uptime
0 clusrun --hostfile pssh:file id
0 clusrun -w n1 -f 8 -u 60 id
0 clusrun -w n1 --stdin file cat
0 clusrun -a --script script
0 clusrun put -g GPU driver.run /tmp
0 clusrun put -a dir /opt
0 clusrun get -a /etc/hosts dir
0 clusrun shell -g GPU
0 clusrun keyscan -a
0 clusrun keyscan -w 'n[01-64]' -J login --yes
0 clusrun keyscan -w n07 --replace
0 clusrun nodes --groups
0 clusrun nodes -v --groups
0 clusrun nodes -w '@GPU!gpu07'
0 clusrun nodes -w n1,n2
0 clusrun nodes -w 'n[1-2]' --format list
0 clusrun nodes -g CPU --format openmpi --slots 10 > hostfile
0 clusrun nodes -I /etc/slurm/slurm.conf --format table
0 clusrun nodes -I slurm: --state idle --format table
0 clusrun connections
0 clusrun connections --close
0 clusrun history
0 clusrun history --limit 1 --format json
1 clusrun attach
1 clusrun attach upgrade
0 clusrun attach burn-in
0 clusrun attach --no-wait -q burn-in
1 clusrun attach --stop /shared/logs
1 clusrun report
1 clusrun report -b
1 clusrun report upgrade
0 clusrun report packages --since packages --format diff
1 clusrun report --format html /shared/logs > /shared/logs/report.html
1 clusrun report --format json /shared/logs | jq -r .node
0 clusrun usage --rates rates.yaml --by cpu
0 clusrun usage --rates rates.yaml --by node
0 clusrun usage --rates rates.yaml --discount 0.8 --format csv /shared/runs/*
0 clusrun usage --rates rates.yaml --by run $(clusrun history --limit 0 | grep -o '^202601[^ ]*')
END
)

# An example that can be run in neither way, then ` # ` and the reason.
NOT_RUN=$(
    cat <<'END'
clusrun tune -w 'n[1-4]' --from linpack --hpl /opt/hpl/xhpl --steps problem-size --memory 90% -d linpack # needs the record of a real tuning
END
)

# The displays and the last column of the tables, without the synopsis' placeholders.
displays() {
    awk 'BEGIN { print ".TH examples 1\n.nf" }
        /^\.(fi|EE|TE)/ { inside = 0 }
        inside { if (table) sub(/.*\t/, ""); if (!table || /^clusrun /) print }
        /^\.(nf|EX|TS)/ { inside = 1; table = /TS/ }' "$1" | groff -man -rLL=500n -Tascii -P-cbou
}

# Keeps the calls of clusrun, a line each, without prompts and comments.
calls() {
    perl -0777 -ne 's/\\\n\s*//g; s/\|\n\s*/| /g; s/ +# .*//g;
        print "$1\n" while /^ *(?:\$ )?((?:\w+=\S+ )*clusrun .*?) *$/mg'
}

examples() {
    local page verb
    {
        sed -n '/^```sh/,/^```$/p' "$TOP/README.md"
        for page in "$TOP"/man/*; do
            displays "$page"
        done
        sed -n 's/^#  //p' "$TOP"/clusrun/verbs/runbook/shipped/* | grep -v 'clusrun resume'
        for verb in $("$CLUSRUN" --help | sed -n '/^Verbs/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
            "$CLUSRUN" "$verb" --help | sed -n '/^Examples:/,/^$/p'
        done
    } | calls | sort -u
}

# What the examples take for granted. Each gets a fresh copy.
make_site() {
    mkdir site
    cd site || return
    export XDG_STATE_HOME=$PWD/state CLUSRUN_INVENTORY=$PWD/hostlists
    mkdir -p hostlists dir dataset keys root/{etc/slurm,opt,scratch,tmp,var/lib/metrics}
    echo 'gpu[06-07] cores=32 gpus=4 gpu=h100 cpu=genoa rack=a1 bmc=localhost' >hostlists/GPU
    echo 'n[1-2,7] cores=8 cpu=genoa rack=a2 bmc=localhost' >hostlists/CPU
    echo 'n[1-2]' >hostlists/storage
    echo n1 | tee file driver.run chrony.conf new.conf dir/a dataset/a >root/etc/hosts
    echo '{{node}}' | tee keys/{gpu06,gpu07,n1,n2,n7}.keytab >motd.in
    echo true | tee script setup.sh burn-in.sh >steps.txt
    echo 'checks: [{name: kernel, run: uname -r, same: true}]' | tee site >site.yaml
    printf '%s\n' 'core_second: 1' 'gpu_second: 10' >rates.yaml
    printf '%s\n' '#PBS -l procs=10' true | tee sum.pbs >linpack.pbs
    echo '<JobDefinition><JobDescription><Application><POSIXApplication>
        <Executable>true</Executable>
        </POSIXApplication></Application></JobDescription></JobDefinition>' >render.jsdl
    cp "$TOP/tests/samples/slurm.conf" root/etc/slurm/
    cp "$TOP/tests/samples/HPL.dat" "$TOP"/clusrun/verbs/runbook/shipped/* .
    echo 'steps: [{run: test $CLUSRUN_NODE = n1}]' >upgrade.yaml

    start_sshd node "HostKey \"$KEYS/host_ed25519\"" 'KexAlgorithms curve25519-sha256'
    add_host '*' "$PORT"
    run clusrun -w n1 -d root/shared/runs/first true
    assert_status 0
    run clusrun -a --name burn-in --durable true
    assert_status 0
    clusrun -a -q --no-summary --name packages true
    clusrun -a -q --no-summary --name packages true
    run clusrun -a --name upgrade --runbook upgrade.yaml
    assert_status 1
    run clusrun -a -d root/shared/logs 'test $CLUSRUN_NODE != n2'
    assert_status 1
    cd "$SCRATCH" || return
    cp -a site pristine
}

# Every absolute path, but no HPC Pack switch, gets $SCRATCH/site/root before it.
confine() {
    perl -pe 's{(?<=[ \x27"<>=:])/(?!(all|interleaved|readynodes)\b|\w+:)}{$ENV{SCRATCH}/site/root/}g' \
        <<<"$1"
}

# xargs splits the words, so that no shell sees them. A pipe or redirection is cut off.
dry_run() {
    local words settings=() verb=()
    mapfile -d '' words < <(perl -pe 's/^((?:\x27[^\x27]*\x27|"[^"]*"|[^|<>;&])*+).*/$1/' <<<"$1" |
        xargs printf '%s\0')
    while [[ ${words[0]} != clusrun ]]; do
        [[ ${words[0]} == SLURM_* ]] || fail "only Slurm's variables may be set: $1"
        settings+=("${words[0]}")
        words=("${words[@]:1}")
    done
    if "$CLUSRUN" --help | sed -n '/^Verbs/,/^$/p' | grep -qe "^  ${words[1]} "; then
        verb=("${words[1]}")
    fi
    sed -i "s/^ *Port .*/    Port $CLOSED_PORT/" "$SSH_CONFIG"
    env "${settings[@]}" clusrun "${verb[@]}" --dry-run "${words[@]:1+${#verb[@]}}"
}

# Prints the example and what it said, unless it ends as it should.
try() {
    local wanted=0 line how=(dry_run)
    while IFS= read -r line; do
        [[ ${line#* } != "$1" ]] || wanted=${line%% *} how=(bash -o pipefail -c)
    done <<<"$HARMLESS"
    write_ssh_config
    rm -rf "$SCRATCH/site"
    cp -a "$SCRATCH/pristine" "$SCRATCH/site"
    cd "$SCRATCH/site" || return
    run "${how[@]}" "$(confine "$1")" </dev/null
    cd "$SCRATCH" || return
    ((STATUS == wanted)) || printf '%s\n  status %s: %s\n' "$1" "$STATUS" "$(head -n 3 "$ERR")"
}

# try_all GREP_ARGUMENT...: those examples that grep picks.
try_all() {
    local example
    make_site
    examples | grep "$@" >picked
    while IFS= read -r example; do
        [[ $'\n'$NOT_RUN == *$'\n'"$example # "* ]] || try "$example"
    done <picked >stale
    assert_file stale
}

test_examples_work() {
    try_all -vE -e '-[RI] slurm'
}

# Even a dry run may ask sinfo, which must be the test's own.
test_slurm_examples_work() {
    start_slurm 2
    try_all -E -e '-[RI] slurm'
}

test_every_listed_example_is_found() {
    examples >found
    { cut -d ' ' -f 2- <<<"$HARMLESS" && awk -F ' # ' 'NF { print $1 }' <<<"$NOT_RUN"; } >listed
    run grep -vxFf found listed
    assert_stdout
}

test_a_stale_example_fails_and_an_unlisted_one_has_no_effect() {
    make_site
    try 'clusrun -a --no-such-option uptime' >stale
    assert_has stale 'status 2'
    try 'clusrun -a -d /made touch /made-too > made; touch made' >stale
    assert_file stale
    assert_has "$OUT" "command: touch $SCRATCH/site/root/made-too"
    assert_equal "$(find . -name 'made*')" ''
}

test_readme_and_manual_name_every_page() {
    local page name
    sed -n '/^\.SH SEE ALSO/,$s/\\//gp' "$TOP/man/clusrun.1" >see_also
    for page in "$TOP"/man/clusrun-*; do
        name=${page##*/}
        assert_has "$TOP/README.md" "(man/$name)"
        assert_has see_also "${name%.*} (${name##*.})"
    done
}

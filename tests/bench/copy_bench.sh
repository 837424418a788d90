# One large file to many nodes and back from a few, beside clush and scp under xargs.

NODES=${NODES:-16}
GET_NODES=${GET_NODES:-$((NODES < 4 ? NODES : 4))}
MEGABYTES=${MEGABYTES:-256}
ROUNDS=${ROUNDS:-1}
GET_ROUNDS=${GET_ROUNDS:-3}

# shellcheck source=homes.sh
source "$TOP/tests/bench/homes.sh"

GCM=-caes128-gcm@openssh.com

# The put_TOOL functions copy `large` into each node's home, and get_TOOL copy it from there to `got`.
put_clusrun() { "$CLUSRUN" put -F ssh_config -t 120 -w "c[1-$NODES]" large .; }
put_clush() { clush -S -o '-F ssh_config' -t 120 -w "c[1-$NODES]" -p --copy large --dest .; }
put_scp() { xargs -a names -P "$NODES" -I {} scp -F ssh_config -p "$@" large {}:; }
put_gcm() { put_scp "$GCM"; }

get_clusrun() { "$CLUSRUN" get -F ssh_config -t 120 -w "c[1-$GET_NODES]" "$@" large got; }
get_openssh() { get_clusrun -R openssh; }
get_clush() { clush -S -o '-F ssh_config' -t 120 -w "c[1-$GET_NODES]" -p --rcopy large --dest got; }
get_scp() { xargs -a few -P "$GET_NODES" -I {} scp -F ssh_config -p "$@" {}:large got/{}; }
get_gcm() { get_scp "$GCM"; }

# take_copies COUNT DIRECTORY...: these hold that many files, each like the source. Removes them.
take_copies() {
    local copies copy
    mapfile -t copies < <(find "${@:2}" -type f -size +0 ! -name '.*')
    expect 'copies' "${#copies[@]}" "$1"
    for copy in "${copies[@]}"; do
        cmp large "$copy" || die "$copy is wrong"
    done
    rm "${copies[@]}"
}

# show VERB TITLE ROUNDS TOOL...
show() {
    local tool wall cpu
    local -A labels=([clusrun]="clusrun $1" [openssh]="clusrun $1 -R openssh" [clush]=clush
        [scp]='xargs -P scp' [gcm]='xargs -P scp, AES-GCM')
    printf 'copy: one file of %s MiB %s, medians of %s rounds\n\n' "$MEGABYTES" "$2" "$3"
    table Tool 'Wall, s' 'Controller CPU, s' "Wall / clusrun's" "CPU / clusrun's"
    for tool in "${@:4}"; do
        wall=$(median "$1-$tool.wall")
        cpu=$(median "$1-$tool.cpu")
        row "${labels[$tool]}" "$(calculate %.2f "$wall")" "$(calculate %.2f "$cpu")" \
            "$(calculate %.2f "$wall / $(median "$1-clusrun.wall")")" \
            "$(calculate %.2f "$cpu / $(median "$1-clusrun.cpu")")"
    done
}

compare_put() {
    local tools=(clusrun clush scp gcm) tool round
    # A virtual machine pays for the first use of its memory, and the first tool should not.
    xargs -a names -I {} cp large {}/home/
    rm c*/home/large
    for ((round = 0; round < ROUNDS; round++)); do
        for tool in "${tools[@]}"; do
            measure "put-$tool" "put_$tool"
            take_copies "$NODES" c*/home
        done
    done
    show put "to $NODES nodes" "$ROUNDS" "${tools[@]}"
}

compare_get() {
    local tools=(clusrun openssh clush scp gcm) tool round
    head -n "$GET_NODES" names >few
    xargs -a few -I {} ln large {}/home/
    for ((round = 0; round < GET_ROUNDS; round++)); do
        for tool in "${tools[@]}"; do
            mkdir got
            measure "get-$tool" "get_$tool"
            take_copies "$GET_NODES" got
            rm -r got
        done
    done
    show get "from $GET_NODES nodes" "$GET_ROUNDS" "${tools[@]}"
}

bench() {
    start_nodes
    head -c "${MEGABYTES}M" /dev/urandom >large
    compare_put
    echo
    compare_get
}

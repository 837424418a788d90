# Calling the program under a peer's name, and comparing it with that peer.

# Makes the links in $LINKS, which is not on the PATH. Neither they nor the peers know $SSH_CONFIG:
# pass `-F "$SSH_CONFIG"` in the tool's own way.
make_links() {
    local name
    export LINKS=$SCRATCH/.links
    mkdir "$LINKS"
    for name in pdsh pdcp rpdcp dshbak clush nodeset pssh parallel-ssh; do
        ln -s "$CLUSRUN" "$LINKS/$name"
    done
}

# assert_like_peer TOOL ARGUMENT...: the installed tool and its link give the same stdout and status.
# Both read the file $INPUT, if it is set. $NORMALIZE is a filter for both outputs, such as `sort`.
# Leaves the link's $OUT, $ERR and $STATUS, and the peer's output in $OUT.peer and $ERR.peer.
assert_like_peer() {
    local peer_status difference
    run "$@" <"${INPUT:-/dev/null}"
    peer_status=$STATUS
    mv "$OUT" "$OUT.peer"
    mv "$ERR" "$ERR.peer"
    run "$LINKS/$1" "${@:2}" <"${INPUT:-/dev/null}"
    difference=$(diff -a -u --label "$1" --label link <("${NORMALIZE:-cat}" <"$OUT.peer") \
        <("${NORMALIZE:-cat}" <"$OUT")) ||
        fail "stdout differs:"$'\n'"${difference:0:4000}"$'\n'"$(show_file "$1's stderr" "$ERR.peer")"
    [[ $STATUS == "$peer_status" ]] ||
        fail "exit status $STATUS, but $peer_status from $1"$'\n'"$(show_file "its stderr" "$ERR.peer")"
}

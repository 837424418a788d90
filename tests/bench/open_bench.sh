# Memory with every connection open, beside the tools that clusrun replaces.

# shellcheck source=peers.sh
source "$TOP/tests/bench/peers.sh"
# shellcheck source=hold.sh
source "$TOP/tests/bench/hold.sh"

NODES=${NODES:-256}
FANOUT=$NODES

# The runner is a subshell of ours, and the tool is its child.
weigh() {
    local child
    child=$(pgrep -P "$1")
    pss "$child"
}

bench() {
    local tools=(clusrun pdsh clush pssh xargs) tool
    prepare_peers
    for tool in "${tools[@]}"; do
        hold "$tool" "$NODES" weigh "with_$tool" >"$tool.pss"
    done

    printf 'open: memory with %s connections open, children included\n\n' "$NODES"
    table Tool 'PSS, MB' "PSS / clusrun's"
    for tool in "${tools[@]}"; do
        row "${tool/xargs/xargs -P ssh}" "$(<"$tool.pss")" \
            "$(calculate %.1f "$(<"$tool.pss") / $(<clusrun.pss)")"
    done
}

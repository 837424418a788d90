#!/bin/bash
# NetBox's devices as an inventory. It needs curl and jq.
#
#   export NETBOX_URL=https://netbox.example.com NETBOX_TOKEN_FILE=~/.netbox-token
#   clusrun nodes -I 'exec:./netbox.sh site=east role=compute' --format table
#
# The arguments are NetBox's filters; try them with `nodes`, as NetBox ignores one that it does not
# know. Without a `status` it takes the active devices. $NETBOX_TOKEN may stand for the file.
#
# A node is reached at its primary IP. It has the attributes site, rack, role, platform, state and
# bmc (its out-of-band IP), and is in the groups ROLE, site:SITE, rack:RACK and tag:TAG.
set -euo pipefail

token=${NETBOX_TOKEN:-$(tr -d '\r\n' <"${NETBOX_TOKEN_FILE:?set it, or NETBOX_TOKEN}")}
scheme=Token
[[ $token != nbt_* ]] || scheme=Bearer

[[ " $*" == *' status'* ]] || set -- "$@" status=active
filters=()
for filter; do
    filters+=(--data-urlencode "$filter")
done

# The token goes through stdin, where ps does not show it.
page_at() {
    curl --silent --show-error --fail --get --header @- "${filters[@]}" \
        --data "exclude=config_context&ordering=id&limit=1000&offset=$1" \
        "${NETBOX_URL%/}/api/dcim/devices/" <<<"Authorization: $scheme $token"
}

# The server may give fewer than the limit.
pages() {
    local page offset=0 count=1 size=1
    while ((offset < count && size > 0)); do
        page=$(page_at "$offset")
        count=$(jq -e '.count | numbers' <<<"$page")
        size=$(jq '.results | length' <<<"$page")
        offset=$((offset + size))
        printf '%s\n' "$page"
    done
}

: "${NETBOX_URL:?set it to the address of NetBox}"
pages | jq --slurp --compact-output '
    def ip: .address // null | if . then sub("/.*"; "") else . end;
    def group($kind): values | $kind + gsub("[^A-Za-z0-9_.-]"; "_");

    (map(.count) | unique) as $counts
    | [.[].results[]] | unique_by(.id)
    | if [length] != $counts then error("not every device was read; try again") else . end
    | map(select(.name))
    | (group_by(.name | ascii_downcase) | map(select(length > 1))[0][0].name) as $twice
    | if $twice then error("two devices are called \($twice); add a filter") else .[] end
    | (.role // .device_role).slug as $role
    | {
        node: .name,
        address: (.primary_ip | ip),
        attributes: {
            site: .site.slug, rack: .rack.name, role: $role, platform: .platform.slug,
            state: (.status.value | if . == "active" then "online" else . end),
            bmc: (.oob_ip | ip)
        },
        groups: [($role | group("")), (.site.slug | group("site:")), (.rack.name | group("rack:")),
                 (.tags[]?.slug | group("tag:"))]
      }'

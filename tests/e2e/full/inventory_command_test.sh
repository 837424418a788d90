# Inventories from commands beside the real tools: ClusterShell on Slurm, Ansible, and the shipped
# scripts with curl and kubectl, for which a small web server plays NetBox and Kubernetes.
export APT_PACKAGES="clustershell ansible-core curl"
export DNF_PACKAGES="clustershell ansible-core curl"
export TIME_LIMIT=300
# shellcheck source=../../cluster/slurm.sh
source "$TOP/tests/cluster/slurm.sh"

SCRIPTS=$TOP/hostlists/examples/commands

# selects NODES ARGUMENT...
selects() {
    run clusrun nodes "${@:2}"
    assert_status 0
    assert_stdout "$1"
}

# refuses MESSAGE ARGUMENT...
refuses() {
    run clusrun nodes "${@:2}"
    assert_status 2
    assert_has "$ERR" "$1"
    assert_stdout
}

job_runs() {
    [[ $(squeue -h -t R -o %i) ]]
}

test_slurm_sources_agree_with_nodeset() {
    start_slurm 4 'PartitionName=small Nodes=n[3-4]'
    local folder=$XDG_CONFIG_HOME/clustershell job set nodes
    mkdir -p "$folder/groups.conf.d"
    printf '%s\n' '[Main]' 'default: sp' 'confdir: $CFGDIR/groups.conf.d' >"$folder/groups.conf"
    cp /etc/clustershell/groups.conf.d/slurm.conf.example "$folder/groups.conf.d/slurm.conf"
    printf '%s\n' '[racks]' 'map: sinfo -h -o %N -p $GROUP' 'list: echo small' \
        >"$folder/groups.conf.d/racks.conf"
    scontrol update NodeName=n4 State=DRAIN Reason=fan
    salloc --no-shell -w 'n[1-2]' -N 2 2>/dev/null
    wait_until job_runs
    job=$(squeue -h -o %i)

    while read -r set nodes; do
        assert_equal "$(nodeset -f "$set")" "$nodes"
        selects "$nodes" -I "clustershell:$folder" -w "$set"
    done <<END
@sj:$job n[1-2]
@slurmjob:* n[1-2]
@su:root n[1-2]
@st:drain n4
@st:* n[1-4]
@racks:* n[3-4]
@small!@st:drain n3
@*!@sj:$job n[3-4]
n? n[1-4]
END

    # With no inventory named, slurm.conf is found and gives the attributes.
    unset CLUSRUN_INVENTORY
    run clusrun nodes -w "@sj:$job" --format mpich
    assert_stdout n1:2 n2:2
    run clusrun -R local -a -x @st:drain -x "@sj:$job" 'echo $CLUSRUN_NODE'
    assert_stdout 'n3: n3'
    refuses 'failed with exit status 1' -a -x @sj:999
    refuses 'failed with exit status 1' -a -x @st:drian

    local controller
    read -r controller _ <"$TEST_DIR/slurmctld/pid"
    kill -STOP "$controller"
    refuses 'did not finish within 1s' -a -x @st:drain --inventory-timeout 1s
}

test_ansible_list_gives_what_the_files_do() {
    local file=$TOP/tests/samples/ansible/hosts.yml
    local filter='[.node, .address, .user, .port, .attributes, (.groups | sort)]'
    clusrun nodes -I "ansible:$file" -w '*' --format json | jq -Sc "$filter" | sort >wanted
    assert_equal "$(wc -l <wanted)" 8
    printf '%s\n' '#!/bin/sh' "exec ansible-inventory -i '$file' \"\$@\"" >script
    chmod 755 script
    local source
    for source in "exec:ansible-inventory -i '$file' --list" ansible:script; do
        clusrun nodes -I "$source" -w '*' --format json | jq -Sc "$filter" | sort >got
        assert diff wanted got
    done
}

launch_web_server() {
    launch "$1" ready "$TOP/tests/e2e/inventory/web_server" "$PORT" "$SCRATCH/web"
}

start_web_server() {
    mkdir web
    new_server web
    on_free_port "$SERVER" launch_web_server
    export no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
}

# devices COUNT ID:NAME...: a page as NetBox gives it.
devices() {
    jq -n --argjson count "$1" '{count: $count, next: null, results: [$ARGS.positional[]
        | split(":") | {id: (.[0] | tonumber), name: .[1], site: {slug: "east"},
            rack: {name: "Row A \(.[0])"}, role: {slug: "compute"}, platform: null,
            status: {value: "active"}, primary_ip: {address: "127.0.0.\(.[0])/8"}, oob_ip: null,
            tags: [{slug: "ib"}]}]}' --args "${@:2}"
}

test_netbox_example() {
    start_web_server
    export NETBOX_URL=http://127.0.0.1:$PORT/ NETBOX_TOKEN_FILE=$SCRATCH/token
    unset NETBOX_TOKEN
    echo 0123abcd >token
    cp "$SCRIPTS/netbox.sh" .
    local netbox=(-I 'exec:./netbox.sh site=east')
    devices 4 1:n1 2:n2 >web/api_dcim_devices.0
    devices 4 3:n3 4 >web/api_dcim_devices.2
    selects 'n[1-3]' "${netbox[@]}" -g 'compute&&site:east&&tag:ib' --ready
    assert_matches "$SERVER_LOG" 'site=east&status=active&.*offset=2 Token 0123abcd$'
    run clusrun nodes "${netbox[@]}" -g rack:Row_A_2 --format json
    assert_json "$OUT" '[.node, .address, .attributes.rack]' '["n2","127.0.0.2","Row A 2"]'
    run clusrun "${netbox[@]}" -w n1 'echo $TEST_NODE $CLUSRUN_ATTR_SITE'
    assert_stdout 'n1: n1 east'
    assert not grep -rq 0123abcd "$XDG_STATE_HOME"

    devices 4 3:n3 4:N1 >web/api_dcim_devices.2
    refuses 'two devices are called' "${netbox[@]}"
    devices 3 4:n4 >web/api_dcim_devices.2
    refuses 'not every device was read' "${netbox[@]}"
    echo '<html>Log in</html>' >web/api_dcim_devices.2
    refuses 'failed with exit status' "${netbox[@]}"
    rm web/api_dcim_devices.2
    refuses 404 "${netbox[@]}"
}

# kubernetes_node NUMBER READY CHANGE: CHANGE is a filter for jq.
kubernetes_node() {
    jq -n --arg number "$1" --arg ready "$2" '{metadata: {name: "n\($number)"}, spec: {},
        status: {capacity: {cpu: "8"}, conditions: [{type: "Ready", status: $ready}],
            addresses: [{type: "Hostname", address: "other"},
                        {type: "InternalIP", address: "127.0.0.\($number)"}]}} | '"$3"
}

test_kubernetes_example() {
    tool_provide kubectl kubernetes-client kubernetes-client 2>&1 || fail "kubectl cannot be had"
    start_web_server
    mkdir bin
    ln -s "$(tool_path kubectl)" bin/kubectl
    export PATH=$SCRATCH/bin:$PATH KUBECONFIG=$SCRATCH/kubeconfig
    cat >kubeconfig <<END
{apiVersion: v1, kind: Config, current-context: test,
 clusters: [{name: test, cluster: {server: "http://127.0.0.1:$PORT"}}],
 contexts: [{name: test, context: {cluster: test}}]}
END
    echo '{"kind": "APIVersions", "versions": ["v1"]}' >web/api
    echo '{"kind": "APIGroupList", "groups": []}' >web/apis
    echo '{"kind": "APIResourceList", "groupVersion": "v1", "resources": [{"name": "nodes",
        "singularName": "node", "kind": "Node", "namespaced": false, "verbs": ["list"]}]}' >web/api_v1
    {
        kubernetes_node 1 True '.status.capacity["nvidia.com/gpu"] = "4"'
        kubernetes_node 2 True '.spec.unschedulable = true'
        kubernetes_node 3 Unknown .
        kubernetes_node 4 True '.metadata.labels["node-role.kubernetes.io/control-plane"] = ""'
    } | jq -s '{kind: "NodeList", apiVersion: "v1", items: .}' >web/api_v1_nodes
    cp "$SCRIPTS/kubernetes.sh" .
    local kubernetes=(-I 'exec:./kubernetes.sh -l pool=batch')
    selects 'n[1-3]' "${kubernetes[@]}"
    assert_has "$SERVER_LOG" labelSelector=pool%3Dbatch
    selects n2 "${kubernetes[@]}" --state cordoned
    selects n4 "${kubernetes[@]}" -g role:control-plane
    run clusrun nodes "${kubernetes[@]}" --ready --format json
    assert_json "$OUT" '[.node, .address, .attributes.cores, .groups]' \
        '["n1","127.0.0.1","8",["all","GPU"]]'
    run clusrun "${kubernetes[@]}" -g GPU 'echo $TEST_NODE'
    assert_stdout 'n1: n1'
    rm web/api_v1_nodes
    refuses 'failed with exit status 1' "${kubernetes[@]}"
}

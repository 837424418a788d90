#!/bin/bash
# A Kubernetes cluster's nodes as an inventory. It needs kubectl and jq.
#
#   clusrun nodes -I 'exec:./kubernetes.sh --context prod -l pool=batch' --format table
#
# The arguments go to `kubectl get nodes`.
#
# A node is reached at its InternalIP. It has the attributes cores, gpus, zone, kubelet and state
# (ready or not_ready, and cordoned), and is in the group role:ROLE for each of its roles. The
# control plane has role=head, which keeps it out of -a.
set -euo pipefail

kubectl get nodes --output json "$@" | jq --compact-output '
    (.items // [.])[]
    | (.metadata.labels // {}) as $labels
    | [$labels | keys[] | select(startswith("node-role.kubernetes.io/")) | sub(".*/"; "")] as $roles
    | any(.status.conditions[]?; .type == "Ready" and .status == "True") as $is_ready
    | {
        node: .metadata.name,
        address: [.status.addresses[]? | select(.type == "InternalIP") | .address][0],
        attributes: {
            cores: .status.capacity.cpu,
            gpus: (.status.capacity | .["nvidia.com/gpu"] // .["amd.com/gpu"]),
            zone: $labels["topology.kubernetes.io/zone"],
            kubelet: .status.nodeInfo.kubeletVersion,
            state: ((if $is_ready then "ready" else "not_ready" end)
                    + (if .spec.unschedulable then ",cordoned" else "" end)),
            role: (if any($roles[]; . == "control-plane" or . == "master") then "head" else null end)
        },
        groups: [$roles[] | "role:" + .]
      }'

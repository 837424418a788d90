fanout: 64
connect-timeout: 5s
exclude: node07
default_nodes: "@CPU"

clusters:
  east:
    inventory: east/hostlists
    jump: ops@gate.east.example.org
    default_nodes: "@all"

templates:
  Long_Job: {nodes: "node[02-13]", max_timeout: 24h}
  upgrade:
    sudo: true
    confirm: true
    canary: 1
    batch: 10%
    max_batch: 25%
    max-failures: 2
    env: {DEBIAN_FRONTEND: noninteractive}

# Queues for `clusrun job` on the 72 nodes of ../big-small. Try it with:
#     clusrun job --config config.yaml --dry-run hello.pbs
inventory: ../big-small

templates:
  # For a job that names no queue. One of fewer than 16 slots matches no route, and is refused.
  default:
    max_timeout: 48h
    routes: &by_size
      - {min_slots: 16, max_slots: 64, nodes: "@small"}
      - {min_slots: 65, max_slots: 512, nodes: "@big"}
      - {min_slots: 513, nodes: "@big,@small"}
  batch:
    max_timeout: 24h
    routes: *by_size

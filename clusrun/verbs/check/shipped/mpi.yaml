# For nodes that run MPI over InfiniBand. To change a limit, copy this file to
# ~/.config/clusrun/checks/ or /etc/clusrun/checks/. clusrun-check(1) describes the keys.
checks:
  # KiB that a process started through SSH may lock. A batch system's jobs have their own limit.
  - name: memlock
    run: ulimit -l
    min: 1048576
    timeout: 10s

  # The number of active ports. One with no cable is left out; one with a link must be active.
  - name: ib-ports
    run: |
      cd /sys/class/infiniband 2>/dev/null || { echo no InfiniBand driver is loaded >&2; exit 1; }
      active=0 status=0
      for port in */ports/*; do
        [ "$(cat "$port/link_layer" 2>/dev/null)" = InfiniBand ] || continue
        state=$(cat "$port/state") || exit
        case $state in
        *': ACTIVE') active=$((active + 1)) ;;
        *': DOWN') echo "$port is DOWN" >&2 ;;
        *) stuck="$port is ${state#*: }" status=1 ;;
        esac
      done
      echo "$active"
      [ "$status" = 0 ] || { echo "$stuck" >&2; exit 1; }
    min: 1
    same: true
    timeout: 10s

  # Gb/s of the slowest active port. A bad cable often still links, at a lower rate.
  - name: ib-rate
    run: |
      cd /sys/class/infiniband 2>/dev/null || { echo no InfiniBand driver is loaded >&2; exit 1; }
      for port in */ports/*; do
        [ "$(cat "$port/link_layer" 2>/dev/null)" = InfiniBand ] || continue
        case $(cat "$port/state") in *': ACTIVE') cat "$port/rate" || echo unreadable ;; esac
      done | awk '
        NR == 1 || $1 + 0 < least + 0 { least = $1 }
        END { if (!NR) { print "no InfiniBand port is active" >"/dev/stderr"; exit 1 }; print least }'
    min: 1
    same: true
    timeout: 10s

  # The first line with a version, as MPICH begins with a heading.
  - name: mpi-version
    run: |
      text=$(mpirun --version) || exit
      printf '%s\n' "$text" | awk '/[0-9]/ { $1 = $1; print; exit }'
    match: '[0-9]'
    same: true

# Reboots nodes one at a time, each back and healthy before the next goes down.
#
#   clusrun -g storage --name reboot --runbook rolling-reboot.yaml
#   clusrun -g storage --name reboot --runbook rolling-reboot.yaml -f 8 --max-per rack=1
#   clusrun resume reboot
#
# Add --sudo unless you log in as root, and leave out the machine that runs clusrun. The first
# failure stops the run.
#
# It waits for no jobs, so it refuses a node that runs a scheduler's daemon. For Slurm, use
# slurm-upgrade.yaml with --env UPGRADE=no --env REBOOT=always.
#
# Adapt: the time that a boot may take, and the checks in `health`. Add `local` steps to take a node
# out of service and put it back. clusrun-runbook(7) describes the keys.
options:
  fanout: 1
  canary: 1
  max-failures: 0
  env:
    SCHEDULERS: slurmd pbs pbs_mom lsfd condor # --env SCHEDULERS= if the nodes are drained already

steps:
  - name: ready
    run: |
      for unit in $(echo "$SCHEDULERS"); do
        if systemctl is-active --quiet "$unit"; then
          echo "$unit runs here, and a reboot would end its jobs" >&2
          exit 1
        fi
      done
    timeout: 1m

  # sshd answers long before the boot is over.
  - name: reboot
    run: systemctl reboot
    reboot: true
    verify: systemctl is-system-running | grep -Eqx 'running|degraded'
    verify-timeout: 30m

  - name: mounts
    run: |
      [ ! -e /etc/fstab ] || awk '$1 !~ /^#/ && $2 ~ /^\// && $4 !~ /noauto/ { print $2 }' /etc/fstab |
        while read -r place; do
          mountpoint -q "$(printf %b "$place")" || { echo "$place is not mounted" >&2; exit 1; }
        done
    timeout: 1m
    retry_for: 5m

  - name: health
    check: base
    retry_for: 5m

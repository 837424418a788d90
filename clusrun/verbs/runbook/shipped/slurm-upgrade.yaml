# Upgrades the packages of Slurm nodes with dnf, zypper or apt, and costs no job.
#
#   clusrun -g CPU --name upgrade --max-per rack=1 --runbook slurm-upgrade.yaml
#   clusrun resume upgrade
#
# Run it as a Slurm administrator, with the nodes under their Slurm names. Add --sudo unless you log
# in as root. If Slurm itself gets a new release, upgrade slurmdbd and slurmctld first.
#
# A node that fails stays drained, with the step in its reason. One that was out of service for
# another reason is upgraded too, and stays out with that reason.
#
# Adapt: the options, the wait in `idle` (your longest job), and the checks in `health`. Give
# --env REBOOT=always for a new GPU or fabric driver, which no distribution counts as a cause to
# reboot, and --env UPGRADE=no as well to reboot only. clusrun-runbook(7) describes the keys.
options:
  fanout: 10
  canary: 1
  max-failures: 2
  env:
    UPGRADE: 'yes'
    REBOOT: if-needed
    # The reasons that this runbook sets, with what slurmctld adds to them during a reboot.
    OUR_REASON: 'clusrun upgrade(: [a-z]+ at [^ ]+)?( : (Not responding|Node unexpectedly rebooted))*'

steps:
  # A node that cannot be upgraded is not drained.
  - name: ready
    run: |
      case $UPGRADE/$REBOOT in
      yes/if-needed | yes/always | no/if-needed | no/always) ;;
      *) echo 'UPGRADE is yes or no, and REBOOT is if-needed or always' >&2; exit 1 ;;
      esac
      [ "$(id -u)" = 0 ] || { echo 'log in as root, or add --sudo' >&2; exit 1; }
      node=$(scontrol show node "$CLUSRUN_NODE") || { echo "$node" >&2; exit 1; }
    timeout: 2m

  # A node that is only DOWN is drained under its own reason, or ReturnToService could bring it back.
  - name: drain
    local: |
      node=$(scontrol show node "$CLUSRUN_NODE") || exit
      reason=$(printf '%s\n' "$node" | sed -n '/^ *Reason=/ { s///; s/ \[[^[]*\]$//; p; }')
      printf '%s\n' "$node" | grep -Eq '^ *State=[^ ]*\+(DRAIN|FAIL)' ||
        scontrol update NodeName="$CLUSRUN_NODE" State=DRAIN Reason="${reason:-clusrun upgrade}"
    retry_for: 2m

  # The node's state shows an epilog that still runs, and only squeue shows a suspended job. No
  # answer from either is not "no jobs".
  - name: idle
    local: |
      node=$(scontrol show node "$CLUSRUN_NODE") || exit
      case $(printf '%s\n' "$node" | grep -o '^ *State=[^ ]*') in
      *ALLOCATED* | *MIXED* | *COMPLETING*) exit 1 ;;
      *DRAIN* | *FAIL* | *DOWN*) ;;
      *) scontrol update NodeName="$CLUSRUN_NODE" State=DRAIN Reason='clusrun upgrade'; exit 1 ;;
      esac
      unset $(env | grep -o '^SQUEUE_[A-Z_]*') SLURM_CLUSTERS
      jobs=$(squeue --all --noheader --nodelist="$CLUSRUN_NODE" --format=%i) && [ -z "$jobs" ]
    retry_for: 48h

  # `resume` may begin here or at `reboot` days later, so both look again that the node is drained.
  # The output goes to a file, so that a broken connection cannot end the package manager.
  - name: upgrade
    if: test "$UPGRADE" = yes
    run: |
      scontrol show node "$CLUSRUN_NODE" | grep -E '^ *State=(IDLE|DOWN)[^ ]*\+(DRAIN|FAIL)' |
        grep -qv COMPLETING || { echo 'Slurm does not show the node as drained' >&2; exit 1; }
      if command -v dnf >/dev/null; then
        dnf -y --refresh upgrade
      elif command -v zypper >/dev/null; then
        # 103: zypper has upgraded itself, and must run again. 102: done, and a reboot is needed.
        update() { zypper --non-interactive update --auto-agree-with-licenses; }
        zypper --non-interactive refresh && { update || { [ $? = 103 ] && update; } || [ $? = 102 ]; }
      else
        # No questions, your config files stay, a new kernel comes in, and nothing is removed.
        export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none NEEDRESTART_MODE=a
        apt-get -q -o APT::Update::Error-Mode=any update &&
          apt-get -qy -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-confdef \
            -o Dpkg::Options::=--force-confold --with-new-pkgs upgrade
      fi </dev/null >"$HOME/clusrun-upgrade.log" 2>&1
      status=$?
      tail -n 20 "$HOME/clusrun-upgrade.log"
      exit $status
    timeout: 2h

  # Only a clear "not needed" spares the reboot. Plain Debian writes no /run/reboot-required, so a
  # kernel or initrd that is newer than the boot counts too.
  - name: reboot
    unless: |
      [ "$REBOOT" != always ] || exit 1
      if command -v dnf >/dev/null; then
        dnf -q needs-restarting -r
      elif command -v zypper >/dev/null; then
        zypper --quiet needs-rebooting
      else
        [ ! -e /run/reboot-required ] &&
          new=$(find /boot -maxdepth 1 \( -name 'vmlinu[xz]-*' -o -name 'initrd.img-*' \) \
            -newerct "@$(sed -n 's/^btime //p' /proc/stat)") && [ -z "$new" ]
      fi
    run: |
      scontrol show node "$CLUSRUN_NODE" | grep -E '^ *State=(IDLE|DOWN)[^ ]*\+(DRAIN|FAIL)' |
        grep -qv COMPLETING || { echo 'Slurm does not show the node as drained' >&2; exit 1; }
      systemctl reboot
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

  # slurmctld must hear from the new slurmd before the node is undrained. Otherwise it learns of the
  # reboot afterwards, and sets the node DOWN unless ReturnToService is 2.
  - name: slurmd
    run: |
      began=$(date +%s)
      systemctl restart slurmd || exit
      while sleep 1; do
        node=$(SLURM_TIME_FORMAT=%s scontrol show node "$CLUSRUN_NODE")
        started=$(printf '%s\n' "$node" | sed -n 's/.*SlurmdStartTime=\([0-9][0-9]*\).*/\1/p')
        [ "${started:-0}" -lt "$began" ] || break
      done
      if printf '%s\n' "$node" | grep '^ *State=[^ ]*INVALID_REG' >&2; then
        echo 'the node has less than slurm.conf says: compare slurmd -C and slurmd -G' >&2
        exit 1
      fi
    timeout: 5m

  # RESUME also clears the DOWN that a reboot leaves. Slurm refuses it for a node in service.
  - name: undrain
    local: |
      node=$(scontrol show node "$CLUSRUN_NODE") || exit
      reason=$(printf '%s\n' "$node" | sed -n '/^ *Reason=/ { s///; s/ \[[^[]*\]$//; p; }')
      if printf '%s\n' "$reason" | grep -Eqx "$OUR_REASON"; then
        scontrol update NodeName="$CLUSRUN_NODE" State=RESUME
      elif [ -n "$reason" ]; then
        printf 'stays out of service: %s\n' "$reason"
      fi
    retry_for: 2m

on_failure:
  - name: mark
    unless: test "$CLUSRUN_STEP" = ready
    local: |
      node=$(scontrol show node "$CLUSRUN_NODE") || exit
      reason=$(printf '%s\n' "$node" | sed -n '/^ *Reason=/ { s///; s/ \[[^[]*\]$//; p; }')
      printf '%s\n' "$reason" | grep -Eqx "($OUR_REASON)?" || exit 0
      scontrol update NodeName="$CLUSRUN_NODE" State=DRAIN \
        Reason="clusrun upgrade: $CLUSRUN_STATE at $CLUSRUN_STEP"
    retry_for: 2m

# Replaces a service's config file and restarts it. If the service is then not healthy, the old file
# is put back. Copy this runbook to a folder, and put the new file beside it as new.conf.
#
#   clusrun -a --name chrony --runbook config-change.yaml \
#       --env FILE=/etc/chrony.conf --env SERVICE=chronyd \
#       --env VALIDATE='chronyd -p -f "$NEW"' --env HEALTH='chronyc waitsync 1'
#   clusrun resume chrony --runbook config-change.yaml   # after mending new.conf
#
# Add --sudo unless you log in as root. FILE must be on the node's own disk. It keeps its owner and
# mode, and the old one stays as FILE.old~. A node that has the new file already is not restarted.
#
# Adapt: the options, or write the four values under `env`. clusrun-runbook(7) describes the keys.
options:
  fanout: 10
  canary: 1
  max-failures: 0
  timeout: 10m
  env:
    HEALTH: 'true' # must pass three times in a row, with the service active
    TRIES: 60      # a second apart

steps:
  - name: validate
    stdin: new.conf
    run: |
      : "${FILE:?give it with --env}" "${SERVICE:?give it with --env}" "${VALIDATE:?give it with --env}"
      [ -f "$FILE" ] && [ ! -L "$FILE" ] || { echo "$FILE is not a regular file" >&2; exit 1; }
      export NEW="$FILE.new~"
      cp -a "$FILE" "$NEW" && cat >"$NEW" && sh -c "$VALIDATE" >/dev/null

  # All that `undo` takes back is one step, as `resume` goes on with the step that failed. A health
  # step of its own would then pass on the old file. new.conf may have been mended, so it comes anew.
  - name: apply
    stdin: new.conf
    run: |
      export NEW="$FILE.new~"
      cp -a "$FILE" "$NEW" && cat >"$NEW" && sh -c "$VALIDATE" >/dev/null || exit
      if [ -e "$FILE.undo~" ] || ! cmp -s "$NEW" "$FILE"; then
        [ -e "$FILE.undo~" ] || ln "$FILE" "$FILE.undo~" || exit
        mv -f "$NEW" "$FILE" && systemctl restart "$SERVICE" || exit
      fi
      passed=0 tries=0
      while [ $passed -lt 3 ]; do
        [ $((tries += 1)) -le "$TRIES" ] || { echo "$SERVICE is not healthy: $said" >&2; exit 1; }
        sleep 1
        said=$(systemctl is-active "$SERVICE" && sh -c "$HEALTH" 2>&1) && passed=$((passed + 1)) || passed=0
      done

  - name: keep
    run: |
      rm -f "$FILE.new~"
      [ ! -e "$FILE.undo~" ] || mv -f "$FILE.undo~" "$FILE.old~"

on_failure:
  # systemd refuses to start a service that has just failed too often, until it is reset.
  - name: undo
    if: test -n "$FILE" && test "$CLUSRUN_STEP" != keep
    run: |
      rm -f "$FILE.new~"
      [ -e "$FILE.undo~" ] || exit 0
      [ "$FILE.undo~" -ef "$FILE" ] && exec rm "$FILE.undo~"
      mv -f "$FILE.undo~" "$FILE" || exit
      systemctl reset-failed "$SERVICE"
      systemctl restart "$SERVICE" && echo "the old $FILE is back"

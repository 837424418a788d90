# For any Linux node. To change a limit, copy this file to ~/.config/clusrun/checks/ or
# /etc/clusrun/checks/. clusrun-check(1) describes the keys.
checks:
  # Seconds ahead of the machine that runs clusrun. Where date has no %N, whole seconds do.
  - name: clock-skew
    run: now=$(date +%s.%N) && echo "${now%.*N}"
    clock: true
    min: -2
    max: 2
    severity: warning
    timeout: 10s

  # Percent used of the fullest local file system. Images are always full, and are left out.
  - name: disk-space
    run: |
      if df -l / >/dev/null 2>&1; then
        table=$(df -Pl -x squashfs -x iso9660 -x udf -x erofs -x efivarfs) || exit
      else # BusyBox's df cannot choose file systems, so they are named.
        table=$(sed 's/\\/\\0/g' /proc/mounts | {
          while read -r source place type rest; do
            case $source in (*:* | //*) continue ;; esac
            case $type in (squashfs | iso9660 | udf | erofs | efivarfs | autofs | afs | gpfs | fuse.*) continue ;; esac
            place=$(printf %b "$place")
            [ ! -e "$place" ] || set -- "$@" "$place"
          done
          df -P "$@"
        }) || exit
      fi
      printf '%s\n' "$table" | awk '
        NR > 1 && match($0, /[0-9]+% +\//) {
          used = substr($0, RSTART, RLENGTH) + 0
          if (where == "" || used > most) { most = used; where = substr($0, RSTART + RLENGTH - 1) }
        }
        END {
          print (where == "" ? "df lists no file system" : where) >"/dev/stderr"
          if (where == "") exit 1
          print most
        }'
    max: 90
    timeout: 10s

  # The same for inodes. A file system that has no fixed number of them counts as 0.
  - name: disk-inodes
    run: |
      if df -l / >/dev/null 2>&1; then
        table=$(df -Pli -x squashfs -x iso9660 -x udf -x erofs -x efivarfs) || exit
      else # BusyBox's df cannot choose file systems, so they are named.
        table=$(sed 's/\\/\\0/g' /proc/mounts | {
          while read -r source place type rest; do
            case $source in (*:* | //*) continue ;; esac
            case $type in (squashfs | iso9660 | udf | erofs | efivarfs | autofs | afs | gpfs | fuse.*) continue ;; esac
            place=$(printf %b "$place")
            [ ! -e "$place" ] || set -- "$@" "$place"
          done
          df -Pi "$@"
        }) || exit
      fi
      printf '%s\n' "$table" | awk '
        NR > 1 && match($0, /[0-9]+% +\//) {
          used = substr($0, RSTART, RLENGTH) + 0
          if (used > most) { most = used; where = substr($0, RSTART + RLENGTH - 1) }
        }
        END { if (where != "") print where >"/dev/stderr"; print most + 0 }'
    max: 90
    timeout: 10s

  # What fstab wants writable, or a root on disk that it does not list, as after I/O errors.
  - name: read-only-mounts
    run: |
      fstab=/etc/fstab
      [ -e "$fstab" ] || fstab=/dev/null
      awk -v fstab="$fstab" '
        FILENAME == fstab {
          if ($2 != "/") sub(/\/+$/, "", $2)
          if ($1 !~ /^#/) wanted[$2] = $4 ~ /(^|,)ro(,|$)/ ? "ro" : "rw"
          next
        }
        {
          if (!($2 in stuck)) order[++count] = $2
          meant = ($2 in wanted) ? wanted[$2] == "rw" : $2 == "/" && $3 ~ /^(ext.|xfs|btrfs|zfs)$/
          stuck[$2] = meant && $3 !~ /^(squashfs|iso9660|udf|erofs)$/ &&
            $4 ~ /(^|,)(emergency_)?ro(,|$)/
        }
        END {
          if (!count) exit 1
          for (i = 1; i <= count; i++) if (stuck[order[i]]) list = list " " order[i]
          print (list == "" ? "none" : list)
        }' "$fstab" /proc/mounts
    equals: none
    timeout: 10s

  # The five-minute load for each CPU: 1 is a busy node, and much more an overloaded one.
  - name: load
    run: |
      awk '/^cpu[0-9]/ { cpus++ } FILENAME ~ /loadavg$/ { printf "%.2f\n", $2 / cpus }' \
        /proc/stat /proc/loadavg
    max: 1.5
    severity: warning
    timeout: 10s

  - name: kernel
    run: uname -r
    same: true
    severity: warning
    timeout: 10s

  # systemd makes this directory when it is the node's init system.
  - name: failed-units
    run: |
      units=
      if [ -d /run/systemd/system ]; then
        units=$(systemctl list-units --state=failed --no-legend --no-pager --plain --full) || exit
      else
        echo systemd does not run here >&2
      fi
      printf '%s\n' "$units" | awk '
        NF { list = list " " ($1 == "*" ? $2 : $1) }
        END { print (list == "" ? "none" : list) }'
    equals: none
    severity: warning
    timeout: 10s

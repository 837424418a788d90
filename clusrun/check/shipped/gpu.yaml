# For nodes with NVIDIA GPUs; `nvidia-smi --help-query-gpu` describes the fields. To change a limit,
# copy this file to ~/.config/clusrun/checks/ or /etc/clusrun/checks/.
#
# nvidia-smi prints its errors on stdout, and a word such as [N/A] where it has no number.
checks:
  # At least one, and as many as the node's `gpus` attribute says, if it has one.
  - name: gpu-count
    run: |
      rows=$(nvidia-smi --query-gpu=index --format=csv,noheader) || { s=$?; echo "$rows"; exit $s; }
      count=$(printf '%s\n' "$rows" | grep -c '^[0-9][0-9]*$')
      echo "$count"
      [ "$count" -eq "${CLUSRUN_ATTR_GPUS:-$count}" ] ||
        { echo "the inventory says gpus=$CLUSRUN_ATTR_GPUS" >&2; exit 1; }
    min: 1

  # Without that attribute, only the other nodes can show that a GPU is gone.
  - name: gpu-same-count
    run: |
      rows=$(nvidia-smi --query-gpu=index --format=csv,noheader) || { s=$?; echo "$rows"; exit $s; }
      [ -z "${CLUSRUN_ATTR_GPUS-}" ] || { echo listed in the inventory; exit; }
      printf '%s\n' "$rows" | grep -c '^[0-9][0-9]*$'
    same: true
    severity: warning

  - name: gpu-driver
    run: |
      rows=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader) ||
        { s=$?; echo "$rows"; exit $s; }
      printf '%s\n' "$rows" | sort -u
    match: ^[0-9]+\.[0-9]
    same: true

  - name: gpu-ecc-mode
    run: |
      rows=$(nvidia-smi --query-gpu=ecc.mode.current --format=csv,noheader) ||
        { s=$?; echo "$rows"; exit $s; }
      printf '%s\n' "$rows" | sort -u | paste -s -d, -
    equals: Enabled
    severity: warning

  # Errors that ECC could not correct since the driver was loaded, on the worst GPU.
  - name: gpu-ecc-errors
    run: |
      rows=$(nvidia-smi --query-gpu=index,ecc.errors.uncorrected.volatile.total \
        --format=csv,noheader,nounits) || { s=$?; echo "$rows"; exit $s; }
      printf '%s\n' "$rows" | awk -F ', ' '
        NR == 1 || $2 !~ /^[0-9]+$/ || (worst ~ /^[0-9]+$/ && $2 + 0 > worst + 0) { worst = $2; gpu = $1 }
        END { print worst; print "GPU " gpu >"/dev/stderr" }'
    max: 0

  # Degrees Celsius, on the hottest GPU.
  - name: gpu-temperature
    run: |
      rows=$(nvidia-smi --query-gpu=index,temperature.gpu --format=csv,noheader,nounits) ||
        { s=$?; echo "$rows"; exit $s; }
      printf '%s\n' "$rows" | awk -F ', ' '
        NR == 1 || $2 !~ /^[0-9]+$/ || (worst ~ /^[0-9]+$/ && $2 + 0 > worst + 0) { worst = $2; gpu = $1 }
        END { print worst; print "GPU " gpu >"/dev/stderr" }'
    max: 85
    severity: warning

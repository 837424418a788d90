# For nodes with NVIDIA GPUs; `nvidia-smi --help-query-gpu` describes the fields. To change a limit,
# copy this file to ~/.config/clusrun/checks/ or /etc/clusrun/checks/.
#
# nvidia-smi prints its errors on stdout, and a word such as [N/A] where it has no number.
checks:
  # At least one, and as many as the node's `gpus` attribute says, if it has one. Slurm counts
  # each MIG device as a GPU, and gives its profile, such as 1g.5gb, as the `gpu` attribute.
  - name: gpu-count
    run: |
      rows=$(nvidia-smi --query-gpu=index --format=csv,noheader) || { s=$?; echo "$rows"; exit $s; }
      count=$(printf '%s\n' "$rows" | grep -c '^[0-9][0-9]*$')
      echo "$count"
      case ${CLUSRUN_ATTR_GPU-} in
      *[0-9]g.[0-9]*gb*) ;;
      *) [ "$count" -ne "${CLUSRUN_ATTR_GPUS:-$count}" ] || exit 0 ;;
      esac
      rows=$(nvidia-smi -L) || { s=$?; echo "$rows" >&2; exit $s; }
      # A GPU's first MIG device takes its place in the count.
      devices=$(printf '%s\n' "$rows" |
        awk '$1 == "GPU" || ($1 == "MIG" && last == "MIG") { n++ } { last = $1 } END { print n + 0 }')
      case ${CLUSRUN_ATTR_GPU-} in
      '' | *[0-9]g.[0-9]*gb*) [ "$devices" -ne "${CLUSRUN_ATTR_GPUS:-$devices}" ] || exit 0 ;;
      esac
      [ "$devices" -eq "$count" ] && found= || found=", and with MIG there are $devices"
      echo "the inventory says gpus=$CLUSRUN_ATTR_GPUS$found" >&2
      exit 1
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

  # A GPU that has no ECC to enable is left out.
  - name: gpu-ecc-mode
    run: |
      rows=$(nvidia-smi --query-gpu=ecc.mode.current --format=csv,noheader) ||
        { s=$?; echo "$rows"; exit $s; }
      printf '%s\n' "$rows" | sort -u | awk '
        !/^\[?(N\/A|Not Supported)\]?$/ { modes = count++ ? modes "," $0 : $0 }
        END { if (NR) print (count ? modes : "not supported") }'
    match: ^(Enabled|not supported)$
    severity: warning

  # Errors that ECC could not correct since the driver was loaded, on the worst GPU. A GPU has no
  # such count without ECC, and may have none under MIG. Drivers older than MIG refuse its field.
  - name: gpu-ecc-errors
    run: |
      fields=index,ecc.errors.uncorrected.volatile.total,ecc.mode.current
      rows=$(nvidia-smi --query-gpu=$fields,mig.mode.current --format=csv,noheader,nounits) ||
        rows=$(nvidia-smi --query-gpu=$fields --format=csv,noheader,nounits) ||
        { s=$?; echo "$rows"; exit $s; }
      printf '%s\n' "$rows" | awk -F ', ' '
        $2 ~ /^\[?(N\/A|Not Supported)\]?$/ && ($3 != "Enabled" || $4 == "Enabled") { next }
        !count++ || $2 !~ /^[0-9]+$/ || (worst ~ /^[0-9]+$/ && $2 + 0 > worst + 0) { worst = $2; gpu = $1 }
        END { print (count ? worst : 0); print (count ? "GPU " gpu : "no GPU counts them") >"/dev/stderr" }'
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

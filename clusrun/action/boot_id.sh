#: boot_id_script
id=$(cat /proc/sys/kernel/random/boot_id) || exit
# The start time of process 1 is the 20th field after its name, which is in parentheses.
init=$(cat /proc/1/stat 2>/dev/null)
# shellcheck disable=SC2086 # split into fields
set -- ${init##*)}
echo "clusrun-boot-id $id/${20} end"

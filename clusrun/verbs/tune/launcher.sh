# shellcheck disable=SC2317 # it takes the `exit` in a trap for the end
# The fixed parts of the scripts that launcher.h describes.
: "${name?}" "${launcher?}" "${OMPI_MCA_btl_tcp_if_exclude?}"

# Prints a last line that is short enough for one write, so no other process can print into it.
# It has the lines of HPL's output that reading.c needs, each followed by a semicolon.
#: tune_ending
dir=
clusrun_end() {
    status=$?
    rows=
    test -z "$dir" || {
        rows=$(cat "$dir/stdout" "$dir/hpccoutf.txt" 2>/dev/null | LC_ALL=C awk \
            '/^[ \t]*(W[RC][0-9]|[|][|]Ax-b[|][|])/ && n++ < 12 { printf "%.200s;", $0 }')
        rm -rf "$dir"
    }
    printf 'clusrun-tune-end %s %s\n' "$status" "$rows"
    exit "$status"
}
trap clusrun_end EXIT
trap 'exit 143' HUP INT TERM

# Sets $hpl to a path of the program $name that holds in any directory.
#: tune_find_program
hpl=$(command -v -- "$name") && test -f "$hpl" && test -x "$hpl" ||
    { printf '%s is not a program there; install it, or see --hpl\n' "$name" >&2; exit 127; }
case $hpl in /*) ;; *) hpl=$PWD/$hpl;; esac

# $1 is machine.awk. Hardware threads share their arithmetic units, so cores are counted by their
# sets of siblings.
#: tune_survey
export LC_ALL=C
cpu=/sys/devices/system/cpu
cores=$(cat $cpu/cpu[0-9]*/topology/thread_siblings_list 2>/dev/null | sort -u | wc -l)
base=$(cat $cpu/cpu0/cpufreq/base_frequency 2>/dev/null)
nominal=$(cat $cpu/cpu0/acpi_cppc/nominal_freq 2>/dev/null)
awk -v cores="$cores" -v base="$base" -v nominal="$nominal" "$1" /proc/meminfo /proc/cpuinfo

# The input goes under both names, so nothing needs to know whether the program is hpcc or xhpl.
#: tune_write_files
dir=$(mktemp -d "${TMPDIR:-/tmp}/clusrun-tune.XXXXXX") || exit
clusrun_input >"$dir/HPL.dat" && cp "$dir/HPL.dat" "$dir/hpccinf.txt" &&
    # Open MPI and MPICH both read a line a slot, which would be too long to send.
    clusrun_hosts | awk '{ while ($2-- > 0) print $1 }' >"$dir/hosts" || exit

# Whatever the host file says, Open MPI spreads TCP over every interface that it finds. This keeps
# it to the subnet of $address.
#: tune_choose_network
address=$(getent ahostsv4 "$address" | awk '{ print $1; exit }')
subnet=$(PATH=$PATH:/usr/sbin:/sbin ip -o -4 address show to "$address" 2>/dev/null |
    awk '{ print $4; exit }')
test -z "$subnet" || test -n "$OMPI_MCA_btl_tcp_if_include$OMPI_MCA_btl_tcp_if_exclude" ||
    export OMPI_MCA_btl_tcp_if_include="$subnet"

# The arguments are `-np RANKS env NAME=VALUE...`, and $launcher is mpirun as shell text. Only rank
# 0 uses the directory, so the nodes need no shared file system.
#: tune_launch
set -- -machinefile "$dir/hosts" "$@" /bin/sh -c 'cd "$1" 2>/dev/null; exec "$2"' hpl "$dir" "$hpl"
# In the background, or the shell would put its traps off until the launcher has ended.
{ (eval "$launcher" '"$@"'); echo $? >"$dir/status"; } | tee "$dir/stdout" &
wait $!
cat "$dir/hpccoutf.txt" 2>/dev/null
read -r status <"$dir/status" || exit 1
exit "$status"

# Reads /proc/meminfo and /proc/cpuinfo, and prints the line that machine.c reads.
#: tune_machine_facts
/^MemAvailable:/ { kib = $2 }
/^processor/ { threads++ }
/^cpu MHz/ { now = $NF }
/^model name.*@ *[0-9.]+GHz/ { sub(/.*@/, ""); named = $0 * 1000 }
/^flags/ { flops = / avx512f/ ? 32 : / fma/ ? 16 : / avx/ ? 8 : 4 }
END {
    mhz = base + 0 ? base / 1000 : named ? named : nominal + 0 ? nominal : now;
    cores = cores + 0 ? cores : threads;
    printf "\nclusrun-machine %.0f %d %.0f %d %d\n", kib, cores, mhz, flops, threads;
}

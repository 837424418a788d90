#include "clusrun/cli/peer_flags.h"

#include "clusrun/cli/option_table.h"
#include "common/alloc.h"

#include <string.h>

#define FOR_ANY_RUN (FOR_RUN | FOR_USUAL)

/* The first row that fits counts. */
static const struct {
    const char *spellings[4];
    unsigned option_sets;
    const char *advice;
} peer_flags[] = {
    {{"-r", "-p"}, FOR_COPY, "leave it out: whole trees are always copied, with modes and times"},
    {{"--dest"}, FOR_COPY, "for clush's, give the destination as the last word"},

    {{"-A"}, FOR_ANY_RUN, "for pdsh's, use -a; for pssh's, --ask-pass"},
    {{"-B", "--dshbak"}, FOR_RUN, "for clush's, use -b"},
    {{"-c"}, FOR_RUN, "for clush's, use 'clusrun put'; for dshbak's, -b"},
    {{"--copy", "--dest"}, FOR_RUN, "for clush's, use 'clusrun put SOURCE DESTINATION'"},
    {{"--rcopy"}, FOR_RUN, "for clush's, use 'clusrun get SOURCE DIR'"},
    {{"--diff"}, FOR_RUN, "for clush's, use --format diff"},
    {{"-e", "--errdir", "--outdir"}, FOR_ANY_RUN, "use -d DIR, which keeps stdout and stderr"},
    {{"-H", "--host"}, FOR_ANY_RUN, "for pssh's, use -w NODES"},
    {{"--hosts"}, FOR_ANY_RUN, "for pssh's, use --hostfile pssh:FILE"},
    {{"--host-glob"}, FOR_ANY_RUN, "for pssh's, use -w 'PATTERN'"},
    {{"--inline", "--inline-stdout"}, FOR_RUN, "for pssh's, use --format blocks"},
    {{"-j"}, FOR_ANY_RUN, "for pdsh's, use --hostfile 'exec:squeue -h -o %N -j JOB'"},
    {{"-K"}, FOR_ANY_RUN, "for pdsh's, leave it out: names always keep their domains"},
    {{"-k"}, FOR_ANY_RUN, "for pdsh's, use --max-failures 0"},
    {{"-L"}, FOR_RUN, "for clush's, use --format lines"},
    {{"-M"}, FOR_ANY_RUN, "for pdsh's, use -I genders:FILE, or -I FOLDER for dsh's groups"},
    {{"-m"}, FOR_ANY_RUN, "for clush's, use --sudo, --ask-pass or --template NAME"},
    {{"-O", "--option"}, FOR_ANY_RUN, "for pssh's, use -o KEY=VALUE"},
    {{"--options", "--extra-args", "--extra-arg"},
     FOR_ANY_RUN,
     "give ssh's arguments as -o KEY=VALUE, -i, -F or -J"},
    {{"-P"}, FOR_RUN, "for clush's, use --progress always; pssh's is the default"},
    {{"--print"}, FOR_RUN, "leave it out: output is shown as it arrives"},
    {{"-p", "--par"}, FOR_ANY_RUN, "for pssh's, use -f N; for ssh's port, -o Port=N"},
    {{"-Q"}, FOR_ANY_RUN, "for pdsh's, use 'clusrun nodes --format list', or --dry-run"},
    {{"-r", "--regroup"}, FOR_RUN, "'clusrun nodes --groups' lists the groups"},
    {{"-s", "--groupsource"}, FOR_ANY_RUN | FOR_NODES, "for ClusterShell's, use -w @SOURCE:GROUP"},
    {{"--groupsconf"}, FOR_ANY_RUN | FOR_NODES, "for ClusterShell's, use -I clustershell:FOLDER"},
    {{"--askpass"}, FOR_ANY_RUN, "for pssh's, use --ask-pass"},
    {{"--command_timeout"}, FOR_ANY_RUN, "for clush's, use -u TIME"},
    {{"--debug"}, FOR_ANY_RUN, "for clush's, use -v"},
    {{"--machinefile"}, FOR_ANY_RUN, "for clush's, use --hostfile FILE"},
    {{"--maxrc"}, FOR_ANY_RUN, "for clush's, use -S"},
    {{"--remote"}, FOR_RUN, "for clush's --remote=no, use --local"},
    {{"--send-input"}, FOR_RUN, "for pssh's, use --stdin -"},
    {{"--topology"}, FOR_ANY_RUN, "there is no relay tree; use -J HOST, or -R slurm"},
    {{"--worker"}, FOR_ANY_RUN, "for clush's, use -R, or --local for exec"},

    {{"-c", "--count"}, FOR_NODES, "for nodeset's, use --format count"},
    {{"-e", "--expand"}, FOR_NODES, "for nodeset's, use --format list"},
    {{"-f", "--fold"}, FOR_NODES, "for nodeset's, use -w NODES: they are folded by default"},
    {{"-i", "--intersection"}, FOR_NODES, "for nodeset's, use -w 'A&B'"},
    {{"-l", "--list"}, FOR_NODES, "for nodeset's, use --groups"},
    {{"-L", "--list-all"}, FOR_NODES, "for nodeset's, use --groups"},
    {{"-S", "--separator"}, FOR_NODES, "for nodeset's, use --format list, which has one a line"},
    {{"--xor"}, FOR_NODES, "for nodeset's, use -w 'A^B'"},
};

const char *peer_flag_advice(const char *typed, unsigned option_sets)
{
    for (size_t i = 0; i < COUNT_OF(peer_flags); i++)
        for (const char *const *spelling = peer_flags[i].spellings; *spelling; spelling++)
            if (peer_flags[i].option_sets & option_sets && strcmp(*spelling, typed) == 0)
                return peer_flags[i].advice;
    return NULL;
}

#include "clusrun/cli/option_table.h"

#include "clusrun/model/sweep.h"
#include "common/alloc.h"
#include "common/spelling.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    FOR_COMMANDS = FOR_RUN | FOR_RESUME,
    FOR_ROLLING = FOR_RUN | FOR_SHELL | FOR_RESUME | FOR_COPY,
    FOR_STARTING = FOR_RUN | FOR_SHELL | FOR_RESUME | FOR_JOB | FOR_COPY,
    FOR_SELECTING =
        FOR_RUN | FOR_SHELL | FOR_JOB | FOR_COPY | FOR_NODES | FOR_KEYSCAN | FOR_CHECK | FOR_TUNE,
    FOR_CONNECTING = FOR_STARTING | FOR_KEYSCAN | FOR_CHECK | FOR_TUNE,
    FOR_SHOWING = FOR_STARTING | FOR_REPORT,

    TRAITS_OF_SELECTOR = TRAIT_REPEATS | TRAIT_TYPED_ONLY,
    TRAITS_OF_SUM = TRAIT_REPEATS | TRAIT_ADDS_UP,
    TRAITS_OF_ONE_CALL = TRAIT_TYPED_ONLY | TRAIT_UNRECORDED,

    MOST_NODES = 10000000
};

/* clang-format off */
static const struct option_spec specs[OPTION_COUNT] = {
    [OPTION_ALL] = {"all", 'a', SECTION_SELECT, FOR_SELECTING, VALUE_NONE, NULL,
        .help = "every node of the inventory but the head node", .traits = TRAIT_TYPED_ONLY},
    [OPTION_GROUP] = {"group", 'g', SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "GROUP",
        .help = "the nodes of a group, such as GPU or CPU", .traits = TRAITS_OF_SELECTOR},
    [OPTION_NODES] = {"nodes", 'w', SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "SET",
        .help = "a node set, such as 'n[01-16],@GPU' or @last:failed",
        .traits = TRAITS_OF_SELECTOR},
    [OPTION_HOSTFILE] = {"hostfile", 0, SECTION_SELECT, FOR_SELECTING, VALUE_SOURCE,
        "[FORMAT:]FILE",
        .help = "the nodes listed in a file", .traits = TRAITS_OF_SELECTOR},
    [OPTION_EXCLUDE] = {"exclude", 'x', SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "SET",
        .help = "leave these nodes out", .traits = TRAITS_OF_SUM},
    [OPTION_EXCLUDE_GROUP] = {"exclude-group", 'X', SECTION_SELECT, FOR_SELECTING, VALUE_TEXT,
        "GROUP",
        .help = "leave a group out", .traits = TRAITS_OF_SUM},
    [OPTION_STATE] = {"state", 0, SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "STATE",
        .help = "keep only the nodes in this state", .traits = TRAIT_REPEATS},
    [OPTION_READY] = {"ready", 0, SECTION_SELECT, FOR_SELECTING, VALUE_NONE, NULL,
        .help = "keep only the nodes that are fit for work"},
    [OPTION_WHERE] = {"where", 0, SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "TEST",
        .help = "keep only the nodes that pass, such as 'gpus>0'", .traits = TRAITS_OF_SUM},
    [OPTION_PICK] = {"pick", 0, SECTION_SELECT, FOR_SELECTING, VALUE_NUMBER, "N",
        .help = "keep only N of the selected nodes",
        .traits = TRAIT_TYPED_ONLY, .least = 1, .most = MOST_NODES},
    [OPTION_INVENTORY] = {"inventory", 'I', SECTION_SELECT, FOR_SELECTING, VALUE_SOURCE,
        "[FORMAT:]PATH",
        .help = "where nodes and groups are listed", .traits = TRAIT_REPEATS},
    [OPTION_NETWORK] = {"network", 0, SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "NAME",
        .help = "connect to each node's addr.NAME"},
    [OPTION_CLUSTER] = {"cluster", 0, SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "NAME",
        .help = "use one of the config's clusters"},
    [OPTION_TEMPLATE] = {"template", 0, SECTION_SELECT, FOR_SELECTING, VALUE_TEXT, "NAME",
        .help = "use one of the config's sets of defaults and limits", .traits = TRAIT_TYPED_ONLY},
    [OPTION_INCLUDE_LOST] = {"include-lost", 0, SECTION_SELECT, FOR_RESUME, VALUE_NONE, NULL,
        .help = "also run on lost nodes, where it may have run already",
        .traits = TRAITS_OF_ONE_CALL},

    [OPTION_USER] = {"user", 'l', SECTION_CONNECT, FOR_CONNECTING, VALUE_TEXT, "USER",
        .help = "log in as USER"},
    [OPTION_IDENTITY] = {"identity", 'i', SECTION_CONNECT, FOR_CONNECTING, VALUE_PATH, "FILE",
        .help = "a private key to log in with", .traits = TRAIT_REPEATS},
    [OPTION_SSH_CONFIG] = {"ssh-config", 'F', SECTION_CONNECT, FOR_CONNECTING, VALUE_PATH, "FILE",
        .help = "read this in place of ssh's own config files"},
    [OPTION_SSH_OPTION] = {"ssh-option", 'o', SECTION_CONNECT, FOR_CONNECTING, VALUE_SSH_OPTION,
        "KEY=VALUE",
        .help = "a setting of ssh_config(5)", .traits = TRAITS_OF_SUM},
    [OPTION_JUMP] = {"jump", 'J', SECTION_CONNECT, FOR_CONNECTING, VALUE_TEXT, "HOST",
        .help = "reach the nodes through a jump host"},
    [OPTION_FANOUT] = {"fanout", 'f', SECTION_CONNECT, FOR_CONNECTING, VALUE_NUMBER, "N",
        .help = "at most N nodes at once (256)", .least = 1, .most = MOST_NODES},
    [OPTION_THREADS] = {"threads", 0, SECTION_CONNECT, FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_NUMBER, "N",
        .help = "threads that carry the connections", .least = 1, .most = 256},
    [OPTION_CONNECT_TIMEOUT] = {"connect-timeout", 't', SECTION_CONNECT, FOR_CONNECTING, VALUE_DURATION,
        "TIME",
        .help = "limit for connecting and logging in (15s)", .least = 1},
    [OPTION_CONNECT_RETRIES] = {"connect-retries", 0, SECTION_CONNECT,
        FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_NUMBER, "N",
        .help = "try an unreachable node N more times", .most = 1000},
    [OPTION_TRANSPORT] = {"transport", 'R', SECTION_CONNECT, FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_CHOICE,
        "auto|native|openssh|local|slurm",
        .help = "SSH in this process, through ssh, none, or srun (auto)"},
    [OPTION_ASK_PASS] = {"ask-pass", 0, SECTION_CONNECT, FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_NONE, NULL,
        .help = "ask first for the password of login and sudo"},
    [OPTION_PASSWORD_FILE] = {"password-file", 0, SECTION_CONNECT,
        FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_PATH, "FILE",
        .help = "read that password from a file"},

    [OPTION_TIMEOUT] = {"timeout", 'u', SECTION_RUN, FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_DURATION, "TIME",
        .help = "stop the command on a node after TIME (0: never)"},
    [OPTION_ENV] = {"env", 0, SECTION_RUN,
        FOR_COMMANDS | FOR_CHECK | FOR_JOB | FOR_SHELL | FOR_TUNE,
        VALUE_VARIABLE, "NAME=VALUE",
        .help = "set a variable for the command", .traits = TRAITS_OF_SUM | TRAIT_PRIVATE},
    [OPTION_WORKDIR] = {"workdir", 0, SECTION_RUN,
        FOR_RUN | FOR_CHECK | FOR_JOB | FOR_SHELL | FOR_TUNE,
        VALUE_TEXT, "DIR",
        .help = "run the command in this directory of the node"},
    [OPTION_STDIN] = {"stdin", 0, SECTION_RUN, FOR_COMMANDS | FOR_JOB, VALUE_PATH, "FILE|-",
        .help = "send a file, or this stdin, to every node's stdin", .traits = TRAIT_TYPED_ONLY},
    [OPTION_REMOTE_STDIN] = {"remote-stdin", 0, SECTION_RUN, FOR_RUN, VALUE_TEXT, "FILE",
        .help = "use a file on the node as the command's stdin", .traits = TRAIT_TYPED_ONLY},
    [OPTION_NO_STDIN] = {"no-stdin", 'n', SECTION_RUN, FOR_COMMANDS | FOR_JOB, VALUE_NONE, NULL,
        .help = "send no input, and do not ask about a file on stdin", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_ARGV] = {"argv", 0, SECTION_RUN, FOR_RUN, VALUE_NONE, NULL,
        .help = "keep each word of the command as one argument", .traits = TRAIT_TYPED_ONLY},
    [OPTION_SCRIPT] = {"script", 0, SECTION_RUN, FOR_COMMANDS, VALUE_PATH, "FILE|-",
        .help = "run a local script; other words are its arguments", .traits = TRAIT_TYPED_ONLY},
    [OPTION_CHECKSUM] = {"checksum", 0, SECTION_RUN, FOR_COPY, VALUE_NONE, NULL,
        .help = "verify each file, and skip those that are equal"},
    [OPTION_SUDO] = {"sudo", 0, SECTION_RUN, FOR_STARTING | FOR_CHECK, VALUE_NONE, NULL,
        .help = "run the command as root, through sudo"},
    [OPTION_PTY] = {"pty", 0, SECTION_RUN, FOR_SHELL | FOR_COMMANDS, VALUE_NONE, NULL,
        .help = "give the command a terminal"},
    [OPTION_RAW] = {"raw", 0, SECTION_RUN, FOR_SHELL | FOR_RUN, VALUE_NONE, NULL,
        .help = "send the bare command, for nodes with no POSIX shell"},
    [OPTION_OK_CODES] = {"ok-codes", 0, SECTION_RUN, FOR_COMMANDS | FOR_JOB | FOR_SHELL,
        VALUE_EXIT_CODES, "LIST",
        .help = "the exit statuses that count as ok, such as 0,100 (0)"},
    [OPTION_KILL_ON_DISCONNECT] = {"kill-on-disconnect", 0, SECTION_RUN,
        FOR_COMMANDS | FOR_JOB | FOR_SHELL, VALUE_NONE, NULL,
        .help = "stop the command if its connection breaks"},
    [OPTION_EVERY] = {"every", 0, SECTION_RUN, FOR_RUN | FOR_CHECK, VALUE_DURATION, "TIME",
        .help = "repeat over open connections, and show what changes",
        .traits = TRAIT_TYPED_ONLY, .least = 1},
    [OPTION_ROUNDS] = {"count", 0, SECTION_RUN, FOR_RUN | FOR_CHECK, VALUE_NUMBER, "N",
        .help = "with --every, stop after N rounds",
        .traits = TRAIT_TYPED_ONLY, .least = 1, .most = UINT32_MAX},
    [OPTION_SHOW_UNCHANGED] = {"show-unchanged", 0, SECTION_RUN, FOR_RUN | FOR_CHECK,
        VALUE_NONE, NULL,
        .help = "with --every, show every round in full"},
    [OPTION_SWEEP] = {"sweep", 0, SECTION_RUN, FOR_RUN, VALUE_TEXT, "[START-]END[:STEP]",
        .help = "run once for each index, which replaces each *", .traits = TRAIT_TYPED_ONLY},
    [OPTION_PER_NODE] = {"per-node", 0, SECTION_RUN, FOR_COMMANDS, VALUE_NUMBER, "N",
        .help = "a sweep's steps at once on a node (its cores, or 1)",
        .least = 1, .most = SWEEP_MOST_PER_NODE},
    [OPTION_DRY_RUN] = {"dry-run", 0, SECTION_RUN, FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_NONE, NULL,
        .help = "show what would run where, and connect to nothing", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_CONFIRM] = {"confirm", 0, SECTION_RUN, FOR_STARTING | FOR_TUNE, VALUE_NONE, NULL,
        .help = "show the nodes and the command, and ask first"},

    [OPTION_CANARY] = {"canary", 0, SECTION_ROLL, FOR_ROLLING, VALUE_NUMBER, "N",
        .help = "run N nodes first, and stop if any of them is not ok", .most = MOST_NODES},
    [OPTION_BATCH] = {"batch", 0, SECTION_ROLL, FOR_ROLLING, VALUE_AMOUNT, "N|P%",
        .help = "run this many nodes, and wait for all before the next",
        .least = 1, .most = MOST_NODES},
    [OPTION_PAUSE] = {"pause", 0, SECTION_ROLL, FOR_ROLLING, VALUE_DURATION, "TIME",
        .help = "wait after the canaries and between batches"},
    [OPTION_MAX_FAILURES] = {"max-failures", 0, SECTION_ROLL, FOR_ROLLING, VALUE_AMOUNT, "N|P%",
        .help = "start no more nodes once more than this are not ok", .most = MOST_NODES},
    [OPTION_VERIFY] = {"verify", 0, SECTION_ROLL, FOR_ROLLING, VALUE_TEXT, "COMMAND",
        .help = "afterwards, repeat this on the node until it exits 0"},
    [OPTION_VERIFY_TIMEOUT] = {"verify-timeout", 0, SECTION_ROLL, FOR_ROLLING, VALUE_DURATION,
        "TIME",
        .help = "limit for a node to come back and pass (10m)", .least = 1},
    [OPTION_REBOOT] = {"reboot", 0, SECTION_ROLL, FOR_RUN, VALUE_NONE, NULL,
        .help = "the command reboots the node: wait until it is back"},

    [OPTION_FORMAT] = {"format", 0, SECTION_SHOW, FOR_SHOWING, VALUE_CHOICE,
        "prefix|blocks|gather|diff|stats|json|html|none",
        .help = "how the nodes' output is shown (prefix)"},
    [OPTION_GATHER] = {"gather", 'b', SECTION_SHOW, FOR_SHOWING, VALUE_NONE, NULL,
        .help = "equal outputs once: the same as --format gather", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_QUIET] = {"quiet", 'q', SECTION_SHOW, FOR_SHOWING, VALUE_NONE, NULL,
        .help = "the same as --format none", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_NO_PREFIX] = {"no-prefix", 'N', SECTION_SHOW, FOR_SHOWING, VALUE_NONE, NULL,
        .help = "leave the node's name off each line"},
    [OPTION_NO_SUMMARY] = {"no-summary", 0, SECTION_SHOW, FOR_SHOWING, VALUE_NONE, NULL,
        .help = "leave out the summary at the end"},
    [OPTION_COLOR] = {"color", 0, SECTION_SHOW, FOR_SHOWING | FOR_CHECK,
        VALUE_CHOICE, "auto|always|never",
        .help = "when to use colour (auto: on a terminal)"},
    [OPTION_PROGRESS] = {"progress", 0, SECTION_SHOW, FOR_STARTING | FOR_CHECK | FOR_TUNE,
        VALUE_CHOICE,
        "auto|always|never",
        .help = "when a terminal gets a progress line (auto: no pipe)"},
    [OPTION_OUTPUTDIR] = {"outputdir", 'd', SECTION_SHOW,
        FOR_RUN | FOR_COPY | FOR_JOB | FOR_SHELL | FOR_TUNE,
        VALUE_PATH, "DIR",
        .help = "also keep the output and the results in DIR"},
    [OPTION_HIGHEST_STATUS] = {"highest-status", 'S', SECTION_SHOW, FOR_SHOWING, VALUE_NONE, NULL,
        .help = "exit with the highest status of any node"},

    /* Of `nodes` alone. */
    [OPTION_NODES_FORMAT] = {"format", 0, SECTION_SHOW, FOR_NODES, VALUE_CHOICE,
        "fold|list|count|json|table|openmpi|mpich|msmpi|pbs",
        .help = "how the nodes are printed (fold)", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_SLOTS] = {"slots", 0, SECTION_SHOW, FOR_NODES, VALUE_NUMBER, "N",
        .help = "cut a host file to exactly N slots", .traits = TRAITS_OF_ONE_CALL,
        .least = 1, .most = UINT32_MAX},
    [OPTION_GROUPS] = {"groups", 0, SECTION_SHOW, FOR_NODES, VALUE_NONE, NULL,
        .help = "list the groups instead of the nodes", .traits = TRAITS_OF_ONE_CALL},

    /* Of `history` and `report` alone. */
    [OPTION_HISTORY_FORMAT] = {"format", 0, SECTION_SHOW, FOR_HISTORY, VALUE_CHOICE, "table|json",
        .help = "how the runs are listed (table)", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_HISTORY_LIMIT] = {"limit", 0, SECTION_SHOW, FOR_HISTORY, VALUE_NUMBER, "N",
        .help = "list the newest N runs, or all for 0 (20)", .traits = TRAITS_OF_ONE_CALL,
        .most = UINT32_MAX},

    /* Of `check` alone. */
    [OPTION_CHECK_FORMAT] = {"format", 0, SECTION_SHOW, FOR_CHECK, VALUE_CHOICE,
        "nagios|json|prometheus|junit",
        .help = "how the findings are written (nagios)", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_OUTPUT] = {"output", 0, SECTION_SHOW, FOR_CHECK, VALUE_PATH, "FILE",
        .help = "replace FILE with them, in one step", .traits = TRAITS_OF_ONE_CALL | TRAIT_ONCE},

    /* Of `usage` alone. */
    [OPTION_RATES] = {"rates", 0, SECTION_SHOW, FOR_USAGE, VALUE_PATH, "FILE",
        .help = "what a core-second and a GPU-second cost", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_DISCOUNT] = {"discount", 0, SECTION_SHOW, FOR_USAGE, VALUE_TEXT, "X",
        .help = "multiply the charges by X: 0.8 is 20% off", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_BY] = {"by", 0, SECTION_SHOW, FOR_USAGE, VALUE_CHOICE, "user|node|cpu|run",
        .help = "what a row is (user)", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_USAGE_FORMAT] = {"format", 0, SECTION_SHOW, FOR_USAGE, VALUE_CHOICE,
        "table|csv|json|gcharge",
        .help = "how the charges are printed (table)", .traits = TRAITS_OF_ONE_CALL},

    /* Of `tune` alone. */
    [OPTION_HPL] = {"hpl", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "PROGRAM",
        .help = "hpcc or an xhpl, as found on the nodes (hpcc)"},
    [OPTION_MPIRUN] = {"mpirun", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "COMMAND",
        .help = "the MPI launcher, with its options (mpirun)"},
    [OPTION_STEPS] = {"steps", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "LIST",
        .help = "in order (consistency,block-size,grid,problem-size)"},
    [OPTION_BUDGET] = {"budget", 0, SECTION_RUN, FOR_TUNE, VALUE_DURATION, "TIME",
        .help = "for the whole tuning (1h; 0: no limit)"},
    [OPTION_TUNE_FROM] = {"from", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "FILE|RUN",
        .help = "start from an HPL.dat or an earlier tuning", .traits = TRAIT_TYPED_ONLY},
    [OPTION_PROBLEM_SIZE] = {"problem-size", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "LIST",
        .help = "the N to start from, or all to try", .traits = TRAIT_TYPED_ONLY},
    [OPTION_BLOCK_SIZE] = {"block-size", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "LIST",
        .help = "the NB to start from, or all to try (192)", .traits = TRAIT_TYPED_ONLY},
    [OPTION_GRID] = {"grid", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "LIST",
        .help = "the PxQ to start from, or all to try", .traits = TRAIT_TYPED_ONLY},
    [OPTION_MEMORY] = {"memory", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "P%|SIZE",
        .help = "of each node, for the matrix (80% of the available)"},
    [OPTION_RANKS_PER_NODE] = {"ranks-per-node", 0, SECTION_RUN, FOR_TUNE, VALUE_NUMBER, "N",
        .help = "MPI ranks on each node (one a core)", .least = 1, .most = 1000000},
    [OPTION_TOLERANCE] = {"tolerance", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "P%",
        .help = "how far below the median a node may be (10%)"},
    [OPTION_FLOPS_PER_CYCLE] = {"flops-per-cycle", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "N",
        .help = "operations a cycle of one core, for the peak"},
    [OPTION_GHZ] = {"ghz", 0, SECTION_RUN, FOR_TUNE, VALUE_TEXT, "CLOCK",
        .help = "the cores' clock, for the peak"},
    [OPTION_TUNE_FORMAT] = {"format", 0, SECTION_SHOW, FOR_TUNE, VALUE_CHOICE, "text|json|html|dat",
        .help = "how the result is printed (text)", .traits = TRAITS_OF_ONE_CALL},

    /* Of `keyscan` alone. */
    [OPTION_YES] = {"yes", 'y', SECTION_OTHER, FOR_KEYSCAN, VALUE_NONE, NULL,
        .help = "enrol the keys without asking", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_REPLACE] = {"replace", 0, SECTION_OTHER, FOR_KEYSCAN, VALUE_NONE, NULL,
        .help = "also enrol changed keys, in place of the old", .traits = TRAITS_OF_ONE_CALL},

    [OPTION_VERBOSE] = {"verbose", 'v', SECTION_OTHER, FOR_EVERY_VERB, VALUE_NONE, NULL,
        .help = "say which files are read and how nodes are reached", .traits = TRAIT_UNRECORDED},
    [OPTION_CONFIG] = {"config", 0, SECTION_OTHER, FOR_EVERY_VERB, VALUE_PATH, "FILE",
        .help = "read this config file", .traits = TRAIT_TYPED_ONLY},
    [OPTION_HELP] = {"help", 'h', SECTION_OTHER, FOR_EVERY_VERB, VALUE_NONE, NULL,
        .help = "show this help", .traits = TRAITS_OF_ONE_CALL},
    [OPTION_VERSION] = {"version", 'V', SECTION_OTHER, FOR_EVERY_VERB, VALUE_NONE, NULL,
        .help = "show the versions of clusrun, libssh2 and OpenSSL", .traits = TRAITS_OF_ONE_CALL},
};
/* clang-format on */

const struct option_spec *option_spec(enum option_id id)
{
    return &specs[id];
}

enum option_id option_by_name(const char *name, unsigned verbs)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && !(specs[id].verbs & verbs && strcmp(specs[id].name, name) == 0))
        id++;
    return id;
}

enum option_id option_by_letter(char letter, unsigned verbs)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && !(specs[id].verbs & verbs && letter && specs[id].letter == letter))
        id++;
    return id;
}

static bool can_switch_off(enum option_id id)
{
    if (id == OPTION_READY || id == OPTION_VERBOSE)
        return true;
    return specs[id].section != SECTION_SELECT && id != OPTION_CONFIG && id != OPTION_SCRIPT &&
           !(specs[id].traits & (TRAIT_ADDS_UP | TRAIT_UNRECORDED));
}

enum option_id option_by_opposite(const char *name, unsigned verbs)
{
    char *opposite = text_starts_with(name, "no-") ? alloc_text(name + strlen("no-"))
                                                   : alloc_format("no-%s", name);
    enum option_id id = option_by_name(opposite, verbs);
    free(opposite);
    return id != OPTION_COUNT && can_switch_off(id) ? id : OPTION_COUNT;
}

const char *option_nearest(const char *name, unsigned verbs)
{
    struct spelling spelling = {.typed = name};
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (specs[id].verbs & verbs)
            spelling_offer(&spelling, specs[id].name);
    return spelling.nearest;
}

#include "clusrun/cli/conflicts.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>

#define NEEDS_SHELL "it needs a line of shell before the command, which --raw leaves out"
#define SAY_IN_STEP "in a runbook, that is a key of a step"
#define NEEDS_RECORD "steps are recorded for each node, and once"

static const struct {
    enum option_id first;
    enum option_id second;
    const char *reason;
} clashes[] = {
    {OPTION_ENV, OPTION_RAW, NEEDS_SHELL},
    {OPTION_WORKDIR, OPTION_RAW, NEEDS_SHELL},
    {OPTION_REMOTE_STDIN, OPTION_RAW, NEEDS_SHELL},
    {OPTION_SUDO, OPTION_RAW, NEEDS_SHELL},
    {OPTION_SUDO_USER, OPTION_RAW, NEEDS_SHELL},
    {OPTION_KILL_ON_DISCONNECT, OPTION_RAW, NEEDS_SHELL},
    {OPTION_REBOOT, OPTION_RAW, NEEDS_SHELL},
    {OPTION_SCRIPT, OPTION_RAW, "the script is stored by a POSIX shell, which --raw does without"},
    {OPTION_STDIN, OPTION_PTY, "a terminal would change the bytes, and has no end of input"},
    {OPTION_STDIN, OPTION_NO_STDIN, "one sends input and the other forbids it"},
    {OPTION_STDIN, OPTION_REMOTE_STDIN, "a command has only one stdin"},
    {OPTION_SWEEP, OPTION_EVERY, "each index runs exactly once"},
    {OPTION_SWEEP, OPTION_REBOOT, "other steps may be running on the node"},
    {OPTION_SWEEP, OPTION_VERIFY, "make the test a part of the command"},
    {OPTION_RUNBOOK, OPTION_SCRIPT, SAY_IN_STEP},
    {OPTION_RUNBOOK, OPTION_LOCAL, SAY_IN_STEP},
    {OPTION_RUNBOOK, OPTION_STDIN, SAY_IN_STEP},
    {OPTION_RUNBOOK, OPTION_REMOTE_STDIN, SAY_IN_STEP},
    {OPTION_RUNBOOK, OPTION_ARGV, SAY_IN_STEP},
    {OPTION_RUNBOOK, OPTION_VERIFY, SAY_IN_STEP},
    {OPTION_RUNBOOK, OPTION_REBOOT, SAY_IN_STEP},
    {OPTION_RUNBOOK, OPTION_BEFORE, "make it a `local` step of the runbook"},
    {OPTION_RUNBOOK, OPTION_AFTER, "make it a `local` step of the runbook"},
    {OPTION_RUNBOOK, OPTION_ON_FAIL, "make it a `local` step of the runbook"},
    {OPTION_RUNBOOK, OPTION_SWEEP, NEEDS_RECORD},
    {OPTION_RUNBOOK, OPTION_EVERY, NEEDS_RECORD},
    {OPTION_BEFORE, OPTION_SWEEP, NEEDS_RECORD},
    {OPTION_BEFORE, OPTION_EVERY, NEEDS_RECORD},
    {OPTION_AFTER, OPTION_SWEEP, NEEDS_RECORD},
    {OPTION_AFTER, OPTION_EVERY, NEEDS_RECORD},
    {OPTION_ON_FAIL, OPTION_SWEEP, NEEDS_RECORD},
    {OPTION_ON_FAIL, OPTION_EVERY, NEEDS_RECORD},
    {OPTION_LOCAL, OPTION_RAW, "a bare command would not learn which node it is for"},
    {OPTION_STOP, OPTION_NO_WAIT, "a stop is not sure until its end has been seen"},
    {OPTION_ASK_PASS, OPTION_PASSWORD_FILE, "give the password in one way only"},
};

static char *describe(const struct options *options, enum option_id id)
{
    const char *origin = options_origin(options, id);
    return origin ? alloc_format("--%s (from %s)", option_spec(id)->name, origin)
                  : alloc_format("--%s", option_spec(id)->name);
}

bool conflicts_check(const struct options *options, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(clashes); i++) {
        if (!options_has(options, clashes[i].first) || !options_has(options, clashes[i].second))
            continue;
        char *first = describe(options, clashes[i].first);
        char *second = describe(options, clashes[i].second);
        error_set(err, "%s cannot be used with %s: %s", first, second, clashes[i].reason);
        free(second);
        free(first);
        return false;
    }
    /* From here on only typed options count: a default in the config may be meant for other runs.
     */
    const char *transport = options_text(options, OPTION_TRANSPORT);
    if (transport && strcmp(transport, "local") == 0 &&
        (options_is_typed(options, OPTION_USER) || options_is_typed(options, OPTION_JUMP)))
        return error_set(err, "--user and --jump cannot be used with --transport local, which runs "
                              "the command here and as you");
    if (options_is_typed(options, OPTION_VERIFY_TIMEOUT) && !options_has(options, OPTION_VERIFY) &&
        !options_has(options, OPTION_REBOOT) && !options_has(options, OPTION_RUNBOOK))
        return error_set(err, "--verify-timeout does nothing without --verify or --reboot");
    if (options_is_typed(options, OPTION_SHOW_UNCHANGED) && !options_has(options, OPTION_EVERY) &&
        !options_has(options, OPTION_CHECK_SINCE))
        return error_set(err, "--show-unchanged does nothing without --every");
    if (options_is_typed(options, OPTION_PER_NODE) && !options_has(options, OPTION_SWEEP))
        return error_set(err, "--per-node does nothing without --sweep");
    return !options_has(options, OPTION_ROUNDS) || options_has(options, OPTION_EVERY) ||
           error_set(err, "--count needs --every, which sets the time between the rounds");
}

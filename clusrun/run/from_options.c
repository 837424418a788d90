#include "clusrun/run/from_options.h"

#include "clusrun/cli/values.h"
#include "clusrun/model/tally.h"

#include <string.h>

static bool wants_sudo(const struct options *options)
{
    return options_has(options, OPTION_SUDO) || options_has(options, OPTION_SUDO_USER);
}

struct access access_from_options(const struct options *options)
{
    return (struct access){
        .transport = options_text(options, OPTION_TRANSPORT),
        .user = options_text(options, OPTION_USER),
        .ssh_config = options_text(options, OPTION_SSH_CONFIG),
        .jump = options_text(options, OPTION_JUMP),
        .identities = *options_list(options, OPTION_IDENTITY),
        .ssh_options = *options_list(options, OPTION_SSH_OPTION),
        .connect_timeout = options_number(options, OPTION_CONNECT_TIMEOUT, 0),
        .connect_retries = (unsigned)options_number(options, OPTION_CONNECT_RETRIES, 0),
        .keep = options_number(options, OPTION_KEEP, 0),
        .tells_unkept =
            options_is_typed(options, OPTION_KEEP) || options_has(options, OPTION_VERBOSE),
        .needs_sudo = wants_sudo(options),
        .needs_pty = options_has(options, OPTION_PTY),
        .reboots = options_has(options, OPTION_REBOOT),
    };
}

struct command command_from_options(const struct options *options, const char *text)
{
    struct command command = {
        .text = text,
        .environment = *options_list(options, OPTION_ENV),
        .workdir = options_text(options, OPTION_WORKDIR),
        .input = options_text(options, OPTION_STDIN),
        .remote_input = options_text(options, OPTION_REMOTE_STDIN),
        .timeout = options_number(options, OPTION_TIMEOUT, 0),
        .is_argv = options_has(options, OPTION_ARGV),
        .sudo = wants_sudo(options),
        .sudo_user = options_text(options, OPTION_SUDO_USER),
        .pty = options_has(options, OPTION_PTY),
        .raw = options_has(options, OPTION_RAW),
        .kill_on_disconnect = options_has(options, OPTION_KILL_ON_DISCONNECT),
    };
    const char *codes = options_text(options, OPTION_OK_CODES);
    value_exit_codes(codes ? codes : "0", command.ok_codes);
    return command;
}

static struct amount amount_of(const struct options *options, enum option_id id)
{
    const char *text = options_text(options, id);
    return text ? value_amount(option_spec(id), text) : (struct amount){0};
}

struct rollout rollout_from_options(const struct options *options)
{
    return (struct rollout){
        .fanout = (size_t)options_number(options, OPTION_FANOUT, DEFAULT_FANOUT),
        .canary = (size_t)options_number(options, OPTION_CANARY, 0),
        .batch = amount_of(options, OPTION_BATCH),
        .pause = options_number(options, OPTION_PAUSE, 0),
        .max_failures = amount_of(options, OPTION_MAX_FAILURES),
        .max_per = *options_list(options, OPTION_MAX_PER),
        .batch_by = options_text(options, OPTION_BATCH_BY),
    };
}

struct wait_options wait_from_options(const struct options *options)
{
    return (struct wait_options){.reboot = options_has(options, OPTION_REBOOT),
                                 .verify = options_text(options, OPTION_VERIFY),
                                 .timeout = options_number(options, OPTION_VERIFY_TIMEOUT, 0)};
}

static enum color color_of(const char *choice)
{
    if (!choice || strcmp(choice, "auto") == 0)
        return COLOR_AUTO;
    return strcmp(choice, "always") == 0 ? COLOR_ALWAYS : COLOR_NEVER;
}

static enum progress_choice progress_of(const char *choice)
{
    if (!choice || strcmp(choice, "auto") == 0)
        return PROGRESS_AUTO;
    return strcmp(choice, "always") == 0 ? PROGRESS_ALWAYS : PROGRESS_NEVER;
}

struct view view_from_options(const struct options *options)
{
    bool failures_only = options_has(options, OPTION_FAILURES_ONLY);
    bool no_summary = options_has(options, OPTION_NO_SUMMARY);
    const char *against = options_text(options, OPTION_AGAINST);
    bool implies_diff = against && !options_is_typed(options, OPTION_FORMAT);
    return (struct view){
        .format = implies_diff ? "diff" : options_text(options, OPTION_FORMAT),
        .against = against,
        .no_prefix = options_has(options, OPTION_NO_PREFIX),
        .has_timestamps = options_has(options, OPTION_TIMESTAMPS),
        .failures_only = failures_only,
        .no_summary = no_summary || failures_only,
        .sums_up_failures = failures_only && !no_summary,
        .color = color_of(options_text(options, OPTION_COLOR)),
        .progress = progress_of(options_text(options, OPTION_PROGRESS)),
        .verbose = options_has(options, OPTION_VERBOSE),
    };
}

int status_from_options(const struct options *options, const struct tally *tally)
{
    return options_has(options, OPTION_HIGHEST_STATUS) ? tally_highest_status(tally)
                                                       : tally_status(tally);
}

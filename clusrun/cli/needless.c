#include "clusrun/cli/needless.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"

#include <string.h>

static const struct {
    enum option_id id;
    unsigned verbs;
    const char *reason;
} with_verb[] = {
    {OPTION_CONFIG, FOR_HISTORY | FOR_USAGE, "reads no config"},
    {OPTION_VERBOSE, FOR_HISTORY | FOR_USAGE, "reads no config and no inventory"},
    {OPTION_IDENTITY, FOR_KEYSCAN, "logs in to no node"},
};

/* `id` is needless where `choice` has one of `values`, unless the option `unless` is given. */
static const struct {
    enum option_id id;
    enum option_id choice;
    const char *values[10];
    enum option_id unless;
} with_choice[] = {
    {OPTION_NO_PREFIX,
     OPTION_FORMAT,
     {"blocks", "gather", "files", "diff", "stats", "json", "html"},
     OPTION_COUNT},
    {OPTION_TIMESTAMPS,
     OPTION_FORMAT,
     {"blocks", "gather", "lines", "files", "diff", "stats", "json", "html", "none"},
     OPTION_OUTPUTDIR},
    {OPTION_COLOR, OPTION_CHECK_FORMAT, {"json", "prometheus", "junit"}, OPTION_OUTPUT},
    {OPTION_NETWORK, OPTION_NODES_FORMAT, {"fold", "list", "count"}, OPTION_COUNT},
    {OPTION_IDENTITY, OPTION_TRANSPORT, {"local", "slurm"}, OPTION_COUNT},
    {OPTION_SSH_OPTION, OPTION_TRANSPORT, {"local", "slurm"}, OPTION_COUNT},
    {OPTION_KEEP, OPTION_TRANSPORT, {"local", "slurm"}, OPTION_COUNT},
    {OPTION_ASK_PASS, OPTION_TRANSPORT, {"local", "slurm"}, OPTION_SUDO},
    {OPTION_PASSWORD_FILE, OPTION_TRANSPORT, {"local", "slurm"}, OPTION_SUDO},
};

/* The formats in which --dry-run cannot write its preview. */
static const struct {
    enum option_id id;
    const char *values[3];
} without_preview[] = {
    {OPTION_FORMAT, {"html"}},
    {OPTION_CHECK_FORMAT, {"prometheus", "junit"}},
    {OPTION_TUNE_FORMAT, {"html", "dat"}},
};

static const char *choice_of(const struct invocation *call, enum option_id id)
{
    const char *value = options_text(call->options, id);
    return !value && id == OPTION_NODES_FORMAT && call->verb->option_sets & FOR_NODES ? "fold"
                                                                                      : value;
}

/* `--color never` gets no notice, since the output has no colour anyway. */
static bool asks_for_something(const struct options *options, enum option_id id)
{
    return options_is_typed(options, id) &&
           (id != OPTION_COLOR || strcmp(options_text(options, id), "always") == 0);
}

/* A run with a name has an output directory too, and one that is resumed may have. */
static bool is_given(const struct invocation *call, enum option_id id)
{
    const struct options *options = call->options;
    if (id == OPTION_OUTPUTDIR &&
        (options_has(options, OPTION_NAME) || call->verb->option_sets & FOR_RESUME))
        return true;
    return id != OPTION_COUNT && (options_has(options, id) ||
                                  (id == OPTION_SUDO && options_has(options, OPTION_SUDO_USER)));
}

void needless_announce(const struct invocation *call)
{
    const struct options *options = call->options;
    bool reads_groups = options_has(options, OPTION_HISTORY_NODES); /* and so the config */
    for (size_t i = 0; !reads_groups && i < COUNT_OF(with_verb); i++)
        if (call->verb->option_sets & with_verb[i].verbs &&
            options_is_typed(options, with_verb[i].id))
            notice("--%s does nothing with '%s', which %s", option_spec(with_verb[i].id)->name,
                   call->verb->name, with_verb[i].reason);

    for (size_t i = 0; i < COUNT_OF(with_choice); i++) {
        const char *value = choice_of(call, with_choice[i].choice);
        enum option_id unless = with_choice[i].unless;
        if (asks_for_something(options, with_choice[i].id) && value &&
            text_is_one_of(value, with_choice[i].values) && !is_given(call, unless))
            notice("--%s does nothing with --%s %s", option_spec(with_choice[i].id)->name,
                   option_spec(with_choice[i].choice)->name, value);
    }

    for (size_t i = 0; i < COUNT_OF(without_preview); i++) {
        const char *format = options_text(options, without_preview[i].id);
        if (options_has(options, OPTION_DRY_RUN) &&
            options_is_typed(options, without_preview[i].id) &&
            text_is_one_of(format, without_preview[i].values))
            notice("--format %s does nothing with --dry-run, whose plan is text or json", format);
    }

    const char *steps = options_text(options, OPTION_STEPS);
    if (steps && options_is_typed(options, OPTION_TOLERANCE) && !strcasestr(steps, "consistency"))
        notice("--tolerance does nothing without the step consistency");
}

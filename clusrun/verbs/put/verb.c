#include "clusrun/action/attributes.h"
#include "clusrun/action/remote.h"
#include "clusrun/action/wait.h"
#include "clusrun/run/copy.h"
#include "clusrun/run/plan.h"
#include "clusrun/verbs/put/sources.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/quote.h"
#include "common/spawn.h"

#include <stdlib.h>
#include <string.h>

enum {
    BULK_BYTES = 32 << 20 /* ssh's faster cipher then repays its slower start: see tests/bench */
};

extern const struct verb put_verb;

static bool read_mode(const char *text, struct put_settings *settings, mode_t *mode,
                      struct error *err)
{
    settings->keeps_mode = text && strcmp(text, "keep") == 0;
    settings->has_mode = text && !settings->keeps_mode;
    if (!settings->has_mode)
        return true;
    unsigned long bits = strtoul(text, NULL, 8);
    *mode = (mode_t)bits;
    return (strlen(text) >= 3 && !text[strspn(text, "01234567")] && bits <= ALLPERMS) ||
           error_set(err, "--mode: '%.100s' is neither octal, such as 644, nor 'keep'", text);
}

static bool check_owner(const char *owner, struct error *err)
{
    if (!owner)
        return true;
    const char *colon = strchr(owner, ':');
    return (*owner != '-' && (!colon || (colon[1] && colon[1] != '-' && !strchr(colon + 1, ':'))) &&
            !strpbrk(owner, "\t\r\n")) ||
           error_set(err, "--owner: '%.100s' is not USER, USER:GROUP or :GROUP", owner);
}

/* A directory from the config may be the whole site's, and a file's content may be secret. */
static bool may_store_content(const struct action_request *request)
{
    const struct options *of_run = request->call->options;
    return !options_has(of_run, OPTION_OUTPUTDIR) || options_is_typed(of_run, OPTION_OUTPUTDIR) ||
           (!request->is_step && options_is_restored(of_run, OPTION_OUTPUTDIR));
}

static struct put_settings settings_of(const struct action_request *request)
{
    const struct options *options = request->options;
    struct put_settings settings = {.only_shows = options_has(options, OPTION_DIFF),
                                    .hides_content = !may_store_content(request),
                                    .renders = options_has(options, OPTION_RENDER),
                                    .makes_backups = options_has(options, OPTION_BACKUP),
                                    .owner = options_text(options, OPTION_OWNER),
                                    .validate = options_text(options, OPTION_VALIDATE),
                                    .environment = options_list(options, OPTION_ENV),
                                    .on_change = options_text(options, OPTION_ON_CHANGE)};
    settings.compares = options_has(options, OPTION_CHECKSUM) || settings.only_shows ||
                        settings.makes_backups || settings.validate || settings.on_change;
    return settings;
}

static bool check_command(const struct action_request *request, enum option_id id,
                          struct error *err)
{
    struct command command =
        wait_verify_command(&request->action.command, options_text(request->options, id));
    return !command.text ||
           (remote_check(request->manifest->run_id, request->targets, &command, err) &&
            attributes_check(&command, request->targets, request->wanted, err)) ||
           error_wrap(err, "--%s", option_spec(id)->name);
}

/* Unlike --validate and --on-change, these would run, and may drain a node or do anything else. */
static bool check_only_shows(const struct options *options, struct error *err)
{
    static const enum option_id ids[] = {OPTION_BEFORE, OPTION_AFTER, OPTION_ON_FAIL,
                                         OPTION_VERIFY};
    for (size_t i = 0; options_has(options, OPTION_DIFF) && i < COUNT_OF(ids); i++)
        if (options_has(options, ids[i]))
            return error_set(err, "--diff changes nothing, so it cannot be used with --%s",
                             option_spec(ids[i])->name);
    return true;
}

/* For --dry-run and --confirm, which show the action's text. */
static void name_options(struct action_request *request)
{
    struct buffer text = {0};
    buffer_add_text(&text, request->action.command.text);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if ((option_spec(id)->verbs & FOR_RECORDED) != FOR_PUT ||
            !options_has(request->options, id))
            continue;
        buffer_format(&text, " --%s", option_spec(id)->name);
        if (option_spec(id)->kind != VALUE_NONE)
            quote_argument(&text, options_text(request->options, id));
    }
    request->action.command.text = strlist_keep(request->texts, text.data);
    buffer_free(&text);
}

static void expect_bytes(struct action_request *request, const struct put_plan *plan)
{
    uint64_t most = plan->tree.bytes;
    for (size_t rank = 0; rank < plan->filled_count; rank++)
        if (plan->filled[rank].tree->bytes > most)
            most = plan->filled[rank].tree->bytes;
    request->is_bulk = most >= BULK_BYTES && spawn_is_in_path("ssh", "");
    meter_expect(request->meter, plan->tree.bytes * request->node_count);
}

static bool plan_put(struct action_request *request, struct error *err)
{
    const struct options *options = request->options;
    const struct strlist *paths = &request->manifest->arguments;
    struct put_settings settings = settings_of(request);
    mode_t mode = 0;
    if (!copy_check_paths(paths, &put_verb, err) ||
        !copy_check_remote_path(paths->items[paths->count - 1], err) ||
        !read_mode(options_text(options, OPTION_MODE), &settings, &mode, err) ||
        !check_owner(settings.owner, err) || !check_only_shows(options, err) ||
        !check_command(request, OPTION_VALIDATE, err) ||
        !check_command(request, OPTION_ON_CHANGE, err))
        return false;
    struct put_plan *plan = alloc_zeroed(1, sizeof *plan);
    request->action.type = settings.only_shows  ? &put_diff_action
                           : settings.on_change ? &put_on_change_action
                                                : &put_action;
    request->action.plan = plan;
    request->tells_changes = settings.compares;
    plan->settings = settings;
    plan->meter = request->meter;
    atomic_init(&plan->may_be_made, request->is_resumed);

    struct digest digest;
    if (!put_list_sources(plan, request, mode, &digest, err))
        return false;
    name_options(request);
    if (!settings.only_shows)
        expect_bytes(request, plan);
    else if (settings.hides_content)
        notice("--diff only names the files, as the output is kept in a directory that was not "
               "typed; type --outputdir to see their lines");
    return action_request_set_source(request, &digest) ||
           error_set(err,
                     "the source has changed since the run began, so these nodes would get "
                     "other files than the rest; put it on all again, with --checksum to "
                     "send only what differs%s",
                     settings.on_change ? ", and run --on-change yourself where it has failed"
                                        : "");
}

static bool add_defaults(const struct invocation *call, struct error *err)
{
    struct options *options = call->options;
    if (!options_is_typed(options, OPTION_DIFF))
        return true;
    if (!options_is_typed(options, OPTION_OUTPUTDIR)) /* see may_store_content */
        options_switch_off(options, OPTION_OUTPUTDIR);
    return options_is_typed(options, OPTION_FORMAT) ||
           options_set(options, OPTION_FORMAT, "files", "--diff", err);
}

const struct verb put_verb = {
    .name = "put",
    .option_sets = FOR_USUAL | FOR_COPY | FOR_PUT,
    .summary = "copy files and trees to nodes",
    .usage = "[options] LOCAL... REMOTE",
    .description =
        "Copies files and directories, with their modes and times, into the directory\n"
        "REMOTE, or one of them to the name REMOTE, as cp -r does. Nothing is changed\n"
        "until all has arrived, and a file that exists keeps its owner and ACL. The nodes\n"
        "need sh and tar.\n",
    .examples = "  clusrun put -g GPU driver.run /tmp\n"
                "  clusrun put -a --sudo --canary 1 chrony.conf /etc/chrony/\n"
                "  clusrun put -a --diff chrony.conf /etc/chrony/\n"
                "  clusrun put -w 'n[01-16]' --checksum dataset /scratch\n",
    .most_arguments = SIZE_MAX,
    .run = copy_run,
    .add_defaults = add_defaults,
    .plan = plan_put,
};

#include "clusrun/compat/pdsh_launch.h"

#include "clusrun/compat/exclusions.h"
#include "clusrun/compat/pdsh_listing.h"
#include "clusrun/compat/pdsh_view.h"
#include "clusrun/compat/ssh_arguments.h"
#include "common/alloc.h"
#include "common/notice.h"
#include "common/number.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SECONDS_FOR_NO_LIMIT = 86400,
    ATTRIBUTE_COUNT = 3
};

bool pdsh_has_placeholder(const char *text)
{
    for (; (text = strchr(text, '%')) && text[1]; text += 2)
        if (strchr("hnu", text[1]))
            return true;
    return false;
}

char *pdsh_unescape(const char *text)
{
    struct buffer plain = {0};
    for (; *text; text += text_starts_with(text, "%%") ? 2 : 1)
        buffer_add_byte(&plain, *text);
    return buffer_take(&plain);
}

/* `*names_user` becomes whether the arguments give ssh the user even where it is the local one. */
static bool take_ssh_arguments(struct options *options, bool *names_user, struct error *err)
{
    struct strlist written = {0};
    struct strlist words = {0};
    strlist_split(&written, text_from_environment("PDSH_SSH_ARGS_APPEND", ""), " \t\n");
    const char *standard = getenv("PDSH_SSH_ARGS");
    strlist_split(&written, standard ? standard : "-a -x", " \t\n");
    bool ok = true;
    for (size_t i = 0; ok && i < written.count; i++) {
        const char *word = written.items[i];
        const char *next = i + 1 < written.count ? written.items[i + 1] : "";
        bool is_pair = strcmp(word, "-l") == 0 && strcmp(next, "%u") == 0;
        i += is_pair;
        if (is_pair || strcmp(word, "-l%u") == 0 || strcmp(word, "%u@%h") == 0)
            *names_user = true;
        else if (!pdsh_has_placeholder(word))
            strlist_adopt(&words, pdsh_unescape(word));
        else if (strcmp(word, "%h") != 0)
            ok = error_set(err, "'%s' is not supported; only %%h, -l %%u and %%u@%%h are", word);
    }
    ok = ok && ssh_arguments_apply(&words, options, err);
    strlist_free(&words);
    strlist_free(&written);
    return ok || error_wrap(err, "PDSH_SSH_ARGS or PDSH_SSH_ARGS_APPEND");
}

static bool set_number(struct options *options, enum option_id id, uint64_t number,
                       const char *flag, struct error *err)
{
    char text[sizeof "18446744073709551615"];
    (void)snprintf(text, sizeof text, "%" PRIu64, number);
    return handover_set(options, id, text, flag, err);
}

static bool set_options(const struct pdsh_launch *launch, struct options *options, bool *names_user,
                        struct error *err)
{
    const struct pdsh_call *call = launch->call;
    MUST(!options_set(options, OPTION_COLOR, "never", NULL, err));
    if (call->is_debugging)
        MUST(!options_set(options, OPTION_VERBOSE, NULL, NULL, err));
    if (launch->keeps_modes)
        MUST(!options_set(options, OPTION_MODE, "keep", NULL, err));
    uint64_t fanout = least(call->fanout, nodeset_count(launch->targets->hosts));
    if (!set_number(options, OPTION_FANOUT, fanout, "-f", err) ||
        (call->command_seconds &&
         !set_number(options, OPTION_TIMEOUT, call->command_seconds, "-u", err)))
        return false;
    if (launch->is_local)
        return handover_set(options, OPTION_LOCAL, NULL, "-R exec", err);
    /* Our limit covers the login too, so pdsh's default would cut off a slow one that it allows. */
    uint64_t seconds = call->connect_seconds ? call->connect_seconds : SECONDS_FOR_NO_LIMIT;
    return (!call->has_connect_seconds ||
            set_number(options, OPTION_CONNECT_TIMEOUT, seconds, "-t", err)) &&
           take_ssh_arguments(options, names_user, err);
}

/* The user that pdsh gives ssh, or NULL: it leaves the local one to ssh_config. */
static const char *login_user(const struct pdsh_launch *launch, bool names_user, const char *host)
{
    const char *user = pdsh_targets_user(launch->targets, launch->call, host);
    return names_user || strcmp(user, launch->call->account.name) != 0 ? user : NULL;
}

/* A host file may list `user@host`. That user would win here, and lose to -l in pdsh. */
static bool check_users(const struct pdsh_launch *launch, const struct options *options,
                        bool names_user, struct error *err)
{
    const struct nodeset *hosts = launch->targets->hosts;
    for (size_t rank = 0; !launch->is_local && rank < nodeset_count(hosts); rank++) {
        char host[NODE_NAME_SIZE];
        struct target target;
        target_split_lower(nodeset_name(hosts, rank, host), &target);
        const char *user = options_text(options, OPTION_USER);
        user = user ? user : login_user(launch, names_user, host);
        if (user && *target.user && strcmp(user, target.user) != 0)
            return error_set(err, "%s is also given the user %s; name only one", host, user);
    }
    return true;
}

/* `texts` keeps the values. */
static struct attribute *make_attributes(const struct pdsh_launch *launch, bool names_user,
                                         struct strlist *texts)
{
    const struct nodeset *hosts = launch->targets->hosts;
    struct attribute *all = alloc_zeroed(nodeset_count(hosts), ATTRIBUTE_COUNT * sizeof *all);
    for (size_t rank = 0; rank < nodeset_count(hosts); rank++) {
        char host[NODE_NAME_SIZE];
        const char *user =
            pdsh_targets_user(launch->targets, launch->call, nodeset_name(hosts, rank, host));
        struct attribute *own = &all[rank * ATTRIBUTE_COUNT];
        own[0] = (struct attribute){"user", login_user(launch, names_user, host)};
        if (launch->has_placeholders) {
            own[1] = (struct attribute){"pdsh_host", strlist_keep(texts, host)};
            own[2] = (struct attribute){"pdsh_user", user};
        }
    }
    return all;
}

struct pdsh_outcome pdsh_launch(const struct pdsh_launch *launch, struct handover work)
{
    struct error err = {0};
    struct options *options = options_new();
    bool names_user = false;
    struct pdsh_outcome outcome = {.status = PDSH_STATUS_ERROR, .is_cut_short = true};
    if (set_options(launch, options, &names_user, &err) &&
        check_users(launch, options, names_user, &err)) {
        struct strlist texts = {0};
        struct attribute *attributes = make_attributes(launch, names_user, &texts);
        struct pdsh_showing showing = {
            .call = launch->call, .program = launch->program, .is_local = launch->is_local};
        work.tool = launch->call->tool;
        work.options = options;
        work.nodes = launch->targets->hosts;
        work.other_names = launch->targets->other_names;
        work.attributes = attributes;
        work.attribute_count = ATTRIBUTE_COUNT;
        work.open_view = pdsh_view_open;
        work.judge = pdsh_view_judge;
        work.context = &showing;
        work.failure_status = PDSH_STATUS_ERROR;
        int status = handover_run(&work);
        if (!showing.has_failed_fast)
            outcome = (struct pdsh_outcome){.status = status, .is_cut_short = !showing.was_judged};
        free(attributes);
        strlist_free(&texts);
    } else {
        notice("%s", err.text);
    }
    options_free(options);
    return outcome;
}

static int carry_out(const struct pdsh_tool *tool, const struct pdsh_call *call,
                     struct pdsh_targets *targets, struct error *err)
{
    if (call->query == 'h')
        return pdsh_list_usage(call);
    if (call->query == 'V' || call->query == 'L')
        return pdsh_list_version(call);
    if (!pdsh_targets_find(targets, call, err) || (tool->check && !tool->check(call, err)))
        return PDSH_STATUS_ERROR;
    if (call->query) {
        struct nodeset *hosts = exclusions_apply(targets->hosts, targets->other_names, err);
        int status = hosts ? pdsh_list_settings(call, hosts) : PDSH_STATUS_ERROR;
        nodeset_free(hosts);
        return status;
    }
    struct pdsh_launch launch = {.call = call, .targets = targets, .program = "ssh"};
    return pdsh_targets_are_local(targets, call, &launch.is_local, err) ? tool->work(launch)
                                                                        : PDSH_STATUS_ERROR;
}

int pdsh_main(const struct pdsh_tool *tool, char **words)
{
    struct error err = {0};
    struct pdsh_call call;
    struct pdsh_targets targets = {0};
    int status = pdsh_call_read(&call, tool->name, words, &err)
                     ? carry_out(tool, &call, &targets, &err)
                     : PDSH_STATUS_ERROR;
    if (*err.text)
        notice("%s", err.text);
    pdsh_targets_release(&targets);
    pdsh_call_release(&call);
    return status;
}

#include "clusrun/verbs/call.h"

#include "clusrun/cli/help.h"
#include "clusrun/cli/needless.h"
#include "clusrun/cli/parse.h"
#include "clusrun/cli/version.h"
#include "clusrun/config/config.h"
#include "clusrun/transport/transport.h"
#include "clusrun/verbs/table.h"
#include "common/notice.h"
#include "hostlists/command.h"

#include <stdio.h>
#include <stdlib.h>

static int print_and_free(char *text)
{
    (void)fputs(text, stdout);
    free(text);
    return STATUS_OK;
}

static int print_version(void)
{
    char *libraries = transport_versions();
    printf("clusrun " CLUSRUN_VERSION "\n%s\n", libraries);
    free(libraries);
    return STATUS_OK;
}

static int refuse(const struct invocation *call, const struct error *err)
{
    int status = call->verb->refuse ? call->verb->refuse(err) : STATUS_BAD_INPUT;
    notice("%s", err->text);
    return status;
}

/* The verb has an error of its own, which is shown only beside a failure of its own. */
static int run_verb_of(const struct invocation *call)
{
    struct error err = {0};
    int status = call->verb->run(call, &err);
    if (status != STATUS_OK && *err.text)
        notice("%s", err.text);
    return status;
}

static int carry_out(char **words, struct invocation *call)
{
    struct error err;
    if (!invocation_parse(verb_table, words, call, &err))
        return refuse(call, &err);
    call->outputs = command_outputs_new();
    if (options_has(call->options, OPTION_HELP))
        return print_and_free(help_text(call));
    if (options_has(call->options, OPTION_VERSION))
        return print_version();
    if (call->verb->add_defaults && !call->verb->add_defaults(call, &err))
        return refuse(call, &err);
    if (!call->verb->ignores_defaults && !config_apply(call, &err))
        return refuse(call, &err);
    needless_announce(call);
    return run_verb_of(call);
}

int call_carry_out(char **words)
{
    struct invocation call;
    int status = carry_out(words, &call);
    command_outputs_release(call.outputs);
    config_free(call.config);
    invocation_clear(&call);
    return status;
}

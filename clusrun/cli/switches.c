#include "clusrun/cli/switches.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/spelling.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* NOLINTBEGIN(readability-non-const-parameter): the type of `apply` lets others wipe it. */
static bool apply_interleaved(char *value, struct invocation *call, struct error *err)
{
    (void)value;
    return options_set(call->options, OPTION_FORMAT, "prefix", NULL, err);
}

static bool apply_user(char *value, struct invocation *call, struct error *err)
{
    const char *user = strcasecmp(value, "system") == 0 ? "root" : value;
    return options_set_typed(call->options, OPTION_USER, user, err);
}
/* NOLINTEND(readability-non-const-parameter) */

static bool apply_password(char *value, struct invocation *call, struct error *err)
{
    if (strcmp(value, "*") == 0)
        return options_set(call->options, OPTION_ASK_PASS, NULL, NULL, err);
    if (call->password)
        return error_set(err, "give it only once");
    call->password = alloc_text(value);
    explicit_bzero(value, strlen(value));
    notice("warning: other users could see /password while clusrun started, and your shell's "
           "history may keep it; use '/password:*' or --password-file");
    return true;
}

bool switch_apply_env(char *setting, struct invocation *call, struct error *err)
{
    bool ok = options_set_typed(call->options, OPTION_ENV, setting, err);
    char *equals = strchr(setting, '=');
    if (equals)
        explicit_bzero(equals + 1, strlen(equals + 1));
    return ok;
}

static const struct switch_spec specs[] = {
    {"all", NULL, OPTION_ALL, "every node", NULL},
    {"nodes", "A,B", OPTION_NODES, "these nodes", NULL},
    {"nodegroup", "GROUP", OPTION_GROUP, "the nodes of a group", NULL},
    {"nodestate", "STATE", OPTION_STATE, "the nodes in this state", NULL},
    {"readynodes", NULL, OPTION_READY, "the nodes that are fit for work", NULL},
    {"exclude", "A,B", OPTION_EXCLUDE, "leave these nodes out", NULL},
    {"template", "NAME", OPTION_TEMPLATE, "as --template", NULL},
    {"scheduler", "NAME", OPTION_CLUSTER, "as --cluster", NULL},
    {"interleaved", NULL, OPTION_FORMAT, "show lines as they come, each with its node",
     apply_interleaved},
    {"outputdir", "DIR", OPTION_OUTPUTDIR, "as --outputdir", NULL},
    {"env", "NAME=VALUE", OPTION_ENV, "as --env", switch_apply_env},
    {"workdir", "DIR", OPTION_WORKDIR, "as --workdir", NULL},
    {"stdin", "FILE", OPTION_REMOTE_STDIN, "a file on the node, as --remote-stdin", NULL},
    {"user", "USER", OPTION_USER, "log in as USER; system is root", apply_user},
    {"password", "PASSWORD", OPTION_ASK_PASS, "the password of login and sudo; * asks",
     apply_password},
    {"parametric", "RANGE", OPTION_SWEEP, "as --sweep", NULL},
    {"?", NULL, OPTION_HELP, "show this help", NULL},
};

const struct switch_spec *switch_at(size_t index)
{
    return index < COUNT_OF(specs) ? &specs[index] : NULL;
}

/* `=` ends a name too, so that /outputdir=/srv/logs is refused and not run as a program. */
static size_t name_length(const char *word)
{
    return strcspn(word + 1, ":=/");
}

bool switch_is_meant(const char *word)
{
    return word[0] == '/' && word[1 + name_length(word)] != '/';
}

static const struct switch_spec *find_switch(const char *name, struct error *err)
{
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        if (strcasecmp(specs[i].name, name) == 0)
            return &specs[i];
        spelling_offer(&spelling, specs[i].name);
    }
    if (spelling.nearest)
        error_set(err, "unknown switch /%s; did you mean /%s?", name, spelling.nearest);
    else
        error_set(err,
                  "unknown switch /%s; see 'clusrun --help', or put -- before it if it is a "
                  "program on the nodes",
                  name);
    return NULL;
}

bool switch_parse(char *word, struct invocation *call, struct error *err)
{
    char *name = alloc_bytes(word + 1, name_length(word));
    const struct switch_spec *spec = find_switch(name, err);
    free(name);
    if (!spec)
        return false;

    char *rest = word + 1 + name_length(word);
    if (!spec->value && *rest)
        return error_set(err, "/%s takes no value", spec->name);
    if (spec->value && (*rest != ':' || !rest[1]))
        return error_set(err, "/%s needs a value after a colon: /%s:%s", spec->name, spec->name,
                         spec->value);

    call->hpc_pack = true;
    char *value = spec->value ? rest + 1 : NULL;
    bool ok = spec->apply ? spec->apply(value, call, err)
                          : options_set_typed(call->options, spec->option, value, err);
    return ok || error_wrap(err, "/%s", spec->name);
}

bool switches_finish(struct invocation *call, struct error *err)
{
    if (call->password) {
        if (options_has(call->options, OPTION_ASK_PASS) ||
            options_has(call->options, OPTION_PASSWORD_FILE))
            return error_set(err, "give the password in one way only");
        options_switch_off(call->options, OPTION_ASK_PASS);
        options_switch_off(call->options, OPTION_PASSWORD_FILE);
    }
    return options_has(call->options, OPTION_FORMAT) ||
           options_has(call->options, OPTION_AGAINST) ||
           options_set(call->options, OPTION_FORMAT, "blocks", NULL, err);
}

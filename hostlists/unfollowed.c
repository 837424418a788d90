#include "hostlists/unfollowed.h"

#include "common/alloc.h"
#include "common/notice.h"
#include "common/text.h"
#include "hostlists/facts.h"

#include <stdlib.h>
#include <string.h>

enum kind {
    KIND_CONNECTION,
    KIND_KEY,
    KIND_PASSWORD,
    KIND_ARGUMENTS,
    KIND_COUNT
};

static const char *const advice[KIND_COUNT] = {
    [KIND_CONNECTION] = "clusrun logs in there by SSH; -x leaves nodes out",
    [KIND_KEY] = "give the key with -i, or in ssh_config",
    [KIND_PASSWORD] = "give it with --ask-pass or --password-file",
    [KIND_ARGUMENTS] = "to reach those hosts as Ansible does, use -J, -o or -F",
};

/* The names in one row are one setting to Ansible. */
static const struct {
    enum kind kind;
    const char *names[4];
} settings[] = {
    {KIND_CONNECTION, {"ansible_connection"}},
    {KIND_KEY, {"ansible_private_key_file", "ansible_ssh_private_key_file"}},
    {KIND_PASSWORD, {"ansible_password", "ansible_ssh_pass", "ansible_ssh_password"}},
    {KIND_ARGUMENTS, {"ansible_ssh_args"}},
    {KIND_ARGUMENTS, {"ansible_ssh_common_args"}},
    {KIND_ARGUMENTS, {"ansible_ssh_extra_args"}},
};

/* As against those that only tune a connection, which nearly every site has. */
static bool changes_login(const char *arguments)
{
    static const char *const signs[] = {" -J", " -F", " -i", " -p", " -l"};
    static const char *const keywords[] = {"proxy", "identityfile", "hostname", "port=", "user="};
    char *text = alloc_format(" %s", arguments);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        found |= strstr(text, signs[i]) != NULL;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        found |= strcasestr(text, keywords[i]) != NULL;
    free(text);
    return found;
}

/* Only a connection's name is shown: the other values may hold a secret. */
static char *describe(enum kind kind, const char *name, const char *value)
{
    static const char *const by_ssh[] = {"ssh",    "smart",       "paramiko", "paramiko_ssh",
                                         "libssh", "network_cli", NULL};
    const char *plugin = strrchr(value, '.') ? strrchr(value, '.') + 1 : value;
    if (!*value || (kind == KIND_CONNECTION && text_is_one_of(plugin, by_ssh)) ||
        (kind == KIND_ARGUMENTS && !changes_login(value)))
        return alloc_text("");
    bool is_plain = strlen(plugin) < 64 && !plugin[strspn(plugin, "abcdefghijklmnopqrstuvwxyz_")];
    return kind == KIND_CONNECTION && is_plain ? alloc_format("%s=%s", name, plugin)
                                               : alloc_text(name);
}

const char *unfollowed_attribute(const char *name, const char *value, char **shown)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (text_is_one_of(name, settings[i].names)) {
            *shown = describe(settings[i].kind, name, value);
            return settings[i].names[0];
        }
    }
    return NULL;
}

static void announce(const struct facts *facts, const struct nodeset *nodes, const char *attribute,
                     enum kind kind)
{
    struct table *holders = table_new(); /* by what is shown */
    for (size_t i = 0; i < nodeset_count(nodes); i++) {
        char name[NODE_NAME_SIZE];
        char *shown = facts_get(facts, nodeset_name(nodes, i, name), attribute);
        if (shown && *shown) {
            void **slot = table_slot(holders, shown, strlen(shown));
            *slot = *slot ? *slot : nodeset_new();
            nodeset_add(*slot, name);
        }
        free(shown);
    }
    for (size_t i = 0; i < table_count(holders); i++) {
        char *folded = nodeset_fold(table_value_at(holders, i));
        notice("%.300s: %s is not followed; %s", folded, table_key_at(holders, i), advice[kind]);
        free(folded);
    }
    table_free(holders, nodeset_free_value);
}

void unfollowed_announce(const struct inventory *inventory, const struct nodeset *nodes,
                         const struct selection_request *request)
{
    const bool is_replaced[KIND_COUNT] = {[KIND_KEY] = request->has_key,
                                          [KIND_PASSWORD] = request->has_password,
                                          [KIND_ARGUMENTS] = request->has_jump};
    const struct facts *facts = inventory_facts(inventory);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!is_replaced[settings[i].kind] && facts_mention(facts, settings[i].names[0]))
            announce(facts, nodes, settings[i].names[0], settings[i].kind);
}

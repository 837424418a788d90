#include "clusrun/ssh/need.h"

#include "common/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SSSD_PROXY "sss_ssh_knownhostsproxy"

/* Keeps the first reason for the greatest need. */
static void note(struct ssh_host *host, enum ssh_need need, const char *what,
                 struct ssh_origin origin)
{
    if (need <= host->need)
        return;
    char *place = origin_text(origin);
    alloc_replace(&host->needs_ssh, alloc_format("%s (%s)", what, place));
    host->need = need;
    free(place);
}

static void note_if_on(const struct rule_selection *selection, struct ssh_host *host,
                       enum slot slot, enum ssh_need need)
{
    const struct ssh_setting *setting = selection->first[slot];
    if (selection_is_on(selection, slot))
        note(host, need, slot == SLOT_FOREIGN ? setting->words.items[0] : setting->keyword->name,
             setting->origin);
}

static enum ssh_need need_of(enum slot slot)
{
    if (slot >= SLOT_FIRST_FOR_SESSION)
        return NEED_SESSION;
    return slot >= SLOT_FIRST_FOR_HOST_KEY ? NEED_HOST_KEY : NEED_SETTINGS;
}

static bool has_token(const char *text, const char *letters)
{
    for (text = strchr(text, '%'); text && text[1]; text = strchr(text + 2, '%')) {
        if (strchr(letters, text[1]))
            return true;
    }
    return false;
}

/*
 * Two clusters often use the same names and addresses, and a master does not say which way it
 * went. So behind a proxy the path has to follow from whatever chose that proxy.
 */
static bool could_be_a_namesake(const struct rule_selection *selection, const struct ssh_host *host,
                                const char *path)
{
    const struct ssh_setting *proxy =
        selection->first[host->proxy_jump ? SLOT_PROXY_JUMP : SLOT_PROXY_COMMAND];
    if (selection->request->is_jump_host || !(host->proxy_jump || host->proxy_command) ||
        has_token(path, "j") || !has_token(path, "Chkn"))
        return false;
    bool follows_name =
        has_token(path, "kn") || strcasecmp(selection->request->host, host->hostname) == 0;
    return !follows_name || !proxy || !proxy->origin.line;
}

static enum master_use master_use_of(const struct rule_selection *selection,
                                     const struct ssh_host *host)
{
    if (!host->control_path)
        return MASTER_UNUSED;
    const char *path = selection->first[SLOT_CONTROL_PATH]->words.items[0];
    if (could_be_a_namesake(selection, host, path))
        return MASTER_UNUSED;
    bool is_guess = host->need == NEED_SETTINGS || (host->proxy_jump && has_token(path, "Cj"));
    return is_guess ? MASTER_ASK_SSH : MASTER_AT_PATH;
}

/* Whether and how %C and %j take in the jump host depends on the release. */
static void note_jump_tokens(const struct ssh_setting *setting, struct ssh_host *host)
{
    for (size_t i = 0; setting && i < setting->words.count; i++) {
        if (has_token(setting->words.items[i], "Cj"))
            note(host, NEED_HOST_KEY, setting->keyword->name, setting->origin);
    }
}

static void note_paths_behind_jump(const struct rule_selection *selection, struct ssh_host *host)
{
    static const enum slot slots[] = {SLOT_USER_KNOWN_HOSTS, SLOT_KNOWN_HOSTS_COMMAND,
                                      SLOT_IDENTITY_AGENT, SLOT_USER};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        note_jump_tokens(selection->first[slots[i]], host);
    for (size_t i = 0; i < selection->repeated.count; i++)
        note_jump_tokens(selection->repeated.items[i], host);
}

void need_settle(const struct rule_selection *selection, struct ssh_host *host)
{
    for (enum slot slot = SLOT_FIRST_FOR_SSH; slot < SLOT_COUNT; slot++) {
        if (slot != SLOT_KNOWN_HOSTS_COMMAND || !host->known_hosts_command.count)
            note_if_on(selection, host, slot, need_of(slot));
    }
    if (host->proxy_jump)
        note_paths_behind_jump(selection, host);
    if (host->proxy_command)
        note_if_on(selection, host, SLOT_PROXY_PASSES_FD, NEED_HOST_KEY);
    /* It writes the node's keys to a known_hosts file as it connects, and we read those only once.
     */
    if (host->proxy_command && strstr(host->proxy_command, SSSD_PROXY))
        note(host, NEED_HOST_KEY, "ProxyCommand " SSSD_PROXY,
             selection->first[SLOT_PROXY_COMMAND]->origin);
    /* Builds of ssh disagree on whether it counts, and the other route may end elsewhere. */
    if (host->proxy_command && selection->first[SLOT_PROXY_JUMP])
        note(host, NEED_SETTINGS, "ProxyCommand after ProxyJump none",
             selection->first[SLOT_PROXY_COMMAND]->origin);
    /* A key might log in as well, but the command would then run without its Kerberos ticket. */
    if (strlist_has(&host->login_methods, "gssapi-with-mic"))
        note_if_on(selection, host, SLOT_GSSAPI_DELEGATE, NEED_SESSION);
    if (selection->foreign_test) {
        char *what = alloc_format("Match %s", selection->foreign_test);
        note(host, NEED_SETTINGS, what, selection->foreign_origin);
        free(what);
    }
    host->has_hidden_trust =
        selection_is_on(selection, SLOT_VERIFY_DNS) ||
        (selection_is_on(selection, SLOT_REVOKED_HOST_KEYS) && !host->revoked_keys) ||
        (selection_is_on(selection, SLOT_KNOWN_HOSTS_COMMAND) && !host->known_hosts_command.count);
    host->master_use = master_use_of(selection, host);
}

#include "clusrun/ssh/host.h"

#include "clusrun/ssh/need.h"
#include "clusrun/ssh/tokens.h"
#include "common/alloc.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ALL_METHODS "gssapi-with-mic,hostbased,publickey,keyboard-interactive,password"

enum {
    SSH_PORT = 22,
    LEAST_RSA_BITS = 1024,
    MOST_KEY_FILES = 100,
};

struct builder {
    const struct rule_selection *selection;
    const struct ssh_setting *const *first;
    struct tokens tokens;
    struct ssh_host *host;
    struct error *err;
};

static int number_or(const struct builder *builder, enum slot slot, int fallback)
{
    return builder->first[slot] ? builder->first[slot]->number : fallback;
}

static const char *word_or(const struct builder *builder, enum slot slot, const char *fallback)
{
    return builder->first[slot] ? builder->first[slot]->words.items[0] : fallback;
}

static bool blame(const struct builder *builder, const struct ssh_setting *setting)
{
    char *origin = origin_text(setting->origin);
    error_wrap(builder->err, "%s: %s", origin, setting->keyword->name);
    free(origin);
    return false;
}

static char *expand(const struct builder *builder, const struct ssh_setting *setting, size_t word,
                    enum token_use use)
{
    char *text = tokens_expand(&builder->tokens, use, setting->words.items[word], builder->err);
    if (!text)
        blame(builder, setting);
    return text;
}

static void set_destination(struct builder *builder)
{
    const struct rule_selection *selection = builder->selection;
    const struct ssh_request *request = selection->request;
    struct ssh_host *host = builder->host;
    host->hostname = alloc_text(selection->hostname);
    host->user = alloc_text(selection->facts.values[FACT_USER]);
    host->port = request->port ? request->port : (unsigned)number_or(builder, SLOT_PORT, SSH_PORT);
    host->address_family = selection_address_family(selection);
    host->connect_timeout = (unsigned)number_or(builder, SLOT_CONNECT_TIMEOUT, 0);
    host->connection_attempts = (unsigned)number_or(builder, SLOT_CONNECTION_ATTEMPTS, 1);
    host->alive_interval = number_or(builder, SLOT_ALIVE_INTERVAL, -1);
    host->alive_count = number_or(builder, SLOT_ALIVE_COUNT, -1);

    const char *alias = word_or(builder, SLOT_HOST_KEY_ALIAS, NULL);
    host->has_key_alias = alias;
    if (alias)
        host->known_as = text_lower(alloc_text(alias));
    else if (host->port == SSH_PORT)
        host->known_as = alloc_text(host->hostname);
    else
        host->known_as = alloc_format("[%s]:%u", host->hostname, host->port);
    builder->tokens = (struct tokens){
        .account = selection->account,
        .typed_host = request->host,
        .hostname = host->hostname,
        .key_alias = alias ? host->known_as : request->host,
        .known_as = host->known_as,
        .user = host->user,
        .port = host->port,
    };
}

static bool expand_user(struct builder *builder)
{
    const struct ssh_setting *setting = builder->first[SLOT_USER];
    if (builder->selection->request->user || !setting || !setting->has_tokens)
        return true;
    char *user = expand(builder, setting, 0, TOKENS_IN_USER);
    if (!user)
        return false;
    free(builder->host->user);
    builder->tokens.user = builder->host->user = user;
    return true;
}

static bool check_destination(struct builder *builder)
{
    if (builder->first[SLOT_REFUSE]) {
        error_set(builder->err, "%s", word_or(builder, SLOT_REFUSE, ""));
        return blame(builder, builder->first[SLOT_REFUSE]);
    }
    if (!builder->host->connection_attempts) {
        error_set(builder->err, "must be at least 1");
        return blame(builder, builder->first[SLOT_CONNECTION_ATTEMPTS]);
    }
    if (!builder->first[SLOT_HOSTNAME])
        return true;
    char *checked = expand(builder, builder->first[SLOT_HOSTNAME], 0, TOKENS_IN_HOSTNAME);
    bool ok = checked;
    free(checked);
    return ok;
}

/* `Host *` with a ProxyJump catches the jump host too, unless it is excepted. */
static bool check_jump(const struct builder *builder, const char *hops)
{
    const struct ssh_host *host = builder->host;
    struct strlist storage = {0};
    struct ssh_request hop;
    bool ok = ssh_jump_request(hops, &hop, &storage, builder->err);
    if (ok && strcmp(hop.host, host->hostname) == 0 &&
        (hop.port ? hop.port : SSH_PORT) == host->port &&
        (!hop.user || strcmp(hop.user, host->user) == 0))
        ok = error_set(builder->err, "%s would be its own jump host", hop.host);
    strlist_free(&storage);
    return ok;
}

static bool set_proxy(struct builder *builder)
{
    struct ssh_host *host = builder->host;
    const struct ssh_request *request = builder->selection->request;
    enum slot slot =
        selection_is_on(builder->selection, SLOT_PROXY_JUMP) ? SLOT_PROXY_JUMP : SLOT_PROXY_COMMAND;
    const struct ssh_setting *proxy = builder->first[slot];
    if (request->jump) {
        builder->tokens.jump = host->proxy_jump = alloc_text(request->jump);
        return check_jump(builder, host->proxy_jump);
    }
    if (!selection_is_on(builder->selection, slot))
        return true;
    char *text = expand(builder, proxy, 0, TOKENS_IN_COMMAND);
    if (!text || slot == SLOT_PROXY_COMMAND) {
        host->proxy_command = text;
        return text;
    }
    builder->tokens.jump = host->proxy_jump = text;
    return check_jump(builder, text) || blame(builder, proxy);
}

static bool add_paths(const struct builder *builder, const struct ssh_setting *setting,
                      struct strlist *paths)
{
    for (size_t i = 0; !setting->is_off && i < setting->words.count; i++) {
        char *path = expand(builder, setting, i, TOKENS_IN_PATH);
        if (!path)
            return false;
        strlist_add_once(paths, path);
        free(path);
    }
    return paths->count <= MOST_KEY_FILES ||
           (error_set(builder->err, "more than %d files", MOST_KEY_FILES) ||
            blame(builder, setting));
}

static void add_own_file(const struct builder *builder, const char *name, struct strlist *paths)
{
    strlist_adopt(paths, alloc_format("%s/.ssh/%s", builder->selection->account->home, name));
}

static bool is_loopback(const char *name)
{
    return strcmp(name, "localhost") == 0 || strcmp(name, "::1") == 0 ||
           (text_starts_with(name, "127.") && !name[strspn(name, "0123456789.")]);
}

static bool set_host_keys(struct builder *builder)
{
    static const enum host_key_policy policies[] = {HOST_KEYS_STRICT, HOST_KEYS_ACCEPT_NEW,
                                                    HOST_KEYS_OFF};
    struct ssh_host *host = builder->host;
    host->host_key_policy = policies[number_or(builder, SLOT_STRICT, 0)];
    host->hash_known_hosts = selection_is_on(builder->selection, SLOT_HASH_KNOWN_HOSTS);
    host->required_rsa_bits = (unsigned)number_or(builder, SLOT_RSA_BITS, LEAST_RSA_BITS);
    /* Behind a proxy, "localhost" is some other machine. */
    host->skip_host_key = selection_is_on(builder->selection, SLOT_TRUST_LOCALHOST) &&
                          is_loopback(host->hostname) && !host->has_key_alias &&
                          !host->proxy_jump && !host->proxy_command;

    const struct ssh_setting *global = builder->first[SLOT_GLOBAL_KNOWN_HOSTS];
    if (global && !global->is_off)
        strlist_add_all(&host->global_known_hosts, &global->words);
    if (!global) {
        strlist_add(&host->global_known_hosts, "/etc/ssh/ssh_known_hosts");
        strlist_add(&host->global_known_hosts, "/etc/ssh/ssh_known_hosts2");
    }
    if (builder->first[SLOT_USER_KNOWN_HOSTS])
        return add_paths(builder, builder->first[SLOT_USER_KNOWN_HOSTS], &host->user_known_hosts);
    add_own_file(builder, "known_hosts", &host->user_known_hosts);
    add_own_file(builder, "known_hosts2", &host->user_known_hosts);
    return true;
}

/* Leaves the list empty where only ssh can run the command, as when it is told the offered key. */
static void set_known_hosts_command(struct builder *builder)
{
    if (!selection_is_on(builder->selection, SLOT_KNOWN_HOSTS_COMMAND))
        return;
    const char *line = word_or(builder, SLOT_KNOWN_HOSTS_COMMAND, "");
    struct strlist *command = &builder->host->known_hosts_command;
    struct error unused;
    bool ok = !strchr(line, '#') && config_words_split(line, command, &unused) && command->count &&
              command->items[0][0] == '/';
    for (size_t i = 1; ok && i < command->count; i++) {
        char *word = tokens_expand(&builder->tokens, TOKENS_IN_LOOKUP, command->items[i], &unused);
        alloc_replace(&command->items[i], word);
        ok = word;
    }
    if (!ok)
        strlist_free(command);
}

static bool set_identities(struct builder *builder)
{
    static const char *const defaults[] = {"id_rsa",     "id_ecdsa",      "id_ecdsa_sk",
                                           "id_ed25519", "id_ed25519_sk", "id_mldsa44_ed25519",
                                           "id_xmss",    "id_dsa"};
    struct ssh_host *host = builder->host;
    host->identities_only = selection_is_on(builder->selection, SLOT_IDENTITIES_ONLY);
    if (!host->identity_files.count && !builder->first[SLOT_IDENTITY_FILE]) {
        for (size_t i = 0; i < COUNT_OF(defaults); i++)
            add_own_file(builder, defaults[i], &host->identity_files);
    }
    const struct setting_list *repeated = &builder->selection->repeated;
    bool ok = true;
    for (size_t i = 0; ok && i < repeated->count; i++) {
        const struct ssh_setting *setting = repeated->items[i];
        if (setting->keyword->slot == SLOT_IDENTITY_FILE)
            ok = add_paths(builder, setting, &host->identity_files);
        else if (setting->keyword->slot == SLOT_CERTIFICATE_FILE)
            ok = add_paths(builder, setting, &host->certificate_files);
    }
    return ok;
}

static bool set_sockets(struct builder *builder)
{
    struct ssh_host *host = builder->host;
    if (selection_is_on(builder->selection, SLOT_CONTROL_PATH)) {
        host->control_path = expand(builder, builder->first[SLOT_CONTROL_PATH], 0, TOKENS_IN_PATH);
        if (!host->control_path)
            return false;
    }
    host->forwards_agent = selection_is_on(builder->selection, SLOT_FORWARD_AGENT);
    const struct ssh_setting *agent = builder->first[SLOT_IDENTITY_AGENT];
    if (agent && agent->is_off)
        return true;
    char *name = agent ? expand(builder, agent, 0, TOKENS_IN_PATH) : alloc_text("SSH_AUTH_SOCK");
    if (!name)
        return false;
    const char *path = name;
    if (*name == '$' || strcmp(name, "SSH_AUTH_SOCK") == 0)
        path = surroundings_variable(host->surroundings, name + (*name == '$'));
    host->agent_path = path && *path ? alloc_text(path) : NULL;
    free(name);
    return true;
}

static bool method_is_enabled(const struct builder *builder, const char *name)
{
    static const struct {
        const char *name;
        enum slot slot;
        bool by_default;
        bool prompts;
    } methods[] = {
        {"gssapi-with-mic", SLOT_GSSAPI, false, false},
        {"hostbased", SLOT_HOSTBASED, false, false},
        {"publickey", SLOT_PUBKEY, true, false},
        {"keyboard-interactive", SLOT_INTERACTIVE, true, true},
        {"password", SLOT_PASSWORD, true, true},
    };
    bool may_prompt = (!builder->host->batch_mode || builder->selection->request->has_password) &&
                      number_or(builder, SLOT_PASSWORD_PROMPTS, 1);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (strcmp(name, methods[i].name) == 0)
            return number_or(builder, methods[i].slot, methods[i].by_default) &&
                   (may_prompt || !methods[i].prompts);
    }
    return false;
}

static void set_login_methods(struct builder *builder)
{
    struct ssh_host *host = builder->host;
    host->batch_mode = selection_is_on(builder->selection, SLOT_BATCH_MODE);
    struct strlist wanted = {0};
    strlist_split(&wanted, word_or(builder, SLOT_PREFERRED_METHODS, ALL_METHODS), ",");
    for (size_t i = 0; i < wanted.count; i++) {
        if (method_is_enabled(builder, wanted.items[i]))
            strlist_add_once(&host->login_methods, wanted.items[i]);
    }
    strlist_free(&wanted);
}

static char *algorithms_of(const struct builder *builder, enum slot slot, enum algorithm_kind kind)
{
    return alloc_text(word_or(builder, slot, algorithms_default(kind)));
}

static void set_algorithms(struct builder *builder)
{
    struct ssh_host *host = builder->host;
    host->kex_algorithms = algorithms_of(builder, SLOT_KEX, ALGORITHMS_KEX);
    host->ciphers = algorithms_of(builder, SLOT_CIPHERS, ALGORITHMS_CIPHER);
    host->macs = algorithms_of(builder, SLOT_MACS, ALGORITHMS_MAC);
    host->host_key_algorithms =
        algorithms_of(builder, SLOT_HOST_KEY_ALGORITHMS, ALGORITHMS_SIGNATURE);
    host->pubkey_algorithms = algorithms_of(builder, SLOT_PUBKEY_ALGORITHMS, ALGORITHMS_SIGNATURE);
}

/* A pattern counts unless a later `-pattern` takes it back; that matches patterns, not names. */
static void collect_send_patterns(const struct setting_list *settings, struct strlist *patterns)
{
    struct strlist withdrawn = {0};
    for (size_t i = settings->count; i--;) {
        const struct ssh_setting *setting = settings->items[i];
        if (setting->keyword->slot != SLOT_SEND_ENV)
            continue;
        for (size_t word = setting->words.count; word--;) {
            const char *pattern = setting->words.items[word];
            bool counts = *pattern != '-';
            if (!counts)
                strlist_add(&withdrawn, pattern + 1);
            for (size_t k = 0; counts && k < withdrawn.count; k++)
                counts = !pattern_matches(withdrawn.items[k], strlen(withdrawn.items[k]), pattern);
            if (counts)
                strlist_add(patterns, pattern);
        }
    }
    strlist_free(&withdrawn);
}

static bool is_sent(const struct strlist *patterns, const char *assignment)
{
    char name[256];
    size_t size = strcspn(assignment, "=");
    if (size >= sizeof name || !assignment[size])
        return false;
    memcpy(name, assignment, size);
    name[size] = '\0';
    for (size_t i = 0; i < patterns->count; i++) {
        if (pattern_matches(patterns->items[i], strlen(patterns->items[i]), name))
            return true;
    }
    return false;
}

static bool add_assignment(const struct builder *builder, const struct ssh_setting *setting,
                           const char *word)
{
    const char *value = strchr(word, '=') + 1;
    char *expanded = setting->has_tokens
                         ? tokens_expand(&builder->tokens, TOKENS_IN_PATH, value, builder->err)
                         : alloc_text(value);
    if (!expanded)
        return blame(builder, setting);
    struct strlist *environment = &builder->host->environment;
    if (!strlist_find_variable(environment, word))
        strlist_adopt(environment, alloc_format("%.*s%s", (int)(value - word), word, expanded));
    free(expanded);
    return true;
}

static bool set_environment(struct builder *builder)
{
    const struct ssh_setting *fixed = builder->first[SLOT_SET_ENV];
    for (size_t i = 0; fixed && i < fixed->words.count; i++) {
        if (!add_assignment(builder, fixed, fixed->words.items[i]))
            return false;
    }

    struct strlist patterns = {0};
    collect_send_patterns(&builder->selection->repeated, &patterns);
    char *const *variable = surroundings_environment(builder->host->surroundings);
    for (; patterns.count && *variable; variable++) {
        if (is_sent(&patterns, *variable) &&
            !strlist_find_variable(&builder->host->environment, *variable))
            strlist_add(&builder->host->environment, *variable);
    }
    strlist_free(&patterns);
    return true;
}

static void set_revoked_keys(struct builder *builder)
{
    struct error unused;
    if (selection_is_on(builder->selection, SLOT_REVOKED_HOST_KEYS))
        builder->host->revoked_keys =
            tokens_expand(&builder->tokens, TOKENS_IN_PATH,
                          word_or(builder, SLOT_REVOKED_HOST_KEYS, ""), &unused);
}

static void make_paths_absolute(struct ssh_host *host)
{
    struct strlist *lists[] = {&host->user_known_hosts, &host->global_known_hosts,
                               &host->identity_files, &host->certificate_files};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            surroundings_make_absolute(host->surroundings, &lists[i]->items[k]);
    surroundings_make_absolute(host->surroundings, &host->agent_path);
    surroundings_make_absolute(host->surroundings, &host->control_path);
    surroundings_make_absolute(host->surroundings, &host->revoked_keys);
}

struct ssh_host *host_build(const struct rule_selection *selection,
                            const struct strlist *identities, struct error *err)
{
    struct ssh_host *host = alloc_zeroed(1, sizeof *host);
    struct builder builder = {selection, selection->first, .host = host, .err = err};
    host->surroundings = selection->account->surroundings;
    strlist_add_all(&host->identity_files, identities);
    set_destination(&builder);
    if (!expand_user(&builder) || !check_destination(&builder) || !set_proxy(&builder) ||
        !set_host_keys(&builder) || !set_identities(&builder) || !set_sockets(&builder) ||
        !set_environment(&builder)) {
        ssh_host_free(host);
        return NULL;
    }
    set_known_hosts_command(&builder);
    set_revoked_keys(&builder);
    make_paths_absolute(host);
    set_login_methods(&builder);
    set_algorithms(&builder);
    need_settle(selection, host);
    return host;
}

char *ssh_host_login(const struct ssh_host *host)
{
    bool is_ipv6 = strchr(host->hostname, ':') != NULL;
    return alloc_format(is_ipv6 ? "%s@[%s]:%u" : "%s@%s:%u", host->user, host->hostname,
                        host->port);
}

void ssh_host_free(struct ssh_host *host)
{
    if (!host)
        return;
    free(host->hostname);
    free(host->user);
    free(host->proxy_jump);
    free(host->proxy_command);
    free(host->control_path);
    free(host->known_as);
    free(host->also_known_as);
    strlist_free(&host->user_known_hosts);
    strlist_free(&host->global_known_hosts);
    strlist_free(&host->known_hosts_command);
    strlist_free(&host->identity_files);
    strlist_free(&host->certificate_files);
    free(host->revoked_keys);
    free(host->agent_path);
    strlist_free(&host->login_methods);
    free(host->kex_algorithms);
    free(host->ciphers);
    free(host->macs);
    free(host->host_key_algorithms);
    free(host->pubkey_algorithms);
    strlist_free(&host->environment);
    free(host->needs_ssh);
    free(host);
}

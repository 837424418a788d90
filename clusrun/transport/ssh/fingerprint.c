#include "clusrun/transport/ssh/fingerprint.h"

#include "common/alloc.h"
#include "common/file.h"
#include "common/spawn.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_HOPS = 64
};

struct fingerprint_text {
    struct buffer route;
    struct buffer trust;
};

static void add_text(struct buffer *out, const char *text)
{
    wire_add_text(out, text ? text : "");
}

/* A ProxyCommand may choose its route by any variable but those that a shell keeps changing. */
static void add_surroundings(struct buffer *out, const struct surroundings *surroundings)
{
    static const char *const changing[] = {"_=*", "SHLVL=*", "OLDPWD=*", "PWD=*", NULL};
    add_text(out, surroundings->directory);
    for (char *const *each = surroundings_environment(surroundings); *each; each++)
        if (!text_matches_any(*each, changing))
            add_text(out, *each);
}

static void add_keys(struct buffer *out, const struct ssh_shared *shared,
                     const struct ssh_host *host)
{
    const struct identities *identities = keyring_identities(shared->keyring, host);
    wire_add_texts(out, &host->identity_files);
    wire_add_texts(out, &host->certificate_files);
    wire_add_u32(out, (uint32_t)identities_count(identities));
    for (size_t i = 0; i < identities_count(identities); i++) {
        struct wire blob = identity_blob(identities_at(identities, i));
        wire_add_string(out, blob.data, blob.size);
    }
    if (identities_need_ssh(identities)) { /* some keys are not among those */
        keyring_add_agent_keys(shared->keyring, host, out);
        for (size_t i = 0; i < host->identity_files.count; i++)
            file_add_stamp(out, host->identity_files.items[i]);
    }
    if (strlist_has(&host->login_methods, "gssapi-with-mic"))
        add_text(out, kerberos_principal(shared->kerberos));
}

/* Other settings follow from these and the text of ssh_config. */
static void add_route(struct buffer *out, const struct ssh_request *request,
                      const struct ssh_host *host)
{
    const char *const texts[] = {request->host,     request->address, host->hostname,
                                 host->user,        host->proxy_jump, host->proxy_command,
                                 host->control_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(out, texts[i]);
    wire_add_u32(out, host->port);
    wire_add_texts(out, &host->environment);
    if (host->proxy_command)
        add_surroundings(out, host->surroundings);
}

static bool add_revoked_keys(struct buffer *out, const char *path, struct error *why)
{
    struct digest digest;
    file_add_stamp(out, path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(why, "RevokedHostKeys %s cannot be read", path);
    bool ok = digest_file(fd, path, &digest, why);
    close(fd);
    if (ok)
        add_text(out, digest.text);
    return ok;
}

static bool add_trust(struct buffer *out, const struct ssh_shared *shared, struct ssh_host *host,
                      struct error *why)
{
    struct known_hosts *known = shared->login.known_hosts;
    if (!known_hosts_load(known, host, why))
        return false;
    /* Output without the host's name counts too: it may have an authority, or revoke a key. */
    size_t files = host->global_known_hosts.count;
    if (!known_hosts_run_command(known, host, why) && host->global_known_hosts.count == files)
        return false;
    known_hosts_add_digests(known, host, out);
    return !host->revoked_keys || add_revoked_keys(out, host->revoked_keys, why);
}

/*
 * A ProxyCommand may also choose by a file, as kubectl does. Then only the host key shows that the
 * name still means the same node.
 */
static bool check_proxy(const struct ssh_shared *shared, const struct ssh_host *host,
                        struct error *why)
{
    if (!host->proxy_command || host->host_key_policy == HOST_KEYS_STRICT)
        return true;
    struct known_by known = known_hosts_known_by(shared->login.known_hosts, host, true);
    bool is_known = known.authority;
    for (enum key_family family = 0; family < KEY_FAMILIES; family++)
        is_known |= known.families[family];
    return (is_known && host->host_key_policy != HOST_KEYS_OFF) ||
           error_set(why,
                     "a ProxyCommand may lead elsewhere next time, and no host key would tell");
}

/* Sets `*hops` to the jump hosts before this host, to free(). */
static bool add_host(struct fingerprint_text *text, const struct ssh_shared *shared,
                     const struct ssh_request *request, char **hops, struct error *why)
{
    struct ssh_host *host = shared_resolve(shared, request, why);
    bool ok = host != NULL;
    if (ok && host->need == NEED_SETTINGS)
        ok = error_set(why, "only ssh can tell where %s leads", host->needs_ssh);
    else if (ok && host->has_hidden_trust)
        ok = error_set(why, "only ssh can tell whether a host key is still trusted, with "
                            "VerifyHostKeyDNS or this KnownHostsCommand");
    else if (ok && host->forwards_agent && !request->is_jump_host)
        ok = error_set(why, "with ForwardAgent, the node could use your agent between calls");
    ok = ok && add_trust(&text->trust, shared, host, why) && check_proxy(shared, host, why);
    if (ok) {
        add_route(&text->route, request, host);
        add_keys(&text->route, shared, host);
    }
    alloc_replace(hops, ok ? alloc_text(host->proxy_jump) : NULL);
    ssh_host_free(host);
    return ok;
}

bool fingerprint_take(const struct ssh_shared *shared, const struct ssh_request *request,
                      struct fingerprint *fingerprint, struct error *why)
{
    const struct access *access = shared->login.access;
    struct fingerprint_text text = {{0}, {0}};
    char *ssh = spawn_find(access->surroundings, "ssh", "");
    add_text(&text.route, ssh);
    free(ssh);
    add_text(&text.route, ssh_config_digest(shared->config));
    wire_add_u32(&text.route, shared->client);
    wire_add_u32(&text.route, access->is_bulk);

    char *hops = NULL;
    bool ok = add_host(&text, shared, request, &hops, why);
    for (int count = 0; ok && hops; count++) {
        struct strlist storage = {0};
        struct ssh_request hop;
        ok = (count < MOST_HOPS || error_set(why, "its ProxyJump leads round in a circle")) &&
             ssh_jump_request(hops, &hop, &storage, why) &&
             add_host(&text, shared, &hop, &hops, why);
        strlist_free(&storage);
    }
    free(hops);
    digest_bytes(buffer_text(&text.route), text.route.size, &fingerprint->route);
    digest_bytes(buffer_text(&text.trust), text.trust.size, &fingerprint->trust);
    buffer_free(&text.route);
    buffer_free(&text.trust);
    return ok;
}

void fingerprint_complete(struct fingerprint *fingerprint, const char *transport,
                          const struct addrinfo *addresses)
{
    struct strlist numbers = {0};
    for (const struct addrinfo *each = addresses; each; each = each->ai_next) {
        char number[NI_MAXHOST];
        MUST(getnameinfo(each->ai_addr, each->ai_addrlen, number, sizeof number, NULL, 0,
                         NI_NUMERICHOST));
        strlist_add(&numbers, number);
    }
    strlist_sort(&numbers, strcmp); /* name servers vary the order */
    struct buffer text = {0};
    add_text(&text, fingerprint->route.text);
    add_text(&text, transport);
    wire_add_texts(&text, &numbers);
    digest_bytes(text.data, text.size, &fingerprint->route);
    buffer_free(&text);
    strlist_free(&numbers);
}

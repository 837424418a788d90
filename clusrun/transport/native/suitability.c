#include "clusrun/transport/native/suitability.h"

#include "clusrun/transport/native/algorithms.h"
#include "clusrun/transport/native/keys.h"
#include "clusrun/transport/native/library.h"
#include "common/alloc.h"

static bool suits_algorithms(const struct login *login, struct error *why)
{
    LIBSSH2_SESSION *raw = libssh2_session_init();
    MUST(raw == NULL);
    bool ok = algorithms_offer(raw, login->host, login->host_key_types, why);
    (void)libssh2_session_free(raw);
    return ok;
}

static bool can_check(struct known_by known, struct error *why)
{
    enum key_family best = 0;
    while (best < KEY_FAMILIES && !known.families[best])
        best++;
    if (best == KEY_FAMILIES)
        return !known.authority || error_set(why, "only ssh can check a host certificate");
    return native_has_host_keys_of(best) ||
           error_set(why, "the node is known by its %s host key, which this libssh2 cannot ask for",
                     key_family_label(best));
}

/* Hashed names are searched in full only where the guess could send the node the wrong way. */
static bool suits_host_key(const struct login *login, struct error *why)
{
    if (login->host->skip_host_key)
        return true;
    struct known_by guess = known_hosts_known_by(login->known_hosts, login->host, false);
    return (!guess.authority && can_check(guess, why)) ||
           can_check(known_hosts_known_by(login->known_hosts, login->host, true), why);
}

static bool suits_keys(const struct login *login, struct error *why)
{
    const struct identities *identities = login->identities;
    for (size_t i = 0; i < identities_count(identities); i++) {
        const struct identity *identity = identities_at(identities, i);
        if (key_is_allowed(identity, login->host) && !key_is_usable(identity))
            return error_set(why, "this libssh2 cannot offer %s", identity_label(identity));
    }
    const char *problems = identities_problems(identities);
    return !identities_need_ssh(identities) ||
           error_set(why, "only ssh can use one of the keys%s%s", problems ? ": " : "",
                     problems ? problems : "");
}

bool native_suits(const struct login *login, struct kerberos *kerberos, struct error *why)
{
    const struct strlist *methods = &login->host->login_methods;
    if (strlist_has(methods, "hostbased"))
        return error_set(why, "only ssh can honour HostbasedAuthentication");
    if (strlist_has(methods, "gssapi-with-mic") && kerberos_has_ticket(kerberos))
        return error_set(why, "only ssh can use your Kerberos ticket (GSSAPIAuthentication)");
    return suits_algorithms(login, why) && suits_host_key(login, why) &&
           (!strlist_has(methods, "publickey") || suits_keys(login, why));
}

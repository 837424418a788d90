#include "clusrun/ssh/keywords.h"

#include "common/alloc.h"

#include <string.h>
#include <strings.h>

#define FLAG "no|false yes|true"

static const struct keyword keywords[] = {
    /* Honoured. */
    {"AddressFamily", SLOT_ADDRESS_FAMILY, .syntax = SYNTAX_CHOICE, .choices = "any inet inet6"},
    {"BatchMode", SLOT_BATCH_MODE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"CertificateFile", SLOT_CERTIFICATE_FILE, .syntax = SYNTAX_PATH, .choices = "none"},
    {"Ciphers", SLOT_CIPHERS, .syntax = SYNTAX_ALGORITHMS, .algorithms = ALGORITHMS_CIPHER},
    {"ConnectionAttempts", SLOT_CONNECTION_ATTEMPTS, .syntax = SYNTAX_NUMBER},
    {"ConnectTimeout", SLOT_CONNECT_TIMEOUT, .syntax = SYNTAX_TIME},
    {"GlobalKnownHostsFile", SLOT_GLOBAL_KNOWN_HOSTS, .syntax = SYNTAX_PATHS, .choices = "none"},
    {"GSSAPIAuthentication", SLOT_GSSAPI, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"GSSAPIDelegateCredentials", SLOT_GSSAPI_DELEGATE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"HashKnownHosts", SLOT_HASH_KNOWN_HOSTS, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"HostbasedAuthentication", SLOT_HOSTBASED, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"HostKeyAlgorithms", SLOT_HOST_KEY_ALGORITHMS, .syntax = SYNTAX_ALGORITHMS,
     .algorithms = ALGORITHMS_SIGNATURE},
    {"HostKeyAlias", SLOT_HOST_KEY_ALIAS, .syntax = SYNTAX_WORD},
    {"HostName", SLOT_HOSTNAME, .syntax = SYNTAX_WORD},
    {"IdentitiesOnly", SLOT_IDENTITIES_ONLY, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"IdentityAgent", SLOT_IDENTITY_AGENT, .syntax = SYNTAX_PATH, .choices = "none"},
    {"IdentityFile", SLOT_IDENTITY_FILE, .syntax = SYNTAX_PATH, .choices = "none"},
    {"IgnoreUnknown", SLOT_IGNORE_UNKNOWN, .syntax = SYNTAX_WORD},
    {"KbdInteractiveAuthentication", SLOT_INTERACTIVE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"KexAlgorithms", SLOT_KEX, .syntax = SYNTAX_ALGORITHMS, .algorithms = ALGORITHMS_KEX},
    {"MACs", SLOT_MACS, .syntax = SYNTAX_ALGORITHMS, .algorithms = ALGORITHMS_MAC},
    {"NoHostAuthenticationForLocalhost", SLOT_TRUST_LOCALHOST, .syntax = SYNTAX_CHOICE,
     .choices = FLAG},
    {"NumberOfPasswordPrompts", SLOT_PASSWORD_PROMPTS, .syntax = SYNTAX_NUMBER},
    {"PasswordAuthentication", SLOT_PASSWORD, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"Port", SLOT_PORT, .syntax = SYNTAX_PORT},
    {"PreferredAuthentications", SLOT_PREFERRED_METHODS, .syntax = SYNTAX_WORD},
    {"ProxyCommand", SLOT_PROXY_COMMAND, .syntax = SYNTAX_COMMAND, .choices = "none"},
    {"ProxyJump", SLOT_PROXY_JUMP, .syntax = SYNTAX_JUMP, .choices = "none"},
    {"ProxyUseFdpass", SLOT_PROXY_PASSES_FD, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"PubkeyAcceptedAlgorithms", SLOT_PUBKEY_ALGORITHMS, .syntax = SYNTAX_ALGORITHMS,
     .algorithms = ALGORITHMS_SIGNATURE},
    {"PubkeyAuthentication", SLOT_PUBKEY, .syntax = SYNTAX_CHOICE,
     .choices = FLAG " unbound host-bound"},
    {"RefuseConnection", SLOT_REFUSE, .syntax = SYNTAX_WORD},
    {"RequiredRSASize", SLOT_RSA_BITS, .syntax = SYNTAX_NUMBER},
    {"SendEnv", SLOT_SEND_ENV, .syntax = SYNTAX_VARIABLES},
    {"ServerAliveCountMax", SLOT_ALIVE_COUNT, .syntax = SYNTAX_NUMBER},
    {"ServerAliveInterval", SLOT_ALIVE_INTERVAL, .syntax = SYNTAX_TIME},
    {"SetEnv", SLOT_SET_ENV, .syntax = SYNTAX_ASSIGNMENTS},
    {"StrictHostKeyChecking", SLOT_STRICT, .syntax = SYNTAX_CHOICE,
     .choices = "yes|true|ask accept-new no|false|off"},
    {"Tag", SLOT_TAG, .syntax = SYNTAX_WORD},
    {"User", SLOT_USER, .syntax = SYNTAX_WORD},
    {"UserKnownHostsFile", SLOT_USER_KNOWN_HOSTS, .syntax = SYNTAX_PATHS, .choices = "none"},

    /* Only ssh can honour these. */
    {"BindAddress", SLOT_BIND_ADDRESS, .syntax = SYNTAX_WORD},
    {"BindInterface", SLOT_BIND_INTERFACE, .syntax = SYNTAX_WORD},
    {"CanonicalizeHostname", SLOT_CANONICALIZE, .syntax = SYNTAX_CHOICE, .choices = FLAG " always"},
    {"ChannelTimeout", SLOT_CHANNEL_TIMEOUT, .syntax = SYNTAX_ANY, .choices = "none"},
    {"CheckHostIP", SLOT_CHECK_HOST_IP, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"ControlPath", SLOT_CONTROL_PATH, .syntax = SYNTAX_PATH, .choices = "none"},
    {"ForwardAgent", SLOT_FORWARD_AGENT, .syntax = SYNTAX_WORD, .choices = "no|false"},
    {"GSSAPIKeyExchange", SLOT_GSSAPI_KEX, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"KbdInteractiveDevices", SLOT_INTERACTIVE_DEVICES, .syntax = SYNTAX_WORD},
    {"KnownHostsCommand", SLOT_KNOWN_HOSTS_COMMAND, .syntax = SYNTAX_COMMAND, .choices = "none"},
    {"PKCS11Provider", SLOT_PKCS11, .syntax = SYNTAX_WORD, .choices = "none"},
    {"RekeyLimit", SLOT_REKEY_LIMIT, .syntax = SYNTAX_ANY, .choices = "default|none|0"},
    {"RevokedHostKeys", SLOT_REVOKED_HOST_KEYS, .syntax = SYNTAX_WORD, .choices = "none"},
    {"VerifyHostKeyDNS", SLOT_VERIFY_DNS, .syntax = SYNTAX_CHOICE, .choices = FLAG " ask"},

    /* These only refine something that goes through ssh anyway. */
    {"CanonicalDomains", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"CanonicalizeFallbackLocal", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"CanonicalizeMaxDots", SLOT_NONE, .syntax = SYNTAX_NUMBER},
    {"CanonicalizePermittedCNAMEs", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"CASignatureAlgorithms", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"ControlMaster", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG " auto ask autoask"},
    {"ControlPersist", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"EnableSSHKeysign", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"GSSAPIClientIdentity", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"GSSAPIKexAlgorithms", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"GSSAPIRenewalForcesRekey", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"GSSAPIServerIdentity", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"GSSAPITrustDNS", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"HostbasedAcceptedAlgorithms", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"SecurityKeyProvider", SLOT_NONE, .syntax = SYNTAX_WORD},

    /* A run opens no forwardings, and decides for itself on the command and its terminal. */
    {"ClearAllForwardings", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"DynamicForward", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"EnableEscapeCommandline", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"EscapeChar", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"ExitOnForwardFailure", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"ForkAfterAuthentication", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"ForwardX11", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"ForwardX11Timeout", SLOT_NONE, .syntax = SYNTAX_TIME},
    {"ForwardX11Trusted", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"GatewayPorts", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"LocalCommand", SLOT_NONE, .syntax = SYNTAX_COMMAND},
    {"LocalForward", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"ObscureKeystrokeTiming", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"PermitLocalCommand", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"PermitRemoteOpen", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"RemoteCommand", SLOT_NONE, .syntax = SYNTAX_COMMAND},
    {"RemoteForward", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"RequestTTY", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG " force auto"},
    {"SessionType", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = "none subsystem default"},
    {"StdinNull", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"StreamLocalBindMask", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"StreamLocalBindUnlink", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"Tunnel", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG " point-to-point ethernet"},
    {"TunnelDevice", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"XAuthLocation", SLOT_NONE, .syntax = SYNTAX_WORD},

    /* Comfort, tuning and logging. */
    {"AddKeysToAgent", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"Compression", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = "no yes"},
    {"FingerprintHash", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"IPQoS", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"LogLevel", SLOT_NONE, .syntax = SYNTAX_CHOICE,
     .choices = "quiet|silent fatal error info verbose debug|debug1 debug2 debug3"},
    {"LogVerbose", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"SyslogFacility", SLOT_NONE, .syntax = SYNTAX_WORD},
    {"TCPKeepAlive", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"UpdateHostKeys", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG " ask"},
    {"VersionAddendum", SLOT_NONE, .syntax = SYNTAX_COMMAND},
    {"VisualHostKey", SLOT_NONE, .syntax = SYNTAX_CHOICE, .choices = FLAG},
    {"WarnWeakCrypto", SLOT_NONE, .syntax = SYNTAX_WORD},

    /* Retired: ssh reads past them too. */
    {"AFSTokenPassing", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"Cipher", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"CompressionLevel", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"FallBackToRsh", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"GlobalKnownHostsFile2", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"KerberosAuthentication", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"KerberosTGTPassing", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"Protocol", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"RhostsAuthentication", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"RhostsRSAAuthentication", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"RSAAuthentication", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"UseBlacklistedKeys", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"UsePrivilegedPort", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"UserKnownHostsFile2", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"UseRoaming", SLOT_NONE, .syntax = SYNTAX_ANY},
    {"UseRsh", SLOT_NONE, .syntax = SYNTAX_ANY},
};

/* Older spellings, and those of Debian and Red Hat. */
static const struct {
    const char *name;
    const char *means;
} aliases[] = {
    {"ChallengeResponseAuthentication", "KbdInteractiveAuthentication"},
    {"DSAAuthentication", "PubkeyAuthentication"},
    {"HostbasedKeyTypes", "HostbasedAcceptedAlgorithms"},
    {"IdentityFile2", "IdentityFile"},
    {"KeepAlive", "TCPKeepAlive"},
    {"ProtocolKeepAlives", "ServerAliveInterval"},
    {"PubkeyAcceptedKeyTypes", "PubkeyAcceptedAlgorithms"},
    {"RSAMinSize", "RequiredRSASize"},
    {"SetupTimeOut", "ServerAliveInterval"},
    {"SKeyAuthentication", "KbdInteractiveAuthentication"},
    {"SmartcardDevice", "PKCS11Provider"},
    {"TISAuthentication", "KbdInteractiveAuthentication"},
};

const struct keyword *keyword_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (strcasecmp(name, aliases[i].name) == 0)
            name = aliases[i].means;
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (strcasecmp(name, keywords[i].name) == 0)
            return &keywords[i];
    }
    return NULL;
}

int keyword_choice(const struct keyword *keyword, const char *word)
{
    int number = 0;
    for (const char *next = keyword->choices; next && *next;) {
        size_t size = strcspn(next, "| ");
        if (size == strlen(word) && strncasecmp(next, word, size) == 0)
            return number;
        number += next[size] == ' ';
        next += size + (next[size] != '\0');
    }
    return -1;
}

/* ssh_config, read as ssh reads it. Loaded once, then only read, so threads share it. */
#ifndef SSH_CONFIG_H
#define SSH_CONFIG_H

#include "common/error.h"
#include "common/surroundings.h"

struct ssh_config;

/* One destination, with what a command line would add to it. NULL and 0 mean "not given". */
struct ssh_request {
    const char *host;
    const char *address; /* as -o HostName, taken literally */
    const char *user;
    unsigned port;
    /*
     * A jump host: as in ssh, it gets the files but not -o, -i or -J. `jump` is then the list of
     * hops before it, if any.
     */
    bool is_jump_host;
    const char *jump;
    bool has_password; /* one was given beforehand, so using it is no prompt for BatchMode to bar */
};

enum host_key_policy {
    HOST_KEYS_STRICT, /* yes, and ask */
    HOST_KEYS_ACCEPT_NEW,
    HOST_KEYS_OFF,
};

/* How much of the way to a host only ssh can go. Each takes in those before it. */
enum ssh_need {
    NEED_NOTHING,
    NEED_SESSION,  /* logging in, or what follows it */
    NEED_HOST_KEY, /* connecting, or judging the host key */
    NEED_SETTINGS, /* reading ssh_config: ssh may see another host or route than we do */
};

/* Whether a master that listens at ControlPath can be taken for a connection to the host. */
enum master_use {
    MASTER_UNUSED,
    MASTER_AT_PATH,
    MASTER_ASK_SSH, /* yes, but ssh may spell the path differently */
};

/* The settings for one destination, with tokens, variables and `~` expanded. */
struct ssh_host {
    const struct surroundings *surroundings; /* those of the config, for programs that log in */
    char *hostname;
    char *user;
    unsigned port;
    int address_family;       /* AF_UNSPEC, AF_INET or AF_INET6 */
    unsigned connect_timeout; /* seconds, or 0 */
    unsigned connection_attempts;
    int alive_interval; /* seconds; -1 when not set */
    int alive_count;    /* -1 when not set */
    char *proxy_jump;   /* hops joined by commas, or NULL */
    char *proxy_command;
    char *control_path;
    enum master_use master_use;

    char *known_as; /* the name to look up: HostKeyAlias, `host` or `[host]:port` */
    bool has_key_alias;
    char *also_known_as;    /* for a host given by its address, what its name gives; or NULL */
    bool is_renamed;        /* that one has become `known_as`, which ssh has to be told */
    bool lacks_certificate; /* ssh has found none that it trusts, so authorities do not count */
    enum host_key_policy host_key_policy;
    struct strlist user_known_hosts;
    struct strlist global_known_hosts;
    struct strlist known_hosts_command; /* its words; empty if there is none that we can run */
    char *revoked_keys;                 /* RevokedHostKeys, which only ssh reads; or NULL */
    bool has_hidden_trust; /* ssh judges the host key by something that none of these name */
    bool hash_known_hosts;
    bool skip_host_key; /* NoHostAuthenticationForLocalhost, for a loopback name */
    unsigned required_rsa_bits;

    struct strlist identity_files; /* ssh's defaults when none is given */
    struct strlist certificate_files;
    bool identities_only;
    char *agent_path; /* IdentityAgent, else $SSH_AUTH_SOCK; or NULL */
    bool forwards_agent;
    bool batch_mode;
    /* Allowed ways to log in, in order: publickey, password, ... BatchMode drops those that ask. */
    struct strlist login_methods;

    /* Allowed algorithms, best first, joined by commas; `+`, `-`, `^` and patterns are resolved. */
    char *kex_algorithms;
    char *ciphers;
    char *macs;
    char *host_key_algorithms;
    char *pubkey_algorithms;

    struct strlist environment; /* NAME=VALUE, from SendEnv and SetEnv */

    enum ssh_need need;
    char *needs_ssh; /* a setting that only ssh can honour, with its file and line; or NULL */
};

/*
 * `path` is -F (NULL for the user's and the system's files), `options` are -o, `identities` -i and
 * `jump` -J. A broken line, or an identity that cannot be read, gives NULL. `surroundings` are NULL
 * for this process's own, and must outlive the result.
 */
struct ssh_config *ssh_config_load(const struct surroundings *surroundings, const char *path,
                                   const struct strlist *options, const struct strlist *identities,
                                   const char *jump, struct error *err);

/* Whether it, or a file that it names, is a pipe or a descriptor, as `-F <(...)` gives. */
bool ssh_config_is_private(const struct ssh_config *config);

/* Differs whenever an option differs, or a file that was read has been changed. */
const char *ssh_config_digest(const struct ssh_config *config);

/* One file's text, with nothing else read or run: an Include sets needs_ssh. */
struct ssh_config *ssh_config_parse(const char *name, const void *data, size_t size,
                                    struct error *err);
void ssh_config_free(struct ssh_config *config); /* accepts NULL */

/* Does no I/O. Its cost follows the blocks that can match, not the size of the files. */
struct ssh_host *ssh_config_resolve(const struct ssh_config *config,
                                    const struct ssh_request *request, struct error *err);
void ssh_host_free(struct ssh_host *host);         /* accepts NULL */
char *ssh_host_login(const struct ssh_host *host); /* USER@HOST:PORT, to free() */

/* The last hop of a ProxyJump list as a request; its strings are kept in `storage`. */
bool ssh_jump_request(const char *hops, struct ssh_request *request, struct strlist *storage,
                      struct error *err);

#endif

/* Every ssh_config keyword: how its value is written, and what it means for running a command. */
#ifndef SSH_KEYWORDS_H
#define SSH_KEYWORDS_H

#include "clusrun/ssh/algorithms.h"

/* Where a keyword's value is kept for one destination. The first value to arrive there wins. */
enum slot {
    SLOT_NONE, /* it has no bearing on running a command, so it is only checked */

    SLOT_ADDRESS_FAMILY,
    SLOT_ALIVE_COUNT,
    SLOT_ALIVE_INTERVAL,
    SLOT_BATCH_MODE,
    SLOT_CERTIFICATE_FILE,
    SLOT_CIPHERS,
    SLOT_CONNECTION_ATTEMPTS,
    SLOT_CONNECT_TIMEOUT,
    SLOT_GLOBAL_KNOWN_HOSTS,
    SLOT_GSSAPI,
    SLOT_GSSAPI_DELEGATE,
    SLOT_HASH_KNOWN_HOSTS,
    SLOT_HOSTBASED,
    SLOT_HOSTNAME,
    SLOT_HOST_KEY_ALGORITHMS,
    SLOT_HOST_KEY_ALIAS,
    SLOT_IDENTITIES_ONLY,
    SLOT_IDENTITY_AGENT,
    SLOT_IDENTITY_FILE,
    SLOT_IGNORE_UNKNOWN,
    SLOT_INTERACTIVE,
    SLOT_KEX,
    SLOT_MACS,
    SLOT_PASSWORD,
    SLOT_PASSWORD_PROMPTS,
    SLOT_PORT,
    SLOT_PREFERRED_METHODS,
    SLOT_PROXY_COMMAND,
    SLOT_PROXY_JUMP,
    SLOT_PROXY_PASSES_FD,
    SLOT_PUBKEY,
    SLOT_PUBKEY_ALGORITHMS,
    SLOT_REFUSE,
    SLOT_RSA_BITS,
    SLOT_SEND_ENV,
    SLOT_SET_ENV,
    SLOT_STRICT,
    SLOT_TAG,
    SLOT_TRUST_LOCALHOST,
    SLOT_USER,
    SLOT_USER_KNOWN_HOSTS,

    /* From here on, a value that is not "off" is one that only ssh can honour; see ssh_need. */
    SLOT_FIRST_FOR_SSH,
    SLOT_CANONICALIZE = SLOT_FIRST_FOR_SSH,
    SLOT_FOREIGN, /* a line that ssh understands and this reader does not */

    SLOT_FIRST_FOR_HOST_KEY,
    SLOT_BIND_ADDRESS = SLOT_FIRST_FOR_HOST_KEY,
    SLOT_BIND_INTERFACE,
    SLOT_CHECK_HOST_IP,
    SLOT_GSSAPI_KEX,
    SLOT_KNOWN_HOSTS_COMMAND,
    SLOT_REVOKED_HOST_KEYS,
    SLOT_VERIFY_DNS,

    SLOT_FIRST_FOR_SESSION,
    SLOT_CHANNEL_TIMEOUT = SLOT_FIRST_FOR_SESSION,
    SLOT_CONTROL_PATH,
    SLOT_FORWARD_AGENT,
    SLOT_INTERACTIVE_DEVICES,
    SLOT_PKCS11,
    SLOT_REKEY_LIMIT,

    SLOT_COUNT
};

enum syntax {
    SYNTAX_ANY,
    SYNTAX_CHOICE,
    SYNTAX_NUMBER,
    SYNTAX_PORT,
    SYNTAX_TIME,
    SYNTAX_WORD,
    SYNTAX_PATH,
    SYNTAX_PATHS,
    SYNTAX_COMMAND, /* the rest of the line, as it is */
    SYNTAX_JUMP,
    SYNTAX_ALGORITHMS,
    SYNTAX_VARIABLES,
    SYNTAX_ASSIGNMENTS,
};

struct keyword {
    const char *name;
    enum slot slot;
    enum syntax syntax;
    /*
     * Words parted by spaces, with `|` between spellings of one. For SYNTAX_CHOICE these are the
     * values, numbered from 0; for others, the value that means "off".
     */
    const char *choices;
    enum algorithm_kind algorithms;
};

const struct keyword *keyword_find(const char *name); /* in any letter case; NULL when unknown */

/* The number of `word` among the keyword's choices, in any letter case, or -1. */
int keyword_choice(const struct keyword *keyword, const char *word);

#endif

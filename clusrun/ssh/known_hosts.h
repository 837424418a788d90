/* The known_hosts files of a run, each read once. Threads share it. */
#ifndef SSH_KNOWN_HOSTS_H
#define SSH_KNOWN_HOSTS_H

#include "clusrun/ssh/config.h"
#include "clusrun/ssh/public_key.h"
#include "common/wire.h"

struct known_hosts;

enum host_key_verdict {
    HOST_KEY_KNOWN,
    HOST_KEY_UNKNOWN,
    HOST_KEY_OTHER_TYPE, /* the host is known, by other types of key only */
    HOST_KEY_AUTHORITY,  /* no line has this key, but a @cert-authority line covers the host */
    HOST_KEY_CHANGED,
    HOST_KEY_REVOKED, /* or unfit under any policy, as an RSA key below RequiredRSASize is */
};

struct known_hosts *known_hosts_new(void);
void known_hosts_free(struct known_hosts *known); /* accepts NULL */

/* Reads those of the host's files that are not read yet, so it may block. Call it first. */
bool known_hosts_load(struct known_hosts *known, const struct ssh_host *host, struct error *err);

/*
 * Adds the lines of the host's KnownHostsCommand, if it has one, to its files. Blocks. False when
 * the command fails, or no line has the host's own name: then only ssh can judge it.
 */
bool known_hosts_run_command(struct known_hosts *known, struct ssh_host *host, struct error *err);

/* Appends a digest of each of the host's files, and of its command's output, as they were read. */
void known_hosts_add_digests(struct known_hosts *known, const struct ssh_host *host,
                             struct buffer *out);

/*
 * host->host_key_algorithms with the types that the host is known by first, to free(). Unless
 * `thorough`, hashed names are not searched and the order is a guess, which costs a second
 * connection when wrong but keeps a large run from being quadratic.
 */
char *known_hosts_types(struct known_hosts *known, const struct ssh_host *host, bool thorough);

struct known_by {
    bool authority; /* a @cert-authority line covers the host */
    bool families[KEY_FAMILIES];
};

/* What the files have for the host. Unless `thorough`, the families may be a guess, as above. */
struct known_by known_hosts_known_by(struct known_hosts *known, const struct ssh_host *host,
                                     bool thorough);

/*
 * Leaves a host that has two names with one: the second, if the files have only that. It may hash
 * every line, so it is for ssh and for changing the files; checking a key does not need it.
 */
void known_hosts_settle_name(struct known_hosts *known, struct ssh_host *host);

/*
 * Does no I/O. Any key is KNOWN for a host with `skip_host_key`. For any other verdict, `why` has
 * the fingerprint, and the file and line.
 */
enum host_key_verdict known_hosts_check(struct known_hosts *known, const struct ssh_host *host,
                                        struct wire key, struct error *why);

/* Appends one whole line to the user's first file, and knows the key from then on. Blocks. */
bool known_hosts_add(struct known_hosts *known, const struct ssh_host *host, struct wire key,
                     struct error *err);

/* Drops the keys that the file has for these names, and keeps what it was as PATH.old. Blocks. */
bool known_hosts_forget(struct known_hosts *known, const char *path, const struct strlist *names,
                        struct error *err);

/* "ED25519 SHA256:...", to free(). */
char *host_key_fingerprint(struct wire key);

#endif

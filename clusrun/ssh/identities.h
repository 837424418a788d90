/* Chooses, from key files and an agent's keys, what to offer a host, and in which order. */
#ifndef SSH_IDENTITIES_H
#define SSH_IDENTITIES_H

#include "clusrun/ssh/key_file.h"
#include "clusrun/ssh/keyring.h"
#include "clusrun/ssh/unlocker.h"

/* An agent, and what it answered when it was first asked. */
struct listed_agent {
    struct agent *client;
    struct agent_keys keys;
    char *problem;
};

struct key_source {
    const struct key_file *file;
    const struct key_file *certificate; /* the -cert.pub beside it, or NULL */
};

/* The arrays last for the call, and the files, the agent and the unlocker as long as the result. */
struct key_sources {
    const struct key_source *keys;
    size_t key_count;
    const struct key_source *certificates;
    size_t certificate_count;
    const struct listed_agent *agent; /* or NULL */
    struct unlocker *unlocker;        /* or NULL when no passphrase may be asked for */
};

struct identities *identities_choose(const struct ssh_host *host,
                                     const struct key_sources *sources);
void identities_free(void *value); /* the result, as table_free passes it */

#endif

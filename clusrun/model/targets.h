/* The nodes of a run and how to reach them. They are fixed for the run, so threads share them. */
#ifndef MODEL_TARGETS_H
#define MODEL_TARGETS_H

#include "common/surroundings.h"
#include "hostlists/node.h"

#include <stdbool.h>
#include <stdint.h>

/* How nodes are reached. 0 or NULL means "not given". */
struct access {
    const char *transport; /* auto (also when NULL), native, openssh, local or slurm */
    const char *user;      /* beats the `user` attribute, but not a user in the node's name */
    const char *ssh_config;
    const char *jump;
    struct strlist identities;
    struct strlist ssh_options; /* each KEY=VALUE */
    uint64_t connect_timeout;   /* else ssh_config's ConnectTimeout, else 15 s; in milliseconds */
    unsigned connect_retries;
    uint64_t keep;     /* milliseconds for which the keeper holds connections that are idle */
    bool tells_unkept; /* the user is to hear why one is not kept */
    const struct surroundings *surroundings; /* in the keeper, those of the call that it serves */

    /* What the run will ask of the transport. */
    bool needs_sudo;
    bool needs_pty;
    bool reboots;
    bool is_bulk; /* so much is sent that ssh, with its faster ciphers, is the better transport */
};

/* What a task does about a durable command that has not ended. */
enum durable_wait {
    DURABLE_FOLLOW,
    DURABLE_LEAVE, /* it takes the output so far, and ends as `running` */
    DURABLE_STOP
};

/* How the run treats durable commands (action/durable.h). */
struct durability {
    bool is_on;
    enum durable_wait wait;
    bool only_collects;     /* nothing is sent that an earlier try has not started */
    bool only_stops;        /* what has ended by itself stays uncollected */
    const char *directory;  /* for spools, or NULL for the node's choice */
    uint64_t limit;         /* bytes of each stream */
    uint64_t reconnect_for; /* milliseconds */
};

/* A plain value that borrows all it points to. */
struct targets {
    const struct node *nodes; /* a node's index here is its rank */
    size_t count;
    struct access access;
    struct durability durability;
};

#endif

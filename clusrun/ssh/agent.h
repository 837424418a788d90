/* A client of one ssh-agent. Threads share it. Its calls block, each for a limited time. */
#ifndef SSH_AGENT_H
#define SSH_AGENT_H

#include "common/error.h"
#include "common/wire.h"

enum {
    AGENT_REPLY_LIMIT = 256 << 10,
    AGENT_KEY_LIMIT = 2048,
    AGENT_LIST_MS = 5000,
    AGENT_SIGN_MS = 30000, /* it may be waiting for a touch or a confirmation */
};

struct agent;

/* Connects at each call. Waiting ends when `stop_fd`, which may be -1, turns readable. */
struct agent *agent_new(const char *path, int stop_fd);
void agent_free(struct agent *agent); /* accepts NULL */

/* Views into a reply. */
struct agent_key {
    struct wire blob;
    struct wire comment;
};

/* A plain value: `{0}` is empty. */
struct agent_keys {
    struct buffer reply;
    struct agent_key *items;
    size_t count;
};

/* An agent that let one limit pass is not waited for again. */
bool agent_list(struct agent *agent, int limit_ms, struct agent_keys *keys, struct error *err);
void agent_keys_free(struct agent_keys *keys);

/* As identity_sign, with the key that the agent holds as `blob`. */
bool agent_sign(struct agent *agent, struct wire blob, const char *algorithm, struct wire data,
                struct buffer *signature, struct error *err);

bool agent_has_refused(const struct agent *agent); /* to sign, at any time */

/* The two replies, without their outer length. The first reads keys->reply. */
bool agent_parse_keys(struct agent_keys *keys, struct error *err);
bool agent_parse_signature(struct wire reply, const char *algorithm, struct buffer *signature,
                           struct error *err);

#endif

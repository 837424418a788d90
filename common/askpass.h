/*
 * Hands a vault's secrets to ssh and ssh-add without putting them in an argument or a variable.
 * Those programs run this one as their SSH_ASKPASS, which asks over a private socket.
 */
#ifndef COMMON_ASKPASS_H
#define COMMON_ASKPASS_H

#include "common/surroundings.h"
#include "common/vault.h"

/* Serves the socket on a thread of its own, made at the first ticket. Threads share it. */
struct askpass;

/* One child's right to ask. It gets a secret once an account, so a wrong one is not retried. */
struct askpass_ticket;

/* `surroundings` are those of the children. */
struct askpass *askpass_new(struct vault *vault, const struct surroundings *surroundings);
void askpass_free(struct askpass *askpass); /* accepts NULL; all tickets must be closed */

const struct surroundings *askpass_surroundings(const struct askpass *askpass);

/* Adds the child's NAME=VALUE settings to `environment`. Returns NULL on failure. */
struct askpass_ticket *askpass_open(struct askpass *askpass, struct strlist *environment,
                                    struct error *err);

/* For BatchMode: no passphrase is asked for on this child's behalf. */
void askpass_forbid_passphrases(struct askpass_ticket *ticket);

/*
 * Whether the child was denied a secret, and why. For a passphrase it carries on without. For a
 * server's question ssh would send an empty answer, which counts against the account, so there
 * `*stuck` is set: the child says so on its stderr, and waits for the owner to end it.
 */
bool askpass_refused(struct askpass_ticket *ticket, bool *stuck, struct error *why);

/*
 * Returns whatever the child borrowed, with this verdict; but a secret that it asked for again was
 * rejected, and a rejection is otherwise laid on the last one only. Accepts NULL.
 */
void askpass_close(struct askpass_ticket *ticket, enum vault_verdict verdict);

/* Whether a server's prompt asks for the login password, and not for a code or a new password. */
bool askpass_wants_password(const char *prompt);

/* For main: whether this process was started as SSH_ASKPASS, and if so its work and exit status. */
bool askpass_is_helper(void);
int askpass_helper(int argc, char **argv);

#endif

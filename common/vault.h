/*
 * The secrets of one run: each is asked for at most once, on the terminal, when it is first needed.
 * Threads share it. Secrets are wiped when it is freed.
 *
 * A wrong password must not lock an account, so a secret is lent on trial: to one borrower at a
 * time at first, and to one more for each acceptance. Once rejections outnumber acceptances by
 * two, it is lent no more. Borrowers that give no verdict for ten seconds let one more in.
 */
#ifndef COMMON_VAULT_H
#define COMMON_VAULT_H

#include "common/error.h"

#include <stdint.h>

struct vault;

/* A secret's name completes the prompt, as in "login password: " or "passphrase for PATH: ". */
#define VAULT_LOGIN "login password"
#define VAULT_SUDO "sudo password"
#define VAULT_PASSPHRASE_FORMAT "passphrase for %s"

enum vault_answer {
    VAULT_LENT,   /* call vault_return exactly once */
    VAULT_WAIT,   /* it is being typed, or is on trial: ask again in VAULT_POLL_MS */
    VAULT_REFUSED /* there is none, or it was rejected; `err` says which */
};

enum vault_verdict {
    VAULT_ACCEPTED,
    VAULT_REJECTED,
    VAULT_UNTRIED
};

enum {
    VAULT_POLL_MS = 10
};

struct vault *vault_new(void);
void vault_free(struct vault *vault); /* accepts NULL; ends an open prompt */

/*
 * A vault that never prompts, since another process's vault has the secrets. Its owner polls
 * vault_take_wanted for a name that a borrower waits for (to free(), or NULL), and answers with
 * vault_give: a secret, or else a refusal.
 */
struct vault *vault_new_relayed(bool has_password);
char *vault_take_wanted(struct vault *vault);
void vault_give(struct vault *vault, const char *name, const char *secret, const char *refusal);

/* Three ways to give the password of both VAULT_LOGIN and VAULT_SUDO before the run. They block. */
void vault_set_password(struct vault *vault, const char *password);
bool vault_read_password(struct vault *vault, const char *path, struct error *err);
bool vault_ask_password(struct vault *vault, struct error *err);
bool vault_has_password(struct vault *vault); /* by one of those three */

/* Never blocks. `*secret` stays valid until the vault is freed. */
enum vault_answer vault_borrow(struct vault *vault, const char *name, const char **secret,
                               struct error *err);
void vault_return(struct vault *vault, const char *name, enum vault_verdict verdict);

/* When (clock_steady_ms) anyone was last kept waiting, or 0. Deadlines count from then. */
uint64_t vault_last_wait(struct vault *vault);

/* Ends an open prompt, restores the terminal, and refuses from now on whatever was not given. */
void vault_stop_asking(struct vault *vault);

/* Once that has returned: undoes it. What was not typed is asked for when it is next needed. */
void vault_ask_again(struct vault *vault);

#endif

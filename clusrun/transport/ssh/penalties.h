/*
 * What a run owes to servers with PerSourcePenalties, as OpenSSH has from 9.8 on. Such a server
 * adds seconds for each connection that ends without a login, lets them run down in real time, and
 * locks our address out once they pass 15. Its defaults are assumed. Threads share this.
 */
#ifndef TRANSPORT_SSH_PENALTIES_H
#define TRANSPORT_SSH_PENALTIES_H

#include "clusrun/ssh/config.h"

#include <stdint.h>

enum login_stage {
    STAGE_SILENT,  /* the server has not sent its version */
    STAGE_GREETED, /* it has */
    STAGE_OFFERED, /* it has been offered a key or a password */
};

/* How far a login has got. */
struct login_trace {
    enum login_stage stage;
    bool server_penalises;
    bool server_is_dropbear; /* set only by the openssh transport, which cannot ask later */
    bool risks_password;     /* one was sent, and may have counted against the account */
};

bool penalties_are_given_by(const char *server_version);

struct penalties;

struct penalties *penalties_new(void);
void penalties_free(struct penalties *penalties); /* accepts NULL */

/* Counts a connection that ended without a login. Times are milliseconds on a steady clock. */
void penalties_add(struct penalties *penalties, const struct ssh_host *host,
                   struct login_trace trace, uint64_t now);

uint64_t penalties_owed(struct penalties *penalties, const struct ssh_host *host, uint64_t now);

/* How long to wait so that one more failed login leaves us well clear of the lock-out. */
uint64_t penalties_wait(struct penalties *penalties, const struct ssh_host *host, uint64_t now);

#endif

/*
 * Reads what ssh logs at LogLevel DEBUG1, and says why it gave up in words that are the same for
 * every node. A server's banner comes on the same stream and could fake a line, so the log decides
 * only when to try the control socket, and what to call a failure. It does no I/O, and its memory
 * is bounded.
 */
#ifndef OPENSSH_DIAGNOSIS_H
#define OPENSSH_DIAGNOSIS_H

#include "clusrun/transport/link.h"
#include "clusrun/transport/ssh/penalties.h"

struct diagnosis;

/* `hostname` is copied, and kept out of the causes. */
struct diagnosis *diagnosis_new(const char *hostname);
void diagnosis_free(struct diagnosis *diagnosis); /* accepts NULL */

void diagnosis_read(struct diagnosis *diagnosis, const char *data, size_t size);

struct login_trace diagnosis_trace(const struct diagnosis *diagnosis);
bool diagnosis_logged_in(const struct diagnosis *diagnosis);
bool diagnosis_ssh_is_old(const struct diagnosis *diagnosis); /* see arguments.h */

/* Whether ssh named a cause that another try would meet again. */
bool diagnosis_is_final(const struct diagnosis *diagnosis);

/*
 * Why there was no login. `refusal` is why askpass denied ssh a secret, or NULL; `stuck`, that ssh
 * was ended for it. The cause lasts until the next call.
 */
struct link_failure diagnosis_failure(struct diagnosis *diagnosis, const char *refusal, bool stuck);

const char *diagnosis_loss(const struct diagnosis *diagnosis); /* why it ended after logging in */

#endif
